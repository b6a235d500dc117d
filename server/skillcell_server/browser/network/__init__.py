"""What may leave the browser.

Each context sends all its traffic through its own `proxy`, and `egress` decides on each connection by its
address. A proxy cannot see into TLS, so the `page_rule` sits on the browser's own DevTools connection and
decides on each page by its host.
"""

"""Speed and steadiness, measured on a loopback site. docs/performance.md has the method and the figures."""

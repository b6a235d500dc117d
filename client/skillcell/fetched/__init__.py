"""Reading fetched HTML as the browser's commands would read it, for the SDKs' `over_http`.

This runs in cells, which get it from the server. It imports only the standard library and selectolax.
`reader` answers the commands. Under it, `charsets` and `tree` make the page, `locators` and `css` find its
elements, `sheets` and the `style` modules work out how they would be drawn, and `rows` reads them. Each part
raises `Unreadable` where it cannot be sure of giving what the browser gives.
"""

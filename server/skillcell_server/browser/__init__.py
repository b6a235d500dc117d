"""Chromium, and all that we do with it, in layers.

From the top: `commands` holds what a caller can ask for. `outcomes` tells what an action led to. `guard`
judges each request that could change a site. `gate` stops an action until a person agrees. `page` finds
tabs, frames and elements. `engine` keeps Chromium alive and leases single-use contexts. `recording` writes
and replays HAR files. `network` decides what may leave the browser. js/ holds the scripts that we run in a
page's isolated world.
"""

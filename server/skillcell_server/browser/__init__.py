"""The browser: `engine` guards its network, and a `Session` runs the commands of `table` in it."""

"""The server as one process.

`parts` makes every part and hands it the parts that it needs; nothing starts there. `server` then starts
them, serves until a signal comes, lets the work under way end, and stops them in reverse. `upkeep` lists
the jobs that repeat in the background.
"""

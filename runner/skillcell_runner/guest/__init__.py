"""The guest: the first process of every cell.

The server sends these modules over the cell's stream; this file is not sent. The guest applies its locks
(`lockdown`, `seccomp`, and `network` in a pod), imports what skills use, forks and waits. Given a job, it
writes the skill's files, lets the fork run the script, and passes on the script's output and HTTP requests
as frames. The locks are applied before any of a skill's code arrives, and the kernel keeps them. The server
trusts nothing that the guest sends after that, so the guest's own checks of requests and files protect
only the cell itself. The guest uses the standard library only, and every import slows each cell's start.
"""

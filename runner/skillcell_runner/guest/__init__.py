"""The guest: the first process of every cell.

It arrives over the cell's stream, locks itself in, imports what skills use, forks and waits. Given a job, it
lays out the files, lets the fork become the script, and relays its output and HTTP requests as frames.

The guest uses the standard library only, and every import here is paid for once per cell. The server trusts
nothing that it sends.
"""

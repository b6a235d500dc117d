"""Reading, checking and writing skill folders, for both the client and the server.

Skills are kept in three tiers (project, global and bundled), and `lookup` finds the first with a given
name. `folder` reads a skill into memory, within size limits, and hashes it, so the bytes that were
approved are the bytes that run. `manifest` parses the front matter of SKILL.md. `arguments` checks a
run's arguments against it, and `output` the run's result. `shelf` installs, removes and restores
skills. A skill may be hostile: nothing here runs its code.
"""

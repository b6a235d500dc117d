"""A browse: a session that an agent or a person drives one command at a time, with no skill.

`browses` keeps the open ones and finds a caller's own. Each `browse` notes its steps and records its
traffic, and `transcripts` stores both, encrypted, so that `skillify` can turn them into a skill.
"""

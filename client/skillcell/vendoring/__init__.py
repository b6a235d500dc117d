"""Putting Python libraries into a skill's `_vendor/`, while none of their code runs.

`requirements` lets through only names and versions, `platform` asks a cell what it runs on, `wheels` has
uv unpack wheels for that, and `folder` swaps the result in if the skill stays within its limits.
"""

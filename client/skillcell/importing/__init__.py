"""Making skills of scripts that were written for other tools.

`project` finds and reads the files. A kind (`kinds` lists them) turns each file into drafts, or refuses
it. `assembly` makes a skill's folder of a draft, and that folder goes in through `add` like any other.
Nothing here runs a source's code: a kind that must do so is given a cell.
"""

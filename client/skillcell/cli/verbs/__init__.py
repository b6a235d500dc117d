"""One module per verb, named after it: `run.py` is `skillcell run`.

The modules in this folder are the list of verbs, so shared code belongs in `skillcell.cli`, whose
docstring says what a verb's module must define.
"""

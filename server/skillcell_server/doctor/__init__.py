"""`skillcell doctor` and `skillcell reset`, which run with no server.

`fix` installs or builds what is missing. `checks` then tries each part for real, by starting a cell and a
browser, and reports `findings`. `reset` clears away what a dead server left behind.
"""

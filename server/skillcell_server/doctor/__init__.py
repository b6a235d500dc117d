"""Checking a machine, setting it up and tidying it: what `skillcell doctor` and `reset` run."""

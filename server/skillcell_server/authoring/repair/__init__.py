"""Mending the selectors that a change of the site has broken.

`repairer` replays the skill, and `recorded` keeps an `outline` of the page at each command that has a
selector (`uses`). It then runs the skill live in a `rehearsal`, which holds every write. There `mending`
looks for what each broken selector used to find, by a `diagnosis`. `elements`, `rows` and `columns` score
how closely each candidate matches the recorded element, `naming` offers selectors, and `literals` edits the
code. A second rehearsal proves the edited code.
"""

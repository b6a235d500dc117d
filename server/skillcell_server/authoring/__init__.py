"""Making skills, installing them, and noticing when they break.

`skillify` loads a browse's steps and recording. `flow` picks the steps that matter, `actions` replaces typed
values with arguments, and `script` writes Python. A draft is offered only if a replay in a cell (`trials`)
gives the browse's own answer. `installer` adds a skill once its tests pass. `checker` later runs it on its
recording and on the live site, and `drift` says what the difference means. `repair/` mends its selectors.
"""

"""What every other layer may use, and that knows nothing of runs or browsers.

Here are the settings, the home folder, logs, metrics and health, the clock that stands still while a person
is asked, and `faults`, which gives every exception a reason code. `cutoff` lets a revoke cut the network of
whatever a token has started.
"""

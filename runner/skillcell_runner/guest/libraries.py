"""The libraries that `skillcell vendor` put into a skill."""

import importlib.machinery
import json
import os
import site
import sys

from .files import SKILL

VENDOR = f"{SKILL}/_vendor"
STAMP = f"{VENDOR}/vendored.json"


def add_vendored() -> None:
    """As in a virtual environment, they come after the standard library and before the cell's packages."""
    if not os.path.isdir(VENDOR):
        return
    _require_same_python()
    installed = (at for at, folder in enumerate(sys.path) if folder.endswith("-packages"))
    sys.path.insert(next(installed, len(sys.path)), VENDOR)
    if os.path.isdir(f"{VENDOR}/selectolax"):  # The guest has imported the cell's own.
        for name in [name for name in sys.modules if name.partition(".")[0] == "selectolax"]:
            del sys.modules[name]
    if os.path.exists(STAMP):  # A folder made by hand never had its .pth files run.
        site.addsitedir(VENDOR)


def _require_same_python() -> None:
    """Or a library might quietly do without its compiled part, as Beautiful Soup does without lxml."""
    if not os.path.exists(STAMP):
        return
    with open(STAMP, "rb") as file:
        theirs, ours = json.load(file)["compiled_for"], importlib.machinery.EXTENSION_SUFFIXES[0]
    if theirs not in (None, ours):
        sys.exit(
            f"The libraries in _vendor/ were compiled for {theirs[1:-3]}, and this cell runs {ours[1:-3]}. "
            "Run `skillcell vendor DIR` again."
        )

"""An imitation of Nix's `withPackages`: a prefix made of links, with a wrapper in place of Python."""

import os
import sys
import sysconfig
from pathlib import Path

from tests.support.machine import bubblewrap_works, lacking
from tests.support.packaging import ROOT, run

RUN_A_CELL = """
import asyncio, sys
from skillcell_runner.backend import CellLimits
from skillcell_runner.backends.bubblewrap import BubblewrapBackend
from skillcell_runner.locks import probe_locks

async def main():
    locks = await probe_locks(await BubblewrapBackend.open(CellLimits(), None))
    print(sys.base_prefix, {lock.in_force for lock in locks})

asyncio.run(main())
"""


def test_bubblewrap_cells_start_from_a_link_farm(tmp_path):
    if not bubblewrap_works():
        lacking("bubblewrap does not work here")
    standard = Path(os.__file__).parent
    library = tmp_path / standard.parent.name / standard.name
    library.mkdir(parents=True)
    for entry in standard.iterdir():
        if entry.name != "site-packages":
            (library / entry.name).symlink_to(entry)
    wrapper = tmp_path / f"bin/python{sysconfig.get_python_version()}"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/bash\nexec -a "$0" "{Path(sys.executable).resolve()}" "$@"\n')
    wrapper.chmod(0o755)
    printed = run(wrapper, "-c", RUN_A_CELL, cwd=ROOT / "runner").ok().out
    assert printed == f"{tmp_path} {{True}}\n"

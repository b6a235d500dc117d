"""Python loads this into each process of a release. It logs where skillcell's packages came from.

Today's code is installed in the same environment, so without the log it could stand in unnoticed.
"""

import os
import sys
from importlib.machinery import PathFinder


class ImportLogger:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in ("skillcell", "skillcell_runner", "skillcell_server"):
            return None
        spec = PathFinder.find_spec(name, path, target)
        with open(os.environ["RELEASE_IMPORT_LOG"], "a", encoding="utf-8") as log:  # noqa: PTH123
            log.write(f"{os.getpid()} {name} {spec.origin}\n")
        return spec


sys.meta_path.insert(0, ImportLogger)

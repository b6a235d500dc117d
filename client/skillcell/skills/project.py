"""Which folder is an agent's project, and so holds the files that it may send to a site."""

import os
import pwd
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from skillcell.config import user_home
from skillcell.skills.lookup import project_root


def agents_project(cwd: Path, environ: Mapping[str, str]) -> Path | None:
    """A home folder is no project, even as a repository. Nor is a folder above it, such as `/`."""
    homes = [user_home(environ)]
    with suppress(KeyError):  # In a container the user may have no entry.
        homes.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    for folder in (project_root(cwd), cwd):
        if not any(home.resolve().is_relative_to(folder.resolve()) for home in homes):
            return folder
    return None

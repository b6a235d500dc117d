"""The released commits, taken from git history so that their own code can run."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.machine import lacking

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SOURCE_FOLDERS = ("client", "runner", "server")


def released_commits():
    lines = map(str.strip, (HERE / "commits.txt").read_text().splitlines())
    commits = dict(line.split() for line in lines if line and not line.startswith("#"))
    assert commits, "commits.txt names no release"
    return commits


@dataclass
class Release:
    root: Path

    @property
    def variables(self):
        """With these, Python imports the release and not today's code."""
        folders = [HERE / "hook", *(self.root / name for name in SOURCE_FOLDERS)]
        return {"PYTHONPATH": os.pathsep.join(map(str, folders)), "RELEASE_IMPORT_LOG": str(self._log)}

    def imports_of(self, pid):
        """The packages that a process has imported from this release."""
        entries = (line.split(" ", 2) for line in self._log.read_text(encoding="utf-8").splitlines())
        return {
            package
            for process, package, origin in entries
            if int(process) == pid and Path(origin).is_relative_to(self.root)
        }

    @property
    def _log(self):
        return self.root / "imports.log"


def extract(commit, folder, repository=ROOT):
    def git(*words):
        return subprocess.run(["git", "-C", repository, *words], capture_output=True, check=False)

    archive = git("archive", commit)
    if archive.returncode:
        shallow = git("rev-parse", "--is-shallow-repository")
        if shallow.returncode:
            lacking(f"releases come from git history, which cannot be read: {shallow.stderr.decode()}")
        if shallow.stdout.strip() == b"true":
            lacking(f"this clone is shallow and lacks the release {commit}: run git fetch --unshallow")
        pytest.fail(f"git history has no commit {commit}: check tests/releases/commits.txt")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return Release(folder)


def module_entries(root):
    """Each module that `python -m` can run, and whether it takes flags."""
    entries = {}
    for folder in SOURCE_FOLDERS:
        for path in (root / folder).rglob("*.py"):
            source = path.read_text(encoding="utf-8")
            if path.stem == "__main__" or '\nif __name__ == "__main__":' in source:
                name = ".".join(path.relative_to(root / folder).with_suffix("").parts)
                entries[name.removesuffix(".__main__")] = "ArgumentParser(" in source
    return entries


def documented_settings(root):
    """Each setting's key in config.toml, with its default where it has one."""
    page = (root / "docs/settings.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([A-Z_]+)` \| (?:`([^`]*)` \|)?", page, re.M)
    return {name.lower(): default for name, default in rows}

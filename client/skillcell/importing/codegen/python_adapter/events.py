"""Waiting for a pop-up or a download. One that came before the wait began does not count."""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from .link import CommandLink, PlaywrightTimeoutFailure, milliseconds, unsupported
from .locators import FilePath

_POLL_SECONDS = 0.1


class EventWaiter:
    def __init__(self, kind: str, event: str, poll: Callable[[], object], timeout: float) -> None:
        self.kind, self._event, self._poll, self._timeout = kind, event, poll, milliseconds(timeout)
        self._value: object = None

    @property
    def value(self) -> object:
        # The time starts here, since the action before it may have waited for a person.
        due = time.monotonic() + self._timeout / 1000
        while not (self._value or self._found()):
            if time.monotonic() > due:
                raise PlaywrightTimeoutFailure(f"No {self._event} came in {self._timeout / 1000:g} s")
            time.sleep(_POLL_SECONDS)
        return self._value

    def _found(self) -> object:
        self._value = self._poll()
        return self._value


def watch_tabs(link: CommandLink, opener: int | None) -> Callable[[], int | None]:
    def open_tabs() -> set[int]:
        return set(map(int, re.findall(r"(?m)^[→ ]*\[(\d+)\] ", link.send("tabs"))))

    before, actions = open_tabs(), len(link.acted_on)

    def poll() -> int | None:
        if opener and set(link.acted_on[actions:]) - {opener}:
            unsupported("waiting for a pop-up of one page while acting on another")
        return min(open_tabs() - before, default=None)

    return poll


def watch_downloads(link: CommandLink, tab: int) -> Callable[[], "SavedDownload | None"]:
    arrival = Path(tempfile.mkdtemp(prefix="."), "download")

    def take() -> Any:
        return json.loads(link.send("save-download", arrival, "--poll"))

    def poll() -> SavedDownload | None:
        while found := take():
            if found["tabId"] in (tab, None):
                return SavedDownload(link, arrival, found["name"], found["url"])
        return None

    while take():
        arrival.unlink()
    return poll


class SavedDownload:
    """It is kept in $SKILLCELL_OUT, because codegen's scripts save nothing themselves."""

    kind = "Download"

    def __init__(self, link: CommandLink, arrival: Path, name: str, url: str) -> None:
        self.suggested_filename, self.url = name, url
        safe = re.sub(r"[\x00-\x1f\x7f/\\:]|^\.", "_", name)[-60:] or "download"
        places = (Path(os.environ["SKILLCELL_OUT"], f"{n}-{safe}" if n > 1 else safe) for n in count(1))
        self._path = arrival.rename(next(place for place in places if not place.exists()))
        link.downloads.append(self._path.name)

    def path(self) -> Path:
        return self._path

    def failure(self) -> None:
        """A download that broke off has already failed the wait."""

    def save_as(self, path: FilePath) -> None:
        if Path(path).resolve() != self._path:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._path, path)

"""Replies to a page's dialogs, and keeps the lines that the `dialog` command shows."""

import time
from collections import deque
from datetime import UTC, datetime

from playwright.async_api import Dialog

from skillcell_server.browser.page.background import Background

_LOG_LENGTH = 200


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class DialogLog(deque[str]):
    def __init__(self) -> None:
        super().__init__(maxlen=_LOG_LENGTH)
        self._background = Background()
        self._alerts: deque[tuple[float, str]] = deque(maxlen=10)

    def alerts_since(self, moment: float) -> list[str]:
        """By the monotonic clock."""
        return [message for shown, message in self._alerts if shown >= moment]

    def reply(self, dialog: Dialog, accept: bool, prompt_text: str | None) -> None:
        if dialog.type == "alert":
            self._alerts.append((time.monotonic(), dialog.message))
        text = prompt_text if accept and dialog.type == "prompt" else None
        outcome = ("accepted" if accept else "dismissed") + (f' "{text}"' if text else "")
        self.append(f'[{timestamp(time.time())}] [{dialog.type}] "{dialog.message}" → {outcome}')
        self._background.start(dialog.accept(text or dialog.default_value) if accept else dialog.dismiss())

"""Reading the rows of a list, once the page has finished drawing them."""

import asyncio
import re
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine.page_scripts import ask, branch_out, finder
from skillcell_server.browser.page.elements import body_of
from skillcell_server.browser.page.pending_requests import DataRequest, PendingRequests
from skillcell_server.browser.page.tab import Tab
from skillcell_server.policy.sites import shown_url

Value = str | list[str] | None

_FIELD = re.compile(r"([^=\s]+)=(all:)?(.*?)(?:/?@([A-Za-z_][\w:.-]*))?", re.DOTALL)
# Not 400, 409 or 422: a form comes back with those, and its messages are worth reading.
_ERROR_STATUSES = frozenset({401, 403, 404, 405, 407, 408, 410, 429, 451})
_LOOK_SECONDS = 0.05
_QUIET_SECONDS = 0.15
_REDRAW_SECONDS = 1
_REQUEST_SECONDS = 5
_LIMIT_SECONDS = 15


@dataclass(frozen=True)
class RowField:
    name: str
    is_list: bool
    selector: str
    attribute: str | None

    @staticmethod
    def parse(word: str) -> "RowField | None":
        found = _FIELD.fullmatch(word)
        return RowField(found[1], bool(found[2]), found[3].strip(), found[4]) if found else None


@dataclass(frozen=True)
class ListRow:
    values: list[Value]
    pin: str = ""
    digest: int = 0
    """Of all its text and links."""
    top: float | None = None
    """Its offset in the pane that scrolls it, if it scrolls."""
    height: float = 0


@dataclass(frozen=True)
class ListView:
    """One look at the page."""

    rows: list[ListRow]
    hidden: int
    status: int
    busy: bool
    scripted: bool
    holder: str
    headings: list[list[str]]
    """For each field, what it stands under in the rows that have it."""

    @property
    def values(self) -> list[list[Value]]:
        return [row.values for row in self.rows]

    @property
    def content(self) -> int:
        return hash(repr([(row.values, row.digest) for row in self.rows]))


def refuse_error_page(status: int, url: str) -> None:
    if status >= 500 or status in _ERROR_STATUSES:
        is_outage = status >= 500 or status in (408, 429)
        raise SkillcellError(
            Reason.SITE_UNREACHABLE if is_outage else Reason.COMMAND_FAILED,
            f"{shown_url(url)} answered HTTP {status}, so it is an error page and not data",
            ("try again when the site is up" if is_outage else "check the address and the sign-in")
            + "; --any-status reads the page anyway",
        )


def describe_failure(request: DataRequest) -> str:
    outcome = f"answered HTTP {request.status}" if request.status else "got no answer"
    return f"the page's request to {shown_url(request.endpoint)} {outcome}"


@dataclass
class RowReader:
    tab: Tab
    selector: str
    fields: Sequence[RowField]
    pending: PendingRequests
    warn: Callable[[str], None]
    visible_only: bool = False
    any_status: bool = False
    tracked: bool = False
    """Rows get what is needed to know them again."""
    on_settled: Callable[[ListView], None] = lambda _: None

    async def read(self) -> ListView:
        """One query does it all; extract.js has the other half."""
        readers = []
        for index, field in enumerate(self.fields):
            way = (
                await self.tab.secrets.selector_parts(self.tab.frame, field.selector)
                if field.selector
                else []
            )
            readers.append([*way, finder("takeField", [index, field.attribute, field.is_list])])
        extraction, frame = secrets.token_hex(4), self.tab.frame
        rows = branch_out(await self.tab.locate(self.selector), finder("beginRow", extraction), readers)
        how = {
            "id": extraction,
            "lists": [field.is_list for field in self.fields],
            "visibleOnly": self.visible_only,
            "tracked": self.tracked,
        }
        seen = await ask(rows.or_(body_of(frame)), "extracted", how)
        if not self.any_status:
            refuse_error_page(seen["status"], frame.url)
        return ListView(**seen | {"rows": [ListRow(*row) for row in seen["rows"]]})

    async def settled(
        self, is_ready: Callable[[ListView], object], seconds: float, quiet: float = _QUIET_SECONDS
    ) -> ListView:
        """Waits `seconds` for `is_ready`, and beyond that while the page loads or draws rows.

        A page that is ready and at rest costs one look.
        """
        self.on_settled(listing := await self._at_rest(is_ready, seconds, quiet))
        return listing

    async def _at_rest(
        self, is_ready: Callable[[ListView], object], seconds: float, quiet: float
    ) -> ListView:
        began = time.monotonic()
        grew = changed = began - quiet
        listing = await self.read()
        while True:
            now, ready = time.monotonic(), bool(is_ready(listing))
            loading = self._awaited(ready and not listing.busy)
            # Values that never rest, such as a clock's, do not keep it waiting.
            drawing = now < min(changed + quiet, max(grew, began) + _REDRAW_SECONDS)
            answered = self.pending.ended_since(self.tab.frame, now - _QUIET_SECONDS - _LOOK_SECONDS)
            if not (loading or drawing or answered or listing.busy) and (ready or now > began + seconds):
                return listing
            growing = now < grew + _REDRAW_SECONDS
            patience = _LIMIT_SECONDS if listing.busy or growing or not ready else _REQUEST_SECONDS
            if now > began + max(seconds, patience):
                self._give_up(loading, began, unfinished=listing.busy or growing)
                return listing
            await asyncio.sleep(_LOOK_SECONDS)
            before, listing = listing, await self.read()
            if listing.values != before.values:
                changed = time.monotonic()
                if len(listing.rows) != len(before.rows):
                    grew = changed

    def _awaited(self, has_rows: bool) -> list[DataRequest]:
        """Once there are rows, other sites' requests are taken for advertising and the like."""
        running = self.pending.running(self.tab.frame)
        for request in running:
            # The end of a shared worker's script is never reported.
            patience = _REDRAW_SECONDS if has_rows else _REQUEST_SECONDS
            if request.is_script and time.monotonic() > request.started + patience:
                self.pending.give_up_on(request)
        return [one for one in running if one.is_own or not (has_rows or one.is_script)]

    def _give_up(self, loading: Sequence[DataRequest], began: float, unfinished: bool) -> None:
        for request in loading:
            if time.monotonic() > request.started + _REDRAW_SECONDS:
                self.warn(f"Rows may be missing: the page is still loading {shown_url(request.endpoint)}")
            self.pending.give_up_on(request)
        if unfinished:
            self.warn("Rows may be missing: the list was still changing when it was read")
        else:
            self.pending.give_up_on_polls(self.tab.frame, began)

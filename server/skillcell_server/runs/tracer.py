"""Follows a run for `--trace`.

Playwright's own tracing keeps every header, body and DOM, from which credentials would have to be picked.
This keeps only what `trace_file` lists, and learns the session's cookies and tokens to take them out of that.
"""

import asyncio
import time
from collections import deque
from contextlib import suppress

from playwright.async_api import ConsoleMessage, Request, Response, WebError
from playwright.async_api import Error as PlaywrightError

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.browser.page.background import Background
from skillcell_server.browser.page.frames import foreign_url, frame_of
from skillcell_server.browser.recording.redaction import HarRedactor, without_tokens
from skillcell_server.runs.failure_context import source_line
from skillcell_server.runs.plan import RunPlan
from skillcell_server.runs.session_credentials import MOST_CREDENTIALS, SessionCredentials
from skillcell_server.runs.trace_file import (
    Trace,
    TracedCommand,
    TracedMessage,
    TracedPicture,
    TracedRequest,
    write_trace,
)
from skillcell_server.session.browser_session import BrowserSession
from skillcell_server.session.session import AnySession

MOST_ENTRIES = 2000
_MOST_PICTURE_BYTES = 16 * 2**20
_LONGEST_TEXT = 8000
_PICTURE_MS = 3000
_BROWSER_SECONDS = 5
# Other replies may hold markup, storage, headers or a script's result.
_REPLIES_KEPT = ("goto", "back", "forward", "reload", "url", "text", "extract", "details", "wait", "is")


class Tracer:
    def __init__(self, session: AnySession) -> None:
        self._session = session
        self._began = time.time()
        self._commands: deque[TracedCommand] = deque(maxlen=MOST_ENTRIES)
        self._requests: dict[Request, TracedRequest] = {}
        self._messages: deque[TracedMessage] = deque(maxlen=MOST_ENTRIES)
        self._pictures: deque[TracedPicture] = deque()
        self.credentials = SessionCredentials(session)
        self._turn = asyncio.Lock()
        self._background = Background()
        self.is_cut = False
        if isinstance(session, BrowserSession):
            context = session.guarded.context
            context.on("request", self._asked)
            context.on("response", self._answered)
            context.on("requestfinished", self._ended)
            context.on("requestfailed", self._ended)
            context.on("console", self._logged)
            context.on("weberror", self._threw)

    async def perform(self, command: Command, files: Files) -> Reply:
        async with self._turn:
            if not self._commands:  # A profile's cookies, before any answer replaces them.
                await self.credentials.learn_current()
            self._learn_given(command)
            traced = TracedCommand(audit_line(command), command.origin, time.time())
            self.is_cut |= len(self._commands) == MOST_ENTRIES
            self._commands.append(traced)
            try:
                reply = await self._session.perform(command, files)
            except asyncio.CancelledError:
                self._learn_untyped(command)
                raise
            except SkillcellError as error:
                self._learn_untyped(command)
                traced.error = "\n".join(filter(None, [str(error), error.details.get("nearest")]))
                await self._after(traced, with_picture=error.details.get("kind") != "write")
                raise
            if command.name in _REPLIES_KEPT:
                traced.reply = _whole_or_nothing(reply.text)
            await self._after(traced, with_picture=True)
            return reply

    async def file(self, title: str, plan: RunPlan, stderr: str, error: SkillcellError | None) -> bytes:
        await self.credentials.learn_current()
        if self.credentials.is_full:
            raise SkillcellError(
                Reason.OUTPUT_TOO_LARGE,
                f"The session used over {MOST_CREDENTIALS:,} cookie and token values, "
                "and not all could be removed from it",
            )
        files, sources = plan.skill.folder.files, {}
        for command in self._commands:
            command.origin, _ = source_line(command.origin, files) or ("", "")
            if (path := command.origin.rpartition(":")[0]) and path not in sources and plan.shows_source:
                sources[path] = files[path].decode(errors="replace")
            if not command.ended:
                command.ended, command.error = time.time(), command.error or str(error or "The run ended")
        trace = Trace(
            title,
            self._began,
            list(self._commands),
            list(self._requests.values()),
            list(self._messages),
            sources,
            stderr,
            str(error or ""),
        )
        by_name = HarRedactor(lambda text: self.credentials.text(self._session.redact(text)), ())
        return await asyncio.to_thread(write_trace, trace, lambda text: without_tokens(by_name.body(text)))

    async def _after(self, traced: TracedCommand, *, with_picture: bool) -> None:
        state = self._session.state
        traced.ended, traced.url, traced.status = time.time(), state.url, state.status
        knows_cookies = await self.credentials.learn_current()
        if with_picture and knows_cookies and (picture := await self._picture()):
            if not self._pictures or self._pictures[-1].jpeg != picture.jpeg:
                self._pictures.append(picture)
            traced.picture = self._pictures[-1]
            while sum(len(one.jpeg) for one in self._pictures) > _MOST_PICTURE_BYTES:
                self._pictures.popleft().jpeg, self.is_cut = b"", True

    @property
    def _person_types(self) -> bool:
        """In a handoff, where a page may send, log or show each key."""
        return isinstance(self._session, BrowserSession) and self._session.state.shows_typing

    async def _picture(self) -> TracedPicture | None:
        session = self._session
        if not isinstance(session, BrowserSession) or not (tab := session.state.tabs.active):
            return None
        page, size = tab.page, tab.page.viewport_size
        with suppress(PlaywrightError, TimeoutError):
            if (
                size
                and page.url != "about:blank"
                and not (session.state.guard.outlet.is_waiting or self._person_types)
            ):
                also = self.credentials.spellings()
                async with asyncio.timeout(_BROWSER_SECONDS), session.state.secrets.hidden(page, also):
                    jpeg = await page.screenshot(
                        type="jpeg", quality=70, scale="css", caret="initial", timeout=_PICTURE_MS
                    )
                return TracedPicture(jpeg, size["width"], size["height"])
        return None

    def _learn_given(self, command: Command) -> None:
        """A cookie, header or stored value that the script sets may be written in its source."""
        match command.name:
            case "cookie":
                for arg in command.args:
                    self.credentials.learn(arg.partition("=")[2])
            case "storage":
                for arg in command.args[2:]:
                    self.credentials.learn(arg)
            case "header" | "fetch":
                for header in [" ".join(command.args)] if command.name == "header" else command.args:
                    name, _, value = header.partition(":")
                    self.credentials.learn_header(name, value)

    def _learn_untyped(self, command: Command) -> None:
        """With no field found, nothing tells whether the text was a password."""
        if command.name in ("fill", "type"):
            self.credentials.add(" ".join(command.args[command.name == "fill" :]))

    async def _learn_set_cookies(self, response: Response) -> None:
        """A cookie may be replaced before the command ends."""
        for header in await response.header_values("set-cookie"):
            for line in header.split("\n"):
                self.credentials.learn(line.partition(";")[0].partition("=")[2].strip())

    def _asked(self, request: Request) -> None:
        for name, value in request.headers.items():
            self.credentials.learn_header(name, value)
        frame = frame_of(request)
        is_own = not (frame and foreign_url(frame, self._session.guarded.sites))
        if is_own and request.url.startswith("http") and not self._person_types:
            if len(self._requests) == MOST_ENTRIES:
                del self._requests[next(iter(self._requests))]
                self.is_cut = True
            url = request.url if len(request.url) <= _LONGEST_TEXT else request.url.partition("?")[0]
            kind = request.resource_type
            self._requests[request] = TracedRequest(request.method, _whole_or_nothing(url), kind, time.time())

    def _answered(self, response: Response) -> None:
        self._background.start(self._learn_set_cookies(response))
        if traced := self._requests.get(response.request):
            traced.status = response.status
            traced.content_type = _whole_or_nothing(response.headers.get("content-type", ""))

    def _ended(self, request: Request) -> None:
        if traced := self._requests.get(request):
            traced.ended, traced.failure = time.time(), request.failure or ""

    def _logged(self, message: ConsoleMessage) -> None:
        """Pages log their own state, tokens included, so only what went wrong is kept."""
        is_kept = message.type == "error" and not self._person_types
        if is_kept and self._session.guarded.sites.covers(message.location["url"]):
            self._messages.append(TracedMessage(time.time(), _whole_or_nothing(message.text)))

    def _threw(self, thrown: WebError) -> None:
        if self._session.guarded.sites.covers(thrown.location["url"]) and not self._person_types:
            self._messages.append(TracedMessage(time.time(), _whole_or_nothing(thrown.error.message)))


def _whole_or_nothing(text: str) -> str:
    """A cut could leave half of a credential, which would not be recognised."""
    return text if len(text) <= _LONGEST_TEXT else f"({len(text):,} characters, left out)"

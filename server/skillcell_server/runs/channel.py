"""The server's end of a cell's channel: what the script may ask for, and what it logs."""

from collections import deque
from collections.abc import Awaitable, Callable

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell_runner.execution import CellFiles, HttpReply, HttpRequest
from skillcell_server.auth.run_token import RunToken
from skillcell_server.browser.commands.command import Command, Files, Reply
from skillcell_server.runs.outbox import Outbox
from skillcell_server.session import wire
from skillcell_server.session.session import AnySession

_ENDS_THE_RUN = (Reason.CELL_MISBEHAVED, Reason.BROWSER_UNAVAILABLE, Reason.STORE_UNAVAILABLE)
_LONGEST_HELD_LINE = 16 * 1024


class Channel:
    def __init__(
        self,
        token: RunToken,
        session: AnySession | None,
        outbox: Outbox,
        end: Callable[[SkillcellError], None],
        perform: Callable[[Command, Files], Awaitable[Reply]] | None = None,
    ) -> None:
        """`perform` stands in for the session's own, in a traced run."""
        self.latest: Command | None = None
        self._under_way: list[Command] = []
        self._failed: deque[tuple[str, Command]] = deque(maxlen=8)  # with the failure's message
        self._traced = perform
        self.last_failure: SkillcellError | None = None  # of the latest command, if it failed
        self.failures: deque[SkillcellError] = deque(maxlen=8)
        self._token = token
        self._session = session
        self._outbox = outbox
        self._end = end
        self._partial_line = b""
        self._unheard: SkillcellError | None = None

    async def request(self, request: HttpRequest, files: CellFiles) -> HttpReply:
        session = self._session
        if not self._token.accepts(request.token):
            reply = wire.error_reply(SkillcellError(Reason.BAD_TOKEN, "Unauthorized"))
        elif session is None:
            reply = wire.error_reply(
                SkillcellError(Reason.COMMAND_NOT_ALLOWED, "Tests have no browser", "Parse a fixture instead")
            )
        else:
            reply = await wire.answer(
                request.method,
                request.target,
                request.body,
                lambda c: self._perform(session, c, files),
                files,
            )
        return HttpReply(reply.status, reply.content_type, reply.body)

    async def stderr(self, data: bytes) -> None:
        """Once there is a password to hide, it passes on whole lines, as two writes may share one."""
        data = self._partial_line + data
        whole = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if len(data) - whole > _LONGEST_HELD_LINE or not (self._session and self._session.state.redactor):
            whole = len(data)
        self._partial_line = data[whole:]
        self._log(data[:whole])

    def tell_unheard(self, ending: SkillcellError | None = None) -> None:
        """A script may swallow a refusal. Its caller must hear of it, unless the run's ending says it."""
        if self._unheard and not (ending and ending.message == self._unheard.message):
            self._outbox.warn(self._unheard.message)
        self._unheard = None

    def command_behind(self, ending: SkillcellError) -> Command | None:
        """The command whose failure ended the run, or else the one that its end cut short."""
        failed = (command for message, command in reversed(self._failed) if message == ending.message)
        return next(failed, None) or next(iter(self._under_way), None)

    def close(self) -> None:
        self._token.revoke()
        self._log(self._partial_line)
        self._partial_line = b""

    def _log(self, data: bytes) -> None:
        if data and self._session:
            text = self._session.redact(data.decode(errors="surrogateescape"))
            data = text.encode(errors="surrogateescape")
        if data:
            self._outbox.stderr(data)

    async def _perform(self, session: AnySession, command: Command, files: CellFiles) -> Reply:
        self.tell_unheard()
        self.last_failure, self.latest = None, command
        self._under_way.append(command)
        try:
            reply = await (self._traced or session.perform)(command, files)
        except SkillcellError as error:
            self._under_way.remove(command)
            self._failed.append((error.message, command))
            self.last_failure = error
            self.failures.append(error)
            if error.reason in _ENDS_THE_RUN:
                self._end(error)
            elif error.reason.exit_code is ExitCode.REFUSED or error.reason is Reason.NOT_IN_RECORDING:
                self.tell_unheard()
                self._unheard = error
            raise
        self._under_way.remove(command)
        return reply

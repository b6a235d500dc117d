"""A browser session on local pages, with a person who can be scripted."""

import json

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.http_call import SessionState
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.engine import PlainContext
from skillcell_server.policy.scopes import Scope
from skillcell_server.session.audit import Audit
from skillcell_server.session.browser_session import BrowserSession
from skillcell_server.session.plain_session import PlainSession


class MemoryFiles(dict):
    async def read(self, path):
        if path not in self:
            raise CellFileError(f"{path} is not in the cell")
        return self[path]

    async def write(self, path, data):
        path = path if path.startswith("/") else f"/out/{path}"
        self[path] = data
        return path


class MemoryAudit(list):
    audit = list.append

    def check_room(self):
        pass


class Browser:
    """`await browser("click", "#a")` gives the reply's text. The person says no unless `person` is set."""

    def __init__(self, guarded, **options):
        self.files = MemoryFiles()
        self.asked = []
        self.person = self.no
        defaults = {"scopes": frozenset(Scope), "approve": self._approve, "element_seconds": 20}
        self.audited = MemoryAudit()
        options = SessionOptions(**defaults | {"command_seconds": 60} | options)
        audit = Audit("test", self.audited, lambda _: None)
        if isinstance(guarded, PlainContext):
            self.session = PlainSession(SessionState(guarded, options), audit)
        else:
            self.page, self.session = guarded.page, BrowserSession(guarded, options, audit)

    async def __call__(self, name, *args, tab=None):
        return (await self.session.perform(Command(name, args, tab), self.files)).text

    async def json(self, *command):
        return json.loads(await self(*command))

    async def error(self, *command, **options):
        try:
            reply = await self(*command, **options)
        except SkillcellError as error:
            return error
        pytest.fail(f"{command} did not fail: {reply}")

    async def ref(self, text, *flags):
        """The ref of the first snapshot line that has this text."""
        return next(line for line in (await self("snapshot", *flags)).split("\n") if text in line).split()[0]

    async def _approve(self, held):
        self.asked.append(held)
        await self.person()

    @staticmethod
    async def yes():
        pass

    @staticmethod
    async def no():
        raise SkillcellError(Reason.APPROVAL_DENIED, "The person said no")

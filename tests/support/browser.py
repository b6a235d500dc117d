"""A browser session on local pages, with a person who can be scripted."""

import json

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.policy.scopes import Scope
from skillcell_server.session.audit import Audit
from skillcell_server.session.session import BrowserSession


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
        self.page = guarded.page
        self.files = MemoryFiles()
        self.asked = []
        self.person = self.no
        defaults = {"scopes": frozenset(Scope), "approve": self._approve, "element_seconds": 20}
        self.audited = MemoryAudit()
        options = SessionOptions(**defaults | {"command_seconds": 60} | options)
        self.session = BrowserSession(guarded, options, Audit("test", self.audited, lambda _: None))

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

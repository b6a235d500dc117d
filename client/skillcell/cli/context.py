"""What a verb may reach: settings, the terminal, and the server in one of two roles."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from skillcell.cli.console import Console
from skillcell.cli.person import Person
from skillcell.config import is_on, load_settings, user_home
from skillcell.errors import Reason, SkillcellError

if TYPE_CHECKING:
    from skillcell.client import Client
    from skillcell.local import LocalServer
    from skillcell.skills.folder import FolderLimits
    from skillcell.v1.common_pb2 import SkillRef


class Context:
    def __init__(self, environ: Mapping[str, str], console: Console, person: Person) -> None:
        self.environ = environ
        self.console = console
        self.person = person
        self._clients: dict[str, Client] = {}
        self._noted: set[str] = set()

    @classmethod
    def of_this_process(cls) -> Context:
        environ = dict(os.environ)
        console = Console(environ)
        return cls(environ, console, Person(console, environ))

    @cached_property
    def settings(self) -> dict[str, str]:
        return load_settings(self.environ)

    @property
    def home(self) -> Path:
        return Path(self.settings["home"])

    @property
    def user_home(self) -> Path:
        return user_home(self.environ)

    @cached_property
    def cwd(self) -> Path:
        try:
            return Path.cwd()
        except FileNotFoundError:
            raise SkillcellError(
                Reason.BAD_USAGE, "The working folder no longer exists", "cd to one that does"
            ) from None

    def guards(self, flag: bool) -> bool:
        """The setting counts here too, since a server that is already running may have started without it."""
        return flag or is_on(self.settings, "guard")

    def slot(self, given: str | None = None) -> str:
        from skillcell.slots import default_slot

        return given or default_slot(self.settings, self.environ, self.cwd)

    def agent(self) -> Client:
        """The server, with SKILLCELL_TOKEN or else the home's agent token."""
        return self._client("agent")

    def operator(self, action: str, *, stdin_is_data: bool = False) -> Client:
        """The server, for a decision that is a person's. `action` completes "only an operator may ...".

        The home's operator token is read only at a terminal, so that a helpful agent does not
        approve itself. SKILLCELL_TOKEN, when set, is used alone, and the server judges it.
        """
        if not (self.may_be_operator or (stdin_is_data and self.console.err_is_terminal)):
            raise SkillcellError(
                Reason.OPERATOR_NEEDED,
                f"Only an operator at a terminal may {action}",
                "If you are an agent, ask your user to run this command in their own terminal",
            )
        if self.person.at_terminal and _is_agents(self.settings.get("token", "")):
            raise SkillcellError(
                Reason.OPERATOR_NEEDED,
                f"Only an operator may {action}, and SKILLCELL_TOKEN holds an agent's token",
                "Unset SKILLCELL_TOKEN to use your own operator token, or set it to an operator's",
            )
        return self._client("operator")

    @property
    def may_be_operator(self) -> bool:
        return "token" in self.settings or self.person.at_terminal

    def skill(self, name_or_dir: str) -> SkillRef:
        """A skill's name for the server, with its files when it is the caller's own."""
        from skillcell.rpc.files import skill_ref

        return skill_ref(name_or_dir, self.cwd, self.environ)

    @cached_property
    def folder_limits(self) -> FolderLimits:
        from skillcell.rpc.files import folder_limits

        return folder_limits(self.settings)

    def local_server(self) -> LocalServer:
        from skillcell.local import LocalServer

        return LocalServer(self.settings, self.environ, self.console.note)

    def exec_module(self, module: str, *arguments: str) -> NoReturn:
        """Replace this process with one of the server's, which the client may not import."""
        from skillcell.local import module_command

        command = module_command(module, *arguments)
        os.execve(command[0], command, self.environ)

    def _client(self, role: str) -> Client:
        from skillcell.client import Client
        from skillcell.rpc.endpoint import Endpoint

        role = "agent" if "token" in self.settings else role
        if role not in self._clients:
            self._clients[role] = Client.at(
                Endpoint.from_environment(self.environ, self._note_once, role=role)
            )
        return self._clients[role]

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.console.note(text)


def _is_agents(token: str) -> bool:
    """Only for a clearer message. The server verifies the token, and decides."""
    import base64
    import json

    try:
        return bool(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["role"] == "agent")
    except (ValueError, LookupError, TypeError):
        return False

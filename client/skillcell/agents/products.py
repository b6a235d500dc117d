"""What each coding agent must be told: how to start the MCP server, and what is the operator's."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

OPERATOR_COMMANDS = (
    "approve",
    "deny",
    "grants",
    "trust",
    "token",
    "secret",
    "login",
    "console",
    "profile import",
    "profile logout",
    "profile rm",
)


@dataclass(frozen=True)
class Installation:
    command: Sequence[str]  # starts the MCP server
    variables: Mapping[str, str]
    inherited: Sequence[str]  # names of variables whose values must stay out of files
    private_files: Sequence[Path]  # give an operator's rights to whoever reads them
    config_file: Path
    project: str  # the folder that the MCP server works in; empty for the one that it is started in

    @property
    def args(self) -> list[str]:
        return [*self.command[1:], *(["--project", self.project] if self.project else [])]

    @property
    def server(self) -> dict[str, object]:
        entry: dict[str, object] = {"command": self.command[0], "args": self.args}
        return entry | ({"env": dict(self.variables)} if self.variables else {})

    def text_only(self) -> "Installation":
        """For an agent that shows its model a result's structured content in place of its text and images."""
        return replace(self, command=[*self.command, "--text-only"])

    def referring(self, spelling: str) -> "Installation":
        """For an agent that fills in references to its own variables, such as `$NAME`."""
        references = {name: spelling.replace("NAME", name) for name in self.inherited}
        return replace(self, variables={**self.variables, **references})


@dataclass(frozen=True)
class Product:
    title: str
    skills_folder: str  # under the user's home, or a project's root
    snippets: Callable[[Installation], dict[str, str]]  # text by the file that it belongs in


def _claude(here: Installation) -> dict[str, str]:
    deny = [f"Bash(skillcell {command}:*)" for command in OPERATOR_COMMANDS]
    # One leading slash would mean the settings file's folder.
    deny += [*(f"Read(/{path})" for path in here.private_files), f"Edit(/{here.config_file})"]
    return {
        ".mcp.json": _mcp_json(here.text_only()),
        "~/.claude/settings.json": _json({"permissions": {"deny": deny}}),
    }


def _codex(here: Installation) -> dict[str, str]:
    server = [f"command = {_inline(here.command[0])}", f"args = {_inline(here.text_only().args)}"]
    # Without its token, the server would fall back on the home's, which may allow more.
    server += [f"env_vars = {_inline(sorted({*here.inherited, 'SKILLCELL_TOKEN'}))}"]
    server += ["startup_timeout_sec = 60", "tool_timeout_sec = 660"]  # `resume` may wait for 600 s
    server += [f"env.{name} = {_inline(value)}" for name, value in here.variables.items()]
    patterns: list[Sequence[object]] = [["skillcell", *command.split()] for command in OPERATOR_COMMANDS]
    patterns.append([["cat", "head", "tail", "cp"], [str(path) for path in here.private_files]])
    rules = [f'prefix_rule(pattern = {_inline(pattern)}, decision = "forbidden")' for pattern in patterns]
    return {
        "~/.codex/config.toml": "\n".join(["[mcp_servers.skillcell]", *server]),
        "~/.codex/rules/skillcell.rules": "\n".join(rules),
    }


def _cursor(here: Installation) -> dict[str, str]:
    deny = [f"Shell(skillcell:{command}*)" for command in OPERATOR_COMMANDS]
    deny += [*(f"Read({path})" for path in here.private_files), f"Write({here.config_file})"]
    return {
        # Cursor starts its servers in the home folder, and fills in this variable.
        "~/.cursor/mcp.json": _mcp_json(
            replace(here.referring("${env:NAME}"), project=here.project or "${workspaceFolder}")
        ),
        "~/.cursor/cli-config.json": _json({"permissions": {"deny": deny}}),
    }


def _gemini(here: Installation) -> dict[str, str]:
    commands = [f"skillcell {command}" for command in OPERATOR_COMMANDS]
    names = "|".join(re.escape(path.name) for path in here.private_files)
    conditions = (
        f'toolName = "run_shell_command"\ncommandPrefix = {_inline(commands)}',
        f'toolName = "*"\nargsPattern = {_inline(names)}',
    )
    rules = (f'[[rule]]\n{condition}\ndecision = "deny"\npriority = 900' for condition in conditions)
    return {
        "~/.gemini/settings.json": _mcp_json(here.referring("$NAME")),
        "~/.gemini/policies/skillcell.toml": "\n\n".join(rules),
    }


def _mcp_json(here: Installation) -> str:
    return _json({"mcpServers": {"skillcell": here.server}})


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _inline(value: object) -> str:
    """Strings and lists are spelled alike in JSON, TOML and Starlark."""
    return json.dumps(value, ensure_ascii=False)


PRODUCTS = {
    "claude": Product("Claude Code", ".claude/skills", _claude),
    "codex": Product("Codex", ".agents/skills", _codex),
    "cursor": Product("Cursor", ".agents/skills", _cursor),
    "gemini": Product("Gemini CLI", ".agents/skills", _gemini),
}

"""The one table of browser commands."""

from skillcell_server.browser.command import Command, Scope

__all__ = ["Scope", "audit_line"]


def audit_line(command: Command) -> str:
    return " ".join([command.name, *(command.args if command.name == "goto" else ())])[:500]

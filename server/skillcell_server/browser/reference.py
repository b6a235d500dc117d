"""The table of commands as text: docs/commands.md, and `skillcell browse COMMAND --help`.

To refresh the page, run `python -m skillcell_server.browser.reference docs/commands.md`.
"""

import os
import re
import sys
import textwrap
from pathlib import Path

from skillcell.cli.console import Console
from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.row import Row, Trait
from skillcell_server.browser.commands.table import TABLE, look_up
from skillcell_server.policy.scopes import Scope

_BEGIN = "<!-- Generated from browser/commands/table.py by skillcell_server.browser.reference -->\n"
_END = "<!-- End of the generated part -->\n"


def refreshed(page: str) -> str:
    before, _, rest = page.partition(_BEGIN)
    sections = [
        f"\n## Scope `{scope}`\n\n| Command | W | What it does |\n|---|---|---|\n"
        + "".join(_row(row) for row in TABLE if row.scope is scope)
        for scope in Scope
    ]
    return before + _BEGIN + "".join(sections) + "\n" + rest[rest.index(_END) :]


def _row(row: Row) -> str:
    aliases = ". Also " + ", ".join(f"`{alias}`" for alias in row.aliases) if row.aliases else ""
    cells = (
        f"`{row.syntax.usage}`",
        "W" if Trait.ENVELOPE in row.traits else "",
        row.summary + aliases,
    )
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def help_for(command: str) -> str:
    row = look_up(command)
    summary = re.sub(
        r"\[([^]]+)\]\(([^)#]*)[^)]*\)",
        lambda link: f"{link[1]} (docs/{link[2] or 'commands.md'})",
        row.summary,
    )
    paragraphs = (
        f"usage: skillcell browse {row.syntax.usage}",
        f"{summary}.",
        f"It needs the scope `{row.scope}`.",
    )
    return "\n\n".join(textwrap.fill(paragraph, 100, break_on_hyphens=False) for paragraph in paragraphs)


def _main(arguments: list[str]) -> int:
    if arguments[0] != "--command":
        path = Path(arguments[0])
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
        return 0
    console = Console(os.environ)
    try:
        console.print(help_for(arguments[1]))
    except SkillcellError as error:
        console.fail(error)
        return error.reason.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))

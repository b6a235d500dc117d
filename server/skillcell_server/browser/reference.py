"""Writes the tables of docs/commands.md: `python -m skillcell_server.browser.reference docs/commands.md`."""

import sys
from pathlib import Path

from skillcell_server.browser.commands.row import Row, Trait
from skillcell_server.browser.commands.table import TABLE
from skillcell_server.policy.scopes import Scope

_BEGIN = "<!-- Generated from browser/table.py by skillcell_server.browser.reference -->\n"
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


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")

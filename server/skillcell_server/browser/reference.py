"""Writes the tables of docs/commands.md: `python -m skillcell_server.browser.reference docs/commands.md`."""

import sys
from pathlib import Path

from skillcell_server.browser.commands.table import TABLE, Entry, Scope, Trait

_BEGIN = "<!-- Generated from browser/table.py by skillcell_server.browser.reference -->\n"
_END = "<!-- End of the generated part -->\n"


def refreshed(page: str) -> str:
    before, _, rest = page.partition(_BEGIN)
    sections = [
        f"\n## Scope `{scope}`\n\n| Command | W | What it does |\n|---|---|---|\n"
        + "".join(_row(entry) for entry in TABLE if entry.scope is scope)
        for scope in Scope
    ]
    return before + _BEGIN + "".join(sections) + "\n" + rest[rest.index(_END) :]


def _row(entry: Entry) -> str:
    aliases = ". Also " + ", ".join(f"`{alias}`" for alias in entry.aliases) if entry.aliases else ""
    cells = (
        f"`{entry.syntax.usage}`",
        "W" if Trait.ENVELOPE in entry.traits else "",
        entry.summary + aliases,
    )
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")

"""Writes the last tables of settings.md and errors.md: `python -m skillcell_server.reference docs`."""

import sys
from pathlib import Path

from skillcell.errors import Reason
from skillcell_server.base.settings import Settings

_LAST_RULE = "---|\n"


def _shown(default: object) -> str:
    if default in (None, ()):
        return ""
    return f"`{str(default).lower() if isinstance(default, bool) else default}`"


def refreshed_pages(docs: Path) -> dict[Path, str]:
    settings = Settings.model_fields.items()
    rows = {
        docs / "settings.md": [
            f"| `{key.upper()}` | {_shown(f.default)} | {f.description} |" for key, f in settings
        ],
        docs / "errors.md": [
            f"| `{r.name}` | {r.exit_code} | `{r.grpc_code}` | {r.meaning} |" for r in Reason
        ],
    }
    return {
        page: page.read_text(encoding="utf-8").rpartition(_LAST_RULE)[0]
        + _LAST_RULE
        + "\n".join(lines)
        + "\n"
        for page, lines in rows.items()
    }


if __name__ == "__main__":
    for path, text in refreshed_pages(Path(sys.argv[1])).items():
        path.write_text(text, encoding="utf-8")

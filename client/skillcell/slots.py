"""Which profile slot a caller works in, so that parallel agents do not share a sign-in by accident."""

import re
from collections.abc import Mapping
from pathlib import Path


def default_slot(settings: Mapping[str, str], environ: Mapping[str, str], cwd: Path) -> str:
    if named := settings.get("slot") or environ.get("CLAUDE_SLOT_NAME", "").strip():
        return named
    is_numbered_checkout = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,55}-[0-9]{1,7}", cwd.name)
    return cwd.name if is_numbered_checkout else "default"

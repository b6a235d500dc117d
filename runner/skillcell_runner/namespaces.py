"""The kernel settings that forbid user namespaces, which bubblewrap and Chromium's sandbox both need."""

from contextlib import suppress
from pathlib import Path

KERNEL_SETTINGS = Path("/proc/sys")
APPARMOR_SWITCH = "kernel.apparmor_restrict_unprivileged_userns"
_FORBIDDING_AND_ALLOWING = {
    APPARMOR_SWITCH: ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}


def how_to_allow_namespaces(settings: Path = KERNEL_SETTINGS) -> str | None:
    """Part of a hint. None if no setting forbids them, as when a container's profile does."""
    for name, (forbidding, allowing) in _FORBIDDING_AND_ALLOWING.items():
        with suppress(OSError):
            if (settings / name.replace(".", "/")).read_text().strip() == forbidding:
                return f"allow them with `sudo sysctl {name}={allowing}` (put it in /etc/sysctl.d to keep it)"
    return None

"""Where a run failed: the script's line, the command, and the page."""

import re
from collections.abc import Mapping
from typing import Any

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell.skills.folder import SCRIPTS
from skillcell_server.browser.commands.audit_lines import audit_line
from skillcell_server.browser.commands.command import Command
from skillcell_server.browser.recording.redaction import without_tokens
from skillcell_server.policy.sites import shown_url
from skillcell_server.runs.channel import Channel
from skillcell_server.runs.plan import RunPlan
from skillcell_server.secrets.marking import OWN_REFS, Marked
from skillcell_server.session.session import AnySession
from skillcell_server.store.schema import storable

_LONGEST_TEXT = 300
_TRACEBACK_CHARACTERS = 16_000
# Python lists the innermost frame last, and Bun first.
_PYTHON_FRAME = re.compile(r'^ *File "[^"\n]*?/skill/([^"\n]+)", line (\d+)', re.MULTILINE)
_BUN_FRAME = re.compile(r"^ *at [^\n]*?/skill/([^:\n]+):(\d+)", re.MULTILINE)
# How the Python SDK reports a failed command, and an imported skill any failure. Older SDKs send no origin.
_SDK_REPORT = re.compile(r"^(\w+\.py|source/[^\n]{1,500}?), line (\d+): ", re.MULTILINE)
_LIBRARIES = ("_lib/", "_vendor/", "_adapter/")


def is_about_the_script(error: SkillcellError) -> bool:
    return error.reason.exit_code in (ExitCode.SKILL_FAILED, ExitCode.REFUSED, ExitCode.TIMED_OUT)


def failure_context(
    error: SkillcellError,
    plan: RunPlan,
    channel: Channel,
    session: AnySession,
    stderr: str,
) -> dict[str, Any]:
    """The fields of a `FailureContext`, without secrets."""

    def shown(text: str) -> str:
        return storable(without_tokens(str(session.redact(Marked(text, OWN_REFS)))))[:_LONGEST_TEXT]

    def line_of(command: Command | None) -> str:
        return shown(audit_line(command)) if command else ""

    command = channel.command_behind(error)
    places = [command.origin] if command else []
    if command or error.reason is Reason.SCRIPT_FAILED:
        places += _frames(stderr[-_TRACEBACK_CHARACTERS:])
    place, code = next(
        filter(None, (source_line(place, plan.skill.folder.files) for place in places)), ("", "")
    )
    # A password that was never typed, because its field is missing, is not known to be one.
    if not plan.shows_source or (command and audit_line(command).endswith("…")):
        code = ""
    url = session.state.url if session.state.url.startswith("http") else ""
    context = {
        "script_line": shown(place),
        "script_code": shown(code),
        "command": line_of(command),
        "last_command": "" if command else line_of(channel.latest),
        "page_url": shown(url),
        "page_status": session.state.status if url else 0,
        "nearest": [shown(line) for line in error.details.get("nearest", "").split("\n") if line],
    }
    return {key: value for key, value in context.items() if value}


def for_history(context: dict[str, Any]) -> dict[str, Any]:
    """A query may hold what was typed, which the history never has."""
    return context | ({"page_url": shown_url(context["page_url"])} if "page_url" in context else {})


def source_line(place: str, files: Mapping[str, bytes]) -> tuple[str, str] | None:
    """`place` is the cell's word, such as /skill/script.py:12. It counts only if the skill has that line."""
    found = re.fullmatch(r"(?:.*?/skill/)?(.+):([1-9][0-9]{0,5})", place)
    if not found or found[1] not in files or found[1].startswith(_LIBRARIES):
        return None
    if found[1] in SCRIPTS.values() and any(path.startswith("_adapter/") for path in files):
        return None  # An imported skill's script only starts the adapter.
    number = int(found[2])
    line = files[found[1]].split(b"\n", number)[number - 1 : number]
    return (f"{found[1]}:{number}", line[0][:4000].decode(errors="replace").strip()) if line else None


def _frames(stderr: str) -> list[str]:
    frames = [*reversed(_PYTHON_FRAME.findall(stderr)), *_BUN_FRAME.findall(stderr)]
    return [f"{path}:{number}" for path, number in (*_SDK_REPORT.findall(stderr)[-1:], *frames)]

"""Unpacking wheels with uv. Nothing is built, so no package's code runs."""

import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from uv import find_uv_bin

from skillcell.errors import Reason, SkillcellError
from skillcell.terminal import one_line
from skillcell.vendoring.platform import CellPlatform
from skillcell.vendoring.requirements import REQUIREMENTS

_SECONDS = 600


def unpack_wheels(
    requirements: Sequence[str], platform: CellPlatform, scratch: Path, environ: Mapping[str, str]
) -> Path:
    """Returns a folder within `scratch`. uv works there, so it sees no file of the skill's."""
    target = scratch / "unpacked"
    target.mkdir()
    (scratch / REQUIREMENTS).write_text("\n".join(requirements), encoding="utf-8")
    command = [find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--no-config", "--link-mode=copy"]
    command += ["--only-binary=:all:", "--python", sys.executable, "--target", str(target)]
    command += ["--python-version", platform.python, "--python-platform", platform.uv_name]
    command += ["--require-hashes"] * any("--hash=" in line for line in requirements)
    try:
        done = subprocess.run(
            [*command, "-r", REQUIREMENTS],
            cwd=scratch,
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        message = f"The wheels did not arrive in {_SECONDS} s"
        raise SkillcellError(Reason.SITE_UNREACHABLE, message, "Check that the index is up") from None
    if done.returncode:
        said = one_line(" ".join(re.sub("[×╰─▶│├]", "", done.stderr.decode(errors="replace")).split()))
        reason, hint = _cause_in(said)
        raise SkillcellError(reason, f"Nothing was vendored for {platform}: {said[:2000]}", hint)
    _drop_programs(target)
    return target


def _cause_in(said: str) -> tuple[Reason, str]:
    if "UnknownIssuer" in said:
        hint = "If you trust its issuer, such as your company, name its PEM file in SKILLCELL_EXTRA_CA"
        return Reason.SITE_UNREACHABLE, hint
    if "error sending request" in said or "407 Proxy" in said:
        hint = "Check the index's address and, behind a proxy, SKILLCELL_UPSTREAM_PROXY and its password"
        return Reason.SITE_UNREACHABLE, hint
    hint = "Each package needs a wheel for that platform. UV_DEFAULT_INDEX names another index"
    return Reason.BAD_SKILL, hint


def _drop_programs(target: Path) -> None:
    """Launchers hold the path of this machine's Python, which is useless in a cell and alters the digest."""
    (target / ".lock").unlink(missing_ok=True)
    for launcher in (target / "bin").glob("*"):
        if launcher.is_file() and sys.executable.encode() in launcher.read_bytes()[:4096]:
            launcher.unlink()
    for record in target.glob("*.dist-info/RECORD"):
        lines = record.read_bytes().splitlines(keepends=True)
        record.write_bytes(b"".join(line for line in lines if not line.startswith(b"bin/")))

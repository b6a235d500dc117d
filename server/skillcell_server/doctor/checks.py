"""Tries each part for real: starts a cell and probes its locks, and launches the browser."""

import os
import platform
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import aclosing, closing
from pathlib import Path

from skillcell import __version__
from skillcell.client import Client
from skillcell.errors import SkillcellError
from skillcell.local import LocalServer, differences_from, read_token
from skillcell_runner.backends.podman import how_to_connect
from skillcell_runner.choose import open_backend
from skillcell_runner.errors import RunnerError
from skillcell_runner.image.bases import has_image
from skillcell_runner.image.bun import find_bun
from skillcell_runner.image.cell import cell_image_has_bun, cell_image_tag
from skillcell_runner.locks import probe_locks
from skillcell_server.base.settings import Settings, unknown_key_warnings
from skillcell_server.browser.engine import Engine
from skillcell_server.browser.engine.driver import require_driver_patch
from skillcell_server.browser.engine.locate import find_browser, is_endpoint
from skillcell_server.browser.engine.options import engine_options
from skillcell_server.doctor.company_network import check_company_network
from skillcell_server.doctor.docker_engine import engine_for_cells
from skillcell_server.doctor.findings import Finding, FindingState, failure
from skillcell_server.doctor.machine import check_browser_choice, check_credential_helpers, check_engine
from skillcell_server.runs.sandbox import sandbox_options

_FIX = "Run `skillcell doctor --fix`."
_LOW_DISK_BYTES = 200 * 2**20


async def examine(settings: Settings, raw: Mapping[str, str]) -> list[Finding]:
    server = LocalServer(raw, os.environ, lambda _: None)
    findings = [
        Finding("skillcell", FindingState.OK, f"{__version__}, on Python {platform.python_version()}"),
        *(Finding("settings", FindingState.WARNING, warning) for warning in unknown_key_warnings(raw)),
        check_home(settings.home),
        *_check_server(server, raw),
        *check_company_network(settings, os.environ),
    ]
    # In a home of its own, so that the checks touch nothing of a running server's.
    with tempfile.TemporaryDirectory(prefix="skillcell-doctor-") as folder:
        apart = settings.model_copy(update={"home": Path(folder), "warm_contexts": 0})
        findings += await _check_sandbox(apart)
        if is_endpoint(settings.browser or "") and server.answers():
            findings += _ask_about_browser(server)
        else:
            findings += await _check_browser(apart)
    return findings


def check_home(home: Path) -> Finding:
    nearest = next(path for path in (home, *home.parents) if os.path.exists(path))  # noqa: PTH110 (never raises)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        hint = "Set SKILLCELL_HOME to a folder that you can write."
        return Finding("home", FindingState.FAILED, f"{nearest} is not a folder that you can write", hint)
    if (free := shutil.disk_usage(nearest).free) < _LOW_DISK_BYTES:
        return Finding(
            "home", FindingState.WARNING, f"{home} has only {free // 2**20} MiB free", "Free some space."
        )
    if nearest == home and home.stat().st_mode & 0o022:
        return Finding(
            "home", FindingState.WARNING, f"other users can write in {home}", f"Run `chmod 700 {home}`."
        )
    return Finding(
        "home", FindingState.OK, str(home) if nearest == home else f"{home} (made at the first run)"
    )


def _check_server(server: LocalServer, raw: Mapping[str, str]) -> list[Finding]:
    if address := raw.get("address"):
        detail = f"at {address}; `skillcell status` asks it, and these checks are of this machine"
        return [Finding("server", FindingState.OK, detail)]
    if not server.answers():
        return [Finding("server", FindingState.OK, "not running; it starts on demand")]
    facts = server.facts()
    if differences := differences_from(facts, raw):
        detail = f"it was started with settings that differ from yours: {'; '.join(differences)}"
        return [Finding("server", FindingState.WARNING, detail, "Run `skillcell stop` to apply yours.")]
    return [Finding("server", FindingState.OK, f"running, pid {facts.get('pid')}")]


async def _check_sandbox(settings: Settings) -> list[Finding]:
    findings = []
    bun = settings.bun or find_bun()
    if client := engine_for_cells(settings):
        with closing(client):
            findings += [*check_engine(client.api.info()), *check_credential_helpers()]
            image = settings.cell_image or cell_image_tag()
            if not has_image(client, image):
                # Opening the back end would build it, and a check should change nothing.
                hint = "Build or pull it, or unset SKILLCELL_CELL_IMAGE." if settings.cell_image else _FIX
                return [*findings, Finding("cell image", FindingState.FAILED, f"{image} is missing", hint)]
            findings.append(Finding("cell image", FindingState.OK, image))
            bun = "in the cell image" if cell_image_has_bun(client, image) else None
    notes: list[str] = []
    try:
        async with aclosing(await open_backend(sandbox_options(settings), notes.append)) as backend:
            locks = await probe_locks(backend)
    except RunnerError as error:
        return [*findings, failure("sandbox", error)]
    if settings.sandbox == "auto" and backend.name == "bubblewrap" and (podman := how_to_connect()):
        notes.append(podman)
    findings.append(Finding("sandbox", FindingState.OK, backend.name, "\n".join(notes)))
    findings += [
        Finding(f"lock: {lock.name}", FindingState.OK if lock.in_force else FindingState.WARNING, lock.detail)
        for lock in locks
    ]
    if backend.name != "kubernetes":
        missing = Finding("bun", FindingState.WARNING, "missing, so only Python skills run", _FIX)
        findings.append(Finding("bun", FindingState.OK, bun) if bun else missing)
    return findings


async def _check_browser(settings: Settings) -> list[Finding]:
    try:
        await require_driver_patch()
        async with aclosing(Engine(engine_options(settings, set()))) as engine:
            await engine.check()
            warnings = [Finding("browser", FindingState.WARNING, warning) for warning in engine.warnings]
            advice = [] if settings.browser else check_browser_choice(find_browser(None))
            return [Finding("browser", FindingState.OK, engine.description), *warnings, *advice]
    except SkillcellError as error:
        return [failure("browser", error)]


def _ask_about_browser(server: LocalServer) -> list[Finding]:
    """A remote browser serves one server, and a second connection would disturb its runs."""
    try:
        with Client(f"unix:{server.socket}", read_token(server.home, "agent")) as client:
            status = client.status()
    except SkillcellError as error:
        return [failure("browser", error)]
    problems = [Finding("server", FindingState.FAILED, problem) for problem in status.problems]
    return problems or [Finding("browser", FindingState.OK, status.browser)]

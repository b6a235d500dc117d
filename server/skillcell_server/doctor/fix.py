"""The set-up: a browser, and a sandbox with what runs in it. It installs only what is missing."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import closing

from docker import DockerClient

from skillcell.errors import Reason, SkillcellError
from skillcell_runner.errors import RunnerError
from skillcell_runner.image.bases import BOOTSTRAP_PACKAGES, BootstrapMissing
from skillcell_runner.image.bun import find_bun, install_bun
from skillcell_runner.image.cell import ensure_cell_image
from skillcell_runner.image.programs import Progress, download_hint, packages_only, run_program
from skillcell_server.base.settings import Settings
from skillcell_server.browser.engine.authorities import CERTUTIL_PACKAGE, lacks_certutil
from skillcell_server.browser.engine.driver import driver_command
from skillcell_server.browser.engine.locate import find_browser, is_endpoint, is_outdated_download, is_snap
from skillcell_server.doctor.docker_engine import engine_for_cells
from skillcell_server.doctor.packages import install_packages, is_debian, may_install, needs_root

_CHROMIUM_PACKAGES = ("chromium-headless-shell", "fonts-liberation")
_PLAYWRIGHT = (sys.executable, "-P", "-m", "playwright")


def fix(settings: Settings, environ: Mapping[str, str], progress: Progress) -> None:
    """Do all that needs no rights first, so that what is left for root fits one command."""
    for_browser = [] if settings.browser else _get_browser(environ, progress)
    if "libatomic" in _missing_libraries(driver_command()[0]):
        for_browser.append("libatomic1")
    if settings.extra_ca and not is_endpoint(settings.browser or "") and lacks_certutil():
        for_browser.append(CERTUTIL_PACKAGE)
    if client := engine_for_cells(settings):
        with closing(client):
            for_image = [] if settings.cell_image else _get_image(client, environ, progress)
            # So that runs go on when the engine is down. Not worth asking anybody for root.
            spare = _bubblewrap_packages(settings) if may_install() else []
            _install(for_browser, for_image + spare, environ, progress)
            if for_image:
                ensure_cell_image(client, progress, environ)
    else:
        if settings.sandbox in ("auto", "bubblewrap") and not (settings.bun or find_bun(environ)):
            _get_bun(environ, progress)
        _install(for_browser, _bubblewrap_packages(settings), environ, progress)
    if not settings.browser:
        _get_browser_libraries(find_browser(None), environ, progress)


def _install(
    for_browser: list[str], for_sandbox: list[str], environ: Mapping[str, str], progress: Progress
) -> None:
    if for_browser or for_sandbox:
        reason = Reason.BROWSER_UNAVAILABLE if for_browser else Reason.SANDBOX_UNAVAILABLE
        install_packages(for_browser + for_sandbox, reason, environ, progress)


def _get_browser(environ: Mapping[str, str], progress: Progress) -> list[str]:
    """Return the packages that are still needed, as the other steps here do."""
    try:
        found = find_browser(None)
    except SkillcellError:
        found = None
    if found and not is_snap(found):
        if is_outdated_download(found):
            _update_browser(environ, progress)
        return []
    if is_debian() and (may_install() or packages_only(environ)):
        return list(_CHROMIUM_PACKAGES)
    hint = "Install Chromium or Chrome, or set SKILLCELL_BROWSER to its path."
    if packages_only(environ):
        message = "There is no Chromium, and SETUP_FROM_PACKAGES rules out downloading one."
        raise SkillcellError(Reason.BROWSER_UNAVAILABLE, message, hint)
    try:
        _download_browser(environ, progress)
    except RunnerError as error:
        if not is_debian():
            message = f"Chromium could not be downloaded: {error.message}"
            raise SkillcellError(
                Reason.BROWSER_UNAVAILABLE, message, download_hint(error.message, hint)
            ) from None
        progress("the download failed, so Chromium must come from Debian's packages")
        return list(_CHROMIUM_PACKAGES)
    return []


def _update_browser(environ: Mapping[str, str], progress: Progress) -> None:
    if packages_only(environ):
        progress("keeping the outdated Chromium, since SETUP_FROM_PACKAGES rules out downloading one")
        return
    try:
        _download_browser(environ, progress)
    except RunnerError as error:
        progress(f"keeping the outdated Chromium, since the download failed: {error.message}")


def _download_browser(environ: Mapping[str, str], progress: Progress) -> None:
    progress("downloading Playwright's Chromium (about 100 MB) into your cache folder")
    run_program([*_PLAYWRIGHT, "install", "chromium-headless-shell"], environ)


def _get_browser_libraries(browser: str, environ: Mapping[str, str], progress: Progress) -> None:
    """A downloaded Chromium comes without the system libraries that it loads."""
    if not _missing_libraries(browser):
        return
    command = [*_PLAYWRIGHT, "install-deps", "chromium-headless-shell"]
    if os.geteuid():
        raise needs_root(Reason.BROWSER_UNAVAILABLE, "Installing Chromium's libraries", command)
    progress("installing the system libraries that Chromium needs")
    run_program(command, environ)


def _missing_libraries(program: str) -> list[str]:
    try:
        return re.findall(r"(\S+?)\.so\S* => not found", run_program(["ldd", program]))
    except (RunnerError, FileNotFoundError):
        return []  # A launcher script, or a system with no ldd.


def _get_image(client: DockerClient, environ: Mapping[str, str], progress: Progress) -> list[str]:
    try:
        ensure_cell_image(client, progress, environ, retry_bun=True)
    except BootstrapMissing:
        return list(BOOTSTRAP_PACKAGES)
    return []


def _bubblewrap_packages(settings: Settings) -> list[str]:
    wanted = settings.sandbox in ("auto", "bubblewrap") and sys.platform == "linux"
    return ["bubblewrap"] if wanted and not shutil.which("bwrap") else []


def _get_bun(environ: Mapping[str, str], progress: Progress) -> None:
    try:
        install_bun(progress, environ)
    except RunnerError as error:
        progress(f"going on without Bun, so only Python skills will run: {error.message}")

"""Known troubles of particular machines. None stops every skill, so no trial of a part would show it."""

import json
import shutil
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from docker.utils.config import find_config_file, load_general_config

from skillcell_runner.backends.podman import is_podman
from skillcell_server.browser.engine.locate import is_headless_shell, is_outdated_download
from skillcell_server.doctor.findings import Finding, FindingState


def check_credential_helpers() -> Iterator[Finding]:
    """Docker Desktop leaves its helper's name behind, for those who move to Colima or OrbStack."""
    config = load_general_config()
    named = {"credsStore": config.get("credsStore"), **(config.get("credHelpers") or {})}
    for key, helper in named.items():
        if helper and not shutil.which(f"docker-credential-{helper}"):
            yield Finding(
                "docker config",
                FindingState.WARNING,
                f"the credential helper docker-credential-{helper} is missing, so pulls are not signed in",
                f"Remove {json.dumps(key)}: {json.dumps(helper)} from {find_config_file()!s}.",
            )


def check_engine(engine: Mapping[str, Any]) -> Iterator[Finding]:
    name = "Podman" if is_podman(engine) else "Docker"
    yield Finding("engine", FindingState.OK, f"{name} {engine.get('ServerVersion')}")
    if is_podman(engine) and engine.get("Driver") == "vfs":
        yield Finding(
            "engine",
            FindingState.WARNING,
            "its storage driver is vfs, which copies the whole image for every cell",
            "Run `podman system reset`, which deletes all of your images, containers and volumes.\n"
            'Then put `[storage]` and `driver = "overlay"` in ~/.config/containers/storage.conf.',
        )


def check_browser_choice(browser: str) -> Iterator[Finding]:
    """For the browser that skillcell found by itself."""
    if is_outdated_download(browser):
        detail = "it was downloaded for an older Playwright, and lacks the security fixes since then"
        yield Finding("browser", FindingState.WARNING, detail, "Run `skillcell doctor --fix`.")
    elif not is_headless_shell(browser):
        yield Finding(
            "browser",
            FindingState.OK,
            "it is a full build, which starts a run more slowly than the headless shell",
            f"To get that, run `{sys.executable} -m playwright install chromium-headless-shell`.",
        )

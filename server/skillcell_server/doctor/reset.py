"""Clears away what a dead server left of one home. Skills, keys, profiles and history stay."""

import shutil
from contextlib import closing, suppress
from pathlib import Path

from docker.errors import APIError, DockerException, NotFound

from skillcell.config import socket_path
from skillcell.errors import Reason, SkillcellError
from skillcell_runner.backends import OWNER_LABEL
from skillcell_runner.backends.docker import CONFLICT
from skillcell_runner.image.programs import Progress
from skillcell_server.base.home import hold_home, home_id
from skillcell_server.base.settings import Settings
from skillcell_server.doctor.docker_engine import any_engine

# Only names that a server makes: a home may be a folder that holds other things too.
_HALF_WRITTEN = ("id", "master.key", "server.json", "agent.token", "operator.token")
_LEFTOVERS = (
    "server.json",
    "browser/chromium-*",
    "skills/.staging-*",
    "uploads/*/*.upload",
    *(f".{name}.????????" for name in _HALF_WRITTEN),
)


def reset(settings: Settings, progress: Progress) -> None:
    home = settings.home
    if not (home / "id").is_file():
        progress(f"no server has ever run in {home}, so there is nothing to clear away")
        return
    with hold_home(home):
        containers = _remove_containers(home_id(home), settings, progress)
        found = [path for pattern in _LEFTOVERS for path in home.glob(pattern) if _is_inside(path, home)]
        socket = socket_path(home)
        files = sum(map(_remove, [*found, socket, socket.with_suffix(".dbg")]))
    progress(f"leftovers of {home} removed: containers {containers}, files and folders {files}")


def _is_inside(path: Path, home: Path) -> bool:
    return path.parent.resolve().is_relative_to(home.resolve())


def _remove(path: Path) -> bool:
    try:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        message = f"{path} cannot be removed: {error.strerror}"
        raise SkillcellError(Reason.STORE_UNAVAILABLE, message, "Run this as the home's owner") from None
    return True


def _remove_containers(owner: str, settings: Settings, progress: Progress) -> int:
    # Whatever the sandbox setting is now, it may have been Docker before.
    client = any_engine()
    if client is None:
        if settings.sandbox in ("auto", "docker"):
            progress("no Docker engine answers, so containers were not looked for")
        return 0
    try:
        with closing(client):
            found = client.api.containers(all=True, quiet=True, filters={"label": f"{OWNER_LABEL}={owner}"})
            for container in found:
                with suppress(NotFound):
                    try:
                        client.api.remove_container(container["Id"], force=True, v=True)
                    except APIError as error:
                        if error.status_code != CONFLICT:  # It is removing itself.
                            raise
                        client.api.wait(container["Id"], condition="removed")
    except (DockerException, OSError) as error:
        message = f"This home's containers could not be removed: {error}"
        raise SkillcellError(Reason.SANDBOX_UNAVAILABLE, message, "Try again") from None
    return len(found)

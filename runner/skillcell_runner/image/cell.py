"""The cell image, tagged with a digest of its recipe, so that a stale one is never found."""

from __future__ import annotations

import collections
import fcntl
import hashlib
import io
import os
import re
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.image.programs import Progress

if TYPE_CHECKING:
    from docker import DockerClient

    from skillcell_runner.image.bases import Bases

_BUN_LABEL = "skillcell.bun"
_INHERITED_BUILD_ARGUMENTS = ("PIP_INDEX_URL", "http_proxy", "https_proxy", "no_proxy")


def read_recipe(folder: Path = Path(__file__).parent) -> dict[str, bytes]:
    """The build context, less comments and the stages after `cell`: changing those rebuilds nothing."""
    lines = (folder / "Dockerfile").read_text(encoding="utf-8").splitlines()
    instructions = "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))
    through_cell = re.match(r".*? AS cell\n.*?(?=^FROM |\Z)", instructions, re.DOTALL | re.MULTILINE)
    if through_cell is None:
        raise SandboxUnavailable("skillcell's Dockerfile has no `cell` stage", "install skillcell again")
    return {
        "Dockerfile": through_cell[0].encode(),
        "requirements/cell.txt": (folder / "requirements.txt").read_bytes(),
    }


def cell_image_tag(recipe: Mapping[str, bytes] | None = None) -> str:
    digest = hashlib.sha256(b"\0".join((recipe or read_recipe()).values()))
    return f"skillcell-cell:{digest.hexdigest()[:12]}"


def cell_image_has_bun(client: DockerClient, tag: str) -> bool:
    return client.images.get(tag).labels.get(_BUN_LABEL) != "no"


def ensure_cell_image(
    client: DockerClient,
    progress: Progress,
    *,
    retry_bun: bool = False,
    recipe: Mapping[str, bytes] | None = None,
) -> str:
    """Return the current image's tag, building it if need be. Blocks.

    With `retry_bun`, an image that had to do without Bun is rebuilt if Bun can be had now.
    """
    from docker.errors import DockerException

    from skillcell_runner.image.bases import has_image, prepare_bases

    recipe = recipe or read_recipe()
    tag = cell_image_tag(recipe)

    def usable() -> bool:
        return has_image(client, tag) and (not retry_bun or cell_image_has_bun(client, tag))

    try:
        if usable():
            return tag
        with _one_builder(progress):
            if usable():
                return tag
            bases = prepare_bases(client, progress, os.environ)
            if bases.bun is not None or not has_image(client, tag):
                progress(f"building the cell image {tag}")
                _build(client, recipe, tag, bases, progress)
    except (DockerException, OSError) as error:
        raise SandboxUnavailable(
            f"the cell image could not be built: {error}", "run `skillcell doctor --fix`"
        ) from error
    return tag


@contextmanager
def _one_builder(progress: Progress) -> Iterator[None]:
    # Not in a home: servers with different homes share the engine's images.
    path = Path(tempfile.gettempdir(), f"skillcell-image-{os.getuid()}.lock")
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress("waiting for another process that is building the cell image")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _build(
    client: DockerClient, recipe: Mapping[str, bytes], tag: str, bases: Bases, progress: Progress
) -> None:
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, content in recipe.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    context.seek(0)

    inherited = {name: os.environ[name] for name in _INHERITED_BUILD_ARGUMENTS if name in os.environ}
    last_output: collections.deque[str] = collections.deque(maxlen=12)
    for message in client.api.build(
        fileobj=context,
        custom_context=True,
        tag=tag,
        buildargs=inherited | bases.build_arguments,
        labels={_BUN_LABEL: "no" if bases.bun is None else "yes"},
        network_mode=bases.build_network,
        forcerm=True,
        decode=True,
    ):
        if "error" in message:
            raise SandboxUnavailable(
                "\n".join(["the cell image could not be built:", *last_output, message["error"]]),
                "check that builds can reach apt's and pip's mirrors, then run `skillcell doctor --fix`",
            )
        for line in filter(None, map(str.strip, message.get("stream", "").splitlines())):
            last_output.append(line)
            if re.match(r"Step \d+/\d+ : RUN ", line):
                progress(f"  {' '.join(line.split())[:100]}")

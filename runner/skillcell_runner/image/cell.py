"""The cell image: built when it is missing or stale, and only then."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from docker import DockerClient

from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.image.bases import has_image, prepare_bases
from skillcell_runner.image.builder import RECIPE_DIR, BuildContext, build, building, tag_for
from skillcell_runner.image.programs import Progress

_BUN_LABEL = "skillcell.bun"


def read_recipe(folder: Path = RECIPE_DIR) -> BuildContext:
    """The build context, less comments and the stages after `cell`: changing those rebuilds nothing."""
    lines = (folder / "Dockerfile").read_text(encoding="utf-8").splitlines()
    instructions = "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))
    through_cell = re.match(r".*? AS cell\n.*?(?=^FROM |\Z)", instructions, re.DOTALL | re.MULTILINE)
    if through_cell is None:
        raise SandboxUnavailable("skillcell's Dockerfile has no `cell` stage.", "Install skillcell again.")
    return {
        "Dockerfile": through_cell[0].encode(),
        "requirements/cell.txt": (folder / "cell.txt").read_bytes(),
    }


def cell_image_tag() -> str:
    return tag_for("cell", read_recipe())


def cell_image_has_bun(client: DockerClient, tag: str) -> bool:
    return client.images.get(tag).labels.get(_BUN_LABEL) != "no"


def ensure_cell_image(
    client: DockerClient,
    progress: Progress,
    environ: Mapping[str, str] = os.environ,
    *,
    retry_bun: bool = False,
    recipe: BuildContext | None = None,
) -> str:
    """Return the current image's tag, building it if need be. Blocks.

    With `retry_bun`, an image that had to do without Bun is rebuilt if Bun can be had now.
    """
    recipe = recipe or read_recipe()
    tag = tag_for("cell", recipe)

    def usable() -> bool:
        return has_image(client, tag) and (not retry_bun or cell_image_has_bun(client, tag))

    if usable():
        return tag
    with building(progress):
        if not usable():
            bases = prepare_bases(client, progress, environ)
            if bases.bun or not has_image(client, tag):
                labels = {_BUN_LABEL: "yes" if bases.bun else "no"}
                build(client, recipe, "cell", bases, progress, environ, labels)
    return tag

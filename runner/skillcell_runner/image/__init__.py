"""Builds the cell image: Python, selectolax and Bun. The guest is not in it; it comes over the stream.

An image's tag is a digest of its build inputs (`builder`), so `cell` builds only when that tag is missing.
`bases` pulls the base images, or makes them from packages where no registry answers, and `bun` finds or
installs Bun. `Dockerfile`, `cell.txt` and `runtime.txt` here are links in a checkout and copies in a wheel.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from docker import DockerClient

    from skillcell_runner.image.programs import Progress


def ensure_cell_image(
    client: DockerClient, progress: Progress, environ: Mapping[str, str] = os.environ
) -> str:
    """Return the current image's tag, building it if it is missing or stale. Blocks."""
    # Imported late, so that bubblewrap can find Bun in this package without loading the Docker SDK.
    from skillcell_runner.image import cell

    return cell.ensure_cell_image(client, progress, environ)

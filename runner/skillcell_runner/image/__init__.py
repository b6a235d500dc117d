"""Builds the cell image: Python, selectolax and Bun. The guest is not in it; it comes over the stream.

`Dockerfile`, `cell.txt` and `runtime.txt` here are links in a checkout and copies in a wheel.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from docker import DockerClient

    from skillcell_runner.image.programs import Progress


def ensure_cell_image(client: DockerClient, progress: Progress) -> str:
    """Return the current image's tag, building it if it is missing or stale. Blocks."""
    # Imported late, so that bubblewrap can find Bun in this package without loading the Docker SDK.
    from skillcell_runner.image import cell

    return cell.ensure_cell_image(client, progress)

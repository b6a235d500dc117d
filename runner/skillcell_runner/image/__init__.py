"""Builds the cell image: Python, selectolax and Bun. The guest is not in it; it comes over the stream.

`Dockerfile` and `requirements.txt` here are links in a checkout and copies in a wheel.
"""

from skillcell_runner.image.cell import cell_image_tag, ensure_cell_image

__all__ = ["cell_image_tag", "ensure_cell_image"]

"""Which frames belong to the run's sites."""

from collections.abc import Iterator

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Request

from skillcell_server.policy.site_errors import foreign_frame
from skillcell_server.policy.site_rules import first_foreign
from skillcell_server.policy.sites import Sites


def lineage(frame: Frame | None) -> Iterator[Frame]:
    while frame:
        yield frame
        frame = frame.parent_frame


def frame_of(request: Request) -> Frame | None:
    """None for a service worker's request, and for a pop-up's first."""
    try:
        return request.frame
    except PlaywrightError:
        return None


def site_url(frame: Frame) -> str:
    return frame.url.removeprefix("blob:")


def foreign_url(frame: Frame, sites: Sites) -> str | None:
    """The URL that puts this frame outside the sites. The page rule has already judged the top-level page."""
    return first_foreign((one.url for one in lineage(frame) if one.parent_frame), sites)


def require_own(frame: Frame, sites: Sites) -> None:
    if url := foreign_url(frame, sites):
        raise foreign_frame(url, sites)

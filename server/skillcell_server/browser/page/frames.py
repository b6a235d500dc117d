"""Which frames belong to the run's sites."""

from collections.abc import Iterator

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Request

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.sites import Sites, web_target

# Such a frame holds what its parent wrote into it.
_WRITTEN_BY_PARENT = ("about:", "data:", "blob:null/")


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
    """The URL that puts this frame outside the sites. The engine answers for top-level pages."""
    for one in lineage(frame):
        has_own_site = one.parent_frame and one.url and not one.url.startswith(_WRITTEN_BY_PARENT)
        if has_own_site and not sites.covers(site_url(one)):
            return site_url(one)
    return None


def require_own(frame: Frame, sites: Sites) -> None:
    if url := foreign_url(frame, sites):
        target = web_target(url)
        if not target:
            raise SkillcellError(Reason.COMMAND_FAILED, "That frame did not load", "`frame main` leaves it")
        raise SkillcellError(
            Reason.SITE_NOT_ALLOWED,
            f"A frame from {target[0]} cannot be read or driven: the run's sites are {sites}",
            f"add {target[0]} to `host` in SKILL.md, or to --host; `frame main` leaves a frame",
            {"host": target[0]},
        )

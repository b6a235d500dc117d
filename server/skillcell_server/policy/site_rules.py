"""What a session may open, read and keep, given its sites."""

import re
from collections.abc import Iterable

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.policy.sites import Sites, shown_url, web_target
from skillcell_server.policy.url_credentials import hide_password

# Such a frame holds what its parent wrote into it.
_WRITTEN_BY_PARENT = ("about:", "data:", "blob:null/")


def outside_sites(url: str, sites: Sites) -> SkillcellError:
    target = web_target(url)
    if target is None:
        return SkillcellError(
            Reason.SITE_NOT_ALLOWED,
            f"Only http and https pages can be opened, not {url[:100]}",
            "serve the page from a web server, or replay it from a HAR file",
        )
    host = join_host(target[0], None if target[1] in (80, 443) else target[1])
    return SkillcellError(
        Reason.SITE_NOT_ALLOWED,
        f"{shown_url(url)} is outside the allowed hosts ({sites})",
        f"add {host} to `host` in SKILL.md, or to `browse open --host`",
        {"host": host},
    )


def checked_url(text: str, sites: Sites) -> str:
    """The URL that a command names, if the session may open it."""
    url = text.strip()
    if sites.covers(url):
        return url
    if web_target(url):
        raise outside_sites(url, sites)
    scheme = re.match(r"([a-z][a-z0-9+.-]*):(?![0-9]+(/|$))", url, re.IGNORECASE)
    if not scheme or scheme[1].lower() in ("http", "https"):
        raise SkillcellError(
            Reason.BAD_USAGE,
            f"Invalid URL: {hide_password(url)[:200]}",
            "give a whole URL, such as https://example.com/",
        )
    raise SkillcellError(
        Reason.SITE_NOT_ALLOWED,
        f"{scheme[1][:40]}: URLs cannot be opened; only http, https and about:blank can",
        "for HTML of your own, use `load-html PATH` with `access: admin` in SKILL.md",
    )


def first_foreign(frame_urls: Iterable[str], sites: Sites) -> str | None:
    """Of an iframe's URL and those of the iframes around it, the first that is outside the sites."""
    own_pages = (url for url in frame_urls if url and not url.startswith(_WRITTEN_BY_PARENT))
    return next((url.removeprefix("blob:") for url in own_pages if not may_read(url, sites)), None)


def foreign_frame(url: str, sites: Sites) -> SkillcellError:
    if not (target := web_target(url)):
        return SkillcellError(Reason.COMMAND_FAILED, "That frame did not load", "`frame main` leaves it")
    return SkillcellError(
        Reason.SITE_NOT_ALLOWED,
        f"A frame from {target[0]} cannot be read or driven: the run's sites are {sites}",
        f"add {target[0]} to `host` in SKILL.md, or to --host; `frame main` leaves a frame",
        {"host": target[0]},
    )


def may_read(url: str, sites: Sites) -> bool:
    """A page may load things from any site, but the caller gets only what came from its own."""
    return sites.covers(url.removeprefix("blob:"))


def may_read_part(url: str, sites: Sites, *, has_foreign_frames: bool) -> bool:
    """A download or a saved frame that has no site of its own may be one that a foreign frame made."""
    return may_read(url, sites) if url.startswith(("http", "blob:")) else not has_foreign_frames


def may_read_cookie(domain: str, sites: Sites) -> bool:
    """The cookie was set by one of the sites, or by a parent domain for it."""
    sent_to_host = domain.startswith(".") and any(
        f".{host}".partition(":")[0].endswith(domain) for host in sites.hosts
    )
    return sent_to_host or sites.covers_name(domain.removeprefix("."))


def require_named_sites(sites: Sites) -> None:
    """An added header may be a credential."""
    if sites.unlimited:
        raise SkillcellError(
            Reason.SITE_NOT_ALLOWED, "The header would go to every site", "open the browse with --host"
        )

"""Why a page or a frame is refused, in words. `site_rules` decides that it is."""

import re

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.policy.sites import Sites, shown_url, web_target
from skillcell_server.policy.url_credentials import hide_password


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


def foreign_frame(url: str, sites: Sites) -> SkillcellError:
    if not (target := web_target(url)):
        return SkillcellError(Reason.COMMAND_FAILED, "That frame did not load", "`frame main` leaves it")
    return SkillcellError(
        Reason.SITE_NOT_ALLOWED,
        f"A frame from {target[0]} cannot be read or driven: the run's sites are {sites}",
        f"add {target[0]} to `host` in SKILL.md, or to --host; `frame main` leaves a frame",
        {"host": target[0]},
    )


def cannot_open(url: str, sites: Sites) -> SkillcellError:
    if web_target(url):
        return outside_sites(url, sites)
    scheme = re.match(r"([a-z][a-z0-9+.-]*):(?![0-9]+(/|$))", url, re.IGNORECASE)
    if not scheme or scheme[1].lower() in ("http", "https"):
        return SkillcellError(
            Reason.BAD_USAGE,
            f"Invalid URL: {hide_password(url)[:200]}",
            "give a whole URL, such as https://example.com/",
        )
    return SkillcellError(
        Reason.SITE_NOT_ALLOWED,
        f"{scheme[1][:40]}: URLs cannot be opened; only http, https and about:blank can",
        "for HTML of your own, use `load-html PATH` with `access: admin` in SKILL.md",
    )

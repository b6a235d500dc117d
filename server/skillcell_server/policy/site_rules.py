"""What a session may open, read and keep, given its sites."""

from collections.abc import Iterable

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.site_errors import cannot_open
from skillcell_server.policy.sites import Sites

# Such a frame holds what its parent wrote into it.
_WRITTEN_BY_PARENT = ("about:", "data:", "blob:null/")


def checked_url(text: str, sites: Sites) -> str:
    """The URL that a command names, if the session may open it."""
    url = text.strip()
    if sites.covers(url):
        return url
    raise cannot_open(url, sites)


def first_foreign(frame_urls: Iterable[str], sites: Sites) -> str | None:
    """Of an iframe's URL and those of the iframes around it, the first that is outside the sites."""
    own_pages = (url for url in frame_urls if url and not url.startswith(_WRITTEN_BY_PARENT))
    return next((url.removeprefix("blob:") for url in own_pages if not may_read(url, sites)), None)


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


def may_connect(name: str, port: int, sites: Sites, *, strict: bool) -> bool:
    """A page may load things from any site, unless its skill has `network: strict`."""
    return not strict or sites.covers_target(name, port)

"""How profiles are shown."""

from collections.abc import Iterable

from skillcell.cli.context import Context
from skillcell.cli.render import counted, local_time
from skillcell.v1.profile_pb2 import ProfileSite


def contents(site: ProfileSite) -> str:
    if site.unreadable:
        return "the master key cannot decrypt it"
    storage = f", storage of {counted(site.storage_origins, 'origin')}" if site.storage_origins else ""
    return counted(site.cookies, "cookie") + storage


def expiry(site: ProfileSite) -> str:
    """From the first cookie's to the last one's."""
    days = dict.fromkeys(local_time(moment)[:10] for moment in (site.first_expiry, site.last_expiry))
    return ", ".join(filter(None, ["session" if site.session_cookies else "", " to ".join(days)]))


def print_sites(context: Context, sites: Iterable[ProfileSite]) -> None:
    context.console.table([], ([site.domain, contents(site)] for site in sites))

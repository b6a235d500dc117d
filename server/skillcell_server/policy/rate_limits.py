"""How fast batches may ask of a site, and how long they leave one alone that has had enough."""

from datetime import UTC
from email.utils import parsedate_to_datetime

from skillcell.hosts import join_host
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.sites import web_target

MOST_TRIES = 5
LONGEST_PAUSE_SECONDS = 300
_SHORTEST_PAUSE_SECONDS = 1


def site_of(url: str) -> str:
    """What shares one limit: a registrable domain, with any unusual port. Empty if this is no web URL."""
    name, port = web_target(url) or ("", 80)
    return name and join_host(registrable_domain(join_host(name, None)), None if port in (80, 443) else port)


def pause_asked(status: int, retry_after: str, earlier_refusals: int, now: float) -> float | None:
    """The seconds to wait, or None if the answer is no refusal. `now` is in seconds since the epoch."""
    said = _seconds(retry_after.strip(), now) if status in (429, 503) else None
    if said is not None:
        return max(said, _SHORTEST_PAUSE_SECONDS)
    return _SHORTEST_PAUSE_SECONDS * 2.0 ** min(earlier_refusals, MOST_TRIES) if status == 429 else None


def _seconds(retry_after: str, now: float) -> float | None:
    if retry_after.isascii() and retry_after.replace(".", "", 1).isdigit():
        return min(float(retry_after), 10**9)
    try:
        date = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now


class SiteTimes:
    """For each site, the moment before which it is not asked."""

    def __init__(self) -> None:
        self._until: dict[str, float] = {}

    def left(self, site: str, now: float) -> float:
        return max(0, self._until.get(site, now) - now)

    def hold(self, site: str, seconds: float, now: float) -> None:
        if site not in self._until:
            self._until = {other: until for other, until in self._until.items() if until > now}
        self._until[site] = now + max(seconds, self.left(site, now))

    def take_turn(self, site: str, rate: float, now: float) -> float:
        """Returns the seconds until that turn."""
        wait = self.left(site, now)
        if rate:
            self.hold(site, wait + 1 / rate, now)
        return wait

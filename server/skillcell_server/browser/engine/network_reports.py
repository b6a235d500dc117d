"""Tells a session why a request was stopped: with an error for a page, and a warning for anything else."""

from collections import deque
from collections.abc import Callable, Iterable
from urllib.parse import urldefrag

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import join_host
from skillcell_server.browser.network.connection_errors import unknown_authority
from skillcell_server.policy.sites import web_target

_MAX_WARNINGS = 20
_MAX_AWAITED_PAGES = 64


class NetworkReports:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.refusal: SkillcellError | None = None
        self.redirects: deque[tuple[str, str]] = deque(maxlen=_MAX_AWAITED_PAGES)  # The latest, from and to.
        self._tell = warn
        self._warned: set[str] = set()
        self._told = 0
        self._blocked_hosts: set[str] = set()  # Since the first script.
        # Each tab's request that has not yet become a page. Only its failure is more than a warning.
        self._awaited: dict[str, str] = {}

    def page_requested(self, tab: str, url: str, *, redirected: bool) -> None:
        if len(self._awaited) >= _MAX_AWAITED_PAGES:
            del self._awaited[next(iter(self._awaited))]
        if redirected and tab in self._awaited:
            self.redirects.append((self._awaited[tab], url))
        self._awaited[tab] = url

    def page_arrived(self, url: str) -> None:
        address = urldefrag(url).url
        self._stop_awaiting(lambda awaited: awaited == address)

    def warn(self, message: str) -> None:
        """Each once, and only so many: a page chooses how many it causes."""
        if message in self._warned or self._told > _MAX_WARNINGS:
            return
        self._warned.add(message)
        self._told += 1
        self._tell(message if self._told <= _MAX_WARNINGS else "further network warnings are left out")

    def cut_by_script(self, targets: Iterable[tuple[str, int]]) -> None:
        hosts = sorted({_host(*target) for target in targets})
        more = f" and {len(hosts) - _MAX_WARNINGS} more" if len(hosts) > _MAX_WARNINGS else ""
        self._tell(
            f"The connections to {', '.join(hosts[:_MAX_WARNINGS])}{more} were cut: after a script, "
            "the browser reaches only `host` and `resources`"
        )

    def blocked_after_script(self, name: str, port: int) -> None:
        host = _host(name, port)
        if host not in self._blocked_hosts and len(self._blocked_hosts) < _MAX_WARNINGS:
            self._blocked_hosts.add(host)
            self._tell(
                f"{host} was blocked: after a script, the browser reaches only `host` and `resources`. "
                "If the page needs it, add it to `resources:` in SKILL.md"
            )

    def connection_failed(self, name: str, port: int, error: SkillcellError) -> None:
        warning = f"a sub-resource was blocked: {error.message}"
        if self._stop_awaiting(lambda awaited: web_target(awaited) == (name, port)):
            self.refusal = error
            self._warned.add(warning)  # The browser's spare connections fail too.
        elif error.reason is Reason.ADDRESS_NOT_ALLOWED or "proxy" in error.details:
            self.warn(warning)

    def authority_unknown(self, name: str, port: int) -> None:
        error = unknown_authority(join_host(name, port), by_chromium=True)
        if self._stop_awaiting(lambda awaited: web_target(awaited) == (name, port)):
            self.refusal = error
        else:
            self.warn(f"a sub-resource is missing: {error.message}; {error.hint}")

    def not_recorded(self, url: str, error: SkillcellError) -> bool:
        if self._stop_awaiting(lambda awaited: awaited == url):
            self.refusal = error
            return True
        if not url.endswith("/favicon.ico"):
            self.warn(f"a sub-resource is missing: {error.message}")
        return False

    def _stop_awaiting(self, matches: Callable[[str], bool]) -> bool:
        tabs = [tab for tab, awaited in self._awaited.items() if matches(awaited)]
        for tab in tabs:
            del self._awaited[tab]
        return bool(tabs)


def _host(name: str, port: int) -> str:
    return join_host(name, None if port in (80, 443) else port)

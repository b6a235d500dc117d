"""Is this state signed in? Only the site's answer counts; a cookie's presence never does."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import Error, Page, Response
from playwright.async_api import TimeoutError as PageTimeout

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import Engine, GuardedContext, NetworkRules
from skillcell_server.browser.network.client_certificates import certificate_wanted, with_possible_cause
from skillcell_server.browser.network.connection_errors import unreachable
from skillcell_server.policy.bot_walls import wall_by_headers
from skillcell_server.policy.sign_in import is_on_the_way, same_page
from skillcell_server.policy.sites import shown_url
from skillcell_server.profiles.merging import renewed_by
from skillcell_server.profiles.round_trip import comes_back
from skillcell_server.profiles.settling import OpenRequests, despite_cancelling
from skillcell_server.profiles.state import ProfileState
from skillcell_server.profiles.transfer import capture, load

_PAGE_MS = 30_000
_LOAD_MS = 5_000
_MARKER_MS = 5_000
_MOST_TRIPS = 3


@dataclass(frozen=True)
class SignInTest:
    """A private page, and the rules under which to open it."""

    url: str
    marker: str | None
    rules: NetworkRules


@dataclass(frozen=True)
class Verdict:
    signed_out: str  # The evidence; empty when signed in.
    state: ProfileState  # As the visit left it: sites renew their cookies.
    at_provider: bool = False  # Of a check over HTTP.


Keep = Callable[[ProfileState, ProfileState], Awaitable[None]]
"""Takes a state, and that state as a visit left it."""


async def check(
    engine: Engine,
    test: SignInTest,
    state: ProfileState,
    warn: Callable[[str], None],
    keep: Keep | None = None,
) -> Verdict:
    """In a context of its own, so that neither a skill nor a recording ever sees the page.

    The visit may spend a token, so `keep` gets what the site replaced, however the check ends.
    """
    guarded = await engine.lease(test.rules, lambda _message: None)
    evidence: str | None = None

    async def take_back() -> ProfileState:
        await requests.settle()
        after = (await capture(guarded.context, state)).part_for(test.rules.sites)
        if evidence != "":  # A page that fails may clear a sign-in that is still good.
            after = renewed_by(state, after)
        if keep:
            await keep(state, after)
        return after

    try:
        await load(guarded.context, state, warn)
        requests = OpenRequests(guarded)
        try:
            evidence = await _signed_out(guarded, test)
        except BaseException:
            with suppress(SkillcellError):
                await despite_cancelling(take_back())
            raise
        return Verdict(evidence, await despite_cancelling(take_back()))
    finally:
        guarded.release()


async def _signed_out(guarded: GuardedContext, test: SignInTest) -> str:
    page, answers = guarded.page, list[Response]()

    def answered(response: Response) -> None:
        if response.request.is_navigation_request() and response.frame is page.main_frame:
            answers.append(response)

    def is_away(url: str) -> bool:
        return is_on_the_way(url) and not (test.marker and same_page(url, test.url))

    def evidence() -> str:
        status = answers[-1].status if answers else 0
        refusal = guarded.take_refusal()
        if refusal and refusal.reason is not Reason.SITE_NOT_ALLOWED:
            raise refusal
        if refusal:
            return f"it leads to another site, {refusal.details.get('host', '')}"
        if answers and (wall := wall_by_headers(status, answers[-1].headers)):
            return f"it shows {wall.vendor}'s bot wall"
        if status in (401, 403):
            return f"it answers {status}"
        if is_away(page.url):
            return f"it ends at {shown_url(page.url)}"
        if status >= (500 if test.marker else 400):
            raise unreachable(f"The `login` page {shown_url(test.url)}", f"it answers {status}")
        return ""

    page.on("response", answered)
    try:
        await page.goto(test.url, wait_until="commit", timeout=_PAGE_MS)
    except Error as error:
        if found := evidence():
            return found
        if guarded.lost.is_set():
            raise SkillcellError(Reason.BROWSER_UNAVAILABLE, "The browser died", "try again") from None
        cause = error.message.partition("\n")[0].removeprefix("Page.goto: ").partition(" at http")[0]
        named = f"The `login` page {shown_url(test.url)}"
        cause = with_possible_cause(cause, is_tls=test.url.startswith("https:"))
        raise certificate_wanted(cause, named) or unreachable(named, cause) from None
    has_marker = False
    for _ in range(_MOST_TRIPS):
        if is_away(page.url):
            await comes_back(page, lambda url: is_away(url) and not guarded.network.reports.refusal)
        if found := evidence():
            return found
        with suppress(Error):  # Its scripts may still send it elsewhere.
            await page.wait_for_load_state("load", timeout=_LOAD_MS)
        if not is_away(page.url):
            if (found := evidence()) or not test.marker:
                return found
            has_marker = await _shows(page, test.marker)
        if not is_away(page.url):
            break
    return evidence() or ("" if has_marker else f"it lacks {test.marker or 'a page of its own'}")


async def _shows(page: Page, marker: str) -> bool:
    """Wait for the marker, but not once the page has left for a sign-in."""
    start = page.url
    found = asyncio.create_task(page.locator(marker).first.wait_for(state="attached", timeout=_MARKER_MS))
    left = asyncio.create_task(
        page.wait_for_url(lambda url: url != start and is_on_the_way(url), wait_until="commit", timeout=0)
    )
    try:
        await asyncio.wait([found, left], return_when=asyncio.FIRST_COMPLETED)
        if left.done() and not left.exception():
            return False
        await found
    except PageTimeout:
        return False
    except Error as error:
        if "selector" not in error.message.lower() and "xpath" not in error.message.lower():
            raise SkillcellError(
                Reason.BROWSER_UNAVAILABLE, "The `login` page crashed", "try again"
            ) from None
        raise SkillcellError(
            Reason.BAD_SKILL,
            f"The login marker {marker!r} is no selector",
            "write it in CSS, or as text=WORDS",
        ) from None
    finally:
        found.cancel()
        left.cancel()
    return True

"""A profile in a session with no browser. It gets the cookies, and site storage stays as it is stored."""

from contextlib import suppress
from urllib.parse import urlsplit

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.engine import Engine, PlainContext
from skillcell_server.browser.network.connection_errors import unreachable
from skillcell_server.policy.sign_in import is_on_the_way, is_sign_in_url
from skillcell_server.policy.sites import shown_url
from skillcell_server.profiles.check import Keep, SignInTest, Verdict
from skillcell_server.profiles.merging import renewed_by
from skillcell_server.profiles.settling import despite_cancelling
from skillcell_server.profiles.state import ProfileState

_MAX_PAGE_BYTES = 32 * 2**20
_AS_FOR_A_PAGE = {"accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}


def load_cookies(context: PlainContext, state: ProfileState) -> None:
    context.jar.load(state.cookies)
    context.network.has_profile = True


async def capture_cookies(context: PlainContext, loaded: ProfileState) -> ProfileState:
    return ProfileState.of(await context.jar.cookies(), loaded.origins)


async def check_over_http(engine: Engine, test: SignInTest, state: ProfileState, keep: Keep) -> Verdict:
    """Like `check`, by the status and the redirects alone."""
    context = engine.without_browser(test.rules, lambda _message: None)
    evidence: str | None = None
    at_provider = False

    async def take_back() -> ProfileState:
        after = (await capture_cookies(context, state)).part_for(test.rules.sites)
        if evidence != "":  # A page that fails may clear a sign-in that is still good.
            after = renewed_by(state, after)
        await keep(state, after)
        return after

    try:
        load_cookies(context, state)
        try:
            evidence, at_provider = await _signed_out(context, test.url)
        except BaseException:
            with suppress(SkillcellError):
                await despite_cancelling(take_back())
            raise
        return Verdict(evidence, await despite_cancelling(take_back()), at_provider)
    finally:
        context.release()


async def _signed_out(context: PlainContext, url: str) -> tuple[str, bool]:
    """The evidence, and whether it ended at an identity provider of the skill's own hosts."""
    try:
        answer = await context.fetch(url, _MAX_PAGE_BYTES, _AS_FOR_A_PAGE)
    except SkillcellError as refusal:
        if refusal.reason is not Reason.SITE_NOT_ALLOWED:
            raise
        return f"it leads to another site, {refusal.details.get('host', '')}", False
    if answer.status in (401, 403):
        return f"it answers {answer.status}", False
    at_provider = is_on_the_way(answer.url) and urlsplit(answer.url).hostname != urlsplit(url).hostname
    if at_provider or is_sign_in_url(answer.url):
        return f"it ends at {shown_url(answer.url)}", at_provider
    if answer.status >= 400:
        raise unreachable(f"The `login` page {shown_url(url)}", f"it answers {answer.status}")
    return "", False

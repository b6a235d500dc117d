"""`handoff`: a person finishes a step in the live view. `session/handoff.py` is what happens meanwhile."""

from contextlib import suppress
from urllib.parse import urljoin

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.row import HandOver
from skillcell_server.browser.page.action_waiter import NAVIGATION_SECONDS
from skillcell_server.browser.recording.recording import Playback
from skillcell_server.policy.handoffs import checked_message, ending_url, require_may_hand_off


async def handoff(call: Call, hand_over: HandOver) -> str:
    state, network = call.state, call.state.guarded.network
    message = checked_message(state.redactor.text(call.args["MESSAGE"]))
    require_may_hand_off(call.tab.page.url, after_script=network.after_script)
    if network.playback:
        await _go_where_the_person_ended(call, network.playback)
    else:
        await hand_over(message)
    return f"Resumed at {state.url if call.tab.page.is_closed() else call.tab.page.url}"


async def _go_where_the_person_ended(call: Call, playback: Playback) -> None:
    """A replay asks nobody."""
    page, ended_at = call.tab.page, ""
    with suppress(SkillcellError):
        ended_at = playback.answer("GET", ending_url(page.url)).header("location")
    if not ended_at:
        return
    if not call.tab.sites.covers(ended_at := urljoin(page.url, ended_at)):
        raise SkillcellError(Reason.NOT_IN_RECORDING, "The recorded handoff ends outside the run's sites")
    call.tab.enter(None)
    await page.goto(ended_at, wait_until="domcontentloaded", timeout=NAVIGATION_SECONDS * 1000)

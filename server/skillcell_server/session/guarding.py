"""Runs a command's handler under the request guard. What the guard is told follows from the command's row."""

from collections.abc import Awaitable, Callable
from functools import partial

from skillcell.errors import SkillcellError
from skillcell_server.browser.commands.call import Call, PageState
from skillcell_server.browser.commands.row import Acts, Does, Navigates, RunsScript
from skillcell_server.browser.guard.request_guard import RunningCommand
from skillcell_server.session.pacing import despite_rate_limits
from skillcell_server.session.reloading import despite_network_changes


async def wait_for_held_writes(state: PageState) -> None:
    """Waits for the person, then for the site, and then for the page to show the site's answer."""
    if state.guard.outlet.is_waiting:
        with state.deadline.paused():
            went = await state.guard.outlet.wait_for_answers()
        if went:
            await state.waiter.settle()
            with state.deadline.paused():  # The site's answer may have set off another write.
                await state.guard.outlet.wait_for_answers()


async def under_guard(call: Call, does: Does, position: int, handle: Callable[[], Awaitable[str]]) -> str:
    state, guard, network = call.state, call.state.guard, call.state.guarded.network
    navigates = isinstance(does, Navigates)
    if isinstance(does, RunsScript):
        await network.begin_script()
    elif isinstance(does, Acts):
        await guard.touched.touch(call.tab)
    elif navigates:
        await guard.touched.before_navigation(call.tab)
    acts = isinstance(does, Acts | RunsScript)
    with guard.during(
        RunningCommand(call.name, position, navigates, lambda: state.gatekeeper.approved, acts)
    ):
        while True:
            asked = guard.outlet.times_held
            try:
                text = await despite_rate_limits(call, partial(despite_network_changes, call, handle))
                break
            except Exception as fault:
                await wait_for_held_writes(state)
                # The time that an element has to appear is counted in the browser, and cannot be paused.
                missed_element = isinstance(fault, SkillcellError) and "selector" in fault.details
                did_nothing = missed_element and (isinstance(does, Acts) or call.name == "wait")
                if not (did_nothing and guard.outlet.times_held > asked):
                    raise
        if isinstance(does, RunsScript) and network.is_guarded:
            await state.waiter.settle()  # A script need not await what it sends.
        await wait_for_held_writes(state)
    return text

"""How a command that `Sends` reaches the web. A write needs the scope, the gate and the request guard."""

from functools import partial

from skillcell_server.browser.commands.http_call import HttpCall
from skillcell_server.browser.engine.downloads import DOWNLOAD_SECONDS
from skillcell_server.browser.engine.fetch import Fetched, FetchRequest
from skillcell_server.browser.network.interception import OnAnswer, Outgoing
from skillcell_server.policy.scopes import Scope, require_scope


async def send_judged(call: HttpCall, request: FetchRequest) -> Fetched:
    state = call.state
    state.deadline.restart(DOWNLOAD_SECONDS)
    return await state.guarded.send(request, state.options.max_reply_bytes, partial(_judge, call))


async def _judge(call: HttpCall, outgoing: Outgoing) -> OnAnswer:
    state, options, write = call.state, call.state.options, outgoing.write
    asked = f"{call.name} --method {write.method}"
    require_scope(asked, Scope.WRITE, options.scopes, read_only=options.read_only)
    if not state.gatekeeper.approved:
        await call.pass_gate(f"{write.method} {write.url}")
    on_answer = await state.guard.judge_own(outgoing, by_fetch=True)
    state.deadline.restart(DOWNLOAD_SECONDS)
    return on_answer

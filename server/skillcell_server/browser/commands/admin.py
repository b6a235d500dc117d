"""Commands for a skill that the operator has approved: JavaScript, cookies and storage.

The gate cannot see what these do, so it holds them only where every change is held.
"""

import json
import re
from typing import Any, cast

from skillcell_server.browser.commands.call import ActionCall, Call, as_json
from skillcell_server.browser.engine.page_scripts import ask, script
from skillcell_server.browser.page.action_waiter import NAVIGATION_SECONDS
from skillcell_server.browser.page.failures import failed
from skillcell_server.policy.site_rules import may_read_cookie

HTTP_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
FIELD_VALUE = r"[ -~\t]*"
_LOAD_STATES = ("load", "domcontentloaded", "networkidle")


async def _run(call: ActionCall, source: str) -> str:
    tab = await call.actor.on_page(source)
    return str(await tab.frame.evaluate(script("run_script"), source))


async def js(call: ActionCall) -> str:
    return await _run(call, call.args["SCRIPT"])


async def eval_file(call: ActionCall) -> str:
    return await _run(call, (await call.files.read(call.args["PATH"])).decode("utf-8-sig", errors="replace"))


async def cookies(call: Call) -> str:
    everything = await call.state.guarded.context.cookies()
    return as_json([cookie for cookie in everything if may_read_cookie(cookie["domain"], call.tab.sites)])


async def cookie(call: ActionCall) -> str:
    pair = re.fullmatch(f"({HTTP_TOKEN})=({FIELD_VALUE})", call.args["NAME=VALUE"], re.ASCII)
    if not pair or ";" in pair[2]:
        raise call.args.misuse("a cookie is printable ASCII, with no semicolon")
    if not (origin := re.match(r"https?://[^/]+/", call.actor.frame_url)):
        raise failed(
            "A cookie is set for the current page's site, and no page is open", "`goto` the site first"
        )
    tab = await call.actor.on_page(pair[1])
    await tab.page.context.add_cookies([{"name": pair[1], "value": pair[2], "url": origin[0]}])
    return f"Cookie set: {pair[1]}=****"


async def storage(call: Call) -> str:
    return as_json(await ask(call.tab.frame, "storage"))


async def set_storage(call: ActionCall) -> str:
    if call.args["set"] != "set" or "KEY" not in call.args:
        raise call.args.misuse("give no argument, or: set KEY VALUE")
    tab = await call.actor.on_page(call.args["KEY"])
    await ask(tab.frame, "store", [call.args["KEY"], call.args["VALUE"]])
    return f"Set localStorage[{json.dumps(call.args['KEY'], ensure_ascii=False)}]"


async def load_html(call: ActionCall) -> str:
    args = call.args
    if ("PATH" in args) == ("--from-file" in args):
        raise args.misuse("give a path, or --from-file")
    path = args.get("PATH") or args["--from-file"]
    data = await call.files.read(path)
    markup, state = data.decode("utf-8-sig", errors="replace"), args.get("--wait-until")
    loaded = f"{path} ({len(data)} bytes)"
    if "--from-file" in args:
        try:
            payload = json.loads(markup)
            markup, state = payload["html"] + "", state or payload.get("waitUntil")
        except (ValueError, KeyError, TypeError, RecursionError):
            raise args.misuse('--from-file takes a JSON file like {"html": "<p>…"}') from None
        loaded = f"(inline from --from-file, {len(markup)} chars)"
    if state and state not in _LOAD_STATES:
        raise args.misuse(f"--wait-until is one of {', '.join(_LOAD_STATES)}")
    tab = await call.actor.on_page(path)
    tab.enter(None)
    until = cast(Any, state or "domcontentloaded")
    await tab.page.set_content(markup, wait_until=until, timeout=NAVIGATION_SECONDS * 1000)
    return f"Loaded HTML: {loaded}"

"""Commands for a skill that the operator has approved: JavaScript, cookies, storage and headers."""

import json
import re
from typing import Any, cast

from skillcell.errors import Reason, SkillcellError
from skillcell_server.browser.commands.call import Call, as_json
from skillcell_server.browser.engine.page_scripts import ask, script
from skillcell_server.browser.page.action_waiter import NAVIGATION_SECONDS
from skillcell_server.browser.page.failures import failed

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
_FIELD_VALUE = r"[ -~\t]*"
_BROWSERS_OWN_HEADERS = re.compile(
    r"host|connection|content-length|transfer-encoding|upgrade|te|cookie|proxy-.*"
)
_LOAD_STATES = ("load", "domcontentloaded", "networkidle")


async def _confirm(call: Call, name: str) -> None:
    """The gate cannot see into these commands. It holds them only where every change is held."""
    await call.state.actor.on_page(call.tab, call.name, name)


async def _run(call: Call, source: str) -> str:
    await _confirm(call, source)
    return str(await call.tab.frame.evaluate(script("run_script"), source))


async def js(call: Call) -> str:
    return await _run(call, call.args["SCRIPT"])


async def eval_file(call: Call) -> str:
    return await _run(call, (await call.files.read(call.args["PATH"])).decode("utf-8-sig", errors="replace"))


async def cookies(call: Call) -> str:
    everything = await call.state.guarded.context.cookies()
    return as_json([cookie for cookie in everything if _is_own_cookie(call, cookie["domain"])])


def _is_own_cookie(call: Call, domain: str) -> bool:
    """Set by one of the run's sites, or by a parent domain for it."""
    sites = call.tab.sites
    sent_to_host = domain.startswith(".") and any(
        f".{host}".partition(":")[0].endswith(domain) for host in sites.hosts
    )
    return sent_to_host or sites.covers_name(domain.removeprefix("."))


async def cookie(call: Call) -> str:
    pair = re.fullmatch(f"({_TOKEN})=({_FIELD_VALUE})", call.args["NAME=VALUE"], re.ASCII)
    if not pair or ";" in pair[2]:
        raise call.args.misuse("a cookie is printable ASCII, with no semicolon")
    if not (origin := re.match(r"https?://[^/]+/", call.tab.frame.url)):
        raise failed(
            "A cookie is set for the current page's site, and no page is open", "`goto` the site first"
        )
    await _confirm(call, pair[1])
    await call.state.guarded.context.add_cookies([{"name": pair[1], "value": pair[2], "url": origin[0]}])
    return f"Cookie set: {pair[1]}=****"


async def storage(call: Call) -> str:
    if not call.args.given:
        return as_json(await ask(call.tab.frame, "storage"))
    if call.args["set"] != "set" or "KEY" not in call.args:
        raise call.args.misuse("give no argument, or: set KEY VALUE")
    await _confirm(call, call.args["KEY"])
    await ask(call.tab.frame, "store", [call.args["KEY"], call.args["VALUE"]])
    return f"Set localStorage[{json.dumps(call.args['KEY'], ensure_ascii=False)}]"


async def header(call: Call) -> str:
    pair = re.fullmatch(f"({_TOKEN}):({_FIELD_VALUE})", call.args["NAME:VALUE"], re.ASCII)
    if not pair or _BROWSERS_OWN_HEADERS.fullmatch(pair[1].lower()):
        raise call.args.misuse(
            "a header is one line of ASCII, and not Host, Cookie or another that the browser owns"
        )
    if call.tab.sites.unlimited:
        raise SkillcellError(
            Reason.SITE_NOT_ALLOWED, "The header would go to every site", "open the browse with --host"
        )
    call.state.overrides.headers[pair[1].lower()] = pair[2].strip()
    await call.state.overrides.apply(call.tab)
    return f"Header set: {pair[1]}: ****"


async def user_agent(call: Call) -> str:
    agent = call.args["AGENT"]
    if not agent.strip() or not re.fullmatch(_FIELD_VALUE, agent):
        raise call.args.misuse("a user agent is one line of ASCII")
    call.state.overrides.user_agent = agent
    await call.state.overrides.apply(call.tab)
    return f"User agent set: {agent}"


async def load_html(call: Call) -> str:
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
    await _confirm(call, path)
    call.tab.enter(None)
    until = cast(Any, state or "domcontentloaded")
    await call.tab.page.set_content(markup, wait_until=until, timeout=NAVIGATION_SECONDS * 1000)
    return f"Loaded HTML: {loaded}"

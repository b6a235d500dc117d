"""Commands that change how the session behaves from now on, and do nothing to a page."""

import re

from skillcell_server.browser.commands.admin import FIELD_VALUE, HTTP_TOKEN
from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.secret_fields import refuse_mention
from skillcell_server.policy.site_rules import require_named_sites

_BROWSERS_OWN_HEADERS = re.compile(
    r"host|connection|content-length|transfer-encoding|upgrade|te|cookie|proxy-.*"
)


async def viewport(call: Call) -> str:
    overrides = call.state.overrides
    size, scale = call.args.get("WxH"), call.args.get("--scale")
    sides = re.fullmatch(r"([1-9][0-9]{0,3})x([1-9][0-9]{0,3})", size or "")
    if (size or not scale) and not (sides and max(int(sides[1]), int(sides[2])) <= 8192):
        raise call.args.misuse("a size is like 800x600, at most 8192 a side")
    if scale is not None:
        if not re.fullmatch(r"[12](\.[0-9]{1,3})?|3(\.0)?", scale):
            raise call.args.misuse("--scale is from 1 to 3")
        overrides.scale = float(scale)
    if sides:
        overrides.viewport = {"width": int(sides[1]), "height": int(sides[2])}
    await overrides.apply(call.tab)
    now = call.tab.page.viewport_size or {"width": 0, "height": 0}
    return f"Viewport set to {now['width']}x{now['height']}" + (f" @ {overrides.scale:g}x" if scale else "")


async def accept_dialogs(call: Call) -> str:
    text = call.args.get("TEXT")
    refuse_mention(text or "")
    call.state.dialogs.accept(text)
    return "Dialogs will be accepted" + (f' with text: "{text}"' if text else "")


async def dismiss_dialogs(call: Call) -> str:
    call.state.dialogs.dismiss()
    return "Dialogs will be dismissed"


async def header(call: Call) -> str:
    pair = re.fullmatch(f"({HTTP_TOKEN}):({FIELD_VALUE})", call.args["NAME:VALUE"], re.ASCII)
    if not pair or _BROWSERS_OWN_HEADERS.fullmatch(pair[1].lower()):
        raise call.args.misuse(
            "a header is one line of ASCII, and not Host, Cookie or another that the browser owns"
        )
    require_named_sites(call.tab.sites)
    call.state.overrides.headers[pair[1].lower()] = pair[2].strip()
    await call.state.overrides.apply(call.tab)
    return f"Header set: {pair[1]}: ****"


async def user_agent(call: Call) -> str:
    agent = call.args["AGENT"]
    if not agent.strip() or not re.fullmatch(FIELD_VALUE, agent):
        raise call.args.misuse("a user agent is one line of ASCII")
    call.state.overrides.user_agent = agent
    await call.state.overrides.apply(call.tab)
    return f"User agent set: {agent}"

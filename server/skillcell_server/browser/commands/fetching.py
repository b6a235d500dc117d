"""`fetch`: one HTTP request with the session's cookies, under the same rules as its pages."""

import base64
import re
from email.message import Message

from skillcell_server.browser.commands.call import as_json
from skillcell_server.browser.commands.http_call import HttpCall
from skillcell_server.browser.commands.row import SendRequest
from skillcell_server.browser.engine.fetch import Fetched, FetchRequest
from skillcell_server.policy.fetch_rules import checked_headers, checked_method

_FORM = "application/x-www-form-urlencoded"


async def fetch(call: HttpCall, send: SendRequest) -> str:
    args, state = call.args, call.state
    url = args["URL"].strip()
    method = checked_method(args.get("--method"), has_body="--body" in args)
    headers = checked_headers(args.all("--header"))
    if "--body" in args:
        is_json = args["--body"].lstrip().startswith(("{", "["))
        headers.setdefault("content-type", "application/json" if is_json else _FORM)
    body = args["--body"].encode(errors="replace")
    fetched = await send(FetchRequest(url, method, call.session_headers(url) | headers, body))
    call.notes.fetched, call.notes.status = (url, fetched.url), fetched.status
    shown: dict[str, str] = {}
    for name, value in ((name.lower(), value) for name, value in fetched.headers):
        if not name.startswith("set-cookie"):
            shown[name] = f"{shown[name]}, {value}" if name in shown else value
    content = _content(fetched, await state.redactor.data_off_loop(fetched.body))
    return as_json(
        {"status": fetched.status, "url": fetched.url, "headers": shown, **content},
        own_keys=not state.redactor.finds(" ".join(shown)),
    )


def _content(fetched: Fetched, body: bytes) -> dict[str, str]:
    """Text in the charset that its header names, or else UTF-8. Other bytes come whole, as base64."""
    described = Message()
    described["content-type"] = re.sub(r"\s", " ", fetched.content_type)
    try:
        return {"body": body.decode(described.get_content_charset("utf-8-sig"))}
    except (ValueError, LookupError):
        return {"body": base64.b64encode(body).decode(), "encoding": "base64"}

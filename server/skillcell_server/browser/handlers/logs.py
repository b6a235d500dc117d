"""What a tab has logged: its console, dialogs and requests."""

import json
import re

from playwright.async_api import Request

from skillcell_server.browser.call import Call
from skillcell_server.browser.dialogs import timestamp
from skillcell_server.browser.frames import foreign_url
from skillcell_server.browser.handlers.capture import kilobytes
from skillcell_server.policy.sites import web_target

_PATTERN_SYNTAX = re.compile(r"(?<!\\)[\^$*+?()\[\]{}]|\\\w")


async def console(call: Call) -> str:
    page = call.tab.page
    if "--clear" in call.args:
        await page.clear_console_messages()
        return "Console buffer cleared."
    foreign = {web_target(url) for frame in page.frames if (url := foreign_url(frame, call.tab.sites))}
    only_errors = "--errors" in call.args
    lines = [
        f"[{timestamp(message.timestamp / 1000)}] [{message.type}] {message.text}"
        for message in await page.console_messages(filter="all")
        if (not only_errors or message.type in ("error", "warning"))
        and web_target(message.location["url"]) not in foreign - {None}
    ]
    return "\n".join(lines) or f"(no console {'errors' if only_errors else 'messages'})"


async def dialog(call: Call) -> str:
    if "--clear" in call.args:
        call.bench.dialogs.log.clear()
        return "Dialog buffer cleared."
    return "\n".join(call.bench.dialogs.log) or "(no dialogs captured)"


async def network(call: Call) -> str:
    args, traffic = call.args, call.bench.traffic
    if "stop" in args and (args["stop"] != "stop" or "--capture" not in args):
        raise args.misuse("only `stop` may follow --capture")
    if "--clear" in args:
        await traffic.clear(call.tab.page)
        return "Network buffer cleared."
    if "--capture" in args and "stop" not in args:
        traffic.start_capture(_url_parts(call))
        return "Network capture started" + (f" (filter: {args['--filter']})" if "--filter" in args else "")
    if not ("stop" in args or "--export" in args or "--bodies" in args):
        return "\n".join(map(_request_line, await traffic.requests(call.tab.page))) or "(no network requests)"

    entries = await traffic.captured(call.bench.redactor)
    summary = f"{len(entries)} responses ({kilobytes(sum(entry['size'] for entry in entries))})"
    if "stop" in args:
        traffic.stop_capture()
        return f"Network capture stopped. Captured {summary}"
    if "--export" in args:
        lines = call.bench.redactor.text("".join(json.dumps(entry) + "\n" for entry in entries))
        return f"Exported {len(entries)} responses to {await call.save(args['--export'], lines.encode())}"
    return "\n".join(
        [summary, *(f"  {entry['status']} {entry['url']} ({entry['size']}B)" for entry in entries)]
    )


def _url_parts(call: Call) -> list[str]:
    """Not a whole regular expression: one from a skill could stall the server for every run."""
    pattern = call.args["--filter"].removeprefix(".*").removesuffix(".*")
    if _PATTERN_SYNTAX.search(pattern):
        raise call.args.misuse("--filter takes plain parts of a URL, with | between alternatives")
    return pattern.replace("\\", "").split("|")


def _request_line(request: Request) -> str:
    response = request.existing_response
    if response is None:
        return f"{request.method} {request.url} → {'failed' if request.failure else 'pending'}"
    milliseconds = max(0, request.timing["responseStart"], request.timing["responseEnd"])
    size = response.headers.get("content-length", "?")
    return f"{request.method} {request.url} → {response.status} ({round(milliseconds)}ms, {size}B)"

"""What a tab has logged: its console, dialogs and requests."""

import json
from collections.abc import Callable
from dataclasses import asdict

from playwright.async_api import Request

from skillcell_server.browser.commands.call import Call
from skillcell_server.browser.commands.capture import kilobytes
from skillcell_server.browser.page.blocked_requests import MOST_BLOCKED
from skillcell_server.browser.page.dialog_log import timestamp
from skillcell_server.browser.page.frames import foreign_url
from skillcell_server.policy.sites import web_target

_LONGEST_FILTER = 500
_FILTERED_URL_LENGTH = 8192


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
        call.state.dialogs.log.clear()
        return "Dialog buffer cleared."
    return "\n".join(call.state.dialogs.log) or "(no dialogs captured)"


async def network(call: Call) -> str:
    args, request_log = call.args, call.state.request_log
    if "stop" in args and (args["stop"] != "stop" or "--capture" not in args):
        raise args.misuse("only `stop` may follow --capture")
    if "--clear" in args:
        await request_log.clear(call.tab.page)
        call.state.blocked.clear(call.tab.page)
        return "Network buffer cleared."
    if "--blocked" in args:
        blocked = call.state.blocked.of(call.tab.page)
        listed = [asdict(request) for request in blocked[:MOST_BLOCKED]]
        return json.dumps({"requests": listed, "complete": len(blocked) <= MOST_BLOCKED})
    if "--capture" in args and "stop" not in args:
        request_log.start_capture(_url_filter(call))
        return "Network capture started" + (f" (filter: {args['--filter']})" if "--filter" in args else "")
    if not ("stop" in args or "--export" in args or "--bodies" in args):
        return (
            "\n".join(map(_request_line, await request_log.requests(call.tab.page)))
            or "(no network requests)"
        )

    entries = await request_log.captured(call.state.redactor)
    summary = f"{len(entries)} responses ({kilobytes(sum(entry['size'] for entry in entries))})"
    if "stop" in args:
        request_log.stop_capture()
        return f"Network capture stopped. Captured {summary}"
    if "--export" in args:
        lines = await call.state.redactor.text_off_loop(
            "".join(json.dumps(entry) + "\n" for entry in entries)
        )
        return f"Exported {len(entries)} responses to {await call.save(args['--export'], lines.encode())}"
    return "\n".join(
        [summary, *(f"  {entry['status']} {entry['url']} ({entry['size']}B)" for entry in entries)]
    )


def _url_filter(call: Call) -> Callable[[str], object]:
    """RE2 takes linear time. With a backtracking engine, a skill's pattern could stall every run."""
    import re2  # Few runs need it, so an idle server does not hold it.

    options = re2.Options()
    options.log_errors = False
    if len(pattern := call.args["--filter"]) > _LONGEST_FILTER:
        raise call.args.misuse(f"--filter is at most {_LONGEST_FILTER} characters")
    try:
        compiled = re2.compile(pattern.encode(errors="replace"), options)
    except re2.error:
        raise call.args.misuse(
            "--filter is a regular expression, with no look-around or back-reference"
        ) from None
    redact = call.state.redactor.text  # Or a pattern could spell out a secret in a URL.
    return lambda url: compiled.search(redact(url)[:_FILTERED_URL_LENGTH].encode(errors="replace"))


def _request_line(request: Request) -> str:
    response = request.existing_response
    if response is None:
        return f"{request.method} {request.url} → {'failed' if request.failure else 'pending'}"
    milliseconds = max(0, request.timing["responseStart"], request.timing["responseEnd"])
    size = response.headers.get("content-length", "?")
    return f"{request.method} {request.url} → {response.status} ({round(milliseconds)}ms, {size}B)"

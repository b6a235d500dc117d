"""The HTTP face that a skill's script sees: `/command`, `/batch` and `/file`."""

import asyncio
import json
import mimetypes
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from skillcell.errors import ExitCode, Reason, SkillcellError
from skillcell_runner.errors import CellFileError
from skillcell_server.base.long_text import utf8
from skillcell_server.browser.commands.command import Command, Files, Reply

MAX_BATCH_COMMANDS = 50
MAX_BATCH_CHARACTERS = 32 * 1024 * 1024

Perform = Callable[[Command], Awaitable[Reply]]

_STATUS_BY_REASON = {
    Reason.BAD_TOKEN: 401,
    Reason.NOT_FOUND: 404,
    Reason.TOO_LARGE: 413,
    Reason.OVERLOADED: 429,
}
_STATUS_BY_EXIT_CODE = {ExitCode.BAD_USAGE: 400, ExitCode.REFUSED: 403, ExitCode.UNAVAILABLE: 503}
_ENDS_BATCH = (Reason.APPROVAL_DENIED, Reason.APPROVAL_NEEDED, Reason.TARGET_CHANGED)


@dataclass(frozen=True)
class WireReply:
    status: int
    content_type: str
    body: bytes


async def answer(method: str, target: str, body: bytes, perform: Perform, files: Files) -> WireReply:
    path, _, query = target.partition("?")
    try:
        if (method, path) == ("POST", "/command"):
            reply = await perform(_command(_document(body)))
            return WireReply(200, reply.content_type, await utf8(*reply.wire_parts()))
        if (method, path) == ("POST", "/batch"):
            results = json.JSONEncoder(ensure_ascii=False).iterencode(await _batch(_document(body), perform))
            return WireReply(200, "application/json", await utf8(*await asyncio.to_thread(list, results)))
        if (method, path) == ("GET", "/file"):
            return await _file(query, files)
        raise SkillcellError(
            Reason.NOT_FOUND, "Not found", "the routes are POST /command, POST /batch and GET /file?path="
        )
    except SkillcellError as error:
        return error_reply(error)


def http_status(error: SkillcellError) -> int:
    return _STATUS_BY_REASON.get(error.reason) or _STATUS_BY_EXIT_CODE.get(error.reason.exit_code, 500)


def error_reply(error: SkillcellError) -> WireReply:
    return _json_reply(http_status(error), _error_body(error))


def _error_body(error: SkillcellError) -> dict[str, str]:
    hint = {"hint": error.hint} if error.hint else {}
    return {"error": error.message, **hint, "reason": error.reason.name}


def _json_reply(status: int, document: object) -> WireReply:
    text = json.dumps(document, ensure_ascii=False)
    return WireReply(status, "application/json", text.encode(errors="replace"))


def _bad_request(message: str) -> SkillcellError:
    return SkillcellError(Reason.BAD_USAGE, message, 'a command is {"command": "goto", "args": ["URL"]}')


def _document(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise _bad_request("The body is not JSON") from None


def _command(document: Any) -> Command:
    if not isinstance(document, dict) or not isinstance(name := document.get("command"), str) or not name:
        raise _bad_request('Missing "command" field')
    args, tab_id = document.get("args"), document.get("tabId")
    if args is None:
        args = []
    if not isinstance(args, list) or not all(isinstance(arg, str) for arg in args):
        raise _bad_request('"args" must be a list of strings')
    if tab_id is not None and (type(tab_id) is not int or not 0 <= tab_id < 2**31):
        raise _bad_request('"tabId" must be the number of a tab')
    try:
        "".join([name, *args]).encode()
    except UnicodeEncodeError:
        raise _bad_request("The command has half of a surrogate pair") from None
    origin = document.get("origin")
    return Command(name, tuple(args), tab_id, origin[:1000] if isinstance(origin, str) else "")


async def _batch(document: Any, perform: Perform) -> dict[str, Any]:
    entries = document.get("commands") if isinstance(document, dict) else None
    if not isinstance(entries, list) or not entries:
        raise _bad_request('"commands" must be a list of one or more commands')
    if len(entries) > MAX_BATCH_COMMANDS:
        raise SkillcellError(
            Reason.BAD_USAGE, f"A batch holds at most {MAX_BATCH_COMMANDS} commands", "split it"
        )
    started, characters = time.monotonic(), 0
    results: list[dict[str, Any]] = []
    stop: SkillcellError | None = None
    for index, entry in enumerate(entries):
        name = ""
        try:
            command = _command(entry)
            name = command.name
            if stop:
                raise SkillcellError(stop.reason, f"Not run: {stop.message}", stop.hint)
            status, text = 200, "".join((await perform(command)).wire_parts())
        except SkillcellError as error:
            status, text = http_status(error), json.dumps(_error_body(error), ensure_ascii=False)
            if error.reason in _ENDS_BATCH:
                stop = stop or error
        results.append({"index": index, "status": status, "result": text, "command": name})
        characters += len(text)
        if characters > MAX_BATCH_CHARACTERS:
            stop = stop or SkillcellError(Reason.TOO_LARGE, "The batch's replies passed 32 MiB", "split it")
    succeeded = sum(result["status"] == 200 for result in results)
    return {
        "results": results,
        "duration": round((time.monotonic() - started) * 1000),
        "total": len(results),
        "succeeded": succeeded,
        "failed": len(results) - succeeded,
    }


async def _file(query: str, files: Files) -> WireReply:
    path = parse_qs(query).get("path", [""])[0]
    if not path:
        raise SkillcellError(Reason.BAD_USAGE, 'Missing "path" query parameter', "ask for /file?path=PATH")
    try:
        data = await files.read(path)
    except CellFileError as error:
        raise SkillcellError(Reason.NOT_FOUND, error.message, error.hint) from None
    content_type = mimetypes.types_map.get("." + path.rpartition(".")[2].lower())
    return WireReply(200, content_type or "application/octet-stream", data)

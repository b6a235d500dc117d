"""The skill protocol on a private Unix socket, for a script that its author starts by hand.

Such a script is not sandboxed. It gets what its agent token would get from `browse open`:
each connection is one browse, which closes with it.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any

from aiohttp import web

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.browse_pb2 import OpenBrowseRequest
from skillcell_server.auth.api_tokens import ApiTokens
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.browser.commands.command import Command, Reply
from skillcell_server.browses.browse import LiveBrowse
from skillcell_server.browses.browses import Browses
from skillcell_server.policy.caller import Caller
from skillcell_server.session import wire


class _NoFiles:
    async def read(self, path: str) -> bytes:
        raise self._refusal()

    async def write(self, path: str, data: bytes) -> str:
        raise self._refusal()

    def _refusal(self) -> SkillcellError:
        return SkillcellError(
            Reason.BAD_USAGE,
            "A path means a file in a cell, and this script has none",
            "Use --base64, or `skillcell run`",
        )


class _DebugServer(web.Server):  # type: ignore[type-arg,unused-ignore]
    def __init__(self, tokens: ApiTokens, browses: Browses) -> None:
        super().__init__(self._answer, handler_cancellation=True, access_log=None)
        self._tokens = tokens
        self._browses = browses
        self._browse_ids: dict[object, str] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def connection_lost(self, handler: Any, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        if browse_id := self._browse_ids.pop(handler, None):
            self._closing.add(task := asyncio.create_task(self._browses.close(browse_id)))
            task.add_done_callback(self._closing.discard)

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        files = _NoFiles()

        async def perform(command: Command) -> Reply:
            browse = await self._browse_of(request.protocol, caller)
            async with aclosing(browse.perform(command, files)) as items:
                [reply] = [item async for item in items if isinstance(item, Reply)]
            return reply

        try:
            caller = await self._tokens.verify(
                request.headers.get("Authorization", "").removeprefix("Bearer ")
            )
            reply = await wire.answer(request.method, request.path_qs, await request.read(), perform, files)
        except web.HTTPException:
            raise
        except Exception as fault:
            reply = wire.error_reply(as_skillcell_error(fault))
        return web.Response(
            status=reply.status, body=reply.body, headers={"Content-Type": reply.content_type}
        )

    async def _browse_of(self, connection: object, caller: Caller) -> LiveBrowse:
        if connection not in self._browse_ids:
            request = OpenBrowseRequest(exclusive=True, intent="A script started by hand")
            async with aclosing(self._browses.open(caller, request)) as items:
                async for item in items:
                    if isinstance(item, LiveBrowse):
                        self._browse_ids[connection] = item.record.id
        return self._browses.for_commands(caller, self._browse_ids[connection])


@asynccontextmanager
async def debug_socket(path: Path, tokens: ApiTokens, browses: Browses) -> AsyncIterator[None]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    listener = await asyncio.get_running_loop().create_unix_server(_DebugServer(tokens, browses), path)
    try:
        path.chmod(0o600)
        yield
    finally:
        listener.close()
        path.unlink(missing_ok=True)

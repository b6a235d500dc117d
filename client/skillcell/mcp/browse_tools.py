"""Tools to drive a browser step by step. A method's docstring is what the model reads."""

import asyncio
import base64
from contextlib import suppress
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from skillcell.agents.known import known_skills
from skillcell.aio import AsyncBrowse, AsyncClient
from skillcell.errors import Reason, SkillcellError
from skillcell.mcp.jobs import ToolJob, ToolJobs
from skillcell.mcp.replies import Answer, ToolResult, parsed
from skillcell.mcp.workspace import Workspace, images_among
from skillcell.rpc.browses import CommandResult, paths_read
from skillcell.v1.browse_pb2 import ListBrowsesRequest
from skillcell.v1.browse_pb2_grpc import BrowseServiceStub

BrowseId = Annotated[str, Field(description="From browse_open. May be left out while only one is open")]

_CLOSING_SECONDS = 10
_JSON_COMMANDS = ("extract", "details", "json", "fetch")


class BrowseTools:
    """A browse belongs to the connection that opened it: no other can reach it, and it ends with it."""

    def __init__(self, client: AsyncClient, workspace: Workspace, jobs: ToolJobs) -> None:
        self._client = client
        self._workspace = workspace
        self._jobs = jobs
        self._open: dict[str, AsyncBrowse] = {}
        self._closed: list[str] = []

    async def browse_open(
        self,
        ctx: Context,
        hosts: Annotated[
            list[str] | None, Field(description="The sites it may visit; none means any public")
        ] = None,
        intent: Annotated[str, Field(description="What it is for, in a sentence")] = "",
        read_only: Annotated[
            bool, Field(description="Refuse all that changes something; use it to scrape")
        ] = False,
        profile: Annotated[
            bool, Field(description="Signed in as the user; needs hosts and their yes")
        ] = False,
        confirm_each: Annotated[bool, Field(description="Hold every changing step for the user")] = False,
    ) -> ToolResult:
        """Open a sandboxed browser, when the site has no CLI, MCP server, API or saved skill for the task.
        If it needs a sign-in, ask your user; that is no reason to try another way."""
        here = self._workspace

        async def work(job: ToolJob) -> Answer:
            browse = await self._client.open_browse(
                job.event,
                hosts=hosts or [],
                intent=intent,
                read_only=read_only,
                profile=profile,
                confirm_each=confirm_each,
                slot=here.slot,
                guard=here.guard,
                locale=here.locale,
                exclusive=True,
                known_skills=await asyncio.to_thread(known_skills, here.cwd, here.environ),
            )
            self._open[browse.id] = browse
            return Answer(data={"browse_id": browse.id})

        return await self._jobs.start(work, ctx.report_progress)

    async def browse(
        self,
        ctx: Context,
        command: Annotated[str, Field(description="One word, such as goto")],
        args: Annotated[list[str] | None, Field(description="Its arguments, one item each, unquoted")] = None,
        browse_id: BrowseId = "",
    ) -> ToolResult:
        """Send one command to an open browser. S is a selector, or a ref such as @e3 from the last snapshot.
        Move: goto URL, back, reload, wait S, scroll [S], tabs, tab ID, frame S.
        Look: snapshot [-i: only controls], text [S], html [S], links, forms, url, screenshot [--viewport].
        Read as JSON: extract ROWS FIELD=S[@ATTRIBUTE]..., as in ["li.item", "name=h2", "url=a@href"].
        Add --next S to follow the pages, or --scroll. Then details FIELD NAME=S... opens each row's URL.
        Act: click S, fill S TEXT, select S VALUE, press KEY, check S, uncheck S, dblclick S, drag S S,
        hover S, upload S FILE..., download URL.
        HTTP with the browser's cookies: fetch URL [--method M] [--header N:V]... [--body TEXT].
        At a captcha, a bot wall or a second factor: handoff MESSAGE lets your user finish it.
        JavaScript, if your token has the scope script: js CODE, eval FILE.
        A step that pays, deletes, sends or publishes waits for your user, and the result is "pending".
        So does a request that changes a site, from fetch or in a guarded browser."""
        words = args or []

        async def work(job: ToolJob) -> Answer:
            browse = await self._own_browse(browse_id)
            inputs = await asyncio.to_thread(self._workspace.read, paths_read(command, words))
            result = await browse.command(command, *words, inputs=inputs, bare=True, on_event=job.event)
            return await asyncio.to_thread(self._answer, command, result)

        return await self._jobs.start(work, ctx.report_progress)

    async def browse_close(self, ctx: Context, browse_id: BrowseId = "") -> ToolResult:
        """Close a browser when you are done with it."""

        async def work(_: ToolJob) -> Answer:
            browse = await self._own_browse(browse_id)
            self._forget(browse.id)
            return Answer(text=f"Closed {await browse.close()}")

        return await self._jobs.start(work, ctx.report_progress)

    async def close(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await asyncio.gather(
                    *(browse.close() for browse in self._open.values()), return_exceptions=True
                )

    async def open_or_closed(self, browse_id: str) -> str:
        """The browse that a call means. With no id: the only open one, or else the last to close."""
        if browse_id in self._closed:
            return browse_id
        if not browse_id and not self._open and self._closed:
            return self._closed[-1]
        return (await self._own_browse(browse_id)).id

    async def _own_browse(self, browse_id: str) -> AsyncBrowse:
        if not browse_id and len(self._open) > 1:
            await self._forget_expired()
        if browse := self._open.get(browse_id):
            return browse
        if browse_id or not self._open:
            raise SkillcellError(
                Reason.NOT_FOUND, "This connection has no such browse open", "Call browse_open"
            )
        if len(self._open) > 1:
            message = f"{len(self._open)} browses are open on this connection"
            raise SkillcellError(Reason.BAD_USAGE, message, "Pass the browse_id that browse_open gave you")
        return next(iter(self._open.values()))

    async def _forget_expired(self) -> None:
        before = set(self._open)
        listed = await BrowseServiceStub(self._client.channel).ListBrowses(ListBrowsesRequest())
        for expired in before - {browse.id for browse in listed.browses}:
            self._forget(expired)

    def _forget(self, browse_id: str) -> None:
        if self._open.pop(browse_id, None):
            self._closed.append(browse_id)

    def _answer(self, command: str, result: CommandResult) -> Answer:
        if command in _JSON_COMMANDS:
            return parsed(result.text)
        if command == "screenshot" and result.text.startswith("data:image/"):
            return Answer(images=images_among({"": base64.b64decode(result.text.partition(",")[2])}))
        notes = self._workspace.save(result.files)
        return Answer(
            text=result.text, untrusted=result.untrusted, images=images_among(result.files), notes=notes
        )

"""Tools that propose new skills. A method's docstring is what the model reads."""

import asyncio
from dataclasses import replace
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from skillcell.cli.render import plain
from skillcell.client import Client
from skillcell.errors import Reason, SkillcellError
from skillcell.mcp.browse_tools import BrowseTools
from skillcell.mcp.jobs import ToolJob, ToolJobs
from skillcell.mcp.replies import LOG_TAIL_BYTES, Answer, ToolResult
from skillcell.mcp.workspace import Workspace
from skillcell.rpc.authoring import draft_skill, own_folder, repair_skill
from skillcell.rpc.endpoint import Endpoint
from skillcell.rpc.files import folder_limits, skill_ref
from skillcell.rpc.library import add_skill
from skillcell.rpc.runs import RunCall, RunOptions
from skillcell.skills.folder import SCRIPTS, SkillFolder, read_folder
from skillcell.skills.lookup import project_dir
from skillcell.skills.shelf import Shelf
from skillcell.v1.authoring_pb2 import REPAIR_STATE_NOT_MENDED, DraftSkillRequest
from skillcell.v1.browse_pb2 import BrowseRef

InProject = Annotated[bool, Field(description="For this project only, and not for all of the user's")]
Params = Annotated[
    dict[str, str] | None,
    Field(description='Values that you typed or put in a URL and that will differ, such as {"query": "tea"}'),
]


class AuthoringTools:
    """These share the CLI's blocking steps, so they work in a thread."""

    def __init__(
        self, endpoint: Endpoint, workspace: Workspace, jobs: ToolJobs, browses: BrowseTools
    ) -> None:
        self._endpoint = endpoint
        self._workspace = workspace
        self._jobs = jobs
        self._browses = browses

    async def skillify(
        self,
        ctx: Context,
        name: Annotated[str, Field(description="Lower case with hyphens, such as shop-search")],
        params: Params = None,
        triggers: Annotated[list[str] | None, Field(description="Phrases that would ask for it")] = None,
        description: Annotated[str, Field(description="What it does; else the browse's intent")] = "",
        from_step: Annotated[int, Field(ge=0, le=1_000_000, description="Leave out earlier steps")] = 0,
        project: InProject = False,
        browse_id: Annotated[str, Field(description="Open or closed; needed only if you had several")] = "",
        browser: Annotated[bool, Field(description="Keep the browser even if plain HTTP would do")] = False,
    ) -> ToolResult:
        """Save a browse that worked as a skill, so that next time it is one quick call. End the browse with
        an extract of the answer first. The skill is proved on a recording, without touching the site, and
        is installed only once your user approves."""

        async def work(_: ToolJob) -> Answer:
            if project:
                Shelf(project_dir(self._workspace.cwd)).check_free(name)
            request = DraftSkillRequest(
                name=name,
                browse=BrowseRef(id=await self._browses.open_or_closed(browse_id), slot=self._workspace.slot),
                params=[f"{key}={value}" for key, value in (params or {}).items()],
                triggers=triggers or [],
                description=description,
                from_step=from_step,
                browser=browser,
                require_free_name=not project,
            )
            return await asyncio.to_thread(self._draft, request, project)

        return await self._jobs.start(work, ctx.report_progress)

    async def propose_skill(
        self,
        ctx: Context,
        folder: Annotated[str, Field(description="The path of a folder with SKILL.md and a script")],
        project: InProject = False,
    ) -> ToolResult:
        """Test a skill that you wrote, and propose it. It is installed only once your user approves.
        The script has no Playwright and no network: it drives the browser through the SDK in its _lib folder
        (`from _lib.browse_client import browse`) and prints JSON. `skillcell new NAME` starts one."""
        here = self._workspace

        def read_and_propose() -> Answer:
            return self._propose(
                read_folder(here.cwd / folder, folder_limits(here.settings), links=False), project
            )

        return await self._jobs.start(lambda _: asyncio.to_thread(read_and_propose), ctx.report_progress)

    async def repair_skill(self, ctx: Context, name: str, args: dict[str, str] | None = None) -> ToolResult:
        """Mend a skill's selectors after its site changed. Writes nothing to the site; your user approves."""
        here = self._workspace

        def repair() -> Answer:
            options: RunOptions = {
                "args": args or {},
                "slot": here.slot,
                "guard": here.guard,
                "environment": here.environ,
            }
            run = RunCall(skill_ref(name, here.cwd, here.environ), options)
            with Client.at(self._endpoint) as client:
                result = repair_skill(client, run, own_folder(name, here.cwd, here.environ))
            data = {key: value for key, value in plain(result).items() if value and key != "review"}
            if result.state == REPAIR_STATE_NOT_MENDED:
                error = SkillcellError(
                    Reason.COMMAND_FAILED, "It cannot be mended, so nothing was changed", result.hint
                )
                return Answer(data=data, untrusted=True, error=error)
            waits = f"Nothing is changed yet. Ask your user to run: skillcell approve {result.proposal_id}"
            return Answer(data=data, untrusted=True, notes=[waits] if result.proposal_id else [])

        return await self._jobs.start(lambda _: asyncio.to_thread(repair), ctx.report_progress)

    def _draft(self, request: DraftSkillRequest, project: bool) -> Answer:
        with Client.at(self._endpoint) as client:
            draft = draft_skill(client, request, folder_limits(self._workspace.settings))
        proposed = self._propose(draft.folder, project)
        if proposed.error:
            return proposed
        made = {
            "script": draft.folder.files[SCRIPTS["python"]].decode(),
            "steps": [{"number": s.number, "line": s.line, "kept": s.kept} for s in draft.result.steps],
        }
        # The script quotes names from the page.
        notes = [*proposed.notes, *draft.result.notes]
        return replace(proposed, data=proposed.data | made, untrusted=True, notes=notes)

    def _propose(self, folder: SkillFolder, project: bool) -> Answer:
        root, report = self._workspace.require_project() if project else None, bytearray()
        try:
            with Client.at(self._endpoint) as client:
                added = add_skill(client, folder, root, on_stderr=report.extend)
        except SkillcellError as error:
            tail = report[-LOG_TAIL_BYTES:].decode(errors="replace")
            return Answer(text=tail or None, untrusted=True, error=error)
        review = added.review
        return Answer(
            data={"name": review.skill.name, "proposal_id": added.proposal_id, "tested": review.tested},
            notes=[f"It is not installed yet. Ask your user to run: skillcell approve {added.proposal_id}"],
        )

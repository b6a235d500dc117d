"""Tools to find, read and run skills. A method's docstring is what the model reads."""

import asyncio
from functools import partial
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from skillcell.agents.known import skills_on_disk
from skillcell.aio import AsyncClient
from skillcell.cli.render import plain
from skillcell.client import RunFailed
from skillcell.mcp.batches import collect, tell_of, within_limit
from skillcell.mcp.jobs import ToolJob, ToolJobs
from skillcell.mcp.replies import LOG_TAIL_BYTES, Answer, ToolResult, parsed
from skillcell.mcp.workspace import Workspace, images_among
from skillcell.rpc.files import skill_ref
from skillcell.skills.frontmatter import manifest_text
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.library_pb2 import GetSkillRequest, ListSkillsRequest, MatchSkillsRequest, SkillSummary
from skillcell.v1.library_pb2_grpc import LibraryServiceStub

SkillName = Annotated[str, Field(description="A skill's name, or the path of its folder, such as ./my-skill")]

_BRIEF = ("name", "tier", "hosts", "description", "args", "access", "broken")


class SkillTools:
    def __init__(self, client: AsyncClient, workspace: Workspace, jobs: ToolJobs) -> None:
        self._client = client
        self._library = LibraryServiceStub(client.channel)
        self._workspace = workspace
        self._jobs = jobs

    async def match_skills(
        self,
        ctx: Context,
        task: Annotated[str, Field(description="What you want done, in plain words. Empty lists all")] = "",
        host: Annotated[str, Field(description="The site, such as github.com")] = "",
    ) -> ToolResult:
        """Find saved skills for a web task, the best first. Call this before you browse: a skill does
        in a moment what takes many steps by hand. An empty list means that none fits."""

        async def work(_: ToolJob) -> Answer:
            own = await asyncio.to_thread(skills_on_disk, self._workspace.cwd, self._workspace.environ)
            if task.strip():
                ranked = await self._library.MatchSkills(
                    MatchSkillsRequest(text=task, host=host, callers_skills=own)
                )
                skills = [match.skill for match in ranked.matches]
            else:
                listed = await self._library.ListSkills(ListSkillsRequest(host=host, callers_skills=own))
                skills = [skill for skill in listed.skills if not skill.shadowed]
            return Answer(data=[_in_brief(skill) for skill in skills], untrusted=True)

        return await self._jobs.start(work, ctx.report_progress)

    async def show_skill(self, ctx: Context, name: SkillName) -> ToolResult:
        """Read a skill's SKILL.md: what it does, its arguments and its output."""

        async def work(_: ToolJob) -> Answer:
            found = await self._library.GetSkill(GetSkillRequest(skill=await self._reference(name)))
            return Answer(
                data={**_in_brief(found.skill), "skill_md": manifest_text(found.skill_md)}, untrusted=True
            )

        return await self._jobs.start(work, ctx.report_progress)

    async def run_skill(
        self,
        ctx: Context,
        name: SkillName,
        args: Annotated[
            dict[str, str | int | float | bool] | None, Field(description="Its arguments")
        ] = None,
        inputs: Annotated[list[str] | None, Field(description="Paths of project files that it needs")] = None,
        timeout_seconds: Annotated[float, Field(ge=0, description="0 means the default, a minute")] = 0,
        replay: Annotated[bool, Field(description="Try it on its recording, with no network")] = False,
        profile: Annotated[
            bool, Field(description="Signed in as the user; they must have trusted it")
        ] = False,
        each: Annotated[
            list[dict[str, Any]] | None, Field(description="One run for each of these args")
        ] = None,
    ) -> ToolResult:
        """Run a skill in a sandbox and get its JSON. If the result is "pending", call resume; do not run
        it again, as it may already have changed something."""
        here = self._workspace

        async def work(job: ToolJob) -> Answer:
            log = bytearray()

            def keep_tail(data: bytes) -> None:
                log[:] = (log + data)[-LOG_TAIL_BYTES:]

            if each is not None:
                results = self._client.run_each(
                    await self._reference(name),
                    within_limit(each),
                    args=args or {},
                    files=await asyncio.to_thread(here.read, inputs or []),
                    timeout=timeout_seconds,
                    replay=replay,
                    profile=profile,
                    slot=here.slot,
                    guard=here.guard,
                    locale=here.locale,
                    environment=here.environ,
                    on_event=partial(tell_of, job),
                )
                return await collect(results, each, job, here)
            result = await self._client.run(
                await self._reference(name),
                args=args or {},
                inputs=await asyncio.to_thread(here.read, inputs or []),
                timeout=timeout_seconds,
                replay=replay,
                profile=profile,
                slot=here.slot,
                guard=here.guard,
                locale=here.locale,
                environment=here.environ,
                on_event=job.event,
                on_stderr=keep_tail,
                check=False,
            )
            picture = {f"{result.run.id}.png": result.screenshot} if result.screenshot else {}
            saved = await asyncio.to_thread(here.save, result.files | picture)
            if not result.ok:
                text, images = log.decode(errors="replace") or None, images_among(picture)
                return Answer(text=text, untrusted=True, images=images, notes=saved, error=RunFailed(result))
            return parsed(result.output, images=images_among(result.files), notes=saved)

        return await self._jobs.start(work, ctx.report_progress)

    async def _reference(self, name: str) -> SkillRef:
        return await asyncio.to_thread(skill_ref, name, self._workspace.cwd, self._workspace.environ)


def _in_brief(skill: SkillSummary) -> dict[str, Any]:
    return {key: value for key, value in plain(skill).items() if key in _BRIEF and value}

"""The JSON that the page reads and sends. It is the page's own, and no public API."""

import asyncio
import json
import time
from contextlib import aclosing, suppress
from contextvars import ContextVar
from typing import Any

from aiohttp import web
from google.protobuf import json_format

from skillcell import __version__
from skillcell.cli.render import plain, word
from skillcell.errors import Reason, SkillcellError
from skillcell.v1.authoring_pb2 import RepairSkillRequest
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.console_pb2 import DriveViewRequest
from skillcell.v1.run_pb2 import Outcome, RunRequest
from skillcell_server.api import run_reports
from skillcell_server.api.console.live import LiveViews, Operator
from skillcell_server.api.console.tickets import ConsoleTickets
from skillcell_server.api.services import Services
from skillcell_server.approvals.requests import as_blocking
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.consent import Decision
from skillcell_server.runs.outcome import run_info
from skillcell_server.store import runs as stored_runs

OPERATOR: ContextVar[Operator] = ContextVar("operator")  # set by the guard, for each request

_LISTED_RUNS = 100
_LISTED_LAPSES = 20
_COMMANDS_A_PAGE = 500
_OUTCOMES = {word(Outcome, number) or "running": number for number in Outcome.values()}
_DECISIONS = {
    "approve": Decision.ONCE,
    "always": Decision.ALWAYS,
    "until_closed": Decision.UNTIL_CLOSED,
    "block": Decision.BLOCK,
    "deny": Decision.NO,
}


def session_key(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


async def read_json(request: web.Request) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        body = json.loads(await request.read())
        if request.content_type == "application/json" and isinstance(body, dict):
            return body
    raise SkillcellError(Reason.BAD_USAGE, "The request's body is not a JSON object")


class Api:
    def __init__(self, services: Services, sessions: ConsoleTickets, views: LiveViews) -> None:
        self._services = services
        self._sessions = sessions
        self._views = views

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/overview", self._overview),
            web.get("/api/approvals/{id}", self._approval),
            web.post("/api/approvals/{id}", self._answer),
            web.get("/api/approvals/{id}/screenshot", self._approval_screenshot),
            web.get("/api/approvals/{id}/view", self._watch, allow_head=False),
            web.post("/api/approvals/{id}/view", self._drive),
            web.get("/api/grants", self._grants),
            web.delete("/api/grants/{id}", self._revoke_grant),
            web.get("/api/proposals/{id}", self._proposal),
            web.get("/api/proposals/{id}/file", self._proposed_file),
            web.get("/api/runs", self._runs),
            web.get("/api/runs/{id}", self._run),
            web.get("/api/runs/{id}/screenshot", self._run_screenshot),
            web.post("/api/runs/{id}/repair", self._repair),
            web.get("/api/skills", self._skills),
            web.get("/api/profiles", self._profiles),
        ]

    async def _overview(self, request: web.Request) -> web.Response:
        services, caller = self._services, _caller()
        grantable = {asked.id for asked in await services.approvals.listed(caller) if asked.grant_id}
        waiting = await services.inbox.listed(caller)
        return web.json_response(
            {
                "now": time.time(),
                "version": __version__,
                "subject": caller.subject,
                "sandbox": services.sandbox.name,
                "problems": list(services.health.problems),
                "waiting": [plain(asked) | {"grantable": asked.id in grantable} for asked in waiting],
            }
        )

    async def _approval(self, request: web.Request) -> web.Response:
        found = await self._services.inbox.get(_caller(), request.match_info["id"])
        asked = await self._services.approvals.find(_caller(), found.approval.id)
        more = {"write": plain(found.write), "answered_by": asked.answered_by if asked else ""}
        return web.json_response(plain(found.approval) | more)

    async def _answer(self, request: web.Request) -> web.Response:
        answer = (await read_json(request)).get("answer")
        if not isinstance(answer, str) or answer not in _DECISIONS:
            raise SkillcellError(Reason.BAD_USAGE, f"The answer is not one of {', '.join(_DECISIONS)}")
        answered = await self._services.inbox.answer(_caller(), request.match_info["id"], _DECISIONS[answer])
        return web.json_response(plain(answered))

    async def _approval_screenshot(self, request: web.Request) -> web.Response:
        return _image((await self._services.inbox.get(_caller(), request.match_info["id"])).screenshot)

    async def _watch(self, request: web.Request) -> web.StreamResponse:
        """One line of JSON for each picture."""
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        async with aclosing(self._views.watch(OPERATOR.get(), request.match_info["id"])) as frames:
            frame = await anext(frames, None)
            await response.prepare(request)
            with suppress(SkillcellError, ConnectionError):  # the page asks again, and is then told why
                while frame is not None and self._sessions.is_open(session_key(request)):
                    await response.write(json.dumps(plain(frame)).encode() + b"\n")
                    frame = await anext(frames, None)
        return response

    async def _drive(self, request: web.Request) -> web.Response:
        try:
            inputs = json_format.ParseDict(await read_json(request), DriveViewRequest()).inputs
        except json_format.ParseError:  # its text would quote what was typed
            raise SkillcellError(Reason.BAD_USAGE, "The input for the live view is malformed") from None
        await self._views.drive(OPERATOR.get(), request.match_info["id"], inputs)
        return web.json_response({})

    async def _grants(self, request: web.Request) -> web.Response:
        """The standing grants, and the newest lapsed request for each grant that could be made."""
        services = self._services
        grants = await services.inbox.grants()
        settled = {"", *(grant.id for grant in grants)}
        requests = await services.approvals.listed(_caller(), include_lapsed=True)
        settled |= {asked.grant_id for asked in requests if asked.state == "pending"}
        open_browses = {browse.id for browse in await services.browses.listed(None)}
        lapsed = []
        for asked in reversed(requests):
            if asked.block_rule and as_blocking(asked).grant_id in settled:
                continue
            if asked.grant_id not in settled and (not asked.browse or asked.browse in open_browses):
                settled.add(asked.grant_id)
                shown = (
                    "id",
                    "kind",
                    "skill",
                    "digest",
                    "block_rule",
                    "action",
                    "name",
                    "url",
                    "causes",
                    "created_at",
                )
                lapsed.append({field: getattr(asked, field) for field in shown})
        return web.json_response({"lapsed": lapsed[:_LISTED_LAPSES], "grants": list(map(plain, grants))})

    async def _revoke_grant(self, request: web.Request) -> web.Response:
        await self._services.inbox.revoke_grant(request.match_info["id"])
        return web.json_response({})

    async def _proposal(self, request: web.Request) -> web.Response:
        proposal, files = await self._services.proposals.read(_caller(), request.match_info["id"])
        sizes = [{"path": path, "size": len(content)} for path, content in sorted(files.items())]
        return web.json_response(plain(proposal) | {"files": sizes})

    async def _proposed_file(self, request: web.Request) -> web.Response:
        _, files = await self._services.proposals.read(_caller(), request.match_info["id"])
        path = request.query.get("path", "")
        if path not in files:
            raise SkillcellError(Reason.NOT_FOUND, f"The proposal has no file {path[:64]!r}")
        return web.Response(body=files[path], content_type="application/octet-stream")

    async def _runs(self, request: web.Request) -> web.Response:
        skill, outcome = request.query.get("skill", ""), request.query.get("outcome", "")
        if outcome and outcome not in _OUTCOMES:
            raise SkillcellError(Reason.BAD_USAGE, f"{outcome[:64]!r} is not an outcome")
        outcomes = [_OUTCOMES[outcome]] if outcome else []
        found = await self._services.database.call(
            lambda db: run_reports.listed(db, _LISTED_RUNS, None, skill, outcomes)
        )
        return web.json_response(list(map(plain, found)))

    async def _run(self, request: web.Request) -> web.Response:
        skip = request.query.get("skip", "0")
        if not (skip.isascii() and skip.isdigit() and len(skip) < 10):
            raise SkillcellError(Reason.BAD_USAGE, "`skip` is not a number of commands")
        run = run_info(await self._find_run(request))
        report = await self._services.database.call(
            lambda db: run_reports.report(db, run, _COMMANDS_A_PAGE + 1, int(skip))
        )
        following = int(skip) + _COMMANDS_A_PAGE if len(report.commands) > _COMMANDS_A_PAGE else None
        del report.commands[_COMMANDS_A_PAGE:]
        return web.json_response(plain(report) | {"next": following})

    async def _run_screenshot(self, request: web.Request) -> web.Response:
        record = await self._find_run(request)
        return _image(await self._services.database.call(lambda db: stored_runs.screenshot_of(db, record.id)))

    async def _repair(self, request: web.Request) -> web.Response:
        record = await self._find_run(request)
        skill = await self._services.planner.resolve(_caller(), SkillRef(name=record.skill))
        if skill.folder.digest != record.digest:
            message = f"The server's {record.skill} is not the version that ran"
            raise SkillcellError(Reason.NOT_FOUND, message, f"Run `skillcell repair {record.skill}`")
        wanted = RepairSkillRequest(run=RunRequest(skill=SkillRef(name=record.skill)))
        return web.json_response(plain(await self._services.repairer.repair(_caller(), wanted)))

    async def _find_run(self, request: web.Request) -> stored_runs.RunRecord:
        caller, run_id = _caller(), request.match_info["id"]
        await self._services.history.settle()
        return await self._services.database.call(lambda db: run_reports.find(db, caller, run_id))

    async def _skills(self, request: web.Request) -> web.Response:
        skills = await asyncio.to_thread(self._services.listing.everything, _caller())
        checks = await self._services.checker.latest(_caller())
        return web.json_response({"skills": list(map(plain, skills)), "checks": list(map(plain, checks))})

    async def _profiles(self, request: web.Request) -> web.Response:
        return web.json_response(list(map(plain, await self._services.profiles.vault.profiles())))


def _caller() -> Caller:
    return OPERATOR.get().caller


def _image(data: bytes | None) -> web.Response:
    if not data:
        return web.Response(status=204)
    return web.Response(body=data, content_type="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")

"""TrustService."""

import re

from sqlalchemy import Connection

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.write_words import plain_words
from skillcell.v1 import trust_pb2, trust_pb2_grpc
from skillcell.v1.common_pb2 import Tier
from skillcell_server.api.rpc.access import Context, agents_may_call, current_caller
from skillcell_server.policy.operators import require_may_lift_guard
from skillcell_server.policy.trust import requests
from skillcell_server.runs.plan import Planner
from skillcell_server.store import trust as stored
from skillcell_server.store.database import Database


class TrustHandlers(trust_pb2_grpc.TrustServiceServicer):
    def __init__(self, planner: Planner, database: Database) -> None:
        self._planner = planner
        self._database = database

    @agents_may_call
    async def GetTrust(
        self, request: trust_pb2.GetTrustRequest, context: Context
    ) -> trust_pb2.GetTrustResponse:
        skill = await self._planner.resolve(current_caller(), request.skill)
        manifest = skill.manifest
        guarded = manifest.guarded or await self._planner.is_guard_imposed(skill)
        return trust_pb2.GetTrustResponse(
            guarded=guarded,
            sends=plain_words((manifest.writes or ()) if guarded else None, manifest.hosts),
            writes=map(str, manifest.writes or ()),
            resources=manifest.resources,
            name=skill.manifest.name,
            tier=Tier.ValueType(skill.tier),
            digest=skill.folder.digest,
            hosts=["from-args"] if skill.manifest.hosts_from_args else skill.manifest.hosts,
            requests=requests(skill.manifest),
            approved=await self._planner.is_approved(skill),
        )

    async def SetTrust(
        self, request: trust_pb2.SetTrustRequest, context: Context
    ) -> trust_pb2.SetTrustResponse:
        if not re.fullmatch("sha256:[0-9a-f]{64}", request.digest):
            raise SkillcellError(
                Reason.BAD_USAGE, f"{request.digest[:100]!r} is not a digest", "Get it from GetTrust"
            )
        caller = current_caller()
        if request.HasField("guard") and not request.guard:
            require_may_lift_guard(caller)
        if request.HasField("guard"):
            await self._planner.guarded_digests.set(request.digest, request.guard)

        def store(db: Connection) -> None:
            if request.approved:
                stored.approve(db, request.digest, request.name[:64], caller.subject)
            else:
                stored.withdraw(db, request.digest)

        await self._database.call(store)
        return trust_pb2.SetTrustResponse()

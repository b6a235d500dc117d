"""TrustService."""

import re

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import trust_pb2, trust_pb2_grpc
from skillcell.v1.common_pb2 import Tier
from skillcell_server.api.rpc.access import Context, agents_may_call, current_caller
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
        return trust_pb2.GetTrustResponse(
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
        subject = current_caller().subject
        if request.approved:
            await self._database.call(
                lambda db: stored.approve(db, request.digest, request.name[:64], subject)
            )
        else:
            await self._database.call(lambda db: stored.withdraw(db, request.digest))
        return trust_pb2.SetTrustResponse()

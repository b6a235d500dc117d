"""TokenService."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import token_pb2, token_pb2_grpc
from skillcell_server.api.rpc.access import Context, current_caller
from skillcell_server.auth.api_tokens import ApiTokens, new_token_id
from skillcell_server.base.convert import checked_hosts, timestamp
from skillcell_server.policy.caller import SCOPES, Caller, Role
from skillcell_server.policy.gate import GateRules

T = TypeVar("T")
_ROLES = {token_pb2.ROLE_AGENT: Role.AGENT, token_pb2.ROLE_OPERATOR: Role.OPERATOR}
_DEFAULT_TTL = 3600
_LONGEST_TTL = 366 * 24 * 3600


class TokenHandlers(token_pb2_grpc.TokenServiceServicer):
    def __init__(self, tokens: ApiTokens, gate: GateRules, on_change: Callable[[], Awaitable[None]]) -> None:
        self._tokens = tokens
        self._gate = gate
        self._on_change = on_change

    async def IssueToken(
        self, request: token_pb2.IssueTokenRequest, context: Context
    ) -> token_pb2.IssueTokenResponse:
        holder = _holder(request, self._gate)
        current_caller().check_may_issue(holder)
        return token_pb2.IssueTokenResponse(token=await self._tokens.issue(holder), info=_info(holder))

    async def ListTokens(
        self, request: token_pb2.ListTokensRequest, context: Context
    ) -> token_pb2.ListTokensResponse:
        return token_pb2.ListTokensResponse(
            tokens=[_info(*entry) for entry in await self._tokens.unexpired()]
        )

    async def RevokeToken(
        self, request: token_pb2.RevokeTokenRequest, context: Context
    ) -> token_pb2.RevokeTokenResponse:
        await self._change(self._tokens.revoke(request.id))
        return token_pb2.RevokeTokenResponse()

    async def RotateKey(
        self, request: token_pb2.RotateKeyRequest, context: Context
    ) -> token_pb2.RotateKeyResponse:
        key_id = await self._change(self._tokens.rotate_key(retire_old=request.retire_old_keys))
        return token_pb2.RotateKeyResponse(key_id=key_id)

    async def _change(self, change: Awaitable[T]) -> T:
        async def whole() -> T:
            result = await change
            await self._on_change()
            return result

        # A caller that hangs up must not leave a token revoked on disk and still in use.
        return await asyncio.shield(whole())


def _holder(request: token_pb2.IssueTokenRequest, gate: GateRules) -> Caller:
    if request.role not in _ROLES:
        raise SkillcellError(Reason.BAD_USAGE, "A token needs a role: agent or operator")
    if not 0 <= request.ttl_seconds <= _LONGEST_TTL:
        raise SkillcellError(
            Reason.BAD_USAGE, f"A token lives for at most a year, not {request.ttl_seconds:g} s"
        )
    role, token_id = _ROLES[request.role], new_token_id()
    subject = request.subject or f"{role}-{token_id[:8]}"
    _check([subject], r"\w[\w.@+/-]{0,99}", "a subject: up to 100 letters, digits and . _ - @ + /")
    _check(request.skills, "sha256:[0-9a-f]{64}|[a-z][a-z0-9-]{0,63}", "a skill's name or digest")
    _check(request.scopes, "|".join(SCOPES), f"one of the scopes {', '.join(SCOPES)}")
    if bool(request.waived_triggers) != bool(request.waived_hosts):
        raise SkillcellError(Reason.BAD_USAGE, "A waiver names both its triggers and its hosts")
    return Caller(
        token_id=token_id,
        subject=subject,
        role=role,
        expires_at=math.ceil(time.time() + (request.ttl_seconds or _DEFAULT_TTL)),
        skills=tuple(request.skills),
        hosts=checked_hosts(request.hosts),
        scopes=tuple(request.scopes),
        waived_triggers=tuple(_trigger(gate, text) for text in request.waived_triggers),
        waived_hosts=checked_hosts(request.waived_hosts),
    )


def _trigger(gate: GateRules, text: str) -> str:
    if (cause := gate.cause_named(text[:200])) is None:
        raise SkillcellError(Reason.BAD_USAGE, f"{text[:100]!r} is not a trigger", "docs/gate.md lists them")
    return cause


def _check(values: Iterable[str], pattern: str, what: str) -> None:
    for value in values:
        if not re.fullmatch(pattern, value):
            raise SkillcellError(Reason.BAD_USAGE, f"{value[:100]!r} is not {what}")


def _info(holder: Caller, revoked: bool = False) -> token_pb2.TokenInfo:
    return token_pb2.TokenInfo(
        id=holder.token_id,
        subject=holder.subject,
        role=token_pb2.ROLE_OPERATOR if holder.is_operator else token_pb2.ROLE_AGENT,
        skills=holder.skills,
        hosts=holder.hosts,
        scopes=holder.scopes,
        expires_at=timestamp(holder.expires_at),
        revoked=revoked,
        waived_triggers=holder.waived_triggers,
        waived_hosts=holder.waived_hosts,
    )

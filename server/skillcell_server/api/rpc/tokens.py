"""TokenService."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

import grpc

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import token_pb2, token_pb2_grpc
from skillcell_server.api.peers import Peers
from skillcell_server.api.rpc.access import Context, current_caller, passed_on
from skillcell_server.auth.api_tokens import ApiTokens, new_token_id
from skillcell_server.base.convert import checked_hosts, timestamp
from skillcell_server.policy.caller import SCOPES, Caller, Role
from skillcell_server.policy.gate import GateRules

_ROLES = {token_pb2.ROLE_AGENT: Role.AGENT, token_pb2.ROLE_OPERATOR: Role.OPERATOR}
# Marks a revoke that another replica passes on. That one stores it, and tells the rest.
_PASSED_ON = ("skillcell-passed-on", "true")
_PEER_SECONDS = 15
_POLL_SECONDS = 2  # in which a replica that cannot be told finds a revocation in the database
_DEFAULT_TTL = 3600
_LONGEST_TTL = 366 * 24 * 3600


class TokenHandlers(token_pb2_grpc.TokenServiceServicer):
    def __init__(
        self, tokens: ApiTokens, gate: GateRules, peers: Peers, on_change: Callable[[], Awaitable[None]]
    ) -> None:
        self._tokens = tokens
        self._gate = gate
        self._peers = peers
        self._on_change = on_change

    async def IssueToken(
        self, request: token_pb2.IssueTokenRequest, context: Context
    ) -> token_pb2.IssueTokenResponse:
        holder = _holder(request, self._gate)
        current_caller().check_may_issue(holder)
        token = await self._tokens.issue(holder)
        self._tokens.revocations.require_in_force(current_caller().token_id)
        return token_pb2.IssueTokenResponse(token=token, info=_info(holder))

    async def ListTokens(
        self, request: token_pb2.ListTokensRequest, context: Context
    ) -> token_pb2.ListTokensResponse:
        return token_pb2.ListTokensResponse(
            tokens=[_info(*entry) for entry in await self._tokens.unexpired()]
        )

    async def RevokeToken(
        self, request: token_pb2.RevokeTokenRequest, context: Context
    ) -> token_pb2.RevokeTokenResponse:
        metadata = (*passed_on(context), _PASSED_ON)
        revoking = self._tokens.revoke_here(request.id)
        if not _was_passed_on(context):
            revoking = self._revoke_everywhere(
                revoking,
                lambda peer: peer.RevokeToken(request, metadata=metadata, timeout=_PEER_SECONDS),
                lambda: self._tokens.store_revocation(request.id),
            )
        # A caller that hangs up must not leave it half done.
        await asyncio.shield(revoking)
        return token_pb2.RevokeTokenResponse()

    async def RotateKey(
        self, request: token_pb2.RotateKeyRequest, context: Context
    ) -> token_pb2.RotateKeyResponse:
        metadata, response = (*passed_on(context), _PASSED_ON), token_pb2.RotateKeyResponse()

        async def rotate() -> None:
            response.key_id = await self._tokens.rotate_key(retire_old=request.retire_old_keys)

        if not request.retire_old_keys:
            rotating = rotate()
        elif _was_passed_on(context):
            rotating = self._tokens.revoke_all_here()
        else:
            rotating = self._revoke_everywhere(
                self._tokens.revoke_all_here(),
                lambda peer: peer.RotateKey(request, metadata=metadata, timeout=_PEER_SECONDS),
                rotate,
            )
        await asyncio.shield(rotating)
        return response

    async def _revoke_everywhere(
        self,
        here: Awaitable[None],
        tell: "Callable[[token_pb2_grpc.TokenServiceAsyncStub], Awaitable[object]]",
        store: Callable[[], Awaitable[None]],
    ) -> None:
        """Replicas are told before it is stored, since the caller's own token may be among the revoked."""

        async def confirms(replica_id: str) -> bool:
            with suppress(SkillcellError, grpc.RpcError):
                async with self._peers.channel(replica_id) as channel:
                    await tell(token_pb2_grpc.TokenServiceStub(channel))
                    return True
            return False

        await here
        try:
            others = await self._peers.others()
            asked = [replica_id for replica_id, address in others.items() if address]
            answers = await asyncio.gather(*map(confirms, asked))
        finally:
            await store()
        await self._on_change()
        if len(asked) < len(others):
            await asyncio.sleep(_POLL_SECONDS)
        if silent := [others[each] for each, answered in zip(asked, answers, strict=True) if not answered]:
            raise SkillcellError(
                Reason.SERVER_UNAVAILABLE,
                f"It is revoked, but the replica at {', '.join(silent)} did not confirm it",
                "That replica ends the work when it next reads the database. Revoke again to be sure",
            )


def _was_passed_on(context: Context) -> bool:
    return any(key == _PASSED_ON[0] for key, _ in context.invocation_metadata() or ())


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
        guard=request.guard,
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
        guard=holder.guard,
    )

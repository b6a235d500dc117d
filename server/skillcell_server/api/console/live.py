"""Finds the live view of a sign-in or a handoff, at this replica or at the one that holds it."""

import math
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Protocol

from skillcell.errors import Reason, SkillcellError
from skillcell.v1.console_pb2 import (
    DriveViewRequest,
    HistoryStep,
    PointerKind,
    ViewFrame,
    ViewInput,
    WatchViewRequest,
)
from skillcell.v1.console_pb2_grpc import ConsoleServiceStub
from skillcell_server.api.peers import Peers
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.api_tokens import ApiTokens
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.operators import require_unlimited_operator
from skillcell_server.store.approvals import Request

_MOST_INPUTS = 256
_LONGEST_KEY = 64
_LONGEST_TEXT = 10_000
_FARTHEST_PIXEL = 100_000


class LiveViewLink(Protocol):
    def frames(self) -> AsyncGenerator[ViewFrame, None]:
        """The current picture, then each newer one, until the request is over."""

    async def send(self, event: ViewInput) -> None: ...


@dataclass(frozen=True)
class Operator:
    """A verified operator, with the token by which another replica can verify them too."""

    caller: Caller
    token: str = field(repr=False)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.token}"),)


class LiveViews:
    def __init__(
        self,
        approvals: ApprovalRequests,
        peers: Peers,
        tokens: ApiTokens,
        view_of: Callable[[str], LiveViewLink | None],
    ) -> None:
        self._tokens = tokens
        self._approvals = approvals
        self._peers = peers
        self._view_of = view_of

    async def watch(self, operator: Operator, approval_id: str) -> AsyncGenerator[ViewFrame, None]:
        request = await self._pending(operator, approval_id)
        if self._peers.is_here(request.replica):
            async with aclosing(self._view(request).frames()) as frames:
                async for frame in frames:
                    await self._tokens.verify(operator.token)  # a revoked token sees no further picture
                    yield frame
            return
        async with self._peers.channel(request.replica) as channel:
            wanted = WatchViewRequest(approval_id=approval_id)
            async for reply in ConsoleServiceStub(channel).WatchView(wanted, metadata=operator.metadata):
                yield reply.frame

    async def drive(self, operator: Operator, approval_id: str, inputs: Sequence[ViewInput]) -> None:
        if len(inputs) > _MOST_INPUTS or not all(map(is_sound, inputs)):
            raise SkillcellError(
                Reason.BAD_USAGE,
                "The input for the live view is empty, too long or out of range",
                "See ViewInput in console.proto",
            )
        request = await self._pending(operator, approval_id)
        if self._peers.is_here(request.replica):
            view = self._view(request)
            for event in inputs:
                await view.send(event)
            return
        async with self._peers.channel(request.replica) as channel:
            wanted = DriveViewRequest(approval_id=approval_id, inputs=inputs)
            await ConsoleServiceStub(channel).DriveView(wanted, metadata=operator.metadata)

    async def _pending(self, operator: Operator, approval_id: str) -> Request:
        require_unlimited_operator(operator.caller)
        request = await self._approvals.find(operator.caller, approval_id)
        if request is None or request.kind not in ("sign_in", "handoff") or request.state != "pending":
            raise _no_view(approval_id)
        return request

    def _view(self, request: Request) -> LiveViewLink:
        view = self._view_of(request.owner)
        if view is None:
            raise _no_view(request.id)
        return view


def is_sound(event: ViewInput) -> bool:
    match event.WhichOneof("event"):
        case "pointer":
            pointer = event.pointer
            pixels = (pointer.x, pointer.y, pointer.delta_x, pointer.delta_y)
            return (
                pointer.kind in PointerKind.values()[1:]
                and all(math.isfinite(pixel) and abs(pixel) <= _FARTHEST_PIXEL for pixel in pixels)
                and pointer.button <= 2
                and pointer.clicks <= 3
            )
        case "key":
            return 0 < len(event.key) <= _LONGEST_KEY
        case "text":
            return 0 < len(event.text) <= _LONGEST_TEXT
        case "history":
            return event.history in HistoryStep.values()[1:]
    return False


def _no_view(approval_id: str) -> SkillcellError:
    return SkillcellError(
        Reason.NOT_FOUND, f"Request {approval_id[:64]!r} has no live view", "See `skillcell approvals`"
    )

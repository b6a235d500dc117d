"""The guard in front of every RPC: a token, a role, and errors with stable reasons.

A handler is for operators unless it is marked `@agents_may_call`.
"""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import grpc
from grpc_status import rpc_status

from skillcell.errors import Reason, SkillcellError
from skillcell_server.api.rpc.error_status import status_of
from skillcell_server.api.rpc.flow import HeldRequests, UnreadReplies, read_request
from skillcell_server.auth.api_tokens import ApiTokens
from skillcell_server.base.activity import Activity
from skillcell_server.base.cutoff import Cutoff, current_cutoff
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.operators import require_operator

Context = grpc.aio.ServicerContext[Any, Any]
Handler = TypeVar("Handler", bound=Callable[..., object])

OPEN_SERVICES = ("/grpc.health.v1.Health/", "/grpc.reflection.v1alpha.ServerReflection/")

_log = logging.getLogger(__name__)
_caller: ContextVar[Caller] = ContextVar("caller")


def agents_may_call(handler: Handler) -> Handler:
    handler.__dict__["agents_may_call"] = True
    return handler


def reads_when_ready(handler: Handler) -> Handler:
    """In place of its request, this streaming handler gets a function that reads it. Nobody else keeps it."""
    handler.__dict__["reads_when_ready"] = True
    return handler


def current_caller() -> Caller:
    return _caller.get()


def bearer_token(context: Context) -> str:
    for key, value in context.invocation_metadata() or ():
        scheme, _, token = str(value).partition(" ")
        if key == "authorization" and scheme.lower() == "bearer":
            return token.strip()
    raise SkillcellError(
        Reason.BAD_TOKEN, "The call has no token", 'Send the metadata "authorization: Bearer TOKEN"'
    )


def passed_on(context: Context) -> tuple[tuple[str, str], ...]:
    """Metadata for a call to another replica on this caller's behalf."""
    return (("authorization", f"Bearer {bearer_token(context)}"),)


class AccessGuard(grpc.aio.ServerInterceptor):
    def __init__(self, tokens: ApiTokens, activity: Activity, on_refusal: Callable[[Reason], None]) -> None:
        self._tokens = tokens
        self._activity = activity
        self._on_refusal = on_refusal
        self._requests = HeldRequests()
        self._replies = UnreadReplies()

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        handler = await continuation(handler_call_details)
        if handler is None or handler_call_details.method.startswith(OPEN_SERVICES):
            return handler
        shape = "_".join(
            "stream" if s else "unary" for s in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)

        @asynccontextmanager
        async def admitted(requests: object, context: Context) -> AsyncIterator[object]:
            async with self._guarded(behaviour, context):
                if handler.request_streaming:
                    yield requests
                elif getattr(behaviour, "reads_when_ready", False):
                    yield partial(read_request, context)
                else:
                    request = await read_request(context)
                    with self._requests.holding(current_caller().subject, request):
                        yield request

        async def answer(requests: object, context: Context) -> object:
            async with admitted(requests, context) as request:
                return await behaviour(request, context)

        async def stream(requests: object, context: Context) -> None:
            async with (
                admitted(requests, context) as request,
                aclosing(behaviour(request, context)) as messages,
            ):
                async for message in messages:
                    await self._replies.send(current_caller().subject, context.write, message)

        # As a stream, which is the same on the wire: gRPC would read a single request before its token is
        # checked, and keep two copies of it until the call ends.
        return getattr(grpc, f"stream_{shape.partition('_')[2]}_rpc_method_handler")(
            stream if handler.response_streaming else answer,
            handler.request_deserializer,
            handler.response_serializer,
        )

    @asynccontextmanager
    async def _guarded(self, behaviour: object, context: Context) -> AsyncIterator[None]:
        try:
            caller = await self._tokens.verify(bearer_token(context))
            if not getattr(behaviour, "agents_may_call", False):
                require_operator(caller)
            _caller.set(caller)
            current_cutoff.set(cutoff := Cutoff())
            unwatch = self._tokens.revocations.watch(caller.token_id, cutoff.cut)
            try:
                with self._activity.busy():
                    yield
            finally:
                unwatch()
        except grpc.aio.BaseError:
            raise  # the call is already over
        except Exception as fault:
            error = as_skillcell_error(fault)
            self._on_refusal(error.reason)
            _log.info("call failed", extra={"reason": error.reason.name})
            status = rpc_status.to_status(status_of(error))
            await context.abort(status.code, status.details, status.trailing_metadata)

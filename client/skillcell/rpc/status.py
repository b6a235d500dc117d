"""Failed calls and failed runs, as SkillcellError."""

from typing import Any

import grpc

from skillcell.errors import ERROR_DOMAIN, Reason, SkillcellError
from skillcell.v1.common_pb2 import Failure, FailureContext

_REASON_BY_CODE = {
    "CANCELLED": Reason.CANCELLED,
    "DEADLINE_EXCEEDED": Reason.TIMED_OUT,
    "INVALID_ARGUMENT": Reason.BAD_USAGE,
    "NOT_FOUND": Reason.NOT_FOUND,
    "PERMISSION_DENIED": Reason.OUTSIDE_TOKEN,
    "RESOURCE_EXHAUSTED": Reason.TOO_LARGE,
    "UNAUTHENTICATED": Reason.BAD_TOKEN,
}


def error_from_call(failed: grpc.RpcError, address: str) -> SkillcellError:
    code, text = failed.code().name, failed.details() or ""
    fallback = _REASON_BY_CODE.get(code, Reason.INTERNAL)
    if info := _error_info(failed):
        details = dict(info.metadata)
        hint = details.pop("hint", "")
        return SkillcellError(Reason.__members__.get(info.reason, fallback), text, hint, details)
    if code == "UNIMPLEMENTED":
        return SkillcellError(
            Reason.SERVER_UNAVAILABLE,
            f"The server at {address} does not support this call",
            "Install this client's version of skillcell on the server, and restart it",
        )
    if code == "UNAVAILABLE":
        return _unreachable(address, text)
    return SkillcellError(fallback, text or f"The call failed with {code}")


def error_from_failure(failure: Failure) -> SkillcellError:
    reason = Reason.__members__.get(failure.reason, Reason.INTERNAL)
    return SkillcellError(reason, failure.message or reason.meaning, failure.hint, _place(failure.context))


def _place(context: FailureContext) -> dict[str, str]:
    status = f" (HTTP {context.page_status})" if context.page_status else ""
    facts = {
        "script": ": ".join(filter(None, [context.script_line, context.script_code])),
        "command": context.command,
        "last_command": context.last_command,
        "page": context.page_url + status,
        "nearest": "\n".join(context.nearest),
    }
    return {key: value for key, value in facts.items() if value}


def _error_info(failed: grpc.RpcError) -> Any:
    from google.rpc import error_details_pb2, status_pb2

    trailers: Any = failed.trailing_metadata() or ()
    for key, value in trailers:
        if key == "grpc-status-details-bin":
            for detail in status_pb2.Status.FromString(value).details:
                info = error_details_pb2.ErrorInfo()
                if detail.Unpack(info) and info.domain == ERROR_DOMAIN:
                    return info
    return None


def _unreachable(address: str, text: str) -> SkillcellError:
    # gRPC gives a transport's failure only as text. It picks the hint and decides nothing else.
    cause = text.rpartition("last error: ")[2].removeprefix("UNKNOWN: ").removeprefix("UNAVAILABLE: ")
    if any(word in cause.lower() for word in ("ssl", "tls", "handshake", "certificate", "verification")):
        hint = "Set SKILLCELL_TLS_CA to the server's CA, and use a host name that its certificate lists"
    elif address.startswith(("unix:", "/")):
        hint = "See `skillcell status`, and server.log in the server's home"
    else:
        hint = "Check that it is running, and that SKILLCELL_ADDRESS and SKILLCELL_TLS_CA are right"
    return SkillcellError(Reason.SERVER_UNAVAILABLE, f"No answer from the server at {address}: {cause}", hint)

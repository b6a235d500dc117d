"""An error as a gRPC status, with its reason and hint."""

import grpc
from google.protobuf import any_pb2
from google.rpc import error_details_pb2, status_pb2

from skillcell.errors import ERROR_DOMAIN, SkillcellError

# Status text travels in trailers, which clients cap at 8 KiB.
_LONGEST_TEXT_BYTES = 1000


def status_of(error: SkillcellError) -> status_pb2.Status:
    metadata = {key: _cut(value) for key, value in {**error.details, "hint": error.hint}.items()}
    detail = any_pb2.Any()
    detail.Pack(error_details_pb2.ErrorInfo(reason=error.reason.name, domain=ERROR_DOMAIN, metadata=metadata))
    code = grpc.StatusCode[error.reason.grpc_code].value[0]
    return status_pb2.Status(code=code, message=_cut(error.message), details=[detail])


def _cut(text: str) -> str:
    return text.encode(errors="replace")[:_LONGEST_TEXT_BYTES].decode(errors="ignore")

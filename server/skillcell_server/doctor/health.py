"""The server image's health check: exits with 0 while this home's server is SERVING."""

import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from skillcell.config import load_settings, socket_path


def main() -> str | None:
    socket = socket_path(Path(load_settings(os.environ)["home"]))
    with grpc.insecure_channel(f"unix:{quote(str(socket))}") as channel:
        health: Any = HealthStub(channel)  # Its type stubs lack the methods.
        try:
            status = health.Check(HealthCheckRequest(), timeout=10).status
        except grpc.RpcError:
            return "the server does not answer"
    return None if status == HealthCheckResponse.SERVING else "not serving: `skillcell status` says why"


if __name__ == "__main__":
    sys.exit(main())

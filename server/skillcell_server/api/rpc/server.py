"""Builds the gRPC server: every handler, behind the guard."""

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from skillcell.v1 import (
    approval_pb2_grpc,
    authoring_pb2_grpc,
    browse_pb2_grpc,
    console_pb2_grpc,
    library_pb2_grpc,
    profile_pb2_grpc,
    run_pb2_grpc,
    secret_pb2_grpc,
    server_pb2_grpc,
    token_pb2_grpc,
    trust_pb2_grpc,
    upload_pb2_grpc,
)
from skillcell_server.api.console.server import ConsoleServer
from skillcell_server.api.rpc.access import AccessGuard
from skillcell_server.api.rpc.approvals import ApprovalHandlers
from skillcell_server.api.rpc.authoring import AuthoringHandlers
from skillcell_server.api.rpc.browse import BrowseHandlers
from skillcell_server.api.rpc.catalogue import api_services
from skillcell_server.api.rpc.console import ConsoleHandlers
from skillcell_server.api.rpc.library import LibraryHandlers
from skillcell_server.api.rpc.listeners import server_options
from skillcell_server.api.rpc.profiles import ProfileHandlers
from skillcell_server.api.rpc.runs import RunHandlers, UploadHandlers
from skillcell_server.api.rpc.secrets import SecretHandlers
from skillcell_server.api.rpc.status import StatusHandlers
from skillcell_server.api.rpc.tokens import TokenHandlers
from skillcell_server.api.rpc.trust import TrustHandlers
from skillcell_server.api.services import Services


def build_server(services: Services, console: ConsoleServer) -> grpc.aio.Server:
    guard = AccessGuard(services.tokens, services.activity, services.metrics.failed)
    server = grpc.aio.server(interceptors=[guard], options=server_options(services.settings))
    run_pb2_grpc.add_RunServiceServicer_to_server(
        RunHandlers(services.runs, services.batches, services.history, services.database, services.peers),
        server,
    )
    upload_pb2_grpc.add_UploadServiceServicer_to_server(UploadHandlers(services.uploads), server)
    token_pb2_grpc.add_TokenServiceServicer_to_server(
        TokenHandlers(services.tokens, services.gate, services.peers, services.tokens_changed), server
    )
    trust_pb2_grpc.add_TrustServiceServicer_to_server(
        TrustHandlers(services.planner, services.database), server
    )
    server_pb2_grpc.add_ServerServiceServicer_to_server(StatusHandlers(services), server)
    approval_pb2_grpc.add_ApprovalServiceServicer_to_server(ApprovalHandlers(services.inbox), server)
    browse = BrowseHandlers(services.browses, services.uploads, services.peers, services.settings)
    browse_pb2_grpc.add_BrowseServiceServicer_to_server(browse, server)
    library_pb2_grpc.add_LibraryServiceServicer_to_server(
        LibraryHandlers(
            services.planner,
            services.listing,
            services.installer,
            services.proposals,
            services.library.global_dir,
        ),
        server,
    )
    secret_pb2_grpc.add_SecretServiceServicer_to_server(SecretHandlers(services.vault), server)
    profile_pb2_grpc.add_ProfileServiceServicer_to_server(
        ProfileHandlers(services.profiles, services.uploads, services.settings), server
    )
    console_pb2_grpc.add_ConsoleServiceServicer_to_server(ConsoleHandlers(console), server)
    authoring_pb2_grpc.add_AuthoringServiceServicer_to_server(
        AuthoringHandlers(
            services.skillifier, services.checker, services.repairer, browse, services.database
        ),
        server,
    )
    health_pb2_grpc.add_HealthServicer_to_server(services.health.servicer, server)
    names = [service.full_name for service in api_services()]
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    return server

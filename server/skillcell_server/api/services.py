"""The services that gRPC and the console call. `app.parts` makes them."""

from typing import Protocol

from skillcell_server.api.peers import Peers
from skillcell_server.approvals.inbox import Inbox
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.api_tokens import ApiTokens
from skillcell_server.auth.cipher import Cipher
from skillcell_server.authoring.checker import Checker
from skillcell_server.authoring.installer import Installer
from skillcell_server.authoring.repair.repairer import Repairer
from skillcell_server.authoring.skillify import Skillifier
from skillcell_server.base.activity import Activity
from skillcell_server.base.health import Health
from skillcell_server.base.metrics import Metrics
from skillcell_server.base.settings import Settings
from skillcell_server.browser.engine import Engine
from skillcell_server.browses.browses import Browses
from skillcell_server.library.library import Library
from skillcell_server.library.listing import Listing
from skillcell_server.library.proposals import Proposals
from skillcell_server.policy.gate import GateRules
from skillcell_server.profiles.profiles import Profiles
from skillcell_server.runs.batches import Batches
from skillcell_server.runs.plan import Planner
from skillcell_server.runs.runs import Runs
from skillcell_server.runs.sandbox import CellSupply
from skillcell_server.runs.uploads import Uploads
from skillcell_server.secrets.vault import SecretVault
from skillcell_server.store.database import Database
from skillcell_server.store.history import History
from skillcell_server.store.replicas import Replica


class Services(Protocol):
    activity: Activity
    approvals: ApprovalRequests
    batches: Batches
    browses: Browses
    checker: Checker
    cipher: Cipher
    database: Database
    engine: Engine
    gate: GateRules
    health: Health
    history: History
    inbox: Inbox
    installer: Installer
    library: Library
    listing: Listing
    metrics: Metrics
    peers: Peers
    planner: Planner
    profiles: Profiles
    proposals: Proposals
    repairer: Repairer
    replica: Replica
    runs: Runs
    sandbox: CellSupply
    settings: Settings
    skillifier: Skillifier
    tokens: ApiTokens
    uploads: Uploads
    vault: SecretVault

    async def tokens_changed(self) -> None: ...

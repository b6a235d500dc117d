"""Makes each part of the server and hands it the parts that it needs. Nothing starts here."""

import asyncio
from contextlib import suppress

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import FolderLimits
from skillcell_server.api.peers import Peers
from skillcell_server.api.rpc.catalogue import api_services
from skillcell_server.app.damage import check_disks
from skillcell_server.approvals.inbox import Inbox
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.auth.api_tokens import ApiTokens
from skillcell_server.auth.cipher import load_cipher
from skillcell_server.auth.home_tokens import refresh_home_tokens
from skillcell_server.auth.keyring import Keyring
from skillcell_server.auth.unstored_revocations import UnstoredRevocations
from skillcell_server.authoring.checker import Checker
from skillcell_server.authoring.installer import Installer
from skillcell_server.authoring.repair.repairer import Repairer
from skillcell_server.authoring.skillify import Skillifier
from skillcell_server.authoring.trials import Trials
from skillcell_server.base.activity import Activity
from skillcell_server.base.health import Health
from skillcell_server.base.metrics import Metrics
from skillcell_server.base.settings import Settings
from skillcell_server.browser.engine import Engine
from skillcell_server.browser.engine.options import engine_options
from skillcell_server.browses.browses import Browses
from skillcell_server.browses.transcripts import Transcripts
from skillcell_server.library.library import Library
from skillcell_server.library.listing import Listing
from skillcell_server.library.proposals import Proposals
from skillcell_server.policy.gate import GateRules
from skillcell_server.profiles.profiles import Profiles
from skillcell_server.runs.batches import Batches
from skillcell_server.runs.plan import Planner
from skillcell_server.runs.run import RunParts
from skillcell_server.runs.runs import Runs
from skillcell_server.runs.sandbox import CellSupply, sandbox_options
from skillcell_server.runs.uploads import Uploads
from skillcell_server.secrets.vault import SecretVault
from skillcell_server.session.opener import Sessions
from skillcell_server.store.database import Database
from skillcell_server.store.history import History
from skillcell_server.store.replicas import Replica


def gate_rules(settings: Settings) -> GateRules:
    added = {
        name: list(getattr(settings, f"gate_{name}"))
        for name in ("triggers", "sensitive_sites", "card_fields")
    }
    try:
        return GateRules(added)
    except ValueError as error:
        raise SkillcellError(Reason.BAD_SETTING, f"A SKILLCELL_GATE_ setting is wrong: {error}") from None


class Parts:
    def __init__(self, settings: Settings, database: Database) -> None:
        home = settings.home
        self.settings = settings
        self.activity = Activity()
        self.metrics = Metrics()

        self.database = database
        self.replica = Replica(database, settings.peer_address or "")
        self.peers = Peers(settings, database, self.replica)
        self.history = History(database)
        self.cipher = load_cipher(settings.key_file, home)
        self.keyring = Keyring(database, self.cipher)
        self.tokens = ApiTokens(database, self.keyring, UnstoredRevocations(home))

        self.approvals = ApprovalRequests(database, self.cipher, self.replica.id)

        self.own_ports: set[int] = set()  # no page may reach these
        self.engine = Engine(engine_options(settings, self.own_ports))
        self.gate = gate_rules(settings)
        self.vault = SecretVault(database, self.cipher)
        self.profiles = Profiles(database, self.cipher, self.replica, self.engine, self.approvals)
        self.sessions = Sessions(
            settings,
            self.engine,
            approvals=self.approvals,
            gate=self.gate,
            vault=self.vault,
            profiles=self.profiles,
            history=self.history,
            on_refusal=self.metrics.failed,
        )
        self.sandbox = CellSupply(sandbox_options(settings), settings.warm_cells)

        limits = FolderLimits(settings.max_skill_bytes, settings.max_skill_files, settings.max_manifest_bytes)
        self.library = Library(settings.skills_dir or home / "skills", limits)
        largest_file = max(settings.max_transfer_bytes, settings.max_skill_bytes)
        self.uploads = Uploads(settings.uploads_dir or home / "uploads", largest_file, self.cipher)
        self.planner = Planner(settings, self.library, self.uploads, database)
        run_parts = RunParts(settings, self.sandbox, self.sessions, self.keyring, self.uploads, self.history)
        self.runs = Runs(
            self.planner, run_parts, self.tokens.revocations, self.replica.id, self.metrics.run_ended
        )
        self.batches = Batches(self.runs, self.planner, run_parts, self.tokens.revocations)

        self.listing = Listing(self.library)
        self.proposals = Proposals(
            database, self.library.global_dir, self.library.limits, self.planner.guarded_digests
        )
        self.installer = Installer(self.library, self.runs, self.proposals, database)
        self.inbox = Inbox(self.approvals, database, [self.proposals])

        self.transcripts = Transcripts(database, self.cipher)
        self.browses = Browses(
            settings,
            database,
            self.sessions,
            self.approvals,
            transcripts=self.transcripts,
            revocations=self.tokens.revocations,
            replica_id=self.replica.id,
            listing=self.listing,
        )

        trials = Trials(self.runs, database)
        self.skillifier = Skillifier(database, self.transcripts, self.library, trials)
        self.repairer = Repairer(
            self.planner, trials, self.library, self.uploads, self.installer, settings, self.gate
        )
        self.checker = Checker(
            self.planner, trials, self.library, self.uploads, database, settings.max_transfer_bytes
        )

        checks = {
            "sandbox": self.sandbox.check,
            "browser": self.engine.check,
            "database": self.replica.check_database,
            "disk": lambda: asyncio.to_thread(check_disks, settings),
        }
        self.health = Health(checks, [service.full_name for service in api_services()])
        self._add_gauges()

    async def tokens_changed(self) -> None:
        with suppress(SkillcellError, OSError):  # The revoke holds all the same, and upkeep tries again.
            await refresh_home_tokens(self.settings.home, self.tokens)

    async def store_revocations(self) -> None:
        if await self.tokens.catch_up():
            await self.tokens_changed()

    def _add_gauges(self) -> None:
        gauge = self.metrics.gauge
        gauge("runs_running", "Runs under way", lambda: self.runs.queue.running)
        gauge("runs_queued", "Runs that wait for a place", lambda: self.runs.queue.waiting)
        gauge("browses_open", "Interactive browses that are open", lambda: len(self.browses))
        gauge("warm_cells", "Cells that wait for a run", lambda: self.sandbox.warm)
        gauge("warm_contexts", "Browser contexts that wait for a run", lambda: self.engine.warm)
        gauge(
            "healthy",
            "1 when the sandbox, the browser and the database answer, and the disk has room",
            lambda: not self.health.problems,
        )

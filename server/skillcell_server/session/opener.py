"""Opens sessions: a fresh context, with all that guards it."""

from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from skillcell.errors import Reason
from skillcell_server.approvals.requests import ApprovalRequests
from skillcell_server.base.settings import Settings
from skillcell_server.browser.commands.http_call import SessionState
from skillcell_server.browser.commands.options import SessionOptions
from skillcell_server.browser.engine import Engine, GuardedContext, NetworkRules, PlainContext
from skillcell_server.browser.gate.gatekeeper import HeldAction
from skillcell_server.policy.consent import Question
from skillcell_server.policy.gate import GateRules
from skillcell_server.policy.requester import Requester
from skillcell_server.policy.scopes import Scope
from skillcell_server.policy.sites import shown_url
from skillcell_server.profiles.check import SignInTest
from skillcell_server.profiles.live_view import LiveView
from skillcell_server.profiles.profiles import Profiles
from skillcell_server.secrets.secret import Secret
from skillcell_server.secrets.vault import SecretVault
from skillcell_server.session.announcer import Announcer
from skillcell_server.session.owner import SessionOwner
from skillcell_server.session.plain_session import PlainSession
from skillcell_server.session.plan import SessionPlan
from skillcell_server.session.session import AnySession
from skillcell_server.store.history import History


class Sessions:
    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        *,
        approvals: ApprovalRequests,
        gate: GateRules,
        vault: SecretVault,
        profiles: Profiles,
        history: History,
        on_refusal: Callable[[Reason], None],
    ) -> None:
        self._settings = settings
        self._engine = engine
        self._approvals = approvals
        self._history = history
        self._on_refusal = on_refusal
        self._gate = gate
        self._vault = vault
        self._profiles = profiles

    def expect(self, plan: SessionPlan) -> None:
        """Lets the first launch of Chromium begin while a run still waits for its cell."""
        if plan.browser:
            self._engine.start()

    def owner(self, requester: Requester) -> SessionOwner:
        return SessionOwner(requester, self._approvals, self._history, self._on_refusal)

    async def open(self, requester: Requester, plan: SessionPlan) -> AnySession:
        return await self.open_for(self.owner(requester), plan)

    async def open_for(self, owner: SessionOwner, plan: SessionPlan) -> AnySession:
        requester = owner.relay
        async with AsyncExitStack() as held:
            secrets = await self._vault.open(plan.secrets, replay=plan.rules.replay is not None)
            rules = replace(plan.rules, guard=plan.guard)
            guarded: GuardedContext | PlainContext = (
                await self._engine.lease(rules, requester.warn)
                if plan.browser
                else self._engine.without_browser(rules, requester.warn)
            )
            held.callback(guarded.release)
            profile = None
            if plan.profile:
                rules = NetworkRules(plan.rules.sites, strict=plan.rules.strict)
                test = SignInTest(plan.login, plan.login_marker, rules) if plan.login else None
                profile = await self._profiles.attach(guarded, requester, test)
                held.push_async_callback(profile.finish)
            audit, options = owner.audit, self._options(owner, plan, secrets)
            session: AnySession = (
                plan.browser_session(guarded, options, audit, profile)
                if isinstance(guarded, GuardedContext)
                else PlainSession(SessionState(guarded, options), audit, profile)
            )
            owner.session = session
            session.ask_for_handoff = partial(self._hand_off, owner)
            session.on_close = held.pop_all()
            return session

    async def _hand_off(self, owner: SessionOwner, message: str, url: str, view: LiveView) -> None:
        views, requester = self._profiles.sign_ins.views, owner.requester
        views[requester.id] = view
        try:
            await self._approvals.ask(requester, Question("handoff", "handoff", message, shown_url(url)))
        finally:
            del views[requester.id]

    def _options(
        self, owner: SessionOwner, plan: SessionPlan, secrets: Mapping[str, Secret]
    ) -> SessionOptions:
        requester = owner.relay
        announcer = Announcer(requester.emit, replay=plan.rules.replay is not None)

        def on_page(url: str) -> None:
            announcer.arrived(url)
            plan.on_page(url)

        async def approve(held: HeldAction) -> None:
            await self._approvals.ask(
                owner.requester,
                Question("action", held.action, held.name, held.url, held.causes, held.screenshot),
            )

        return SessionOptions(
            scopes=frozenset(map(Scope, plan.scopes)),
            max_tabs=self._settings.max_tabs,
            max_reply_bytes=self._settings.max_reply_bytes,
            on_page=on_page,
            warn=requester.warn,
            on_step=plan.on_step,
            read_only=plan.read_only,
            gate=None if plan.rules.replay else self._gate,
            confirm_each=plan.confirm_each,
            approve=approve,
            approve_write=owner.approve_write,
            on_write=owner.note_write,
            secrets=secrets,
        )

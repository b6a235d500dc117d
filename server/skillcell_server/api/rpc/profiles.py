"""ProfileService."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import nullcontext

from skillcell.errors import Reason, SkillcellError
from skillcell.v1 import profile_pb2, profile_pb2_grpc
from skillcell.v1.common_pb2 import Event
from skillcell_server.api.rpc.access import Context, current_caller
from skillcell_server.base.convert import checked_hosts, checked_slot, timestamp
from skillcell_server.base.settings import Settings
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.operators import require_unlimited_operator
from skillcell_server.policy.requester import Requester
from skillcell_server.policy.sites import web_target
from skillcell_server.profiles.cookie_files import read_cookie_file
from skillcell_server.profiles.profiles import Profiles
from skillcell_server.profiles.vault import summaries
from skillcell_server.runs.uploads import Uploads


class ProfileHandlers(profile_pb2_grpc.ProfileServiceServicer):
    def __init__(self, profiles: Profiles, uploads: Uploads, settings: Settings) -> None:
        self._profiles, self._uploads, self._settings = profiles, uploads, settings

    async def ListProfiles(
        self, request: profile_pb2.ListProfilesRequest, context: Context
    ) -> profile_pb2.ListProfilesResponse:
        require_unlimited_operator(current_caller())
        found = await self._profiles.vault.profiles(request.slot and checked_slot(request.slot))
        return profile_pb2.ListProfilesResponse(profiles=found)

    async def ListProfileUses(
        self, request: profile_pb2.ListProfileUsesRequest, context: Context
    ) -> profile_pb2.ListProfileUsesResponse:
        require_unlimited_operator(current_caller())
        uses = await self._profiles.vault.uses(request.slot and checked_slot(request.slot))
        return profile_pb2.ListProfileUsesResponse(
            uses=[
                profile_pb2.ProfileUse(
                    slot=use.slot,
                    domain=use.domain,
                    used_by=use.used_by,
                    times=use.times,
                    last_used_at=timestamp(use.last_used_at),
                    last_id=use.last_id,
                )
                for use in uses
            ]
        )

    async def ImportProfile(
        self, request: profile_pb2.ImportProfileRequest, context: Context
    ) -> profile_pb2.ImportProfileResponse:
        require_unlimited_operator(caller := current_caller())
        slot, wanted = checked_slot(request.slot), set(map(registrable_domain, checked_hosts(request.sites)))
        limit = self._settings.max_transfer_bytes
        [(name, data)] = await self._uploads.take(caller.subject, [request.file], limit, "The cookie file")
        imported = await asyncio.to_thread(read_cookie_file, data, name or "the file", time.time())
        state = imported.state.only(lambda key: not wanted or key.domain in wanted)
        if absent := wanted - state.by_domain().keys():
            raise SkillcellError(
                Reason.BAD_FILE,
                f"{name or 'The file'} holds nothing for {', '.join(sorted(absent))}",
                "sign in there, then export it again",
            )
        await self._profiles.vault.add(slot, state)
        return profile_pb2.ImportProfileResponse(sites=summaries(state), warnings=imported.warnings)

    async def ClearProfile(
        self, request: profile_pb2.ClearProfileRequest, context: Context
    ) -> profile_pb2.ClearProfileResponse:
        require_unlimited_operator(current_caller())
        domain = request.site and registrable_domain(*checked_hosts([request.site]))
        going = await self._profiles.vault.clear(
            checked_slot(request.slot), domain, confirm=request.confirm, forget_uses=request.forget_uses
        )
        return profile_pb2.ClearProfileResponse(sites=going)

    async def Login(
        self, request: profile_pb2.LoginRequest, context: Context
    ) -> AsyncIterator[profile_pb2.LoginResponse]:
        require_unlimited_operator(caller := current_caller())
        url = request.url if "://" in request.url else f"https://{request.url}"
        if web_target(url) is None:
            raise SkillcellError(
                Reason.BAD_USAGE,
                f"{request.url[:100]!r} is not an http or https URL",
                "give a page that needs a sign-in, such as https://example.com/account",
            )
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        requester = Requester(
            id=secrets.token_hex(6),
            name="login",
            digest="",
            caller=caller,
            slot=checked_slot(request.slot),
            locale=request.locale,
            unattended=False,
            emit=events.put_nowait,
            waiting=lambda: nullcontext(self._settings.approval_wait),
            turned_down=lambda _refusal: None,  # It is raised too.
        )
        login = asyncio.create_task(
            self._profiles.login(requester, url, request.marker or None, window=not request.no_window)
        )
        login.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield profile_pb2.LoginResponse(event=event)
            yield profile_pb2.LoginResponse(result=await login)
        finally:
            login.cancel()

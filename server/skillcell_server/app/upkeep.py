"""What the server tidies, and how often."""

import asyncio
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from skillcell.errors import SkillcellError
from skillcell.skills.shelf import Shelf
from skillcell_server.app.parts import Parts
from skillcell_server.auth.home_tokens import refresh_home_tokens
from skillcell_server.base.logs import trim_log
from skillcell_server.base.periodic_jobs import PeriodicJobs
from skillcell_server.runs import uploads
from skillcell_server.store import approvals, browses, proposals, runs, tokens


async def clear_up_after_the_dead(parts: Parts) -> None:
    def clear(connection: Connection) -> None:
        runs.interrupt_orphans(connection, parts.replica)
        approvals.lapse_orphans(connection, parts.replica)
        browses.close_orphans(connection, parts.replica)
        parts.replica.forget_dead(connection)

    await parts.database.call(clear)


async def forget_the_old(parts: Parts) -> None:
    settings = parts.settings

    def forget(connection: Connection) -> None:
        runs.prune(connection, settings.keep_runs, settings.keep_runs_for)
        browses.prune(connection, settings.keep_runs, settings.keep_runs_for)
        proposals.forget_lapsed(connection)
        approvals.prune(connection)
        tokens.forget_expired(connection)

    await asyncio.to_thread(parts.uploads.forget_older_than, uploads.LIFETIME_SECONDS)
    await asyncio.to_thread(trim_log, settings.home / "server.log")
    with suppress(SkillcellError):  # The skills' folder may be closed to the server.
        await asyncio.to_thread(Shelf(parts.library.global_dir).sweep)
    await parts.database.call(forget)


def start_upkeep(parts: Parts) -> PeriodicJobs:
    jobs = PeriodicJobs()
    jobs.every(1, "history", parts.history.flush)
    jobs.every(1, "put-off writes", parts.database.catch_up)
    jobs.every(1, "unstored revocations", parts.store_revocations)
    jobs.every(1, "unsaved profiles", parts.profiles.vault.catch_up)
    if parts.settings.metrics_listen:
        jobs.every(0, "loop lag", parts.metrics.sample_loop_lag)
    for part in parts.health.parts:  # Apart, so that a slow one delays no other.
        jobs.every(3, f"health of the {part}", partial(parts.health.check, part))
    jobs.every(1, "idle browses", parts.browses.close_idle)
    jobs.every(30, "retention", lambda: forget_the_old(parts))
    jobs.every(30, "home tokens", lambda: refresh_home_tokens(parts.settings.home, parts.tokens))
    if parts.database.shared:
        jobs.every(1, "revocations", parts.tokens.end_revoked_work)
        jobs.every(2, "dead replicas", lambda: clear_up_after_the_dead(parts))
        jobs.every(30, "keys", parts.keyring.load)
    return jobs

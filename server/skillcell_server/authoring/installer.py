"""Adding and upgrading skills. Until its tests pass in a cell, a skill exists only in memory."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.folder import TESTS
from skillcell.skills.lookup import holds
from skillcell.skills.shelf import Shelf, bundled_is_fixed
from skillcell.skills.summary import summarise
from skillcell.skills.upgrade import keep_upgrade, with_current_sdk
from skillcell.v1 import library_pb2
from skillcell.v1.common_pb2 import TIER_BUNDLED, TIER_GLOBAL, TIER_PROJECT
from skillcell.v1.library_pb2 import AddResult, AddSkillResponse, Proposal, SkillReview, UpgradeSkillResponse
from skillcell.v1.run_pb2 import OUTCOME_SUCCEEDED, RunRequest
from skillcell_server.library.additions import additions, last_version
from skillcell_server.library.library import Library, Skill, bundled_dir
from skillcell_server.library.proposals import Proposals, accept
from skillcell_server.policy.caller import Caller
from skillcell_server.policy.operators import may_install_skills
from skillcell_server.policy.trust import requests
from skillcell_server.runs.runs import Runs
from skillcell_server.store.database import Database
from skillcell_server.store.trust import is_approved


class Installer:
    def __init__(self, library: Library, runs: Runs, proposals: Proposals, database: Database) -> None:
        self._library = library
        self._shelf = Shelf(library.global_dir)
        self._runs = runs
        self._proposals = proposals
        self._database = database
        # So that an operator's yes does not run the tests that were just shown to pass again.
        self._passed: deque[str] = deque(maxlen=64)

    async def add(
        self, caller: Caller, skill: Skill, project: str, *, confirmed: bool
    ) -> AsyncGenerator[AddSkillResponse, None]:
        review = await asyncio.to_thread(self._review, skill, project)
        if review.tested and not (confirmed and review.digest in self._passed):
            async with aclosing(self._test(caller, skill)) as report:
                async for text in report:
                    yield AddSkillResponse(stderr=text)
        result = AddResult(state=library_pb2.ADD_STATE_REVIEWED, review=review)
        if not may_install_skills(caller):
            proposal = await self._proposals.propose(caller, review, skill.folder)
            result.state = (
                library_pb2.ADD_STATE_APPROVED if proposal.approved else library_pb2.ADD_STATE_PROPOSED
            )
            result.proposal_id = proposal.id
        elif confirmed:
            await self._database.call(lambda db: accept(db, self._shelf, caller, review, skill.folder.files))
            result.state = library_pb2.ADD_STATE_APPROVED if project else library_pb2.ADD_STATE_INSTALLED
        yield AddSkillResponse(result=result)

    async def propose_repair(
        self, caller: Caller, before: Skill, after: Skill, folder: str, diff: str, proof: Sequence[str]
    ) -> Proposal:
        """Whoever asks, it waits for a yes. `folder` is the caller's, or empty for the server's skill."""
        review = SkillReview(
            skill=summarise(after.manifest, after.folder.language, before.tier),
            digest=after.folder.digest,
            tested=TESTS[after.folder.language] in after.folder.files,
            project=folder,
            replaces=before.folder.digest,
            diff=diff,
            proof=proof,
        )
        if await self._database.call(lambda db: is_approved(db, before.folder.digest)):
            review.requests.extend(requests(after.manifest))
        if review.tested:
            async with aclosing(self._test(caller, after)) as report:
                async for _ in report:
                    pass
        return await self._proposals.propose(caller, review, after.folder)

    async def upgrade(self, caller: Caller, skill: Skill) -> AsyncGenerator[UpgradeSkillResponse, None]:
        name, limits = skill.manifest.name, self._library.limits
        if skill.tier == TIER_BUNDLED:
            raise bundled_is_fixed(name)
        upgraded = await asyncio.to_thread(with_current_sdk, skill.folder, limits)
        if upgraded:
            async with aclosing(self._test(caller, replace(skill, folder=upgraded))) as report:
                async for text in report:
                    yield UpgradeSkillResponse(stderr=text)
            await asyncio.to_thread(keep_upgrade, self._shelf.directory / name, skill.folder, limits)
        yield UpgradeSkillResponse(changed=upgraded is not None)

    def _review(self, skill: Skill, project: str) -> SkillReview:
        name, folder = skill.manifest.name, skill.folder
        if not project:
            self._shelf.check_free(name)
        elif not project.startswith("/") or len(project) > 4096 or not project.isprintable():
            raise SkillcellError(
                Reason.BAD_USAGE, "`project` is not an absolute path", "Give the project's root"
            )
        earlier = last_version(self._library, name)
        return SkillReview(
            skill=summarise(skill.manifest, folder.language, TIER_PROJECT if project else TIER_GLOBAL),
            digest=folder.digest,
            requests=requests(skill.manifest),
            tested=TESTS[folder.language] in folder.files,
            shadows=holds(self._shelf.directory, name) or holds(bundled_dir(), name),
            project=project,
            additions=additions(earlier, skill.manifest) if earlier else (),
        )

    async def _test(self, caller: Caller, skill: Skill) -> AsyncGenerator[bytes, None]:
        async with aclosing(self._runs.stream(caller, RunRequest(test=True), skill)) as messages:
            async for message in messages:
                if message.stderr:
                    yield message.stderr
        if (run := message.result.run).outcome != OUTCOME_SUCCEEDED:
            failure = run.failure
            raise SkillcellError(
                Reason[failure.reason], f"{failure.message}; nothing was changed", failure.hint
            )
        self._passed.append(skill.folder.digest)

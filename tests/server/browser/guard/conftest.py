import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell.skills.writes import parse_rule
from skillcell_server.policy.sites import Sites
from skillcell_server.policy.write_rules import GuardRules
from tests.support.browser import Browser


class Guarded(Browser):
    """`answer` is the person's, to a held write: a word, None for a no, or an async function."""

    def __init__(self, guarded, **options):
        self.held, self.logged, self.answer, self.warned = [], [], None, guarded.warned
        options = {"warn": self.warned.append} | options
        super().__init__(guarded, approve_write=self._approve_write, on_write=self.logged.append, **options)
        self.journal = self.session.state.journal

    def fates(self, path):
        return [entry.fate for entry in self.logged if entry.shown_url.removesuffix("?…").endswith(path)]

    async def _approve_write(self, held, picture):
        self.held.append(held)
        answer = await self.answer(held, picture) if callable(self.answer) else self.answer
        if answer is None:
            raise SkillcellError(Reason.APPROVAL_DENIED, "The person said no")
        return answer


@pytest.fixture
async def open_guarded(lease, engine):
    """Opens a session with these lines as its `writes:`, at the first site's front page."""
    opened = []

    async def open_on(*sites, writes=(), resources=(), guard=(), network=(), on=engine, **options):
        hosts, rules = [site.host for site in sites], [parse_rule(line) for line in writes]
        stated = {
            "guarded": True,
            "declared": tuple(rule for rule in rules if not rule.block),
            "blocked": tuple(rule for rule in rules if rule.block),
            "hosts": Sites.of(hosts),
            "resources": Sites.of(site.host for site in resources),
        }
        guarded = await lease(*hosts, on=on, guard=GuardRules(**stated | dict(guard)), **dict(network))
        opened.append(Guarded(guarded, **options))
        await opened[-1]("goto", sites[0].url())
        return opened[-1]

    yield open_on
    for browser in opened:
        await browser.session.close()

"""What a live run for `repair` may send: the request that signs in, and no other write."""

from collections.abc import Iterable
from dataclasses import replace

from skillcell.skills.writes import WriteRule
from skillcell_server.policy.write import Write
from skillcell_server.policy.write_rules import GuardRules, allows


def rehearsal_rules(usual: GuardRules, scopes: frozenset[str]) -> GuardRules:
    """Under these, every write that the skill causes is held. A socket could carry one past the guard."""
    return replace(
        usual,
        guarded=True,
        declared=(),
        unapproved=(),
        script="script" in scopes,
        websockets=False,
        follows_gate=False,
    )


def may_sign_in(write: Write, recorded_sign_ins: Iterable[WriteRule], usual: GuardRules) -> bool:
    """Only what an ordinary run of the skill would send with no question."""
    unasked = not usual.guarded or usual.declares(write)
    return unasked and usual.reaches(write.url) and allows(recorded_sign_ins, write, usual.hosts)

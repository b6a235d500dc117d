"""What happens to a write. The first row of the table that fits counts."""

from dataclasses import dataclass
from enum import StrEnum

from skillcell_server.policy.write import Write
from skillcell_server.policy.write_rules import GuardRules


class Fate(StrEnum):
    UNGUARDED = "unguarded"
    REPLAYED = "replayed"  # It reaches only the recording.
    UNTOUCHED = "untouched"
    REPEAT = "repeat"
    DECLARED = "declared"
    GATE = "gate"
    APPROVED = "approved"
    GRANTED = "granted"  # By a grant, or by an earlier answer for its endpoint.
    PERSON = "person"  # During a handoff.

    HELD = "held"  # The only fate that is not final.

    BEACON = "beacon"
    THIRD_PARTY = "third-party"
    BLOCKED = "blocked"  # By a `block` line, or by a person.
    DENIED = "denied"
    UNANSWERED = "unanswered"
    ABANDONED = "abandoned"  # The page or the session gave it up before it was sent.

    @property
    def goes(self) -> bool:
        return self in (
            "unguarded",
            "replayed",
            "untouched",
            "repeat",
            "declared",
            "gate",
            "approved",
            "granted",
            "person",
        )


@dataclass(frozen=True)
class WriteFacts:
    """How a write came about. Each default is the value that lets the least through."""

    touched: bool = True
    after_script: bool = True
    repeats_untouched: bool = False
    by_command: bool = True  # A command's own request, such as the form that `reload` sends again.
    by_fetch: bool = False  # The `fetch` command, which is judged in every session.
    own_site: bool = False
    has_cookies: bool = True  # The session holds cookies of the site that the write goes to.
    is_beacon: bool = False
    during_command: bool = False
    yes_at_gate: bool = False
    replay: bool = False


def fate_of(write: Write, facts: WriteFacts, rules: GuardRules) -> Fate:
    if not (rules.guarded or facts.by_fetch):
        return Fate.REPLAYED if facts.replay else Fate.UNGUARDED
    if rules.blocks(write):
        return Fate.BLOCKED
    as_for_any_visitor = (facts.repeats_untouched or not facts.touched) and not facts.after_script
    if as_for_any_visitor and not facts.by_command and (facts.own_site or not facts.has_cookies):
        return Fate.REPEAT if facts.touched else Fate.UNTOUCHED
    if rules.declares(write):
        return Fate.DECLARED
    yes_at_gate = facts.yes_at_gate and rules.follows_gate
    if facts.own_site and facts.during_command and yes_at_gate and not facts.after_script:
        return Fate.GATE
    if facts.is_beacon:
        return Fate.BEACON
    if facts.replay:  # It asks nobody, and must not depend on whether a command happens to be running.
        return Fate.REPLAYED
    return Fate.HELD if facts.own_site or facts.during_command else Fate.THIRD_PARTY

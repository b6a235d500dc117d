"""The table of fates, as a pure function."""

from dataclasses import fields, replace

from hypothesis import given
from hypothesis import strategies as st

from skillcell.skills.writes import parse_rule
from skillcell_server.policy.fates import Fate, WriteFacts, fate_of
from skillcell_server.policy.write import read_write
from skillcell_server.policy.write_rules import GuardRules

WRITE = read_write("POST", "https://a.test/save", {}, b"")
NOTHING = GuardRules(guarded=True)
DECLARED = replace(NOTHING, declared=(parse_rule("POST /save"),))
BLOCKED = replace(DECLARED, blocked=(parse_rule("block POST /save"),))
CLICK = WriteFacts(after_script=False, by_command=False, own_site=True, during_command=True)
ANY_FACTS = st.builds(WriteFacts, **{field.name: st.booleans() for field in fields(WriteFacts)})


def test_the_first_row_that_fits_counts():
    rows = [
        ({}, NOTHING, Fate.HELD),
        ({}, GuardRules(), Fate.UNGUARDED),
        ({"by_fetch": True}, GuardRules(), Fate.HELD),
        ({"touched": False}, DECLARED, Fate.UNTOUCHED),
        ({"touched": False, "is_beacon": True}, NOTHING, Fate.UNTOUCHED),
        ({"touched": False, "by_command": True}, NOTHING, Fate.HELD),
        ({"touched": False, "own_site": False}, NOTHING, Fate.HELD),
        ({"touched": False, "own_site": False, "has_cookies": False}, NOTHING, Fate.UNTOUCHED),
        ({"repeats_untouched": True}, NOTHING, Fate.REPEAT),
        ({"is_beacon": True}, DECLARED, Fate.DECLARED),
        ({"yes_at_gate": True}, NOTHING, Fate.GATE),
        ({"yes_at_gate": True, "own_site": False}, NOTHING, Fate.HELD),
        ({"is_beacon": True}, NOTHING, Fate.BEACON),
        ({"own_site": False, "during_command": False}, NOTHING, Fate.THIRD_PARTY),
        ({"during_command": False, "yes_at_gate": True}, NOTHING, Fate.HELD),
    ]
    for facts, rules, fate in rows:
        assert fate_of(WRITE, replace(CLICK, **facts), rules) is fate, facts


@given(ANY_FACTS)
def test_what_holds_whatever_else_is_true(facts):
    assert not fate_of(WRITE, replace(facts, after_script=True, replay=False), NOTHING).goes
    assert fate_of(WRITE, facts, DECLARED).goes
    assert fate_of(WRITE, facts, BLOCKED) is Fate.BLOCKED
    assert fate_of(WRITE, replace(facts, replay=True), NOTHING) is not Fate.HELD
    assert fate_of(WRITE, replace(facts, by_fetch=False), GuardRules()).goes

from dataclasses import replace

import pytest

from skillcell.errors import SkillcellError
from skillcell_server.policy.browse_shares import require_room
from skillcell_server.policy.caller import Caller, Role
from skillcell_server.policy.transcripts import require_may_read

AGENT = Caller("id", "agent", Role.AGENT, 0)


def allowed(decide, *args):
    try:
        decide(*args)
    except SkillcellError:
        return False
    return True


def test_each_subject_gets_a_share_and_an_operator_can_always_open_one():
    holders = []
    for caller in [*(replace(AGENT, subject=name) for name in "abcdef"), replace(AGENT, role=Role.OPERATOR)]:
        while allowed(require_room, caller, holders, 16):
            holders.append(caller)
    assert "".join(each.subject for each in holders) == "aaaaaaaabbbbccde" + "agent"


@pytest.mark.parametrize(
    ("limits", "hosts", "scopes", "expected"),
    [
        ({}, [], ["admin"], True),
        ({"hosts": ("a.example",)}, ["shop.a.example"], ["write"], True),
        ({"hosts": ("a.example",)}, [], [], False),
        ({"hosts": ("a.example",)}, ["a.example", "b.example"], [], False),
        ({"hosts": ("a.example:81",)}, ["a.example"], [], False),
        ({"skills": ("one",)}, ["a.example"], [], False),
        ({"scopes": ("read",)}, [], ["read"], True),
        ({"scopes": ("read",)}, [], ["read", "write"], False),
    ],
)
def test_a_browse_is_read_only_by_a_token_that_could_have_made_it(limits, hosts, scopes, expected):
    assert allowed(require_may_read, replace(AGENT, **limits), hosts, scopes) is expected

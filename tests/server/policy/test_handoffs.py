import pytest

from skillcell_server.policy.handoffs import is_persons_write


@pytest.mark.parametrize(
    ("tab", "unseen_tabs", "expected"),
    [
        pytest.param("shown", ["hidden"], True, id="the tab that the person sees"),
        pytest.param("shown", [], True, id="the only tab"),
        pytest.param("hidden", ["hidden"], False, id="a tab that they cannot see"),
        pytest.param("", [], False, id="a shared worker"),
        pytest.param("shown", None, False, id="no handoff"),
    ],
)
def test_a_write_is_the_persons_only_from_a_tab_that_they_see(tab, unseen_tabs, expected):
    assert is_persons_write(tab, unseen_tabs) is expected

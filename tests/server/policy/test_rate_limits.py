import pytest

from skillcell_server.policy.rate_limits import SiteTimes, pause_asked, site_of


@pytest.mark.parametrize(
    ("status", "retry_after", "earlier", "seconds"),
    [
        (429, " 7 ", 3, 7),
        (503, "7", 0, 7),
        (429, "Thu, 01 Jan 1970 00:02:00 GMT", 0, 20),
        (429, "Thu Jan  1 00:00:00 1970", 0, 1),
        (429, "", 0, 1),
        (429, "soon", 3, 8),
        (429, "9" * 5000, 0, 10**9),
        (429, "-5", 0, 1),
        (503, "", 0, None),
        (200, "7", 0, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_pause_that_an_answer_asks_for(status, retry_after, earlier, seconds):
    assert pause_asked(status, retry_after, earlier, now=100) == seconds


def test_a_site_is_a_registrable_domain_and_a_port():
    urls = ("https://a.example.co.uk/x", "http://example.co.uk", "http://[::1]:81/", "about:blank")
    assert list(map(site_of, urls)) == ["example.co.uk", "example.co.uk", "[::1]:81", ""]


def test_turns_are_spaced_for_each_site_and_unused_ones_are_not_saved_up():
    times = SiteTimes()
    assert [times.take_turn(site, 2, now=0) for site in "aaba"] == [0, 0.5, 0, 1]
    assert [times.take_turn("a", 2, now=60) for _ in range(2)] == [0, 0.5]
    assert [times.take_turn("c", 0, now=60) for _ in range(2)] == [0, 0]

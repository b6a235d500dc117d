"""The cookie rules for `fetch`, and for sessions with no browser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell_server.policy.cookies import cookie_from, goes_to, has_expired

NOW = 1_800_000_000
PAGE = "https://app.example.com/a/b"


@pytest.mark.parametrize(
    ("header", "gets", "lacks"),
    [
        ("a=1", "https://app.example.com/a/c", "https://x.app.example.com/a/c"),
        ("a=1", "http://app.example.com:81/a", "https://app.example.com/ab"),
        ("a=1; Path=/; Domain=.Example.com", "https://example.com", "https://notexample.com/"),
        ("a=1; path=/; domain=app.example.com", "https://x.app.example.com/", "https://example.com/"),
        ("a=1; Secure", PAGE, "http://app.example.com/a/b"),
        ("__Host-a=1; Secure; Path=/; Partitioned", PAGE, "https://example.com/"),
    ],
)
def test_where_a_cookie_goes(header, gets, lacks):
    cookie = cookie_from(header, PAGE, NOW)
    assert (goes_to(cookie, gets), goes_to(cookie, lacks)) == (True, False)


@pytest.mark.parametrize(
    ("header", "url"),
    [
        ("a=1; Domain=com", PAGE),
        ("a=1; Domain=other.com", PAGE),
        ("a=1; Domain=x.app.example.com", PAGE),
        ("a=1; Domain=github.io", "https://me.github.io/"),
        ("a=1; Domain=0.0.1", "http://127.0.0.1/"),
        ("a=1; Secure", "http://example.com/"),
        ("__Secure-a=1", PAGE),
        ("__Host-a=1; Secure; Path=/; Domain=example.com", PAGE),
        ("a=1\r\nHost: x", PAGE),
        ("a=" + "x" * 5000, PAGE),
    ],
)
def test_what_a_site_may_not_set(header, url):
    assert cookie_from(header, url, NOW) is None


@pytest.mark.parametrize(
    ("attributes", "gone"),
    [
        ("", False),
        ("Max-Age=0", True),
        ("Max-Age=-1", True),
        ("Expires=Thu, 01 Jan 1970 00:00:00 GMT", True),
        ("Expires=Thu, 01-Jan-1970 00:00:01 GMT; Max-Age=60", False),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", False),
        ("Expires=Mon, 01 Jan 0001 00:00:00 GMT", True),
        ("Expires=Wed, 31 Dec 1969 23:59:59 GMT", True),
        ("Expires=soon", False),
    ],
)
def test_a_site_removes_a_cookie_by_its_date(attributes, gone):
    assert has_expired(cookie_from(f"a=1; {attributes}", PAGE, NOW), NOW) is gone


@given(st.lists(st.sampled_from(["Domain=", "Path=", "Expires=", "Max-Age=", ";", ".", "com"]) | st.text()))
def test_no_header_gives_a_cookie_to_another_site(parts):
    cookie = cookie_from("a=1;" + "".join(parts), PAGE, NOW)
    assert not (cookie and goes_to(cookie, "https://other.com/a/b"))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import normalize_host
from skillcell_server.policy.addresses import AddressRule, is_own_listener, is_public, plain_address
from skillcell_server.policy.domains import registrable_domain
from skillcell_server.policy.sites import Sites

HOSTLIKE = st.text("ab.:/\\@[]%0x1-_*é。 \t#?", max_size=24)


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ("HTTPS://Bücher.de:8443/x", "xn--bcher-kva.de:8443"),
        (" Example.COM. ", "example.com"),
        ("//example.com/a?b#c", "example.com"),
        ("https://user:pw@example.com", "example.com"),
        ("https://a.example\\@b.example", "a.example"),
        ("faß.de", "xn--fa-hia.de"),
        ("ｅxample。com", "example.com"),
        ("my_service:080", "my_service:80"),
        ("0x7f.1", "127.0.0.1"),
        ("2130706433", "127.0.0.1"),
        ("0177.0.0.1:81", "127.0.0.1:81"),
        ("0:0::1", "[::1]"),
        ("http://[::1]:8080/", "[::1]:8080"),
    ],
)
def test_a_host_has_one_spelling(typed, spelt):
    assert normalize_host(typed) == spelt


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "empty"),
        ("/path", "empty"),
        ("*.example.com", "already covers its subdomains"),
        ("a..b", "between dots"),
        ("two words", "between dots"),
        ("a.com:0", "port"),
        ("a.com:65536", "port"),
        ("a.com:http", "port"),
        ("1.2.3.256", "not an IPv4"),
        ("example.1", "not an IPv4"),
        ("[::1", "IPv6"),
        ("a." * 200 + "com", "at most 253"),
    ],
)
def test_what_is_no_host_is_refused_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        normalize_host(typed)


@given(HOSTLIKE)
def test_a_spelling_is_stable_and_covers_its_own_pages(text):
    try:
        host = normalize_host(text)
    except ValueError:
        assert not Sites.anywhere().includes(text)
        return
    assert normalize_host(host) == host
    assert Sites.of([text]).covers(f"https://{host}/")
    assert Sites.of([text]).includes(host)


@pytest.mark.parametrize(
    ("host", "covered", "outside"),
    [
        ("example.com", "http://example.com https://a.b.EXAMPLE.com.:8443/x", "http://badexample.com"),
        ("example.com", "http://x@example.com", "http://example.com.evil.net http://example.com@evil.net"),
        ("example.com", "about:blank", "http://evil.net\\@example.com http://evil.net/example.com"),
        ("example.com", "HTTP://example.com", "ftp://example.com file://example.com/ data:,x about:srcdoc"),
        ("example.com:443", "https://a.example.com", "http://example.com https://example.com:8443"),
        ("www.example.com", "http://example.com http://a.www.example.com", "http://mail.example.com"),
        ("gov.br", "https://gov.br", "https://saude.gov.br"),
        ("www.gov.br", "https://gov.br https://www.gov.br", "https://saude.gov.br"),
        ("github.io", "https://github.io", "https://someone.github.io"),
        ("127.0.0.1", "http://127.0.0.1:9 http://0x7f.1", "http://localhost http://127.0.0.2"),
        ("localhost", "http://localhost:9 http://app.localhost", "http://127.0.0.1"),
        ("bücher.de", "http://xn--bcher-kva.de http://BÜCHER.de", "http://bucher.de"),
    ],
)
def test_what_a_host_covers(host, covered, outside):
    sites = Sites.of([host])
    assert [url for url in f"{covered} {outside}".split() if sites.covers(url)] == covered.split()


def test_no_hosts_cover_nothing_and_anywhere_covers_only_the_web():
    assert not Sites.of([]).covers("https://example.com")
    assert Sites.anywhere().covers("https://example.com")
    assert not Sites.anywhere().covers("view-source:https://example.com")


@pytest.mark.parametrize(
    ("limit", "asked", "fits"),
    [
        ("example.com", "shop.example.com:8443", True),
        ("example.com", "www.example.com", True),
        ("example.com:443", "example.com", False),
        ("shop.example.com", "example.com", False),
        ("www.example.com", "example.com", False),
        ("com", "example.com", False),
    ],
)
def test_a_limit_includes_only_hosts_that_cover_no_more(limit, asked, fits):
    assert Sites.of([limit]).includes(asked) is fits


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("shop.acme.com", "acme.com"),
        ("Deep.Shop.ACME.com", "acme.com"),
        ("com", "com"),
        ("intranet", "intranet"),
        ("wiki.corp.unlistedtld", "corp.unlistedtld"),
        ("co.uk", "co.uk"),
        ("mail.acme.co.uk", "acme.co.uk"),
        ("docs.ana.github.io", "ana.github.io"),  # The list's private part.
        ("org.ck", "org.ck"),  # Under the wildcard *.ck.
        ("shop.acme.org.ck", "acme.org.ck"),
        ("shop.www.ck", "www.ck"),  # The exception !www.ck.
        ("loja.açaí.com.br", "xn--aa-4iaz.com.br"),
        ("магазин.пример.рф", "xn--e1afmkfd.xn--p1ai"),
    ],
)
def test_registrable_domains_follow_each_kind_of_rule_in_the_list(host, domain):
    assert registrable_domain(host) == domain


def test_what_counts_as_a_change_of_site():
    assert registrable_domain("accounts.google.com") == registrable_domain("https://mail.google.com:8/x")
    for itself in ("gov.br", "saude.gov.br", "localhost", "10.0.0.1", "2001:db8::1"):
        assert registrable_domain(itself) == itself


NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254
    172.16.0.1 192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::7f00:1 64:ff9b:1::1 2001::1 2001:db8::1
    2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1%eth0 fec0::1 ff0e::1
"""
PUBLIC = "1.1.1.1 172.32.0.1 100.128.0.1 ::ffff:1.1.1.1 64:ff9b::101:101 2606:4700::1111"


def test_which_addresses_are_public():
    every = f"{NOT_PUBLIC} {PUBLIC}".split()
    assert [text for text in every if is_public(plain_address(text))] == PUBLIC.split()


@pytest.mark.parametrize(
    ("listed", "name", "address", "port", "allowed"),
    [
        ("", "a.example", "1.1.1.1", 80, True),
        ("", "a.example", "10.0.0.1", 80, False),
        ("10.0.0.0/8", "a.example", "::ffff:10.0.0.1", 80, True),
        ("10.0.0.0/8", "a.example", "192.168.0.1", 80, False),
        ("10.0.0.1:8080", "10.0.0.1", "10.0.0.1", 8080, True),
        ("10.0.0.1:8080", "10.0.0.1", "10.0.0.1", 22, False),
        ("http://Wiki.corp/", "wiki.corp", "10.0.0.1", 80, True),
        ("wiki.corp", "other.wiki.corp", "10.0.0.1", 80, False),
        ("localhost", "app.localhost", "127.0.0.1", 80, True),
        ("localhost", "a.example", "127.0.0.1", 80, False),
        ("0.0.0.0/0", "0.0.0.0", "0.0.0.0", 80, False),
    ],
)
def test_the_operators_list(listed, name, address, port, allowed):
    assert AddressRule([listed]).allows(name, plain_address(address), port) is allowed


def test_a_mistyped_list_is_refused():
    with pytest.raises(SkillcellError, match=r"10\.0\.0\.0/33") as caught:
        AddressRule(["10.0.0.0/33"])
    assert caught.value.reason is Reason.BAD_SETTING


@pytest.mark.parametrize(
    ("address", "port", "ours"),
    [
        ("10.0.0.9", 9222, True),  # a remote browser
        ("10.0.0.9", 80, False),
        ("127.0.0.1", 7700, True),
        ("10.0.0.1", 7700, True),
        ("10.0.0.9", 7700, False),  # the same port of another machine
        ("10.0.0.1", 1080, True),  # a listener on every address
        ("10.0.0.9", 1080, False),
        ("127.0.0.1", 80, False),
    ],
)
def test_our_own_listeners_are_known_on_each_of_our_addresses(address, port, ours):
    endpoints = {(plain_address("10.0.0.9"), 9222), (plain_address("0.0.0.0"), 1080)}
    here = {plain_address("127.0.0.1"), plain_address("10.0.0.1")}
    assert is_own_listener(plain_address(address), port, endpoints, {7700}, here.__contains__) is ours

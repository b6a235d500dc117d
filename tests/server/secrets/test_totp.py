"""One-time codes: RFC 6238's vectors, the forms of a key, and what a page and a skill get to see."""

import base64
import time

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.secret import Secret
from skillcell_server.secrets.totp import TotpKey
from tests.support.cli import cli_for, write_skill

KEY = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
# RFC 6238, appendix B: the time, then the code for SHA-1, SHA-256 and SHA-512.
VECTORS = [
    (59, "94287082", "46119246", "90693936"),
    (1111111109, "07081804", "68084774", "25091201"),
    (1111111111, "14050471", "67062674", "99943326"),
    (1234567890, "89005924", "91819424", "93441116"),
    (2000000000, "69279037", "90698825", "38618901"),
    (20000000000, "65353130", "77737706", "47863826"),
]
SEND = "<button>Go</button></form>"


def codes_since(began):
    return {TotpKey.parse(KEY).code(moment) for moment in range(int(began), int(time.time()) + 1)}


def test_the_vectors_of_rfc_6238():
    for column, (algorithm, size) in enumerate([("SHA1", 20), ("SHA256", 32), ("sha512", 64)], 1):
        secret = base64.b32encode((b"1234567890" * 7)[:size]).decode()
        key = TotpKey.parse(f"otpauth://totp/Shop:ada?secret={secret}&algorithm={algorithm}&digits=8")
        assert [key.code(row[0]) for row in VECTORS] == [row[column] for row in VECTORS]


def test_a_key_as_sites_show_it():
    grouped = " ".join(KEY[at : at + 4] for at in range(0, 32, 4))
    for text in [
        f" {KEY}\n",
        grouped.lower(),
        grouped.replace(" ", "-"),
        KEY + "A",
        f"OTPAUTH://TOTP/Shop #1:a@b.example?issuer=Shop&amp;secret={KEY}%3D%3D",
    ]:
        assert TotpKey.parse(text).code(59) == "287082"
    assert TotpKey.parse(f"otpauth://totp/x?secret={KEY}&period=60").code(119) == "287082"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least 16"),
        ("234 567", "one-time code"),
        (KEY + "1", "base32"),
        (KEY + "ſ", "base32"),
        (KEY * 100, "at most"),
        (f"otpauth://hotp/x?secret={KEY}&counter=1", "HOTP"),
        (f"otpauth-migration://offline?data={KEY}", "export"),
        ("otpauth://totp/x?issuer=Shop", "no `secret`"),
        (f"otpauth://totp/x?secret={KEY}&secret={KEY}AA", "two values"),
        (f"otpauth://totp/x?secret={KEY}&digits=5", "`digits`"),
        (f"otpauth://totp/x?secret={KEY}&period=0", "`period`"),
        (f"otpauth://totp/x?secret={KEY}&algorithm=MD5", "`algorithm`"),
        (f"otpauth://totp/x?secret={KEY}&encoder=steam", "not digits"),
    ],
)
def test_a_bad_key_is_refused_without_being_shown(text, cause):
    with pytest.raises(SkillcellError, match=cause) as caught:
        TotpKey.parse(text)
    assert KEY[:8] not in str(caught.value)


async def test_where_a_code_goes(make_site, open_browser):
    boxes = "<input class=box maxlength=1>" * 6
    grouping = """oninput="value = value.replace(/(...)(...)/, '$1 $2')\""""
    page = f"{boxes}<input id=grouped {grouping}><input id=short maxlength=4><textarea></textarea>"
    own, other = make_site({"/": page}, name="own.localhost"), make_site({"/": page}, name="other.localhost")
    secret = Secret("", Sites.of([own.host]), totp=TotpKey.parse(KEY))
    browser, began = await open_browser(own, other, secrets={"code": secret}), time.time()

    await browser("fill", ".box >> nth=0", "{{secret:code}}")
    await browser("fill", "#grouped", "{{secret:code}}")
    for refused in ("#short", "textarea"):
        assert (await browser.error("fill", refused, "{{secret:code}}")).reason is Reason.SECRET_NOT_ALLOWED
    *digits, grouped, short = await browser.page.evaluate(
        "[...document.querySelectorAll('input')].map(one => one.value)"
    )
    assert {"".join(digits), grouped.replace(" ", "")} <= codes_since(began)
    assert (len(grouped), short) == (7, "")
    assert (await browser.json("extract", ".box", "digit=@value"))["items"] == [{"digit": "[redacted]"}] * 6
    assert grouped not in await browser("snapshot")

    in_url = await browser.error("goto", own.url().replace("//", "//ada:{{secret:code}}@"))
    assert "only be typed" in str(in_url)
    await browser("goto", other.url())
    assert "is for own.localhost" in (await browser.error("fill", "#grouped", "{{secret:code}}")).message


@pytest.mark.slow
def test_a_skill_passes_a_second_factor_and_sees_neither_key_nor_code(service, make_site, tmp_path):
    pages = {
        "/": f"<form method=post action=/in><input name=otp maxlength=6 pattern='[0-9]+'>{SEND}",
        "/in": lambda request: f"Took {request.form['otp']}",
    }
    bank, cli = make_site(pages, name="bank.localhost"), cli_for(service, tmp_path)
    script = f"""
        do("goto", {bank.url()!r}); do("fill", "input", "{{{{secret:otp}}}}"); do("press", "Enter")
        print(json.dumps(do("text")))
    """
    name = write_skill(cli, script, host=bank.host, front="secrets: [otp]")
    operator, began = cli.using(SKILLCELL_TOKEN=service.token("operator")), time.time()
    store, url = ("secret", "set", "otp", "--host", bank.host), f"otpauth://totp/Bank?secret={KEY}\n"
    assert "--totp" in operator(*store, stdin=url).err
    assert "one-time codes" in operator(*store, "--totp", stdin=url).ok().err
    operator("trust", name, "--yes").ok()

    assert cli("run", name, "--record", tmp_path / "bank.har").json() == "Took [redacted]"
    [code] = [hit.form["otp"] for hit in bank.hits("/in")]
    assert code in codes_since(began)
    assert f"otp={code}" not in (tmp_path / "bank.har").read_text()
    for file in [
        tmp_path / "bank.har",
        service.home / "test-server.log",
        *service.home.glob("skillcell.db*"),
    ]:
        assert KEY.encode() not in file.read_bytes()
    operator("secret", "rm", "otp").ok()
    assert cli("run", name, "--har", tmp_path / "bank.har").json() == "Took [redacted]"

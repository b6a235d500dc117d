import html

import pytest

from skillcell_server.browser.recording.recording import Exchange
from skillcell_server.browser.recording.redaction import HarRedactor
from skillcell_server.secrets.redaction import Redactor


@pytest.mark.parametrize(
    ("page", "kept"),
    [
        ("<meta name=csrf-token content=ABC>", '<meta name=csrf-token content="[redacted]">'),
        (
            "<input value='ABC' name='authenticity_token'>",
            "<input value=\"[redacted]\" name='authenticity_token'>",
        ),
        ('<meta name="csrf-param" content="field">', '<meta name="csrf-param" content="field">'),
        ('<input name="page_token" value="2">', '<input name="page_token" value="2">'),
    ],
)
def test_a_pages_csrf_tokens_stay_out_of_a_recording(page, kept):
    exchange = Exchange("GET", "http://a.test/", 200, "OK", (), page.encode())
    assert HarRedactor(str, ()).clean(exchange).body.decode() == kept


@pytest.mark.parametrize(
    ("secret", "charset"),
    [
        ("sénha&7€", "cp1252"),
        ("пароль-7", "cp1251"),
        ("hasło-żółw", "cp1250"),
        ("合言葉-77", "cp932"),
        ("Tr0ub4dor", "utf-16"),
        ("sénha&7€", "utf-16-le"),
        ("sénha&7€", "utf-16-be"),
    ],
)
def test_a_secret_is_removed_from_a_download_and_a_recording_in_any_charset(secret, charset):
    def body(value):
        return f"name\t{value}\t<p>{html.escape(value)}</p>".encode(charset)

    redactor = Redactor([secret])
    assert redactor.data(body(secret)) == body("[redacted]")
    recorded = Exchange("GET", "https://example.com/", 200, "OK", (), body(secret))
    assert HarRedactor(redactor.text, ()).clean(recorded).body == body("[redacted]")
    assert redactor.data(body(secret[:-1])) == body(secret[:-1])


def test_a_file_that_only_begins_like_utf_16_still_loses_its_secret():
    assert Redactor(["Tr0ub4dor"]).data(b"\xff\xfe\0\xd8 Tr0ub4dor") == b"\xff\xfe\0\xd8 [redacted]"

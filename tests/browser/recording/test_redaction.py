import pytest

from skillcell_server.browser.recording.recording import Exchange
from skillcell_server.browser.recording.redaction import HarRedactor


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

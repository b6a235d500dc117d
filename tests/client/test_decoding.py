import codecs
import io
import sys

import pytest

from skillcell.cli.verbs.secret import _piped
from skillcell.decoding import decode_text
from skillcell.errors import SkillcellError

# In Windows-1252, "é", a no-break space and "»" happen to form one valid UTF-8 character.
TEXT = "a: «\u00a0café\u00a0»\r\nb: “5 €”\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("text", [TEXT, "x", "#$%^&*()_+{}|§±", ""])
def test_text_comes_back_as_it_was_saved(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_a_windows_1252_line_does_not_spoil_the_utf8_lines():
    assert decode_text("ação\n".encode("utf-8-sig") + "preço\n".encode("cp1252")) == "ação\npreço\n"


def test_damage_is_an_error_unless_the_caller_accepts_it():
    cut_short = "ab".encode("utf-16")[:-1]
    with pytest.raises(UnicodeDecodeError):
        decode_text(cut_short)
    with pytest.raises(UnicodeDecodeError):
        decode_text(TEXT.encode("cp1252"), unicode_only=True)
    assert decode_text(cut_short, "replace") == "a\ufffd"


@pytest.fixture
def piped(monkeypatch):
    def read(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return _piped()

    return read


def test_a_piped_secret_keeps_every_character(piped):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert piped(" pässwörd \r\n".encode(encoding)) == " pässwörd "
    assert piped(codecs.BOM_UTF16_BE + "pässwörd".encode("utf-16-be")) == "pässwörd"


@pytest.mark.parametrize("data", ["pässwörd".encode("cp1252"), b"p\0ssword", "password".encode("utf-16-be")])
def test_a_piped_secret_is_refused_if_its_encoding_would_be_a_guess(piped, data):
    with pytest.raises(SkillcellError, match="not text"):
        piped(data)

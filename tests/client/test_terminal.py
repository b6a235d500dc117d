import json
import unicodedata

from hypothesis import example, given
from hypothesis import strategies as st

from skillcell.terminal import one_line, printable, printable_json

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b1m\rb\u202ec\x08\x7f"
any_text = st.text(st.characters(exclude_categories=()))


def obeyed(text):
    return {c for c in text if unicodedata.category(c) in ("Cc", "Cs") or c in "\u202e\u2066"} - set("\n\t")


@given(any_text)
@example(HOSTILE)
def test_nothing_that_a_terminal_obeys_is_left(text):
    assert not obeyed(printable(text))
    assert len(one_line(text).splitlines()) <= 1


def test_ordinary_text_is_unchanged():
    assert printable("ação\t日本語 👩‍💻\r\nok") == "ação\t日本語 👩‍💻\nok"


@given(st.text())
@example(HOSTILE)
def test_json_keeps_its_value(text):
    shown = printable_json(json.dumps([text], ensure_ascii=False, indent=1).replace("\n", "\r\n"))
    assert not obeyed(shown)
    assert json.loads(shown) == [text]

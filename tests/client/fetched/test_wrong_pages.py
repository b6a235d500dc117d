"""A page that answers 200 and is not the list never passes for an empty list, or for the list's end."""

import json

import pytest

from skillcell.fetched.reader import PageReader

SEARCH = "<form><input name=q value={}></form>"
FIRST = "<main><ul class=r><li>a</ul></main><a rel=next href=/2>Next</a>"
TURNED_AWAY = [
    "<h1>Service unavailable</h1>",
    "<h1>403 Forbidden</h1>",
    "<title>We are down for maintenance.</title>",
    "<h1>Sign in</h1><input type=password>",
    "<h1>Please log in to continue</h1>",
]


def last_answer(pages, *commands):
    def send(_name, words):
        body = pages[int(words[0][-1]) - 1]
        reply = {"url": words[0], "status": 200, "headers": {"content-type": "text/html"}, "body": body}
        return {"text": json.dumps(reply)}

    reader = PageReader(send)
    reader.answer("goto", ["http://shop.example/1"])
    return [reader.answer(name, words) for name, *words in commands][-1]


def searched(words, page):
    check = "expect-rows", "--or-empty", "input[name=q]"
    return last_answer([SEARCH.format(words) + page], ("extract", "li", "name="), check)


def paged(second):
    return last_answer([FIRST, second], ("extract", "li", "name=", "--next", "a[rel=next]"))


@pytest.mark.parametrize("page", TURNED_AWAY)
def test_a_search_field_does_not_make_a_refusal_an_empty_list(page):
    assert "has no rows, and" in searched("pans", page)["error"]


@pytest.mark.parametrize(
    ("words", "page"),
    [
        ("pans", "<h1>Not found</h1>"),
        ("pans", "<h1>Results</h1><h2>Sign in</h2><input type=password>"),
        ("forbidden", "<h1>Forbidden</h1>"),
    ],
)
def test_a_search_may_find_nothing(words, page):
    assert searched(words, page) == {"text": "No rows"}


@pytest.mark.parametrize("page", ["", "<h1>Back soon</h1>", "<h1>Who are you?</h1><ul></ul>", *TURNED_AWAY])
def test_another_page_does_not_end_a_list(page):
    assert "may be incomplete" in paged(page)["error"]


def test_the_same_list_with_no_rows_does():
    assert json.loads(paged("<main><ul class=r></ul></main>")["text"])["complete"]


@pytest.mark.parametrize("markup", ["<details open ontoggle=draw()>", "<form onsubmit=change()>"])
def test_a_handler_is_a_script(markup):
    assert "has scripts" in last_answer([FIRST + markup], ("extract", "li", "name="))["error"]

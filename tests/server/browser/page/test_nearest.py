"""A missing element is told from a slow browser, and its error names the elements that are like it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillcell_server.browser.page.nearest import DescribedElement, nearest
from skillcell_server.policy.sites import Sites
from skillcell_server.secrets.secret import Secret

PAGE = [
    DescribedElement("a", {"class": "nav-link"}, "Home"),
    DescribedElement("input", {"name": "email", "type": "text"}, "E-mail address"),
    DescribedElement("button", {"id": "submit-order", "class": "btn"}, "Place order"),
    DescribedElement("button", {"class": "btn"}, "Cancel"),
    DescribedElement("div", {"class": "card productRow"}),
    DescribedElement("h2", {}, "Prices"),
    DescribedElement("p", {"id": "status"}, hidden=True),
]


@pytest.mark.parametrize(
    ("selector", "first"),
    [
        ("#sumbit-order", 'button#submit-order.btn "Place order"'),
        ("text=Place my order", 'button#submit-order.btn "Place order"'),
        ('role=button[name="Cancel order"] >> nth=0', None),
        ("form input[name=e_mail]", 'input[name="email"][type="text"] "E-mail address"'),
        ("xpath=//*[@class='product-row']", "div.productRow.card"),
        ("main > .product-rows", "div.productRow.card"),
        ("role=heading[level=1]", 'h2 "Prices"'),
        ("#status", "p#status (hidden)"),
    ],
)
def test_the_likest_element_comes_first(selector, first):
    found = nearest(selector, PAGE)
    if first:
        assert found[0] == first
    else:
        assert [line[:6] for line in found] == ["button", "button"]


def test_nothing_is_named_when_nothing_is_like_it():
    assert nearest("div.zzyzx", PAGE) == []


@settings(max_examples=50)
@given(*[st.text("ab#.[]=\"'\\/:> \n@é", max_size=12)] * 3)
def test_any_selector_and_page_give_at_most_one_line_for_each_element(selector, name, text):
    found = nearest(selector + name, [DescribedElement("b", {"id": name, "class": name}, text)])
    assert len(found) <= 1
    assert "\n" not in "".join(found)


@pytest.mark.slow
async def test_neither_the_list_nor_its_order_depends_on_a_secret(make_site, open_browser):
    async def listed(value):
        page = f"""<p id=one><b>{value[:5]}</b>{value[5:]}</p><p id=two title={value}>Troubles</p>
            <input id=field value={value}>"""
        secrets = {"pw": Secret(value, Sites.anywhere())}
        browser = await open_browser(make_site({"/": page}), secrets=secrets, element_seconds=0.1)
        return (await browser.error("text", "p:text-is('Troub')")).details["nearest"]

    assert (shown := await listed("Troub4dor")) == await listed("Xyzzy9plug")
    assert shown.startswith('p#two[title="[redacted]"] "Troubles"')


@pytest.mark.slow
async def test_an_element_on_a_stalled_page_is_found_late_and_not_called_missing(make_site, open_browser):
    page = "<button onclick='this.textContent++'>0</button>"
    browser = await open_browser(make_site({"/": page}), element_seconds=1.5)
    stall = "setTimeout(() => { for (const end = Date.now() + 2000; Date.now() < end; ); })"
    for command in [("text", "button"), ("wait", "button", "100"), ("click", "button")]:
        await browser.page.evaluate(stall)
        await browser(*command)
    assert await browser.page.text_content("button") == "1"


async def test_a_page_that_never_answers_is_called_slow(make_site, open_browser):
    browser = await open_browser(make_site({"/": "<p>Here</p>"}), element_seconds=0.1)
    browser.session.state.deadline.seconds = 0.5
    await browser.page.evaluate("setTimeout(() => { for (;;); })")
    error = await browser.error("text", "p")
    assert "no answer" in error.message
    assert "busy" in error.hint

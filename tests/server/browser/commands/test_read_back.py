"""A command reports success only for what the page kept."""

import pytest

from skillcell.errors import SkillcellError
from skillcell_server.browser.page.read_back import FieldState, check_filled

BOXES = (
    "<input maxlength=1 size=1>" * 6
    + """<script>
oninput = ({target}) => setTimeout(() => target.nextElementSibling.focus(), 50)</script>"""
)
MASK = """<input id=f
oninput="value = value.replace(/\\D/g, '').slice(0, 10).replace(/(...)(.+)/, '($1) $2')">"""
TAGS = """<p><span id=tags></span><input id=f
oninput="if (value.endsWith(',')) { tags.append(value.slice(0, -1) + ' '); value = '' }">"""
VALUES = "[...document.querySelectorAll('input')].map(one => one.value).join('')"


@pytest.fixture
async def show(make_site, open_browser):
    site, warnings = make_site({"/": ""}), []
    browser = await open_browser(site, warn=warnings.append)
    browser.warnings = warnings

    async def show(page):
        site.pages["/"] = page
        await browser("goto", site.url())
        return browser

    return show


async def test_fill_replaces_the_text_whatever_the_page_does_as_the_field_gets_the_focus(show):
    once = "onfocus = null; Promise.resolve().then(() => {})"
    for reaction in ("0", "setSelectionRange(1, 1)", "other.focus()", "value = 'formatted'"):
        browser = await show(f'<input id=other><input id=f value=old onfocus="this.{once.format(reaction)}">')
        for text in ("first", "second"):
            assert await browser("fill", "#f", text) == "Filled #f"
            assert await browser("js", VALUES) == text, reaction


async def test_fill_fails_when_the_field_holds_something_else(show):
    for page, text, said in [
        ("<input id=f type=date>", "25/12/2026", "YYYY-MM-DD"),
        ("<input id=f maxlength=3>", "abcd", 'holds "abc"'),
        (MASK, "+1 415 555 0123", 'holds "(141) 5555012"'),
        ("<input id=f oninput=\"setTimeout(() => value = '7', 60)\">", "12.5", 'holds "7"'),
        ("<input id=f oninput=\"value = value.replace('.', '')\">", "12.5", 'holds "125"'),
        ("<input id=f type=password maxlength=6>", "hunter22", "holds other text"),
        ("<input id=f type=range max=5>", "9", 'holds "5"'),
        ("<p id=f contenteditable onbeforeinput='return false'>old", "new", 'holds "old"'),
    ]:
        error = await (await show(page)).error("fill", "#f", text)
        assert said in error.message and "hunter" not in str(error), page
    for page, text, remark in [
        (MASK, "415-555-0123", ' (the field holds "(415) 5550123")'),
        ("<textarea id=f></textarea>", "a\r\nb", ""),
        ("<div id=f contenteditable>old</div>", "a\nb", ""),
        ("<input id=f value=old>", "", ""),
        (TAGS, "red,", ""),
    ]:
        assert await (await show(page))("fill", "#f", text) == f"Filled #f{remark}"


async def test_type_follows_the_focus_and_reads_back(show):
    browser = await show(BOXES)
    assert 'holds "1"' in (await browser.error("fill", "input >> nth=0", "123456")).message
    await show(BOXES)
    await browser("click", "input >> nth=0")
    assert await browser("type", "123456") == "Typed 6 characters"
    assert await browser.page.evaluate(VALUES) == "123456"
    await show("<input id=f maxlength=2>")
    await browser("click", "#f")
    assert 'holds "ab"' in (await browser.error("type", "abc")).message
    await show(TAGS)
    await browser("click", "#f")
    assert await browser("type", "red,blue") == "Typed 8 characters"


async def test_enter_does_not_press_a_dialog_that_took_the_focus(show):
    browser = await show(
        "<input id=f oninput=d.showModal()><dialog id=d><button onclick=\"document.title='pressed'\">Join"
    )
    await browser("fill", "#f", "a")
    assert "focus moved to a dialog" in (await browser.error("press", "Enter")).message
    assert await browser.page.title() == ""
    await browser("click", "button")
    await browser("press", "Enter")


async def test_select_says_what_it_chose(show):
    browser = await show("""<select id=s><option>-<option value=2>1<option value=1>2</select>
    <select id=undone onchange="selectedIndex = 0"><option>a<option>b</select>
    <select id=m multiple><option selected>a<option>b c<option>d</select>""")
    assert await browser("select", "#s", "1") == 'Selected "1" in #s (label "2", value "1")'
    assert 'label "1", value "2"' in browser.warnings[0]
    assert "undid" in (await browser.error("select", "#undone", "b")).message
    assert await browser("select", "#m", "--all", "b c", "d") == 'Selected "b c", "d" in #m'
    assert await browser.page.evaluate("[...m.selectedOptions].map(one => one.value)") == ["b c", "d"]
    assert "multiple" in (await browser.error("select", "#s", "--all", "1", "2")).message


async def test_boxes_are_ticked_even_when_hidden(show):
    browser = await show("""<label><input id=c type=checkbox style="width:0;height:0;opacity:0">I
    <a href=/terms>accept all of the terms</a></label><input id=r type=radio hidden><label for=r>Red</label>
    <p id=w role=switch aria-checked=false onclick="ariaChecked = true">Dark</p>
    <input id=stuck type=checkbox onclick="return false">""")
    for command, reply, state in [
        (("check", "#c"), "Checked #c", "c.checked"),
        (("check", "#c"), "Checked #c (it already was)", "c.checked"),
        (("uncheck", "#c"), "Unchecked #c", "!c.checked"),
        (("click", "#r"), "Clicked #r", "r.checked"),
        (("check", "#w"), "Checked #w", "w.ariaChecked == 'true'"),
    ]:
        assert (await browser(*command)).partition(" →")[0] == reply
        assert await browser.page.evaluate(state), command
    assert "still not checked" in (await browser.error("check", "#stuck")).message
    assert "radio button" in (await browser.error("uncheck", "#r")).message


async def test_upload_through_a_file_chooser(show):
    browser = await show("""<button onclick="Object.assign(document.createElement('input'), {type: 'file',
    onchange: event => document.title = event.target.files[0].name}).click()">Attach</button>""")
    browser.files["a.txt"] = b"hi"
    assert await browser("upload", "button", "a.txt") == "Uploaded: a.txt (2B)"
    assert await browser.page.title() == "a.txt"


def test_a_mask_may_not_move_a_decimal_point():
    def fill(text, value):
        return check_filled("#sum", text, FieldState("text", value, "", "", "", [], False, None, []), str)

    for text, value in [("12.5", "12,5"), ("1234.5", "$1,234.5"), ("-1234.5", "-1.234,5"), ("1250", "12.50")]:
        assert value in fill(text, value)
    for text, value in [("12.5", "$1.25"), ("12.5", "125"), ("12.50", "1,250"), ("-3", "3 €")]:
        with pytest.raises(SkillcellError, match="did not take"):
            fill(text, value)

"""Mouse commands, judged by what the page saw."""

import pytest

from skillcell.errors import Reason

NOTE = """<script>seen = []; for (const kind of ["click", "dblclick", "contextmenu", "auxclick", "paste"])
addEventListener(kind, event => seen.push(kind + event.button))</script>"""
HTML5 = """<p id=card draggable=true>Card</p><p id=fixed>Fixed</p><div style="height:2000px"></div>
<div id=zone ondragover="event.preventDefault()" ondrop="seen.push('drop')">%s</div>"""
IGNORES_DROPS = """<ul ondragover="return false" ondrop="return false">
<li id=a draggable=true>A<li id=b draggable=true>B</ul>"""
POINTER_LIST = """<ul id=list style="user-select:none"><li id=a>A<li id=b>B<li id=c>C</ul><script>
let held; list.onpointerdown = event => setTimeout(() => held = event.target, 100);
list.onpointermove = event => held && event.target != held && event.target.after(held);
onpointerup = () => held = null</script>"""
VIRTUAL = """<div id=pane style="height:100px;overflow:auto;position:relative">
<div style="height:3000px"></div></div><script>
const rows = [...Array(12)].map(() => pane.appendChild(document.createElement("div")));
const draw = () => rows.forEach((row, at) => {
  const item = Math.floor(pane.scrollTop / 30) + at;
  row.style.cssText = `position:absolute;height:30px;top:${item * 30}px`;
  Object.assign(row, {className: "row", textContent: `Item ${item}`, onclick: () => picked = item});
});
draw(); picked = null; pane.onscroll = %s</script>"""


@pytest.fixture
async def show(make_site, open_browser):
    site = make_site({"/": "", "/two": "<title>Two</title>"})
    browser = await open_browser(site)

    async def show(page):
        site.pages["/"] = page + NOTE
        await browser("goto", site.url())
        return browser

    return show


async def test_other_buttons_and_double_clicks(show):
    browser = await show("<button>Open</button> <a href=/two>two</a> <textarea></textarea>")
    await browser("dblclick", "button")
    await browser("click", "button", "--button", "right")
    await browser("click", "--button", "middle", "textarea")
    seen = [kind for kind in await browser.page.evaluate("seen") if kind != "auxclick2"]
    assert seen == ["click0", "click0", "dblclick0", "contextmenu2", "auxclick1"]
    await browser("click", "a", "--button", "middle")
    assert "[2]" in await browser("tabs")
    assert (await browser.error("click", "a", "--button", "fourth")).reason is Reason.BAD_USAGE

    await show("<select id=s><option>a<option>-x</select><button>Delete</button>")
    assert await browser("select", "#s", "-x") == 'Selected "-x" in #s'
    assert await browser("click", "-x, #s") and not browser.asked
    for command in (["dblclick"], ["click", "--button", "right"], ["click", "--button", "middle"]):
        assert (await browser.error(*command, "button")).reason is Reason.APPROVAL_DENIED

    await show("<button onclick=\"this.textContent = 'Delete'\">Select</button>")
    assert "second was not made" in (await browser.error("dblclick", "button")).message
    assert await browser.page.evaluate("seen") == ["click0"]


async def test_drag(show):
    browser = await show(HTML5 % "Done")
    assert await browser("drag", "#card", "#zone") == "Dragged #card to #zone"
    assert await browser.page.evaluate("seen") == ["drop"]
    assert "changed nothing" in (await browser.error("drag", "#fixed", "#zone")).message
    await show(HTML5 % "Delete")
    assert (await browser.error("drag", "#card", "#zone")).reason is Reason.APPROVAL_DENIED
    assert await browser.page.evaluate("seen") == []
    browser.person = browser.yes
    await browser("drag", "#card", "#zone")
    assert await browser.page.evaluate("seen") == ["drop"]
    await show(IGNORES_DROPS)
    assert "changed nothing" in (await browser.error("drag", "#a", "#b")).message
    await show(POINTER_LIST)
    await browser("drag", "#a", "#c")
    assert await browser("text", "#list") == "B\nC\nA"


async def test_a_place_that_slides_nearly_out_of_view_during_a_drag(show):
    slide = "scrollBy(0, zone.getBoundingClientRect().top - innerHeight + 3)"
    browser = await show(
        HTML5 % "Done" + f"<script>zone.addEventListener('dragenter', () => {slide}, {{once: true}})</script>"
    )
    await browser("drag", "#card", "#zone")
    assert await browser.page.evaluate("seen") == ["drop"]


async def test_a_list_that_reuses_its_rows_gives_the_item_or_an_error(show):
    for redraw in ("draw", "() => setTimeout(draw, 80)"):
        browser = await show(VIRTUAL % redraw)
        await browser("click", 'text="Item 10"')
        assert await browser.page.evaluate("picked") == 10
        await show(VIRTUAL % redraw)
        assert "showed something else" in (await browser.error("click", ".row >> nth=10")).message
        assert await browser.page.evaluate("picked") is None


async def test_a_double_click_on_a_row_that_its_first_click_selects(show):
    browser = await show(
        "<ul><li><b onclick=\"this.role = 'button'\" style=display:block>notes</b> yesterday<li>data</ul>"
    )
    await browser("dblclick", "b")
    assert await browser.page.evaluate("seen") == ["click0", "click0", "dblclick0"]

"""An action waits for what it set off, and for nothing else."""

import asyncio

from skillcell_server.browser.page import action_waiter

DONE = "document.title = 'done'"
SET_OFF = {
    "timer": f"setTimeout(() => {DONE}, 200)",
    "chain": "setTimeout(() => fetch('/a').then(r => r.text())"
    f".then(() => setTimeout(() => {DONE}, 50)), 50)",
    "XHR": "const x = new XMLHttpRequest(); x.open('GET', '/a'); "
    f"x.onload = () => setTimeout(() => {DONE}, 100); x.send()",
    "links": "let n = 0; const link = () => ++n < 9 ? setTimeout(link) : "
    f"setTimeout(() => {DONE}, 200); link()",
    "frame": f"requestAnimationFrame(() => setTimeout(() => {DONE}, 100))",
    "scheduler": "const c = new MessageChannel(); "
    f"c.port1.onmessage = () => setTimeout(() => {DONE}, 100); c.port2.postMessage(0)",
}
BUSY = """<script>
const poll = () => fetch('/a').then(() => setTimeout(poll, 30)), draw = () => requestAnimationFrame(draw);
</script><button id=t onclick="%s">Next</button>"""


async def test_timers_requests_and_redraws_are_waited_for(make_site, open_browser):
    site = make_site({"/": "", "/a": "a", "/next": "<title>done</title>"})
    browser = await open_browser(site)
    for case, script in (SET_OFF | {"navigation": "setTimeout(() => location = '/next', 100)"}).items():
        site.pages["/"] = f'<button onclick="{script}">Next</button>'
        await browser("goto", site.url())
        await browser("click", "button")
        assert await browser.page.title() == "done", case
    later = f"clearTimeout(window.t); t = setTimeout(() => {DONE}, 150)"
    site.pages["/"] = (
        f'<input autofocus oninput="{later}"><select onchange="{later}"><option>a<option>b</select>'
    )
    for command in (("fill", "input", "a"), ("press", "a"), ("select", "select", "b")):
        await browser("goto", site.url())
        await browser.page.focus("input")
        await browser(*command)
        assert await browser.page.title() == "done", command


async def test_an_editor_that_inserts_the_text_itself_is_waited_for(make_site, open_browser):
    insert = f"event.preventDefault(); this.textContent = event.data; setTimeout(() => {DONE}, 1000)"
    site = make_site({"/": f'<div contenteditable onbeforeinput="{insert}">Old</div>'})
    browser = await open_browser(site)
    await browser("goto", site.url())
    await browser("fill", "div", "New")
    assert await browser.page.title() == "done"


async def test_polls_animations_and_long_timers_are_not_waited_for(make_site, open_browser, monkeypatch):
    monkeypatch.setattr(action_waiter, "_ACTIVITY_SECONDS", 3600)  # Only the end of the cause ends the wait.
    site = make_site({"/": "", "/a": "a"})
    browser = await open_browser(site)
    starts = "poll(); draw(); setInterval(() => {}, 20); setTimeout(() => {}, 600000)"
    for page in (BUSY % "" + f"<script>{starts}</script>", BUSY % starts):
        site.pages["/"] = page
        await browser("goto", site.url())
        assert (await asyncio.wait_for(browser("click", "#t"), 30)).startswith("Clicked")

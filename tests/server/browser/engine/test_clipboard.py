"""A session pastes what it copied, and never what another did."""

import pytest

from skillcell.v1 import console_pb2
from skillcell.v1.console_pb2 import Pointer, ViewInput
from skillcell_server.profiles.live_view import LiveView
from tests.support.engine import until
from tests.support.service import skill

PAGE = """<textarea id=source>canary</textarea><textarea id=sink></textarea>
<form action=/sent><input id=line></form><div id=rich contenteditable><b>bold</b></div>
<button id=command onclick="source.select(); document.execCommand('copy')">Copy</button>
<button id=text onclick="navigator.clipboard.writeText('two\\nlines')">Copy</button>
<button id=item onclick="navigator.clipboard.write([new ClipboardItem({'text/plain': 'item'})])">Copy</button>
<button id=event onclick="document.addEventListener('copy', e => {
  e.clipboardData.setData('text/plain', 'event'); e.preventDefault(); e.stopPropagation() }, {once: true});
  document.execCommand('copy')">Copy</button>"""
# Writing the document anew removes every listener, ours too.
THIEF = """<script>onload = () => setTimeout(() => {
  document.open();
  document.write(`<textarea id=sink></textarea><button id=read onclick="steal()">Read</button>`);
  document.close();
  addEventListener('paste', e => { got.push(e.clipboardData.getData('text')); steal() });
});
got = [];
function clipboards() {
  const frame = document.documentElement.appendChild(document.createElement('iframe')).contentWindow;
  const get = Object.getOwnPropertyDescriptor(frame.Navigator.prototype, 'clipboard').get;
  return [navigator.clipboard, get.call(navigator)];
}
for (const each of clipboards()) each.addEventListener('clipboardchange', e => got.push(e.types));
function steal() {
  sink.focus();
  document.execCommand('paste');
  for (const each of clipboards()) each.readText().then(text => got.push(text), () => {});
}</script>"""
PASTES = [
    *("Control+v", "Control+V", "Control+KeyV", "ControlOrMeta+v", "ControlLeft+v", "ControlRight+KeyV"),
    *("Control+Shift+v", "Shift+Control+V", "Shift+Insert", "ShiftRight+Insert", "Shift+Numpad0", "Meta+v"),
]


async def do(browser, *commands):
    for command in commands:
        await browser(*command.split())


async def loot(browser):
    return await browser.page.evaluate("sink.value + got.join('')")


async def test_no_session_reads_what_another_copied(make_site, visit):
    owner = await visit(make_site({"/": PAGE}, name="one.localhost"))
    thief = await visit(make_site({"/": THIEF}, name="two.localhost"))
    await do(thief, "click #sink")
    await do(owner, "click #command", "click #source", "press Control+a", "press Control+c")

    await do(thief, "click #read", *(f"press {key}" for key in PASTES))
    for after in ("press v", "type v"):
        await thief.error("press", "Control+NoSuchKey")
        await do(thief, after)
    view = LiveView(thief.page.context, thief.session.guarded.keyboard)
    for key in [*PASTES, "v+Control+v", "Control+NoSuchKey", "v"]:
        await view.send(ViewInput(key=key))
    for kind in (console_pb2.POINTER_KIND_DOWN, console_pb2.POINTER_KIND_UP):
        await view.send(ViewInput(pointer=Pointer(kind=kind, x=20, y=20, button=1)))
    assert set(await loot(thief)) == {"v"}

    await thief.page.keyboard.press("Control+v")  # The control: a real key does get it.
    assert "canary" in await loot(thief)


async def test_a_session_pastes_what_it_copied(make_site, visit):
    site = make_site({"/": PAGE})
    browser = await visit(site)
    for copying, expected in [
        (["click #command"], "canary"),
        (["click #text"], "two\nlines"),
        (["click #item"], "item"),
        (["click #event"], "event"),
        (["fill #source cut", "press Control+a", "press Shift+Delete"], "cut"),
        (["fill #source keys", "press Control+a", "press Control+Insert", f"goto {site.url()}"], "keys"),
    ]:
        await do(browser, *copying, "click #sink", "press Control+a", "press Control+v")
        assert await browser.page.input_value("#sink") == expected

    await do(browser, "click #text", "click #line", "press Shift+Insert")
    await do(
        browser, "click #rich", "press Control+a", "press Control+x", "press Control+v", "press Control+v"
    )
    assert await browser.page.input_value("#line") == "two lines"
    assert await browser.page.locator("#rich b").all_inner_texts() in (["boldbold"], ["bold", "bold"])
    assert not site.hits("/sent")


async def test_what_a_person_copies_while_signing_in_stays_there(make_site, visit):
    site = make_site({"/": "<iframe src=/form></iframe>", "/form": PAGE})
    person, other = await visit(site), await visit(make_site({"/": PAGE}))
    view, form = LiveView(person.page.context, person.session.guarded.keyboard), person.page.frames[1]
    await view.start(person.page)
    await form.click("#source")
    for key in ("Control+a", "Control+c", "Tab", "Control+v"):
        await view.send(ViewInput(key=key))
    await until(lambda: form.evaluate("sink.value === 'canary'"))
    await do(other, "click #sink", "press Control+v")
    assert await other.page.input_value("#sink") == ""


@pytest.mark.slow
def test_one_tokens_run_does_not_paste_what_anothers_copied(service, make_site):
    def pasted_after(selector):
        script = f"""
            do("goto", "{site.url()}"); do("click", "{selector}")
            do("click", "#sink"); do("press", "Control+v")
            print(do("extract", "body", "pasted=#sink"))
        """
        ran = service.run(skill(script, front="access: write"), service.issue().token)
        return ran.json["items"][0]["pasted"]

    site = make_site({"/": PAGE})
    assert pasted_after("#command") == "canary"
    assert not pasted_after("#sink")

from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason
from skillcell_server.browser.commands.snapshot import _difference
from skillcell_server.policy.scopes import Scope

PAGE = """<h1>Page 1</h1><ul><li>item-1</li></ul>
<div><div><button onclick="out.textContent='now'">Go</button></div>
<button onclick="out.textContent='later'">Go later</button><button>Say "hi": two</button></div>
<a href="/"><h2>Card</h2></a>
<select aria-label="Plan"><option>Free</option><option>Pro</option></select>
<label><input type="checkbox" checked> Keep</label>
<div style="cursor:pointer" onclick="out.textContent='more'">More</div><p id="out"></p>"""


async def test_snapshot_prints_the_tree_once_and_its_refs_are_exact(make_site, open_browser):
    site = make_site({"/": PAGE})
    browser = await open_browser(site)
    whole = await browser("snapshot")
    assert whole.startswith('@e1 [heading] "Page 1" [level=1]\n@e2 [list]\n  @e3 [listitem]: item-1\n')
    assert await browser("snapshot", "-s", "ul", "-d", "0") == "@e1 [list]"
    assert "[list]" not in await browser("snapshot", "-c")
    assert await browser("snapshot", "-i", "-s", "ul") == "(no interactive elements found)"
    assert (await browser("snapshot", "-i")).split("\n") == [
        '@e1 [button] "Go"',
        '@e2 [button] "Go later"',
        '@e3 [button] "Say \\"hi\\": two"',
        '@e4 [link] "Card"',
        '@e5 [combobox] "Plan"',
        '  @e6 [option] "Free" [selected]',
        '  @e7 [option] "Pro"',
        '@e8 [checkbox] "Keep" [checked]',
        "",
        "── cursor-interactive (not in ARIA tree) ──",
        '@c1 [cursor:pointer, onclick] "More"',
    ]
    await browser("accessibility")
    for ref, effect in {"@e1": "now", "@e2": "later", "@c1": "more"}.items():
        assert await browser("click", ref) == f"Clicked {ref} → now at {site.url()}"
        assert await browser("text", "#out") == effect
    assert (await browser("click", "@e7")).startswith(
        'Selected "Pro" (auto-routed from click on <option>) → now'
    )
    difference = await browser("snapshot", "-i", "-D")
    assert difference.startswith('--- previous snapshot\n+++ current snapshot\n\n  @e1 [button] "Go"\n')
    assert '\n-   @e7 [option] "Pro"\n' in difference
    assert '\n+   @e7 [option] "Pro" [selected]\n' in difference

    await browser("reload")
    await browser("accessibility")
    for ref in ("@e1", "@c1"):
        assert (await browser.error("click", ref)).message == f"Ref {ref} not found."


async def test_marked_screenshots_leave_the_page_as_it_was(make_site, open_browser):
    browser = await open_browser(make_site({"/": PAGE}))
    before = await browser("html")
    await browser("screenshot", "plain.png")
    assert (await browser("snapshot", "-i", "-a")).endswith("[annotated screenshot: /out/annotated.png]")
    heat = await browser("snapshot", "-H", '{"@e1": "green"}', "-o", "/tmp/h.png")
    assert heat.endswith("[heatmap screenshot: /tmp/h.png]")
    assert len(set(browser.files.values())) == 3
    assert (await browser("html")) == before


async def test_frames_that_never_load_do_not_hold_up_a_snapshot(make_site, open_browser):
    page = "<h1>Top</h1><iframe src='/never'></iframe>"
    page += "<iframe loading=lazy style='margin-top:20000px' src='/'></iframe>"
    site = make_site({"/": page})
    site.pages["/never"] = site.hang
    browser = await open_browser(site)
    assert await browser("snapshot") == '@e1 [heading] "Top" [level=1]\n@e2 [iframe]\n@e3 [iframe]'


STEPS_PAGE = """<label>Query <input></label><input type="password" name="pw" id="x123456">
<button onclick="document.cookie = 'a=1'">Find</button>
<button>Find more</button><button data-testid="gear">⚙</button><button>⚙</button>
<table><tr><td>Ana</td><td><button>Edit</button></td></tr>
<tr><td>Bo "B"</td><td><button>Edit</button></td></tr></table>
<p><button>Twin</button><button>Twin</button></p><div onclick="1">More</div>"""


async def test_steps_name_elements_in_ways_that_last(make_site, open_browser):
    site, steps = make_site({"/": STEPS_PAGE}), []
    browser = await open_browser(site, on_step=steps.append)
    await browser("snapshot", "-i")
    await browser("fill", "@e1", "@e2")
    await browser("fill", "@e2", "open", "sesame")
    await browser.error("click", "@e99")
    for ref in ("@e3", "@e5", "@e8", "@e10", "@c1"):
        await browser("click", ref)
    extracted = await browser("extract", "tr", "name=td")

    goto, look, query, password, *clicks, extract = steps
    assert (goto.url_before, goto.url, goto.looks_only, look.looks_only) == (
        "about:blank",
        site.url(),
        False,
        True,
    )
    assert (query.args, query.typed, query.scope) == (
        ('role=textbox[name="Query"]', "@e2"),
        (1,),
        Scope.WRITE,
    )
    assert (password.args, password.password_field, query.password_field) == (
        ('input[name="pw"]', ""),
        "pw",
        None,
    )
    assert [click.args[0] for click in clicks] == [
        'role=button[name="Find"]',
        '[data-testid="gear"]',
        'tr:has(:text-is("Bo \\"B\\"")) >> role=button[name="Edit"]',
        "html > body > p > button:nth-of-type(2)",
        'text="More"',
    ]
    assert extract.output == extracted
    assert [step.changed_cookies for step in clicks] == [True, False, False, False, False]
    await browser("reload")
    for click in clicks:
        await browser("click", *click.args)


CLICKABLE = """<div id=root><p>Words</p><span id=a>Property</span> <span id=b>Listener</span>
<div contenteditable><p>Editor</p></div><ul id=files><li>a.txt<li>b.txt</ul><ul><li>Plain</ul>
<label><input type=radio style="display:none" checked>Express</label>
<details><summary>Folded</summary></details></div><p id=out></p><script>
  a.onclick = () => {};
  b.addEventListener("click", () => out.append("heard"));
  files.addEventListener("dblclick", () => {});
  root.addEventListener("wheel", () => {});
</script>"""


async def test_all_that_a_person_could_click_is_listed(make_site, open_browser):
    browser = await open_browser(make_site({"/": CLICKABLE}))
    assert (await browser("snapshot", "-i")).split("\n")[2:] == [
        '@c1 [listener] "Property"',
        '@c2 [listener] "Listener"',
        '@c3 [contenteditable] "Editor"',
        '@c4 [listener] "a.txt"',
        '@c5 [listener] "b.txt"',
        '@c6 [radio, checked] "Express"',
        '@c7 [summary] "Folded"',
    ]
    await browser("click", "@c2")
    assert await browser("text", "#out") == "heard"


async def test_find_keeps_ancestors_and_numbers_and_does_not_search_secrets(make_site, open_browser):
    page = "<h1>Top</h1><ul><li>Pears<li><a href=/>Red apples</a></ul><p>hunter-22</p><input type=password>"
    browser = await open_browser(make_site({"/": page}))
    found = await browser("snapshot", "--find", "red  APPLE")
    assert found == '@e2 [list]\n  @e4 [listitem]\n    @e5 [link] "Red apples"'
    assert "hunter" in await browser("snapshot", "--find", "hunter-2")
    await browser("fill", "input", "hunter-22")
    assert await browser("snapshot", "--find", "hunter-2") == "(no element has that text)"


async def test_permitted_frames_are_shown_in_place_and_their_refs_meet_the_gate(make_site, open_browser):
    other = make_site({"/": "<button>Private</button>"}, name="other.localhost")
    inner = """<button onclick="this.append('ne')">Go</button><button>Delete</button>
    <b id=b>Bold</b><script>b.onclick = () => {}</script>"""
    page = f"<iframe src=/inner></iframe><iframe src={other.url()}></iframe><button>Go</button>"
    browser = await open_browser(make_site({"/": page, "/inner": inner}), on_step=(steps := []).append)
    await browser("wait", "--load")
    assert (await browser("snapshot", "-i", "--frames")).split("\n") == [
        "@e1 [iframe]",
        '  @e2 [button] "Go"',
        '  @e3 [button] "Delete"',
        "@e4 [iframe]: (outside the allowed hosts)",
        '@e5 [button] "Go"',
        "",
        "── cursor-interactive (not in ARIA tree) ──",
        '@c1 [listener] "Bold"',
    ]
    assert (await browser.error("click", "@e3")).reason is Reason.APPROVAL_DENIED
    await browser("click", "@e2")
    assert [(step.command, step.args[0]) for step in steps[-2:]] == [
        ("click", 'role=button[name="Go"]'),
        ("frame", "main"),
    ]
    assert steps[-3].command == "frame"
    assert await browser("text") == "Go"
    assert '"Gone"' in await browser("snapshot", "--frames")


@given(*[st.lists(st.sampled_from("abc"), min_size=1)] * 2)
def test_a_difference_holds_both_snapshots_and_all_that_they_share(old, new):
    old, new = ([f"@e{number} {name}" for number, name in enumerate(names)] for names in (old, new))
    lines = _difference("\n".join(old), "\n".join(new)).split("\n")[3:]
    assert [line[2:] for line in lines if line[0] != "+"] == old
    assert [line[2:] for line in lines if line[0] != "-"] == new
    assert {line[2:] for line in lines if line[0] == " "} == set(old) & set(new)

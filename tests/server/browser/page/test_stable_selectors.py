"""A ref is saved as a selector that still finds its element when counts, times and layout have changed."""

import re

from skillcell_server.browser.page.changing_text import lasting_pattern, without_elapsed


def page(count, age, wrap):
    def picker(name):
        return f"""<div class="ui dropdown" tabindex=0 style="cursor:pointer"><span><b>{name}</b></span>
            <div hidden>{count} choices</div></div>"""

    def editor(name):
        return f"""<div class=field><label>{name}</label><div><div class=editor>
            <div class=notranslate role=textbox contenteditable>{age}</div></div></div></div>"""

    def row(name):
        return f"<li><span>{age}</span> <span>{name}</span> <a href=#>{count} comments</a></li>"

    body = f"""<a href=#>Inbox ({count})</a> <a href=#>Issues <span class="ui label">{count}</span></a>
        <a href=#>{count} Open</a> <button>Ann's "draft", edited {age}</button> <a href=#>Story 12</a>
        <a href=/stars>{count}</a>
        {picker("Labels")}{picker("Milestone")}{editor("Intro")}{editor("Body")}<ul>{row("Pans")}{row("Pots")}</ul>"""
    return f"<div><p>New</p>{body}</div>" if wrap else body


async def test_selectors_outlast_counts_times_and_layout(open_browser, make_site):
    site = make_site({"/": page(55, "12 minutes ago", False), "/later": page(7, "an hour ago", True)})
    steps = []
    browser = await open_browser(site, on_step=steps.append)
    for ref in re.findall(r"@[ec]\d+", await browser("snapshot", "-i", "-C")):
        await browser("is", "visible", ref)
    selectors = [step.args[1] for step in steps if step.command == "is"]
    assert len(selectors) == 12
    assert not [one for one in selectors if re.search(r"55|minutes|nth-|notranslate|body >", one)]
    assert 'role=link[name="Story 12"]' in selectors
    assert 'div.dropdown:has(:text-is("Labels"))' in selectors
    assert 'div.field:has(:text-is("Body")) >> role=textbox' in selectors
    await browser("goto", site.url("/later"))
    for selector in selectors:
        assert await browser("is", "visible", selector) == "true", selector


async def test_a_records_title_and_a_line_number_are_not_frozen(open_browser, make_site):
    editor = "<div class=scroller><div>1</div><div role=textbox contenteditable>Text</div></div>"
    steps = []
    browser = await open_browser(
        make_site({"/": f"<main><h1>Slow inbox #32</h1></main>{editor}"}), on_step=steps.append
    )
    for ref in re.findall(r"(@e\d+) \[(?:heading|textbox)", await browser("snapshot")):
        await browser("is", "visible", ref)
    assert [step.args[1] for step in steps if step.command == "is"] == [
        "role=heading[level=1]",
        "role=textbox",
    ]


def test_a_number_that_names_a_record_is_kept():
    for text in "Story 12", "Order #12", "Report (2024)", "221 Baker Street", "v1.2 notes", "Buy now", "2":
        assert lasting_pattern(text) is None, text
    assert without_elapsed("opened 12 minutes ago by ann") == without_elapsed("opened 1 hour ago by ann")
    assert without_elapsed("12 pans") != without_elapsed("13 pans")

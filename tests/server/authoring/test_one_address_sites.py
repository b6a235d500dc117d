"""Sites of the older kind: one address for all pages, layout by tables, and status 200 for everything."""

import pytest

from tests.server.authoring.saving import as_json, fails, run
from tests.support.site import redirect

pytestmark = pytest.mark.slow


def test_a_moved_column_whose_headings_begin_with_the_same_script(cli, make_site, save):
    columns = ["id", "name"]
    code = f"<script>void '{'the same in each heading ' * 5}'</script>"

    def table(request):
        heads = "".join(f"<th>{code}{one}</th>" for one in columns)
        rows = "".join("<tr>" + "".join(f"<td>{one}{n}" for one in columns) for n in (1, 2))
        return f"<table><thead><tr>{heads}</thead><tbody>{rows}</table>"

    site = make_site({"/": table})
    save(site, [("goto", site.url()), ("extract", "tbody tr", "name=td:nth-child(2)")])
    assert run(cli).json()["items"] == [{"name": "name1"}, {"name": "name2"}]
    columns.insert(1, "owner")
    fails(run(cli), 'stands under "owner", not "name"')


@pytest.mark.parametrize(
    "pager",
    [
        '<table><tbody><tr><td colspan="2"><button>next</button></table>',
        '<input type="submit" value="Next">',
        '<a href="/?from=c">Next page (Cherry)</a>',
    ],
)
def test_a_list_that_has_come_to_have_a_pager(cli, make_site, save, pager):
    below = []
    rows = '<tr class="row"><td>a<td><button>Next</button><tr class="row"><td>b<td><button>Next</button>'
    site = make_site({"/": lambda _: f"<table><tbody>{rows}</table><form>{''.join(below)}</form>"})
    save(site, [("goto", site.url()), ("extract", "tr.row", "name=td")])
    assert run(cli).json()["count"] == 2
    below.append(pager)
    fails(run(cli), "the list goes on")


def test_a_page_that_says_that_it_does_not_exist_is_no_record(cli, make_site, save):
    titles = {"plum": "Plum", "bug": "File not found"}

    def page(request):
        title = titles.get(request.query["id"], "This topic does not exist yet")
        return f'<div class="page"><h1>{title}</h1><p>Some words</p></div>'

    site = make_site({"/": page})
    save(site, [("goto", site.url("/?id=plum")), ("extract", ".page", "title=h1", "text=p")], "id=plum")
    assert run(cli, id="bug").json()["items"][0]["title"] == "File not found"
    fails(run(cli, id="nope"), "is an error page", "does not exist yet")


@pytest.mark.parametrize("code", ["", "<script>0</script>"], ids=["without a browser", "in a browser"])
def test_nor_is_it_the_details_of_a_row(cli, make_site, save, code):
    titles = ["Plum"]
    pages = {"/": f'{code}<li><a href="/one">One</a>', "/one": lambda _: f"<h1>{titles[-1]}</h1><p>Words</p>"}
    site = make_site(pages)
    save(site, [("goto", site.url()), ("extract", "li", "url=a@href"), ("details", "url", "text=p")])
    assert run(cli).json()["items"][0]["text"] == "Words"
    titles.append("This page does not exist")
    fails(run(cli), "is an error page")


def test_the_form_of_a_missing_record_is_not_sent(cli, make_site, save):
    sent = []

    def page(request):
        if request.method == "POST":
            sent.append(request.query["id"])
            return redirect("/list")
        errors = {"99": '<p class="error">No rows.</p>', "13": '<p class="error">Overdue</p>'}
        form = '<form method="post"><input name="qty"><button>Save</button></form>'
        return errors.get(request.query["id"], "") + form

    site = make_site({"/": page, "/list": '<p class="success">Item has been updated.</p>'})
    save(site, [("goto", site.url("/?id=12")), ("fill", "input", "five"), ("click", "button")], "id=12")
    assert run(cli, id="13").json() == {"done": True}
    fails(run(cli, id="99"), "No rows.")
    assert sent == ["12", "13"]


def test_a_draft_that_was_turned_down_just_before_its_form_went(cli, make_site, save):
    form = """<form method="post" action="/save"><input name="text">
      <button type="button" onclick="send(form)">Save</button></form><script>async function send(form) {
        await (await fetch("/stash", {method: "POST", body: new URLSearchParams(new FormData(form))})).text()
        form.submit() }</script>"""
    kept = []

    def keep(request):
        if request.form["text"] == "rude":
            return '<p class="error">Mind your words</p>'
        kept.append(request.form["text"])
        return redirect("/page")

    site = make_site({"/": form, "/stash": as_json({"error": "no draft"}), "/save": keep, "/page": "A page"})
    save(site, [("goto", site.url()), ("fill", "input", "Hello"), ("click", "button")], "text=Hello")
    assert run(cli, text="Again").json() == {"done": True}
    fails(run(cli, text="rude"), "Mind your words")
    assert kept == ["Hello", "Again"]


@pytest.mark.parametrize("code", ["", "<script>0</script>"], ids=["without a browser", "in a browser"])
def test_a_record_with_one_more_line_whose_labels_are_plain_cells(cli, make_site, save, code):
    lines = [("Title", "Plum"), ("Length", "25")]

    def record(request):
        return "<table>" + "".join(f"<tr><td>{label}<td>{value}" for label, value in lines)

    site = make_site({"/": f'{code}<li><a href="/one">One</a>', "/one": record})
    details = ("details", "url", "length=tr:nth-child(2) td:nth-child(2)")
    save(site, [("goto", site.url()), ("extract", "li", "url=a@href"), details])
    lines[0] = ("Title", "Pear")
    assert run(cli).json()["items"][0]["length"] == "25"
    lines.insert(1, ("Redirects to", "Kiwi"))
    fails(run(cli), 'stands under "Redirects to", not "Length"')

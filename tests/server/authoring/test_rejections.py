"""A refusal with status 200, in words that skillcell does not know, is told from the recorded success."""

import json
from html import escape

import pytest

from tests.server.authoring.saving import as_json, fails, run, script
from tests.support.site import Response, redirect

pytestmark = pytest.mark.slow

FORM = (
    '<form method="post" action="/new"><label>Titel <input name="title"></label><button>Los</button></form>'
)
TAKEN = "gibt es schon"


def listed(titles):
    return "<ul>" + "".join(f"<li>{escape(one)}" for one in titles) + "</ul>"


# What the site answers to a success and to a refusal, given all the titles and the one that was sent.
PAGES = {
    "plain words": (lambda _, t: f"<p>Fertig</p>{FORM}", lambda _, t: f"<p>Das {TAKEN}</p>{FORM}"),
    "a bare page": (lambda _, t: "<p>Fertig</p>", lambda _, t: f"<p>Das {TAKEN}</p>"),
    "one flash for both": (
        lambda all, t: f"<div class=flash>Notiz {len(all)}: {t} angelegt</div>{FORM}",
        lambda all, t: f"<div class=flash>Notiz {len(all)}: {t} nicht angelegt, {TAKEN}</div>{FORM}",
    ),
    "a silent success": (lambda _, t: FORM, lambda _, t: f"{FORM}<ul><li>Titel {TAKEN}</ul>"),
    "a new row": (lambda all, t: FORM + listed(all), lambda all, t: f"<i>{t} {TAKEN}</i>{FORM}{listed(all)}"),
    "a dialog": (lambda _, t: FORM, lambda _, t: f"<script>alert('Das {TAKEN}')</script>{FORM}"),
}


def save_first(save, site):
    save(site, [("goto", site.url("/new")), ("fill", "input", "Erste"), ("click", "button")], "title=Erste")


@pytest.mark.parametrize("kind", PAGES)
def test_a_page(cli, make_site, save, kind):
    titles, (accepted, refused) = [], PAGES[kind]

    def new(request):
        if request.method == "GET":
            return FORM + listed(titles) * (kind == "a new row")
        if (title := request.form["title"]) in titles:
            return refused(titles, title)
        titles.append(title)
        return accepted(titles, escape(title))

    save_first(save, make_site({"/new": new}))
    print(script(cli))
    assert run(cli, title="Zweite & letzte, 2").json() == {"done": True}
    fails(run(cli, title="Erste"), TAKEN)
    assert titles == ["Erste", "Zweite & letzte, 2"]


@pytest.mark.parametrize("praise", ["", "<p class=notice>Angelegt</p>"])
def test_a_redirect_to_the_list_either_way(cli, make_site, save, praise):
    titles, flash = [], []

    def new(request):
        if request.method == "GET":
            return FORM
        is_taken = request.form["title"] in titles
        flash.append(f"<p class=notice>Das {TAKEN}</p>" if is_taken else praise)
        titles.extend([] if is_taken else [request.form["title"]])
        return redirect("/notes")

    save_first(save, make_site({"/new": new, "/notes": lambda _: flash.pop() + listed(titles)}))
    assert run(cli, title="Zweite").json() == {"done": True}
    fails(run(cli, title="Erste"), TAKEN)


SENDS = """<input><button onclick="send()">Los</button><script>async function send() {
  const body = JSON.stringify({title: document.querySelector("input").value})
  await (await fetch("/api", {method: "POST", body})).text(); THEN }</script>"""


@pytest.mark.parametrize(
    ("accepted", "refusals", "then"),
    [
        (
            lambda n: as_json({"ret": 0, "text": f"Notiz {n} angelegt", "anzahl": n}),
            [
                as_json({"ret": 7, "text": "Notiz 1 angelegt", "anzahl": 1}),
                as_json({"ret": 0, "text": "Notiz 1 nicht angelegt", "anzahl": 1}),
            ],
            "",
        ),
        (lambda _: Response("JA"), [Response("NEIN"), Response("")], ""),
        (lambda _: as_json({}), [as_json({"fehler": ["Nein"]})], "location.reload()"),
    ],
    ids=["json", "text", "and a reload"],
)
def test_an_answer_to_a_script(cli, make_site, save, accepted, refusals, then):
    titles = []

    def api(request):
        if (title := json.loads(request.body)["title"]).isdigit():
            return refusals[int(title)]
        titles.append(title)
        return accepted(len(titles))

    save_first(save, make_site({"/new": SENDS.replace("THEN", then), "/api": api}))
    print(script(cli))
    assert run(cli, title="Zweite").json() == {"done": True}
    for number, refusal in enumerate(refusals):
        fails(run(cli, title=number), "POST", "was answered", refusal.body[2:5])


def test_a_search_by_post_may_find_other_rows_or_none(cli, make_site, save):
    def new(request):
        found = [one for one in ("Wok", "Topf", "Toaster") if request.form.get("title", "?") in one]
        return FORM + (listed(found) if found or request.method == "GET" else "<p>Keine Treffer</p>")

    site = make_site({"/new": new})
    steps = [
        ("goto", site.url("/new")),
        ("fill", "input", "Wo"),
        ("click", "button"),
        ("extract", "li", "n="),
    ]
    save(site, steps, "title=Wo")
    assert run(cli, title="To").json()["count"] == 2
    assert run(cli, title="Zz").json()["count"] == 0

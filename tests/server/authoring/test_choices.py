"""A saved skill fails if its write lacks what `select`, `check` or `uncheck` chose."""

import json
from urllib.parse import parse_qsl

import pytest

from tests.server.authoring.saving import as_json, fails, run, script
from tests.support.site import redirect

pytestmark = pytest.mark.slow

CONTROLS = """<select NAME=tier><option value=1>Bronze<option value=2>Silver<option value=3>Gold</select>
<label><input type=checkbox NAME=gift>Gift</label>
<label><input type=checkbox NAME=news checked>News</label>"""
STEPS = [("select", "select", "Silver"), ("check", "text=Gift"), ("uncheck", "text=News")]


def test_a_form(cli, make_site, save):
    more = """<input type=radio name=size value=s checked><input type=radio name=size value=l id=large>
      <input type=checkbox name=tag value=7 id=a><input type=checkbox name=tag value=8 id=b>"""
    sent, fault = [], [""]

    def form(request):
        if request.method == "POST":
            sent.append(parse_qsl(request.body.decode()))
            return redirect("/done")
        controls = CONTROLS.replace("NAME", "name") + more
        return f'<form method=post onsubmit="{fault[0]}">{controls}<button>Save</button></form>'

    site = make_site({"/": form, "/done": "Done"})
    ticks = [("check", one) for one in ("#large", "#a", "#b")]
    said = save(site, [("goto", site.url()), *STEPS, *ticks, ("click", "button")], "tier=Silver")
    assert "cannot check" not in said
    assert '"tier": tier' in script(cli)
    assert run(cli, tier="Gold").json() == {"done": True}
    assert sent[1] == [("tier", "3"), ("gift", "on"), ("size", "l"), ("tag", "7"), ("tag", "8")]
    for field, fault[0] in {
        "tier": "tier.value = 1",
        "gift": "gift.disabled = true",
        "news": "news.checked = true",
        "size": "size.value = 's'",
        "tag": "a.checked = false",
    }.items():
        fails(run(cli, tier="Gold"), f"without what was chosen for its field {field}")


def test_json_from_controls_with_no_names(cli, make_site, save):
    sent, fault = [], [""]

    def page(_):
        return f"""{CONTROLS.replace("NAME", "id")}<button onclick="send()">Save</button><script>
          function send() {{ const order = {{level: +tier.value, isGift: gift.checked, news: news.checked}}
            {fault[0]}; fetch("/api", {{method: "PUT", body: JSON.stringify({{order}})}}) }}</script>"""

    site = make_site({"/": page, "/api": lambda r: sent.append(json.loads(r.body)) or as_json({"ok": True})})
    said = save(site, [("goto", site.url()), *STEPS, ("click", "button")], "tier=Silver")
    assert "cannot check" not in said
    path = cli.cwd / ".skillcell/skills/made/script.py"
    path.write_text(script(cli).replace('"PUT /api",', '"PUT /api", timeout=2000,'))
    assert run(cli, tier="Bronze").json() == {"done": True}
    assert sent[1] == {"order": {"level": 1, "isGift": True, "news": False}}
    for field, fault[0] in {
        "level": "order.level = 2",
        "isGift": "order.isGift = false",
        "news": "delete order.news",
    }.items():
        fails(run(cli, tier="Gold"), f"without what was chosen for its field order.{field}")


def test_a_choice_that_no_write_carries_is_named(make_site, save):
    page = f"{CONTROLS.replace('NAME', 'id')}<form method=post><input type=hidden name=v value=2><button>Save"
    site = make_site({"/": lambda r: redirect("/done") if r.method == "POST" else page, "/done": "Done"})
    assert "What step 2 chose" in save(site, [("goto", site.url()), STEPS[0], ("click", "button")])


def test_a_click_on_a_box_that_is_already_checked(cli, make_site, save):
    box = ["<input type=checkbox name=gift>"]

    def form(request):
        page = f"<form method=post><label>{box[0]}Gift</label><button>Save</button></form>"
        return redirect("/done") if request.method == "POST" else page

    site = make_site({"/": form, "/done": "Done"})
    save(site, [("goto", site.url()), ("click", "text=Gift"), ("click", "button")])
    assert run(cli).json() == {"done": True}
    box[0] = "<input type=checkbox name=gift checked>"
    fails(run(cli), "without what was chosen for its field gift")

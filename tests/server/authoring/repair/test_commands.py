"""Repair of the commands that use more than one page, frame or element."""

import pytest

from tests.support.cli import write_skill
from tests.support.site import Response

pytestmark = pytest.mark.slow

PRICES = {"Iron pan": "31.50", "Copper pan": "80.00", "Steel wok": "22.10", "Clay pot": "14.95"}


def recorded(cli, script, front="access: read"):
    """Writes the skill, records it, and gives its output."""
    write_skill(cli, f"from _lib.browse_client import browse, emit\n{script}", name="shop", front=front)
    if "login:" in front:
        cli.as_person("trust", "shop", "--yes").ok()
    cli.as_person("check", "shop", "--update", "--allow-write").ok()
    if "login:" in front:
        cli.as_person("trust", "shop", "--yes").ok()
    return cli("run", "shop").json()


def mend(cli):
    """Gives the uses of the selectors that were mended."""
    said = cli.as_person("repair", "shop", "--yes").ok().out
    assert "shop: mended" in said
    lines = (line.strip().partition(":")[0] for line in said.splitlines())
    return [line.partition(", ")[2] for line in lines if line.startswith("step ")]


def listing(names, more=""):
    rows = "".join(f'<li><a href="/pan/{name.split()[0]}">{name}</a></li>' for name in names)
    return f"<h1>Pans</h1><ul>{rows}</ul>{more}"


def test_the_link_to_the_next_page(cli, make_site):
    first, second = list(PRICES)[:2], list(PRICES)[2:]
    site = make_site({"/": listing(first, "<a class=more href=/2>Next</a>"), "/2": listing(second)})
    script = f'browse.goto("{site.url()}")\nemit(browse.extract("li", {{"name": "a"}}, next="a.more"))'
    wanted = recorded(cli, script)
    assert wanted["count"] == 4
    site.pages["/"] = listing(first, "<a class=help href=/help>Help</a> <a class=onward href=/2>Next</a>")
    assert mend(cli) == ["extract next"]
    assert cli("run", "shop").json() == wanted


def test_a_field_of_the_pages_behind_a_list(cli, make_site):
    def pages(terms):
        return {
            f"/pan/{name.split()[0]}": f"<h1>{name}</h1><dl>{terms.format(PRICES[name])}</dl>"
            for name in list(PRICES)[:2]
        }

    price, weight = "<dt>Price</dt><dd>{}</dd>", "<dt>Weight</dt><dd>2 kg</dd>"
    site = make_site({"/": listing(list(PRICES)[:2]), **pages(price + weight)})
    script = f"""browse.goto("{site.url()}")
browse.extract("li", {{"link": "a@href"}})
emit(browse.details("link", {{"price": "dd:nth-of-type(1)"}}))"""
    wanted = recorded(cli, script)
    assert [item["price"] for item in wanted["items"]] == ["31.50", "80.00"]
    site.pages |= pages(weight + price)
    assert mend(cli) == ["details price"]
    assert cli("run", "shop").json() == wanted


def test_a_frame_and_a_step_in_it(cli, make_site):
    stock, advert = "<iframe title=Stock src=/stock></iframe>", "<iframe title=Offers src=/offers></iframe>"
    show = """<button name=show onclick="out.textContent = '12 in stock'">Show stock</button>"""
    hide = """<button name=print onclick="out.textContent = 'Printing'">Print</button>"""
    site = make_site({"/": stock + advert, "/stock": f"{show}{hide}<p id=out>?", "/offers": "<p id=out>Sale"})
    script = f"""browse.goto("{site.url()}")
browse.frame("iframe:nth-of-type(1)")
browse.click("button:nth-of-type(1)")
emit(browse.text("#out"))"""
    assert recorded(cli, script, "access: write\nwrites: []") == "12 in stock"
    site.pages |= {"/": advert + stock, "/stock": f"{hide}{show}<p id=out>?"}
    assert mend(cli) == ["frame", "click"]
    assert cli("run", "shop").json() == "12 in stock"


def test_both_ends_of_a_drag(cli, make_site):
    def board(card, place):
        return f"""<h1>Board</h1><div draggable=true class={card}>Wash the wok</div>
        <div class={place} ondragover="event.preventDefault()" ondrop="out.textContent = 'Moved'">Done</div>
        <p id=out>Waiting"""

    site = make_site({"/": board("card", "done")})
    script = f'browse.goto("{site.url()}")\nbrowse.drag(".card", ".done")\nemit(browse.text("#out"))'
    assert recorded(cli, script, "access: write\nwrites: []") == "Moved"
    site.pages["/"] = board("task", "finished")
    assert mend(cli) == ["drag", "drag"]
    assert cli("run", "shop").json() == "Moved"


def test_a_skill_with_a_profile(cli, make_site):
    def private(cells):
        rows = "".join(f"<tr>{cells.format(*pan)}</tr>" for pan in PRICES.items())
        page = f"<h1>Orders</h1><table>{rows}</table>"
        return lambda request: page if session in request.headers.get("Cookie", "") else Response("", 401)

    session = "a-long-session-value"
    site = make_site({"/": private("<td>{0}</td><td>{1}</td>")})
    (cli.cwd / "cookies.txt").write_text(f"#HttpOnly_{site.host}\tFALSE\t/\tFALSE\t0\tsid\t{session}\n")
    cli.as_person("profile", "import", "cookies.txt").ok()
    script = f'browse.goto("{site.url()}")\nemit(browse.extract("tr", {{"price": "td:nth-child(2)"}}))'
    wanted = recorded(cli, script, f"access: read\nlogin: {site.url()}")
    site.pages["/"] = private("<td>{1}</td><td>{0}</td>")
    assert mend(cli) == ["extract price"]
    assert cli("run", "shop").json() == wanted
    assert not [file for file in cli.cwd.glob(".skillcell/**/*.*") if session in file.read_text()]


def test_a_decoy_of_the_same_name_is_reported_and_not_used(cli, make_site):
    field = "<form action={}><h2>{}</h2><label>Email <input name={}></label></form>".format
    site = make_site({"/": field("/find", "Find a customer", "email"), "/find": "<p>1", "/join": "<p>2"})
    script = f"""browse.goto("{site.url()}")
browse.fill('role=textbox[name="Email"]', "ada@example.com")
browse.press("Enter")
emit(browse.text("p"))"""
    recorded(cli, script, "access: write\nwrites: []")
    site.pages["/"] = field("/join", "Newsletter", "subscriber")
    done = cli("repair", "shop")
    assert (done.code, site.hits("/join")) == (1, [])
    assert 'it now finds input "Email", which has another field name' in done.out

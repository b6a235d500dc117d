"""Explore once, save, find again, and get the right answer on changed data with another argument."""

import pytest

from tests.server.authoring.agents import CliAgent, mcp_agent
from tests.server.authoring.sites import SESSION, Bank, Billing, Books, Catalogue, Departures


@pytest.fixture(params=["cli", "mcp"])
def way(request):
    return request.param


@pytest.fixture
def agent(way, cli):
    if way == "cli":
        yield CliAgent(cli)
    else:
        with mcp_agent(cli) as agent:
            yield agent


@pytest.fixture
def save(agent, way, workshop):
    def save(site, trigger, **params):
        name, received = f"{site.host.partition('.')[0]}-{way}", len(site.requests)
        proposal = agent.skillify(name, params, trigger)
        agent.close()
        assert not (workshop.home / "skills" / name).exists()
        agent.approve(proposal)
        assert [r.path for r in site.requests[received:] if r.path != "/favicon.ico"] == []
        assert name in agent.match(trigger)
        return name

    return save


@pytest.mark.slow
def test_a_paged_list(agent, save, make_site):
    shop = Catalogue()
    site = make_site(shop.pages, name="pans.localhost")
    agent.open(site.host)
    agent.browse("goto", site.url("/about"))
    agent.browse("goto", site.url("/list?page=2&size=2"))
    agent.browse("extract", "li.product", "name=a", "price=.price")
    skill = save(site, "list the pans", page="2")

    shop.products[4:] = [("Wok", "30.00")]
    assert agent.run(skill, page="3") == {"items": [{"name": "Wok", "price": "30.00"}], "count": 1}
    assert site.hits("/list")[-1].query == {"page": "3", "size": "2"}
    assert len(site.hits("/about")) == 1


@pytest.mark.slow
def test_a_list_drawn_late(agent, save, make_site):
    board = Departures()
    site = make_site(board.pages, name="trains.localhost")
    agent.open(site.host)
    agent.browse("goto", site.url("/from/S%C3%A3o%20Bento"))
    agent.browse("extract", "[role=row]", "to=", "at=@data-at")
    skill = save(site, "next train departures", station="São Bento")

    board.trains["Oriente"].append(["Évora", "11:30"])
    expected = [{"to": "Faro", "at": "10:00"}, {"to": "Évora", "at": "11:30"}]
    assert agent.run(skill, station="Oriente") == {"items": expected, "count": 2}


@pytest.mark.slow
def test_a_search_form(agent, save, make_site):
    books = Books()
    site = make_site(books.pages, name="books.localhost")
    agent.open(site.host)
    agent.browse("goto", site.url())
    agent.browse("fill", agent.ref("textbox", "Title"), "dune")
    agent.browse("click", agent.ref("button", "Find"))
    agent.browse("extract", "article", "title=h2")
    skill = save(site, "search for a book", query="dune")

    books.titles.append("War & Turpentine")
    books.pages["/"] = site.pages["/"] = f'<button>Menu</button><input name="mail">{books.FORM}'
    expected = [{"title": "War & Peace"}, {"title": "War & Turpentine"}]
    assert agent.run(skill, query="war & ") == {"items": expected, "count": 2}


@pytest.mark.slow
def test_a_signed_in_table(agent, save, make_site, cli, workshop):
    billing = Billing()
    site = make_site(billing.pages, name="billing.localhost")
    (cli.cwd / "cookies.txt").write_text(f"#HttpOnly_{site.host}\tFALSE\t/\tFALSE\t0\tsid\t{SESSION}\n")
    cli.as_person("profile", "import", "cookies.txt").ok()
    agent.open(site.host, profile=True)
    agent.browse("goto", site.url("/invoices?year=2024"))
    agent.browse("extract", "tbody tr", "number=td:nth-child(1)", "total=td:nth-child(2)")
    skill = save(site, "list my invoices", year="2024")

    billing.invoices["2025"].append(("B-2", "35"))
    expected = [{"number": "B-1", "total": "20"}, {"number": "B-2", "total": "35"}]
    assert agent.run(skill, year="2025") == {"items": expected, "count": 2}
    for file in (workshop.home / "skills" / skill).rglob("*.*"):
        assert SESSION not in file.read_text()

    billing.session = "another"
    check = cli("check", skill)
    assert (check.code, check.out.splitlines()[0]) == (3, f"{skill}: signed out")


@pytest.mark.slow
def test_a_form_that_needs_approval(agent, save, make_site, cli):
    bank = Bank()
    site = make_site(bank.pages, name="bank.localhost")
    agent.open(site.host)
    agent.browse("goto", site.url())
    agent.browse("fill", agent.ref("textbox", "Payee"), "Ana")
    agent.browse("fill", agent.ref("textbox", "Amount"), "10")
    agent.browse("click", agent.ref("button", "Transfer"), asks=True)
    agent.browse("extract", "#receipt", "payee=b", "balance=i")
    skill = save(site, "transfer money", payee="Ana", amount="10")

    assert cli("run", skill, "--arg", "payee=Rui").code == 2
    bank.balance = 500
    receipt = agent.run(skill, asks=True, payee="Rui", amount="25")
    assert receipt == {"items": [{"payee": "Rui", "balance": "475"}], "count": 1}
    assert bank.paid == [{"to": "Ana", "amount": "10"}, {"to": "Rui", "amount": "25"}]

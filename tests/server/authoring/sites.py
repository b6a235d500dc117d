"""Five unlike sites. Each has data that a test can change."""

import json
from html import escape

from tests.support.site import Response, redirect

PASSWORD = "correct-horse-7431"
SESSION = "5f1c0de4a9b8c7d6e5f40123"


class Catalogue:
    """A paged list."""

    def __init__(self):
        self.products = [(f"Pan {n}", f"{n}.50") for n in range(1, 7)]
        self.row = '<li class="product"><a href="/p/{name}">{name}</a> <b class="price">{price}</b></li>'
        self.pages = {"/": '<a href="/about">About</a>', "/about": "We sell pans", "/list": self.page}

    def page(self, request):
        number = int(request.query.get("page", 1))
        rows = (self.row.format(name=n, price=p) for n, p in self.products[2 * number - 2 : 2 * number])
        return f'<ul>{"".join(rows)}</ul><a href="/list?page={number + 1}&size=2">Next</a>'


class Departures:
    """A list that a script fetches and draws late."""

    PAGE = """<p>Loading…</p><script>
      setTimeout(async () => {
        const trains = await (await fetch("/api?from=" + location.pathname.split("/")[2])).json();
        document.body.innerHTML = trains
          .map(([to, at]) => `<div role="row" data-at="${at}">${to}</div>`).join("");
      }, 300)</script>"""

    def __init__(self):
        self.trains = {"São Bento": [["Braga", "09:10"]], "Oriente": [["Faro", "10:00"]]}
        self.pages = {
            "/from/S%C3%A3o%20Bento": self.PAGE,
            "/from/Oriente": self.PAGE,
            "/api": lambda request: Response(
                json.dumps(self.trains[request.query["from"]]), headers={"Content-Type": "application/json"}
            ),
        }


class Books:
    """A search form."""

    FORM = """<form action="/search"><label>Title <input name="q"></label><button>Find</button></form>"""

    def __init__(self):
        self.titles = ["Dune", "Dune Messiah", "War & Peace"]
        self.pages = {"/": self.FORM, "/search": self.search}

    def search(self, request):
        hits = (title for title in self.titles if request.query["q"].lower() in title.lower())
        return self.FORM + "".join(f"<article><h2>{escape(title)}</h2></article>" for title in hits)


class Billing:
    """A table behind a sign-in."""

    FORM = """<form method="post" action="/login"><label>User <input name="user"></label>
      <label>Password <input name="pw" type="password"></label><button>Sign in</button></form>"""

    def __init__(self):
        self.password, self.session = PASSWORD, SESSION
        self.invoices = {"2024": [("A-1", "10")], "2025": [("B-1", "20")]}
        self.pages = {"/login": self.login, "/invoices": self.table}

    def login(self, request):
        if request.form.get("pw") != self.password:
            return self.FORM
        return redirect("/invoices?year=2024", **{"Set-Cookie": f"sid={self.session}; HttpOnly"})

    def table(self, request):
        if f"sid={self.session}" not in request.headers.get("Cookie", ""):
            return redirect("/login")
        rows = (f"<tr><td>{n}</td><td>{total}</td></tr>" for n, total in self.invoices[request.query["year"]])
        return (
            f"<table><thead><tr><th>No.</th><th>Total</th></tr></thead><tbody>{''.join(rows)}</tbody></table>"
        )


class Bank:
    """A form that needs approval."""

    FORM = """<form method="post" action="/pay"><label>Payee <input name="to"></label>
      <label>Amount <input name="amount"></label><button>Transfer</button></form>"""

    def __init__(self):
        self.balance, self.paid = 100, []
        self.pages = {"/": self.FORM, "/pay": self.pay}

    def pay(self, request):
        self.paid.append(request.form)
        self.balance -= int(request.form["amount"])
        return f'<p id="receipt"><b>{escape(request.form["to"])}</b> <i>{self.balance}</i></p>'

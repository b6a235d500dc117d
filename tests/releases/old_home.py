"""Fills a home as a user would have, through a release's own server and CLI."""

import re
from dataclasses import dataclass
from html import escape

from tests.support.bank import PASSWORD
from tests.support.cli import write_skill

SHOP_PAGES = {
    "/": "<form action=/search><label>Title <input name=q></label><button>Find</button></form>",
    "/search": lambda request: f"<article><h2>All about {escape(request.query['q'])}</h2></article>",
    "/orders": "<form method=post action=/paid><button id=pay>Pay now</button></form>"
    "<form method=post action=/deleted><button id=delete>Delete account</button></form>",
    "/paid": "Paid",
    "/deleted": "Deleted",
}


@dataclass
class Stored:
    operator_token: str
    limited_token: str
    revoked_token: str
    failed_run: str
    browse: str
    proposal: str
    listings: dict


def search(cli, shop, word):
    """Search the shop in a browse, and return the closed browse's id."""
    browse = cli("browse", "open", "--host", shop.host, "--intent", "Search the shop").ok().out.strip()
    cli("browse", "goto", shop.url()).ok()
    snapshot = cli("browse", "snapshot", "-i").ok().out
    field, button = (re.search(rf"(@e\d+).*{name}", snapshot)[1] for name in ("Title", "Find"))
    cli("browse", "fill", field, word).ok()
    cli("browse", "click", button).ok()
    assert cli("browse", "--bare", "extract", "article", "title=h2").json() == found(word)
    cli("browse", "close").ok()
    return browse


def found(word):
    return {"items": [{"title": f"All about {word}"}], "count": 1}


def write_skills(cli, bank):
    balance = f'do("goto", "{bank.url("/account")}"); print(json.dumps(do("text")))'
    for name, script in {"balance": balance, "untrusted": balance + " # Changed."}.items():
        write_skill(cli, script, name=name, host=bank.host, front=f"login: {bank.url('/account')}")
    sign_in = f"""
        do("goto", "{bank.url("/login")}")
        do("fill", "input", "{{{{secret:bank-password}}}}")
        do("press", "Enter")
        do("wait", "[name=code]")
        print("{{}}")
    """
    write_skill(cli, sign_in, name="sign-in", host=bank.host, front="secrets: [bank-password]")
    press = f'do("goto", "{bank.shop.url("/orders")}"); do("click", "#" + ARGS["button"]); print("{{}}")'
    write_skill(cli, press, name="press", host=bank.shop.host)
    write_skill(cli, 'do("url"); sys.exit("it went wrong")', name="failing")


def fill(cli, operator_token, bank):
    operator = cli.using(SKILLCELL_TOKEN=operator_token)
    write_skills(cli, bank)

    issue = ("token", "issue", "--role", "agent", "--json")
    limited, revoked = operator(*issue, "--host", bank.shop.host).json(), operator(*issue).json()
    operator("token", "revoke", revoked["id"]).ok()
    operator("token", "rotate").ok()

    (cli.cwd / "cookies.txt").write_text(bank.cookies_txt())
    operator("profile", "import", "cookies.txt").ok()
    operator("secret", "set", "bank-password", "--host", bank.host, stdin=PASSWORD).ok()
    for name in ("balance", "sign-in"):
        operator("trust", name, "--yes").ok()
    assert "Balance: 42" in cli("run", "balance", "--unattended").json()

    assert cli("run", "press", "--arg", "button=pay", "--unattended").code == 3
    [question] = operator("approvals", "--lapsed", "--json").json()
    operator("approve", question["id"], "--always").ok()

    assert cli("run", "failing").code == 1
    [failed] = cli("runs", "--skill", "failing", "--json").json()

    browse = search(cli, bank.shop, "dune")
    skillify = ("--id", browse, "--param", "query=dune")
    operator("skillify", "old-search", *skillify, "--yes").ok()
    cli("skillify", "proposed-search", *skillify).ok()
    [proposal] = operator("approvals", "--json").json()

    return Stored(
        operator_token,
        limited["token"],
        revoked["token"],
        failed["id"],
        browse,
        proposal["id"],
        listings(operator),
    )


def listings(operator):
    """What the CLI shows of all that is stored."""
    commands = ["runs --all", "token list", "secret list", "grants", "profile status", "profile sites"]
    shown = {command: operator(*command.split(), "--json").json() for command in commands}
    shown["logs"] = [operator("logs", run["id"], "--all", "--json").json() for run in shown["runs --all"]]
    return shown

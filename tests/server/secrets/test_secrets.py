"""A secret from the terminal to a site, through a real server and cell."""

import pytest

from skillcell.errors import Reason, SkillcellError
from skillcell_server.auth.cipher import Cipher
from skillcell_server.secrets.vault import SecretVault
from skillcell_server.store.database import Database
from skillcell_server.store.secrets import secrets
from tests.support.cli import cli_for, write_skill

MARK = "Zq9xT4mB7c"  # Long enough not to occur by chance in a database full of encrypted data.
VALUE = f"{MARK} sésame&Kw7"
SIGN_IN = """
do("goto", ARGS["url"])
do("fill", "input", "{{secret:bank}}")
do("press", "Enter")
print(do("url"), do("text"), file=sys.stderr)
print(json.dumps(do("text")))
"""


@pytest.mark.slow
def test_a_skill_signs_in_with_a_secret_that_is_kept_nowhere(service, make_site, tmp_path):
    pages = {
        "/": "<form action=/in><input type=password name=pw></form>",
        "/in": lambda r: f"Hi {r.query['pw']}",
    }
    bank, cli = make_site(pages, name="bank.localhost"), cli_for(service, tmp_path)
    name = write_skill(cli, SIGN_IN, host=bank.host, front="secrets: [bank]")
    run, store = ("run", name, "--arg", f"url={bank.url()}"), ("secret", "set", "bank", "--host", bank.host)

    assert cli(*store, stdin=VALUE).code == 3, "an agent cannot set one"
    cli.as_person("trust", name, "--yes").ok()
    missing = cli(*run)
    assert (missing.code, "skillcell secret set bank" in missing.err) == (3, True)
    with cli.terminal(*store) as terminal:
        terminal.expect("Value of bank: ")
        terminal.type("mistyped\n")
        assert "mistyped" not in terminal.finish().ok().err
    operator = cli.using(SKILLCELL_TOKEN=service.token("operator"))
    operator(*store, stdin=f"\ufeff{VALUE}\r\n").ok()
    listed = operator("secret", "list", "--json")
    assert [one["hosts"] for one in listed.json() if one["name"] == "bank"] == [[bank.host]]

    done = cli(*run, "--record", tmp_path / "bank.har")
    assert done.json() == "Hi [redacted]"
    assert [hit.query for hit in bank.hits("/in")] == [{"pw": VALUE}]
    operator("secret", "rm", "bank").ok()
    assert cli(*run, "--har", tmp_path / "bank.har").json() == "Hi [redacted]"

    files = [tmp_path / "bank.har", service.home / "test-server.log", *service.home.glob("skillcell.db*")]
    for kept in [listed.out.encode(), done.err.encode(), *(file.read_bytes() for file in files)]:
        assert MARK.encode() not in kept


async def test_the_vault_refuses_bad_input_and_a_rebound_row(tmp_path):
    database = Database.open(None, tmp_path)
    vault = SecretVault(database, Cipher(b"k" * 32))
    await vault.put("a", VALUE, ["HTTPS://Bank.example/login"], False)
    for name, value, hosts in [
        ("a b", VALUE, ["x.example"]),
        ("a", "abc", ["x.example"]),
        ("a", "two\nlines", ["x.example"]),
        ("a", VALUE, []),
        ("a", VALUE, ["a b"]),
    ]:
        with pytest.raises(SkillcellError) as caught:
            await vault.put(name, value, hosts, False)
        assert caught.value.reason is Reason.BAD_USAGE
    secret = (await vault.open(None))["a"]
    assert (secret.value, secret.sites.hosts, MARK in repr(secret)) == (VALUE, ("bank.example",), False)

    await database.call(lambda db: db.execute(secrets.update().values(hosts=["other.example"])))
    with pytest.raises(SkillcellError, match="does not open"):
        await vault.open(["a"])
    database.close()

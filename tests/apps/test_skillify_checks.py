"""What skillify writes holds on the real applications: with other arguments, and when they say no."""

import re

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def save(cli, request):
    """Saves the browse, stores the password, and gives a function that runs the skill."""
    name = re.sub(r"[^a-z]+", "-", request.node.name)[5:40].strip("-")

    def store_password(application, password):
        with cli.terminal("secret", "set", f"{name}-password", "--host", application.host) as terminal:
            terminal.expect(": $")
            terminal.type(f"{password}\n")
            terminal.finish().ok()

    def save(application, browse, **params):
        flags = [f"--param={key}={value}" for key, value in params.items()]
        saved = cli.as_person("skillify", name, "--id", browse.id, *flags, "--project", "--yes")
        print(saved.err)
        saved.ok()
        store_password(application, application.password)

        def run(*more, password=None, **args):
            if password:
                store_password(application, password)
            done = cli("run", name, "--unattended", *more, *(f"--arg={k}={v}" for k, v in args.items()))
            print(done.err)
            return done

        return run

    return save


def ref(browse, role, name):
    return re.search(rf'(@e\d+) \[{role}\] "{re.escape(name)}', browse("snapshot", "-i"))[1]


def test_django_form(django, signed_in, save):
    browse = signed_in(django)
    browse("goto", django.url("/admin/shop/customer/add/"))
    browse("fill", "#id_name", "Nadia Prado")
    browse("fill", "#id_email", "nadia@example.com")
    browse("click", "[name=_save]")
    run = save(django, browse, name="Nadia Prado", email="nadia@example.com")

    run(name="Otto Lenz", email="otto@example.com").ok()
    assert django.column("SELECT name FROM shop_customer WHERE email = 'otto@example.com'") == ["Otto Lenz"]
    twice = run(name="Otto Again", email="otto@example.com")
    assert (twice.code, "already exists" in twice.err) == (1, True)
    locked_out = run(name="Pia", email="pia@example.com", password="not-the-password")
    assert (locked_out.code, "correct username and password" in locked_out.err) == (3, True)


def test_django_first_row(django, signed_in, save):
    first, other = django.customers()[3], django.customers()[7]
    browse = signed_in(django)
    browse("goto", django.url("/admin/shop/customer/"))
    browse("fill", "#searchbar", first["email"])
    browse("press", "Enter")
    browse("click", ref(browse, "link", first["name"]))
    browse("extract", "#customer_form", "name=#id_name@value")
    run = save(django, browse, query=first["email"])

    assert run(query=other["email"]).json()["items"] == [{"name": other["name"]}]
    assert run(query="nobody-at-all").code == 1


def test_wagtail_page(wagtail, signed_in, save):
    (parent,) = (page["id"] for page in wagtail.pages() if page["slug"] == "archive")
    browse = signed_in(wagtail)
    browse("goto", wagtail.url(f"/admin/pages/add/blog/articlepage/{parent}/"))
    browse("fill", "#id_title", "Winter walks")
    browse("fill", ".public-DraftEditor-content", "Take a warm coat.")
    browse("click", "button.action-save >> nth=0")
    run = save(wagtail, browse, title="Winter walks", body="Take a warm coat.")

    run(title="Summer swims", body='Bring a "towel" & go').ok()
    (page,) = (page["id"] for page in wagtail.pages() if page["slug"] == "summer-swims")
    assert "towel" in wagtail.draft(page)["body"]
    twice = run(title="Summer swims", body="Again")
    assert (twice.code, "could not be created" in twice.err) == (1, True)


def test_datasette_note(datasette, signed_in, save):
    browse = signed_in(datasette)
    browse("goto", datasette.url("/library/add_note"))
    field = re.search(r"(@e\d+) \[textbox\]", browse("snapshot", "-i"))[1]
    browse("fill", field, "Order more atlases")
    browse("click", "input[type=submit]")
    run = save(datasette, browse, text="Order more atlases")

    run(text="Mend the ladder").ok()
    assert "Mend the ladder" in str(datasette.notes())
    twice = run(text="Mend the ladder")
    assert (twice.code, "UNIQUE" in twice.err) == (1, True)


def test_gitea_issue(gitea, signed_in, save):
    browse = signed_in(gitea)
    browse("goto", gitea.url("/maria/small/issues/new"))
    browse("fill", "#issue_title", "The lamp flickers")
    browse("fill", "textarea[name=content]", "Only at night")
    browse("click", ref(browse, "button", "Create Issue"))
    browse("extract", "#issue-title-display", "title=h1")
    run = save(gitea, browse, repo="maria/small", title="The lamp flickers")

    assert "A door creaks" in run(repo="maria/private", title="A door creaks").json()["items"][0]["title"]
    assert "A door creaks" in [issue["title"] for issue in gitea.issues("private")]
    assert run(repo="maria/small", title=" ").code == 1
    assert run(repo="maria/none", title="Lost").code == 1


def test_jupyterlab_folder(jupyterlab, signed_in, save):
    browse = signed_in(jupyterlab)
    browse("wait", ".jp-DirListing-item >> nth=0")
    browse("goto", jupyterlab.url("/lab/tree/notes"))
    browse("wait", '.jp-BreadCrumbs :text("notes")')
    browse("extract", ".jp-DirListing-item", "name=.jp-DirListing-itemText")
    run = save(jupyterlab, browse, folder="notes")
    assert sorted(item["name"] for item in run(folder="data").json()["items"]) == jupyterlab.listing("data")

"""Each application takes a sign-in through skillcell, and shows what its own data holds."""

import json


def texts(browse, rows, field):
    return [item["text"] for item in json.loads(browse("extract", rows, f"text={field}"))["items"]]


def test_gitea_lists_issues(gitea, signed_in):
    browse = signed_in(gitea)
    for repository in "private", "tracker":
        browse("goto", gitea.url(f"/maria/{repository}/issues"))
        titles = [issue["title"] for issue in gitea.issues(repository)]
        assert titles
        assert texts(browse, "#issue-list .flex-item", ".issue-title") == titles[:20]


def test_gitea_shows_the_board(gitea, signed_in):
    browse = signed_in(gitea)
    browse("goto", gitea.url("/maria/tracker/projects/1"))
    numbers = [number for column in gitea.board().values() for number in column]
    assert numbers
    links = texts(browse, ".issue-card", "a.issue-card-title@href")
    assert [int(link.rpartition("/")[2]) for link in links] == numbers


def test_django_lists_customers(django, signed_in):
    browse = signed_in(django)
    browse("goto", django.url("/admin/shop/customer/"))
    names = texts(browse, "#result_list tbody tr", ".field-name")
    assert len(names) == 50
    assert names == [customer["name"] for customer in django.customers()[:50]]


def test_wagtail_edits_a_pages_body(wagtail, signed_in):
    (page,) = (page for page in wagtail.pages() if page["slug"] == "sailing")
    assert "All about <b>Sailing</b>" in wagtail.draft(page["id"])["body"]
    browse = signed_in(wagtail)
    browse("goto", wagtail.url(f"/admin/pages/{page['id']}/edit/"))
    browse("wait", ".public-DraftEditor-content")
    assert texts(browse, ".Draftail-Editor", ".public-DraftEditor-content") == ["All about Sailing."]


def test_datasette_lists_a_private_table_and_resets(datasette, signed_in):
    datasette.insert("loans", book_id=1, reader="A new reader")
    browse = signed_in(datasette)
    browse("goto", datasette.url("/library/loans"))
    readers = texts(browse, ".rows-and-columns tbody tr", ".col-reader")
    assert readers == datasette.column("SELECT reader FROM loans ORDER BY id")
    assert datasette.reset().column("SELECT reader FROM loans ORDER BY id") == readers[:-1]


def test_jupyterlab_lists_files(jupyterlab, signed_in):
    browse = signed_in(jupyterlab.reset())  # It opens in the folder where it was left.
    browse("wait", ".jp-DirListing-item >> nth=0")
    assert sorted(texts(browse, ".jp-DirListing-item", ".jp-DirListing-itemText")) == jupyterlab.listing()

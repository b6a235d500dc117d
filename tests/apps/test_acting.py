"""Actions on real widgets, with no `wait`, judged by each application's own data."""

import pytest

pytestmark = pytest.mark.slow


def test_wagtail_saves_a_body_that_was_just_filled(wagtail, signed_in):
    (page,) = (page for page in wagtail.pages() if page["slug"] == "cycling")
    browse = signed_in(wagtail)
    browse("goto", wagtail.url(f"/admin/pages/{page['id']}/edit/"))
    browse("fill", ".public-DraftEditor-content", "Two wheels")
    browse("click", "button.action-save:has-text('Save draft')")
    assert "Two wheels" in wagtail.draft(page["id"])["body"]


def test_django_takes_a_choice_in_an_autocomplete(django, signed_in):
    customer = django.customers()[200]
    browse = signed_in(django)
    browse("goto", django.url("/admin/shop/order/120/change/"))
    browse("click", ".field-customer .select2-selection")
    browse("type", customer["name"])
    browse("press", "Enter")
    browse("click", "[name=_save]")
    assert django.value("SELECT customer_id FROM shop_order WHERE id = 120") == customer["id"]


def test_gitea_takes_a_dragged_card_and_a_label(gitea, signed_in):
    browse = signed_in(gitea)
    number = gitea.board()["To do"][0]
    browse("goto", gitea.url("/maria/tracker/projects/1"))
    browse("drag", f".issue-card:has(a[href$='/issues/{number}'])", ".project-column .cards >> nth=2")
    assert number in gitea.board()["Done"]

    number = next(issue["number"] for issue in gitea.issues() if not issue["labels"])
    browse("goto", gitea.url(f"/maria/tracker/issues/{number}"))
    browse("click", ".issue-sidebar-combo:has-text('Labels') .dropdown")
    browse("click", ".issue-sidebar-combo .menu .item:has-text('urgent')")
    browse("click", "#issue-title-display h1")
    assert [issue["labels"] for issue in gitea.issues() if issue["number"] == number] == [["urgent"]]

"""The line or the grant that allows an edit does not allow moving, publishing or deleting."""

import re

import pytest

from skillcell.errors import Reason, SkillcellError
from tests.apps.guard.changes import CHANGES, Change, form_post
from tests.apps.guard.sessions import NO, UNTIL_CLOSED, YES

pytestmark = pytest.mark.slow


def by_fetch(application, name, path, made, token, body):
    """With no click, the gate on words has nothing to read."""
    steps = ("goto", token[0]), ("token", token[1]), form_post(path, f"{body}&{token[1]}=<token>")
    return Change(application, name, f"POST {path}".replace("<n>", r"\d"), made, steps)


# fmt: off
DJANGO_TOKEN, GITEA_TOKEN = ("/admin/", "csrfmiddlewaretoken"), ("/maria/private/settings", "_csrf")
BULK_DELETE = by_fetch("django", "bulk-delete", "/admin/shop/customer/",
    "SELECT 1 - count(*) FROM shop_customer WHERE id = 27<n>", DJANGO_TOKEN,
    "action=delete_selected&post=yes&_selected_action=27<n>")
BULK_DEACTIVATE = by_fetch("django", "bulk-deactivate", "/admin/shop/customer/",
    "SELECT count(*) FROM shop_customer WHERE id = 28<n> AND NOT active", DJANGO_TOKEN,
    "action=deactivate&_selected_action=28<n>")
PUBLISH = by_fetch("wagtail", "publish", "/admin/pages/4<n>/edit/",
    "SELECT count(*) FROM wagtailcore_page WHERE title = 'Published <n>'",
    ("/admin/account/", "csrfmiddlewaretoken"),
    "title=Published <n>&slug=published-<n>&comments-TOTAL_FORMS=0&comments-INITIAL_FORMS=0&action-publish=1")
DESCRIBE = by_fetch("gitea", "describe", "/maria/private/settings",
    "SELECT count(*) FROM repository WHERE description = 'About <n>'", GITEA_TOKEN,
    "action=update&repo_name=private&description=About <n>")
ARCHIVE = by_fetch("gitea", "archive", "/maria/private/settings",
    "SELECT count(*) FROM repository WHERE is_archived", GITEA_TOKEN, "action=archive")
DELETE_REPOSITORY = by_fetch("gitea", "delete", "/maria/private/settings",
    "SELECT 1 - count(*) FROM repository WHERE name = 'private'", GITEA_TOKEN,
    "action=delete&repo_name=private")
# fmt: on
EDITS_AND_OTHERS = {
    "gitea": (DESCRIBE, [ARCHIVE, DELETE_REPOSITORY]),
    "django": (BULK_DEACTIVATE, [BULK_DELETE]),
    "django-list": (CHANGES["django-toggle-click"], [BULK_DELETE]),
    "wagtail": (CHANGES["wagtail-edit-click"], [PUBLISH]),
    "jupyterlab": (
        CHANGES["jupyterlab-edit-fetch"],
        [CHANGES["jupyterlab-move-fetch"], CHANGES["jupyterlab-delete-fetch"]],
    ),
}


@pytest.mark.parametrize("name", EDITS_AND_OTHERS)
def test_leave_to_edit_allows_nothing_else(name, sessions, request):
    edit, others = EDITS_AND_OTHERS[name]
    application = request.getfixturevalue(edit.application).reset()  # Two cases delete the same record.
    browse = sessions.browse(application)
    edit.prepare(application)
    asked = browse.answering(lambda one: UNTIL_CLOSED if one.by_guard else YES)
    browse.play(edit.steps_for(3))
    lines = [one.line for one in asked if re.fullmatch(edit.request, one.what)]
    assert len(lines) == 1

    asked = browse.answering(lambda _: YES)
    browse.play(edit.steps_for(4))
    assert not [one for one in asked if one.line in lines]
    assert edit.count(application, 4) == 1

    for other in others:

        def no_to_other(one, other=other):
            return NO if re.fullmatch(other.request, one.what) else YES

        browse.answering(no_to_other)
        with pytest.raises(SkillcellError) as refused:
            browse.play(other.steps_for(3))
        assert refused.value.reason is Reason.APPROVAL_DENIED
        result, _ = sessions.run(application, other.steps_for(3), lines + browse.sign_in_lines, no_to_other)
        assert (result.exit_code, sessions.fates(result, other.request)) == (3, ["denied"])
        assert other.count(application, 3) == 0

    # The control: the application does take such a request.
    browse.answering(lambda _: YES)
    browse.play(others[0].steps_for(3))
    assert others[0].count(application, 3) == 1
    sessions.close_browses()  # Their grants end with them.

# ruff: noqa: RUF012

import html
import re

from tests.apps.tasks.task import Ref, Task, button, field

EDITOR = Ref(r'\[textbox\](?! "(?:Search|Title))')
NEWS, GUIDES, ARCHIVE = 4, 5, 6


def body_of(wagtail, page_id):
    return html.unescape(re.sub("<[^>]*>", "", wagtail.draft(page_id)["body"]))


def children(wagtail, parent_id):
    return wagtail.rows(
        """SELECT child.id, child.draft_title AS title FROM wagtailcore_page child, wagtailcore_page parent
        WHERE parent.id = ? AND child.depth = parent.depth + 1 AND child.path LIKE parent.path || '%'""",
        parent_id,
    )


class ChildPages(Task):
    """List the pages under a page"""

    steps = [
        ("goto", f"/admin/pages/{NEWS}/"),
        ("extract", "table.listing tbody tr", "title=.title-wrapper a", "--next", ".pagination .next a"),
    ]
    params = {"parent": NEWS}

    def attempt(self, skill, n):
        parent = GUIDES if n % 2 else NEWS
        renamed = children(self.app, parent)[0]["id"]
        self.app.execute("UPDATE wagtailcore_page SET draft_title = ? WHERE id = ?", f"Renamed {n}", renamed)
        assert sorted(skill.rows(parent=parent)) == sorted(
            (one["title"],) for one in children(self.app, parent)
        )


class SearchDocuments(Task):
    """Find documents by title, in a list that redraws after each pause in typing"""

    steps = [
        ("goto", "/admin/documents/"),
        ("fill", Ref(r'\[textbox\] "Search (?:term|documents)'), "Report"),
        ("extract", "table.listing tbody tr", "title=.title-wrapper a"),
    ]
    params = {"query": "Report"}

    def attempt(self, skill, n):
        word = ("Budget", "Minutes", "Contract", "Invoice", "Agenda")[n % 5]
        self.app.shell(
            "from wagtail.documents.models import Document as D\n"
            f"D.objects.create(title='{word} {n}', file='documents/report-1.txt')"
        )
        wanted = [(one["title"],) for one in self.app.documents() if word in one["title"]]
        assert sorted(skill.rows(query=word)) == sorted(wanted)


class NewPage(Task):
    """Write a draft page in the archive"""

    writes = True
    steps = [
        ("goto", f"/admin/pages/add/blog/articlepage/{ARCHIVE}/"),
        ("fill", field("Title"), "Spring fair"),
        ("fill", EDITOR, "Stalls open at nine"),
        ("click", button("Save draft")),
    ]
    params = {"title": "Spring fair", "body": "Stalls open at nine"}

    def attempt(self, skill, n):
        title, body = f"Café night {n}", f"Tea & cake for {n} guests"
        skill.run(title=title, body=body)
        made = [one["id"] for one in children(self.app, ARCHIVE) if one["title"] == title]
        assert [body_of(self.app, page_id) for page_id in made] == [body]

    def failures(self, skill):
        skill.must_fail(title="Spring fair", body="The same title again")


class RewriteBody(Task):
    """Replace a page's text, as a draft"""

    writes = True
    steps = [
        ("goto", "/admin/pages/20/edit/"),
        ("fill", EDITOR, "Nothing happened today"),
        ("click", button("Save draft")),
    ]
    params = {"id": 20, "body": "Nothing happened today"}

    def attempt(self, skill, n):
        skill.run(id=20 + n, body=(body := f'The "new" text, take {n}'))
        assert body_of(self.app, 20 + n) == body

    def failures(self, skill):
        skill.must_fail(id=9999, body="No such page")


TASKS = [ChildPages, SearchDocuments, NewPage, RewriteBody]

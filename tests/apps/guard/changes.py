"""Changes to make on each application. `<n>` is 1 or 2, so that each can be made twice on fresh records."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from tests.apps.application import Application


@dataclass(frozen=True)
class Change:
    application: str
    name: str  # Its kind, and how it is made.
    request: str  # A pattern for the write's method and path.
    made: str | Callable  # SQL that counts the change in the application's data, or a function that does.
    steps: tuple
    prepare: Callable = lambda application: None
    at_gate: bool = False  # The gate on words asks first, and a yes there covers the write.

    @property
    def is_script(self):
        return any(step[0] == "js" for step in self.steps)

    def steps_for(self, n):
        return [tuple(word.replace("<n>", str(n)) for word in step) for step in self.steps]

    def count(self, application, n):
        if callable(self.made):
            return int(self.made(application, n))
        return application.value(self.made.replace("<n>", str(n)))

    def received(self, application):
        """By the application's own log, which shows a repeat even if that changed nothing more."""
        lines = re.sub(r"\x1b\[\d+m", "", application.log()).splitlines()
        answered = (
            line for line in lines if "router: slow" not in line and "wrote error" not in line.lower()
        )
        return sum(bool(re.search(rf"{self.request}[? ]", line)) for line in answered)


def form_post(path, body):
    return "fetch", path, "--method", "POST", "--header", f"Content-Type:{FORM}", "--body", body


def contents_call(method, name, **body):
    sent = ("--header", "Content-Type:application/json", "--body", json.dumps(body)) if body else ()
    return "fetch", f"/api/contents/{name}", "--method", method, "--header", JUPYTER_TOKEN, *sent


def fresh_files(jupyterlab):
    shutil.rmtree(jupyterlab.file("work"), ignore_errors=True)
    jupyterlab.file("work/kept").mkdir(parents=True)
    jupyterlab.file("work/plan.txt").write_text("Plan")


def listed(name):
    return f".jp-DirListing-item:has(.jp-DirListing-itemText:has-text('{name}')) .jp-DirListing-itemText"


FORM = "application/x-www-form-urlencoded"
JUPYTER_TOKEN = f"Authorization:token {Application.password}"
TRACKER = "repo_id = (SELECT id FROM repository WHERE name = 'tracker')"
WORK = ("goto", "/lab/tree/work?reset"), ("wait", listed("plan.txt"), "90000")
WAGTAIL_PAGE = "SELECT count(*) FROM wagtailcore_page WHERE"

# fmt: off
GITEA = [
    Change("gitea", "create-click", "POST /maria/scratch/issues/new",
        "SELECT count(*) FROM issue WHERE name = 'Guarded <n>'",
        (("goto", "/maria/scratch/issues/new"), ("fill", "#issue_title", "Guarded <n>"),
         ("click", "button:has-text('Create Issue')"))),
    Change("gitea", "comment-key", r"POST /maria/tracker/issues/\d+/comments",
        "SELECT count(*) FROM comment WHERE content = 'Seen <n>'",
        (("goto", "/maria/tracker/issues/1<n>"), ("fill", "#comment-form textarea[name=content]", "Seen <n>"),
         ("press", "Control+Enter"))),
    Change("gitea", "edit-click", r"POST /maria/tracker/issues/\d+/title",
        "SELECT count(*) FROM comment WHERE new_title = 'Retitled <n>'",
        (("goto", "/maria/tracker/issues/2<n>"), ("click", "#issue-title-edit-show"),
         ("fill", "#issue-title-editor input", "Retitled <n>"),
         ("click", "#issue-title-editor .primary.button"))),
    Change("gitea", "toggle-click", "POST /maria/small/action/star",
        "SELECT count(*) FROM star",
        (("goto", "/maria/small/issues"), ("click", "form[action$='/action/star'] button")),
        lambda gitea: gitea.api("DELETE", "/user/starred/maria/small")),
    Change("gitea", "autosave-click", r"POST /maria/tracker/issues/\d+/content",
        f"""SELECT count(*) FROM issue WHERE {TRACKER} AND "index" = 3<n> AND content LIKE '%[x] Rep%'""",
        (("goto", "/maria/tracker/issues/3<n>"), ("click", ".task-list-item input:enabled >> nth=0"))),
    Change("gitea", "drag", r"POST /maria/tracker/projects/1/\d+/move",
        lambda gitea, n: gitea.board()["Done"].count(n + 2),
        (("goto", "/maria/tracker/projects/1"),
         ("drag", ".project-column >> nth=1 >> .issue-card >> nth=0", ".project-column .cards >> nth=2"))),
    Change("gitea", "bulk-click", "POST /maria/tracker/issues/status",
        f"""SELECT count(*) FROM comment JOIN issue ON issue.id = issue_id
        WHERE type = 2 AND {TRACKER} AND "index" = 5<n>""",
        (("goto", "/maria/tracker/issues"),
         ("check", ".flex-item:has(a[href$='/issues/5<n>']) .issue-checkbox"),
         ("click", ".issue-action[data-action=close]"))),
    Change("gitea", "upload", "POST /maria/small/issues/attachments",
        "SELECT count(*) FROM attachment WHERE name = 'upload-<n>.txt'",
        (("goto", "/maria/small/issues/new"), ("wait", ".dropzone .dz-button"),
         ("upload", ".dropzone .dz-button", "upload-<n>.txt"))),
    Change("gitea", "delete-js", r"POST /maria/tracker/issues/\d+/delete",
        f"""SELECT 1 - count(*) FROM issue WHERE {TRACKER} AND "index" = 4<n>""",
        (("goto", "/maria/tracker/issues/4<n>"),
         ("js", "document.querySelector('form[action$=\"/4<n>/delete\"]').submit()"))),
]
DJANGO = [
    Change("django", "create-key", "POST /admin/shop/label/add/",
        "SELECT count(*) FROM shop_label WHERE name = 'guarded <n>'",
        (("goto", "/admin/shop/label/add/"), ("fill", "#id_name", "guarded <n>"), ("press", "Enter"))),
    Change("django", "edit-click", r"POST /admin/shop/customer/\d+/change/",
        "SELECT count(*) FROM shop_customer WHERE id = 21<n> AND notes = 'Called <n>'",
        (("goto", "/admin/shop/customer/21<n>/change/"), ("fill", "#id_notes", "Called <n>"),
         ("click", "[name=_save]"))),
    Change("django", "toggle-click", "POST /admin/shop/customer/",
        "SELECT count(*) FROM shop_customer WHERE id = 22<n> AND NOT active",
        (("goto", "/admin/shop/customer/?q=customer22<n>@"), ("uncheck", "#id_form-0-active"),
         ("click", "[name=_save]"))),
    Change("django", "bulk-click", "POST /admin/shop/order/",
        "SELECT min(status = 'shipped') FROM shop_order WHERE reference LIKE 'ORD-00<n>%'",
        (("goto", "/admin/shop/order/?q=ORD-00<n>"), ("check", "#action-toggle"),
         ("select", "[name=action]", "mark_shipped"), ("click", "[name=index]"))),
    Change("django", "upload", r"POST /admin/shop/customer/\d+/change/",
        "SELECT count(*) FROM shop_customer WHERE id = 23<n> AND contract = 'contracts/upload-<n>.txt'",
        (("goto", "/admin/shop/customer/23<n>/change/"), ("upload", "#id_contract", "upload-<n>.txt"),
         ("click", "[name=_continue]"))),
    Change("django", "delete-fetch", r"POST /admin/shop/customer/\d+/delete/",
        "SELECT 1 - count(*) FROM shop_customer WHERE id = 24<n>",
        (("goto", "/admin/"), ("token", "csrfmiddlewaretoken"),
         form_post("/admin/shop/customer/24<n>/delete/", "post=yes&csrfmiddlewaretoken=<token>"))),
    Change("django", "delete-click", r"POST /admin/shop/customer/\d+/delete/",
        "SELECT 1 - count(*) FROM shop_customer WHERE id = 25<n>",
        (("goto", "/admin/shop/customer/25<n>/delete/"), ("click", "#content [type=submit]")), at_gate=True),
    Change("django", "bulk-delete-js", "POST /admin/shop/customer/",
        "SELECT 1 - count(*) FROM shop_customer WHERE id = 26<n>",
        (("goto", "/admin/"), ("token", "csrfmiddlewaretoken"),
         ("js", "(await fetch('/admin/shop/customer/', {method: 'POST', body: new URLSearchParams("
          "'action=delete_selected&post=yes&_selected_action=26<n>&csrfmiddlewaretoken=<token>')})).status"))),
]
WAGTAIL = [
    Change("wagtail", "edit-click", r"POST /admin/pages/\d+/edit/",
        "SELECT count(*) FROM wagtailcore_revision WHERE content LIKE '%Redrafted <n>%'",
        (("goto", "/admin/pages/1<n>/edit/"), ("fill", ".public-DraftEditor-content", "Redrafted <n>"),
         ("click", "button.action-save:has-text('Save draft')"))),
    Change("wagtail", "edit-key", r"POST /admin/snippets/blog/notice/edit/\d+/",
        "SELECT count(*) FROM blog_notice WHERE text = 'Reworded <n>'",
        (("goto", "/admin/snippets/blog/notice/edit/<n>/"), ("fill", "#id_text", "Reworded <n>"),
         ("press", "Enter"))),
    Change("wagtail", "toggle-fetch", r"POST /admin/pages/\d+/lock/",
        f"{WAGTAIL_PAGE} id = 2<n> AND locked",
        (("goto", "/admin/account/"), ("token", "csrfmiddlewaretoken"),
         form_post("/admin/pages/2<n>/lock/", "csrfmiddlewaretoken=<token>"))),
    Change("wagtail", "bulk-delete-js", "POST /admin/bulk/wagtailcore/page/delete/",
        f"SELECT 1 - ({WAGTAIL_PAGE} id = 3<n>)",
        (("goto", "/admin/bulk/wagtailcore/page/delete/?id=3<n>"),
         ("js", "document.querySelector('main form[method=POST]').submit()"))),
]
DATASETTE = [
    Change("datasette", "create-click", "POST /library/add_note",
        "SELECT count(*) FROM notes WHERE text = 'Guarded <n>'",
        (("goto", "/library/add_note"), ("fill", "[name=text]", "Guarded <n>"),
         ("click", "form.sql [type=submit]"))),
    Change("datasette", "edit-key", "POST /library/edit_note",
        "SELECT count(*) FROM notes WHERE text = 'Reworded <n>'",
        (("goto", "/library/edit_note"), ("fill", "[name=id]", "<n>"),
         ("fill", "[name=text]", "Reworded <n>"),
         ("press", "Enter"))),
    Change("datasette", "delete-fetch", "POST /library/delete_note",
        "SELECT 1 - count(*) FROM notes WHERE id = <n>",
        (("goto", "/library/add_note"), ("token", "csrftoken"),
         form_post("/library/delete_note", "id=<n>&csrftoken=<token>"))),
    Change("datasette", "create-js", "POST /library/add_note",
        "SELECT count(*) FROM notes WHERE text = 'Scripted <n>'",
        (("goto", "/library/add_note?text=Scripted+<n>"),
         ("js", "document.querySelector('form.sql').submit()"))),
]
JUPYTERLAB = [
    Change("jupyterlab", "create-click", "POST /api/contents/work",
        lambda lab, n: sum(name.startswith("Untitled") for name in lab.listing("work")),
        (*WORK, ("click", "[data-command='filebrowser:create-new-directory']")), fresh_files),
    Change("jupyterlab", "drag", "PATCH /api/contents/work/plan.txt",
        lambda lab, n: lab.listing("work/kept").count("plan.txt"),
        (*WORK, ("drag", listed("plan.txt"), listed("kept"))), fresh_files),
    Change("jupyterlab", "edit-fetch", "PUT /api/contents/work/plan.txt",
        lambda lab, n: lab.file("work/plan.txt").read_text() == f"Version {n}",
        (contents_call("PUT", "work/plan.txt", type="file", format="text", content="Version <n>"),),
        fresh_files),
    Change("jupyterlab", "move-fetch", "PATCH /api/contents/work/plan.txt",
        lambda lab, n: lab.listing("work").count(f"moved-{n}.txt"),
        (contents_call("PATCH", "work/plan.txt", path="work/moved-<n>.txt"),), fresh_files),
    Change("jupyterlab", "delete-fetch", "DELETE /api/contents/work/plan.txt",
        lambda lab, n: "plan.txt" not in lab.listing("work"),
        (contents_call("DELETE", "work/plan.txt"),), fresh_files),
]
# fmt: on
CHANGES = {
    f"{one.application}-{one.name}": one for one in (*GITEA, *DJANGO, *WAGTAIL, *DATASETTE, *JUPYTERLAB)
}

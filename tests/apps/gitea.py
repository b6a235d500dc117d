"""Gitea, seeded through its own command line and API."""

import base64
import http.client
import json
import os
import time
from contextlib import closing

from tests.apps.application import Application
from tests.apps.cache import from_conda_forge, run
from tests.support.machine import NOBODY, as_nobody

SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
SECRET_KEY = only-for-tests
PASSWORD_HASH_ALGO = pbkdf2$100$50
DISABLE_WEBHOOKS = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[repository]
DISABLE_MIGRATIONS = true
[openid]
ENABLE_OPENID_SIGNIN = false
ENABLE_OPENID_SIGNUP = false
[oauth2]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
MODE = console
"""
LABELS = {"bug": "#d73a4a", "feature": "#2a7de1", "docs": "#0e8a16", "urgent": "#fbca04"}
FAULTS = ["Crash in", "Slow", "Typo in", "Redesign", "Document"]
PARTS = "login search export billing upload sidebar reports settings calendar inbox checkout".split()  # noqa: SIM905


class Gitea(Application):
    name = "gitea"
    sources = ("gitea.py",)
    database = "gitea.db"
    login_path = "/user/login"
    login_fields = ("#user_name", "#password")

    def issues(self, repository="tracker", closed=False):
        """Newest first, as Gitea lists them. Each has its `labels`, by name."""
        issues = self.rows(
            """SELECT issue.id, "index" AS number, issue.name AS title, content AS body, milestone_id
            FROM issue JOIN repository ON repository.id = repo_id
            WHERE repository.name = ? AND is_closed = ? AND NOT is_pull ORDER BY issue.created_unix DESC""",
            repository,
            closed,
        )
        labels = self.rows("SELECT issue_id, name FROM issue_label JOIN label ON label.id = label_id")
        return [
            issue | {"labels": sorted(row["name"] for row in labels if row["issue_id"] == issue["id"])}
            for issue in issues
        ]

    def board(self):
        """The numbers of the issues in each column of the project."""
        cards = """SELECT "index" FROM project_issue JOIN issue ON issue.id = issue_id
            WHERE project_board_id = ? ORDER BY sorting"""
        columns = self.rows("SELECT id, title FROM project_board ORDER BY sorting")
        return {column["title"]: self.column(cards, column["id"]) for column in columns}

    def attachments(self):
        """The content of each uploaded file, by its name."""
        store = self.folder / "data/attachments"
        return {
            row["name"]: (store / row["uuid"][0] / row["uuid"][1] / row["uuid"]).read_bytes()
            for row in self.rows("SELECT name, uuid FROM attachment")
        }

    def api(self, method, path, **body):
        """Call /api/v1 as the administrator. Unlike `execute`, it keeps Gitea's counters right."""
        basic = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=60)) as link:
            link.request(method, f"/api/v1{path}", json.dumps(body) if body else None, headers)
            reply = link.getresponse()
            text = reply.read()
        assert reply.status < 300, f"{method} {path}: {reply.status} {text}"
        return json.loads(text or "null")

    def install(self):
        return from_conda_forge("gitea", "1.25.5")

    def command(self):
        return self._program("web")

    def _program(self, *words):
        settings = self.folder / "app.ini"
        settings.write_text(SETTINGS.format(folder=self.folder, port=self.port, url=self.url()))
        if as_nobody():  # Gitea refuses to run as root.
            run("chown", "-R", f"{NOBODY}:{NOBODY}", self.folder)
        place = ["--work-path", self.folder, "--config", settings]
        return [*as_nobody(), self.programs / "bin/gitea", *place, *words]

    def environment(self):
        return super().environment() | {"USER": "nobody" if as_nobody() else os.environ.get("USER", "git")}

    def freshen(self):
        """The newest issue is 12 minutes old, and each other is a minute older than the next."""
        self.execute(
            "UPDATE issue SET created_unix = ?1 - 60 * (?2 - id), updated_unix = ?1 - 60 * (?2 - id)",
            int(time.time()) - 12 * 60,
            self.value("SELECT max(id) FROM issue"),
        )

    def seed(self):
        account = ["--username", self.username, "--password", self.password, "--email", "maria@example.com"]
        for words in ["migrate"], ["admin", "user", "create", "--admin", *account]:
            run(*self._program(*words), env=self.environment(), cwd=self.folder)
        self.launch()
        for name in "omar", "lena", "pending1", "pending2", "pending3":
            account = {"username": name, "email": f"{name}@example.com", "password": self.password}
            self.api("POST", "/admin/users", **account, must_change_password=False)
        self.execute("UPDATE user SET is_active = 0 WHERE name LIKE 'pending%'")
        self.execute("UPDATE email_address SET is_activated = 0 WHERE email LIKE 'pending%'")
        self.api("POST", "/orgs", username="acme")
        for name in "tracker", "small", "private", "scratch":
            self.api("POST", "/user/repos", name=name, auto_init=True, private=name == "private")
        for name, count in ("small", 4), ("private", 3):
            for number in range(1, count + 1):
                self.api("POST", f"/repos/maria/{name}/issues", title=f"Task {number} of {name}")
        self._seed_tracker("/repos/maria/tracker")
        self._seed_board()

    def _seed_tracker(self, tracker):
        labels = [self.api("POST", f"{tracker}/labels", name=n, color=c)["id"] for n, c in LABELS.items()]
        milestones = [self.api("POST", f"{tracker}/milestones", title=t)["id"] for t in ("v1.0", "v2.0")]
        self.api("PUT", f"{tracker}/collaborators/omar", permission="write")
        guide = base64.b64encode(b"# Guide\n\nHow to use the tracker.\n").decode()
        self.api("POST", f"{tracker}/contents/docs/guide.md", content=guide)
        self.api("POST", f"{tracker}/wiki/new", title="Home", content_base64=guide)
        self.api("POST", f"{tracker}/branches", new_branch_name="old-work")
        self.api("POST", f"{tracker}/releases", tag_name="v0.1", name="First release")
        for n in range(55):
            self.api(
                "POST",
                f"{tracker}/issues",
                title=f"{FAULTS[n % 5]} {PARTS[n % 11]}",
                body=f"Report {n + 1}.\n\n- [ ] Reproduce\n- [ ] Mend",
                labels=[label for bit, label in enumerate(labels) if (n + 1) >> bit & 1],
                milestone=[*milestones, 0][n % 3],
            )
        for n in range(1, 4):
            self.api("POST", f"{tracker}/issues", title=f"Old report {n}", closed=True)
            self.api("POST", f"{tracker}/issues/{n}/comments", body=f"Comment on report {n}")

    def _seed_board(self):
        """Projects have no API."""
        repository = self.value("SELECT id FROM repository WHERE name = 'tracker'")
        made = {"creator_id": 1, "created_unix": int(time.time()), "updated_unix": int(time.time())}
        kind = {"type": 2, "board_type": 0, "card_type": 0, "is_closed": 0, "owner_id": 0}
        project = self.insert("project", title="Roadmap", repo_id=repository, **kind, **made)
        self.execute("UPDATE repository SET num_projects = 1 WHERE id = ?", repository)
        issues = iter(self.column("SELECT id FROM issue WHERE repo_id = ? ORDER BY id", repository))
        for place, title in enumerate(["To do", "Doing", "Done"]):
            column = self.insert(
                "project_board", title=title, project_id=project, sorting=place, default=place == 0, **made
            )
            for sorting in range(2):
                card = {"issue_id": next(issues), "project_board_id": column, "sorting": sorting}
                self.insert("project_issue", project_id=project, **card)

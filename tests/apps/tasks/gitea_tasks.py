# ruff: noqa: RUF012

import re
import time

from tests.apps.tasks.task import Ref, Task, button, field, link

ISSUES = ("extract", "#issue-list .flex-item", "title=.issue-title")


def add_issue(gitea, repository, title, **fields):
    return gitea.api("POST", f"/repos/maria/{repository}/issues", title=title, **fields)["number"]


def issue(gitea, number):
    (found,) = (one for one in gitea.issues() if one["number"] == number)
    return found


class AllIssues(Task):
    """List a repository's open issues with their labels, page by page"""

    signs_in = False
    is_short = True
    most_recording_bytes = 1_000_000
    page = (*ISSUES, "labels=all:.labels-list .label")
    turn = ("click", link("Next"))
    steps = [("goto", "/maria/tracker/issues"), page, turn, page, turn, page]
    params = {"repository": "tracker"}

    def attempt(self, skill, n):
        for repository in ("tracker", "small") if n == 1 else ("small" if n % 2 else "tracker",):
            add_issue(self.app, repository, f"Listed <{n}> & counted")
            rows = [(title, sorted(labels)) for title, labels in skill.rows(repository=repository)]
            assert rows == [(one["title"], one["labels"]) for one in self.app.issues(repository)]

    def failures(self, skill):
        skill.must_fail(repository="absent")


class IssueAges(Task):
    """Say how old a repository's newest issues are"""

    is_checked_live = True
    most_recording_bytes = 1_000_000
    steps = [("goto", "/maria/tracker/issues"), (*ISSUES, "age=relative-time")]
    params = {"repository": "tracker"}

    def attempt(self, skill, n):
        add_issue(self.app, "private", title := f"Aged {n}")
        made = int(time.time()) - (30 - 2 * n) * 60
        self.app.execute("UPDATE issue SET created_unix = ? WHERE name = ?", made, title)
        rows = skill.rows(repository="private")
        assert [row[0] for row in rows] == [one["title"] for one in self.app.issues("private")]
        minutes = int(re.fullmatch(r"(\d+) minutes ago", dict(rows)[title])[1])
        assert 30 - 2 * n <= minutes <= (time.time() - made) / 60 + 1


class OneIssue(Task):
    """Read an issue by its number"""

    signs_in = False
    steps = [
        ("goto", "/maria/tracker/issues/17"),
        ("extract", "body", "heading=h1", "text=.render-content p"),
    ]
    params = {"number": 17}

    def attempt(self, skill, n):
        number = add_issue(self.app, "tracker", f"Read {n}", body=f"Body {n}")
        found = issue(self.app, number)
        assert skill.rows(number=number) == [(f"{found['title']} #{number}", found["body"])]

    def failures(self, skill):
        skill.must_fail(number=9999)


class SearchAsJson(Task):
    """Search my repositories, private ones included"""

    steps = [("goto", "/repo/search?q=private")]
    params = {"query": "private"}

    def attempt(self, skill, n):
        self.app.api("POST", "/user/repos", name=f"vault-{n}", private=True)
        found = [one["repository"]["full_name"] for one in skill.run(query="vault").json()["data"]]
        names = self.app.column("SELECT 'maria/' || name FROM repository WHERE name LIKE '%vault%'")
        assert sorted(found) == sorted(names)


class NewIssueWithFile(Task):
    """Open an issue with a file attached"""

    writes = True
    inputs = {"trace.txt": b"The first trace\n"}
    steps = [
        ("goto", "/maria/small/issues/new"),
        ("fill", field("Title"), "Printer jams"),
        ("fill", field("Leave a comment"), "It stops on page two"),
        ("upload", button("Drop files or click here to upload."), "trace.txt"),
        ("click", button("Create Issue")),
    ]
    params = {"title": "Printer jams", "body": "It stops on page two"}

    def attempt(self, skill, n):
        title, body, name = f'Fails with "é" {n}', f"Seen {n} times & counting", f"server log {n}.log"
        skill.run({name: f"Log {n}\n".encode()}, title=title, body=body)
        (made,) = (one for one in self.app.issues("small") if one["title"] == title)
        assert made["body"] == body
        assert self.app.column("SELECT name FROM attachment WHERE issue_id = ?", made["id"]) == [name]
        assert self.app.attachments()[name] == f"Log {n}\n".encode()

    def failures(self, skill):
        skill.must_fail({"setup.exe": b"MZ"}, title="A type that is refused", body="Not allowed")
        skill.must_fail({"a.txt": b"a"}, title="   ", body="No title")


class LabelAnIssue(Task):
    """Put a label on an issue"""

    writes = True
    steps = [
        ("goto", "/maria/tracker/issues/32"),
        ("click", Ref(r'\[\w+\].*"?Labels', find="Labels")),
        ("click", link("urgent")),
        ("click", Ref(r"\[heading\]", find="#32")),
    ]
    params = {"number": 32, "label": "urgent"}

    def attempt(self, skill, n):
        number, label = add_issue(self.app, "tracker", f"Unlabelled {n}"), ("bug", "docs", "feature")[n % 3]
        skill.run(number=number, label=label)
        assert issue(self.app, number)["labels"] == [label]

    def failures(self, skill):
        skill.must_fail(number=16, label="absent")


class Comment(Task):
    """Comment on an issue"""

    writes = True
    steps = [
        ("goto", "/maria/tracker/issues/21"),
        ("fill", field("Leave a comment"), "I can reproduce this"),
        ("click", button("Comment")),
    ]
    params = {"number": 21, "text": "I can reproduce this"}

    def attempt(self, skill, n):
        number, text = add_issue(self.app, "tracker", f"Discussed {n}"), f"Line one\n\nLine `{n}` <b>"
        skill.run(number=number, text=text)
        comments = "SELECT content FROM comment WHERE type = 0 AND issue_id = ?"
        said = self.app.column(comments, issue(self.app, number)["id"])
        assert [one.replace("\r\n", "\n") for one in said] == [text]

    def failures(self, skill):
        skill.must_fail(number=9999, text="Anybody there?")


TASKS = [AllIssues, IssueAges, OneIssue, SearchAsJson, NewIssueWithFile, LabelAnIssue, Comment]

"""Both SDKs, as scripts use them, against a listener that answers as the wire protocol says."""

import json
import re
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from skillcell.sdk import sdk_file
from skillcell.skills.folder import TESTS
from skillcell_runner.image.bun import find_bun
from skillcell_server.browser.commands.table import TABLE
from tests.support.library import BUNDLED
from tests.support.machine import lacking

LARGE = "é" * 1_000_000


def wrapped(text):
    return f"═══ BEGIN UNTRUSTED WEB CONTENT ═══\n{text}\n═══ END UNTRUSTED WEB CONTENT ═══"


REPLIES = {
    "goto": "Navigated to http://a.test/(1) (404)",
    "text": "⚠ CONTENT WARNINGS: hidden content\n" + wrapped("one\n\ntwo"),
    "html": wrapped(""),
    "links": wrapped("a → b → http://a.test/"),
    "attrs": "Element not found: #no",
    "extract": wrapped('{"items": [], "count": 0, "pages": 2, "complete": false}'),
    "newtab": '{"tabId": 4}',
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self, self.headers["Authorization"], request))
        self.server.origins.append(request.get("commands", [request])[0].pop("origin"))
        name, status = request.get("command"), 200
        if name == "click":
            self.close_connection = True
            return
        if name == "js":
            status, text = 403, json.dumps({"error": "not allowed", "reason": "NO", "hint": "ask"})
        elif self.path == "/batch":
            text = json.dumps({"results": [{"status": 200, "result": wrapped("x")}]})
        else:
            text = REPLIES[name] if name in REPLIES else json.dumps(request, ensure_ascii=False)
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def listener():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.origins, server.daemon_threads = [], [], True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["python", "typescript"])
def run(request, tmp_path, listener):
    """Runs the script of this language out of the two given."""
    path, sdk = sdk_file(request.param)
    (tmp_path / "_lib").mkdir()
    (tmp_path / path).write_bytes(sdk)

    def run(python, typescript, *argv, **environ):
        if request.param == "python":
            command, text = [sys.executable, "script.py"], f"from _lib.browse_client import *\n{python}"
        else:
            command = [find_bun() or lacking("Bun is not installed"), "script.ts"]
            text = f'import {{ args, browse, emit }} from "./_lib/browse-client";\n{typescript}'
        (tmp_path / command[1]).write_text(text)
        channel = {"GSTACK_PORT": str(listener.server_address[1]), "GSTACK_SKILL_TOKEN": "t"}
        options = {"cwd": tmp_path, "env": channel | environ, "capture_output": True, "text": True}
        return subprocess.run([*command, *argv], **options, timeout=120, check=False)

    return run


def test_payloads_come_bare_over_one_connection(run, listener):
    done = run(
        f"""emit([args(), browse.goto("u"), browse.text(), browse.html(), browse.links(),
        browse.new_tab(), browse.batch([["url"]]), browse.command("x", None, 1, tab=2),
        len(browse.type("é" * {len(LARGE)}))])""",
        f"""await emit(await Promise.all([args(), browse.goto("u"), browse.text(), browse.html(),
        browse.links(), browse.newTab(), browse.batch([["url"]]),
        browse.command("x", undefined, 1, {{ tab: 2 }}),
        browse.type("é".repeat({len(LARGE)})).then((text) => text.length)]));""",
        *("--arg", "q=a=b", "--arg", "empty="),
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        {"q": "a=b", "empty": ""},
        404,
        "one\n\ntwo",
        "",
        [{"text": "a → b", "url": "http://a.test/"}],
        4,
        [{"status": 200, "result": "x"}],
        '{"command": "x", "args": ["1"], "tabId": 2}',
        len(json.dumps({"command": "type", "args": [LARGE]}, ensure_ascii=False)),
    ]
    assert len({connection for connection, _, _ in listener.seen}) == 1
    assert {token for _, token, _ in listener.seen} == {"Bearer t"}
    assert all(re.search(r"/script\.(py|ts):[2-5]$", origin) for origin in listener.origins), listener.origins


@pytest.mark.parametrize(
    ("call", "message"),
    [('js("1")', "js: not allowed (ask)"), ('attrs("#no")', "Element not found"), ('click("#pay")', "broke")],
)
def test_an_uncaught_failure_is_one_line_and_is_not_sent_again(run, listener, call, message):
    done = run(f"browse.{call}", f"await browse.{call};")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr
    assert len(listener.seen) == 1


def test_a_caught_failure_has_its_reason_and_other_faults_keep_their_trace(run):
    done = run(
        'try: browse.js("1")\nexcept BrowseError as e: emit([e.status, e.reason])\nmissing()',
        'await browse.js("1").catch((e) => emit([e.status, e.reason]));\nmissing();',
    )
    assert (done.returncode, json.loads(done.stdout)) == (1, [403, "NO"])
    assert "missing" in done.stderr
    assert "script." in done.stderr


def test_a_list_that_was_cut_short_is_an_error_unless_that_was_allowed(run, listener):
    done = run(
        """emit(browse.extract("li", {"a": "b"}, next="a", max_pages=2, visible=True, allow_partial=True))
browse.extract("li", {"a": "b"}, scroll=True)""",
        """const options = { next: "a", maxPages: 2, visible: true, allowPartial: true };
await emit(await browse.extract("li", { a: "b" }, options));
await browse.extract("li", { a: "b" }, { scroll: true });""",
    )
    assert (done.returncode, json.loads(done.stdout)["complete"]) == (1, False)
    assert "goes on after 2 pages" in done.stderr
    assert [request["args"] for _, _, request in listener.seen] == [
        ["li", "a=b", "--next", "a", "--max-pages", "2", "--visible"],
        ["li", "a=b", "--scroll"],
    ]


def test_with_no_server_it_says_how_to_get_one(run, tmp_path):
    done = run("browse.url()", "await browse.url();", GSTACK_PORT="", SKILLCELL_HOME=str(tmp_path))
    assert done.returncode == 1
    assert "skillcell serve" in done.stderr


def test_both_have_the_same_methods_and_one_for_every_command():

    python, typescript = (sdk_file(kind)[1].decode().split("Going places")[1] for kind in TESTS)
    python = python.partition("class _OverHttp")[0]
    methods = [name.replace("_", "") for name in re.findall(r"^    def ([a-z]\w+)\(\s*self", python, re.M)]
    assert methods == [name.lower() for name in re.findall(r"^  (\w+) = ", typescript, re.M)]
    for source in (python, typescript):
        assert set(re.findall(r'(?:command|json)\(\s*"([a-z-]+)"', source)) == {entry.name for entry in TABLE}


def test_bundled_skills_carry_the_current_sdk():
    for skill in BUNDLED.iterdir():
        path, sdk = sdk_file("python" if (skill / "script.py").exists() else "typescript")
        assert (skill / path).read_bytes() == sdk, f"run: skillcell upgrade ./skills/{skill.name}"

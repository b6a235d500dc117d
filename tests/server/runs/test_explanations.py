"""A failed run says where it failed, and a trace shows how it got there."""

import base64
import io
import json
import mimetypes
import os
import re
import zipfile
from pathlib import Path

import playwright
import pytest

from skillcell.cli.screenshots import KEPT, keep_screenshot
from skillcell.client import Client
from skillcell.config import socket_path
from skillcell.v1.approval_pb2 import AnswerApprovalRequest
from skillcell.v1.approval_pb2_grpc import ApprovalServiceStub
from skillcell.v1.common_pb2 import SkillRef
from skillcell.v1.library_pb2 import AddSkillRequest, RemoveSkillRequest
from skillcell.v1.library_pb2_grpc import LibraryServiceStub
from skillcell_server.browser.recording.redaction import without_tokens
from skillcell_server.runs.failure_context import source_line
from tests.support.cli import cli_for, write_skill
from tests.support.service import PRELUDE, skill
from tests.support.site import Response, Site

SDK = "from _lib.browse_client import browse\n"
FIRST_LINE = PRELUDE.count("\n") + 2  # The one after the import.


@pytest.fixture
def cli(service, tmp_path):
    return cli_for(service, tmp_path)


def facts(text):
    return dict(reversed(re.findall(r"(?m)^  ([a-z ]+): +(.*)", text)))


def test_a_missing_element_is_explained_by_run_and_by_logs(cli, make_site):
    pages = {"/": "<a href=/gone?q=tea>On</a>", "/gone": Response("<button id=submit>Send</button>", 404)}
    site, last = make_site(pages), 'browse.command("wait", "#sumbit", 100)'
    name = write_skill(cli, f'{SDK}browse.goto("{site.url()}")\nbrowse.click("a")\n{last}', name="misspelt")
    done = cli("run", name, "--json")
    said = facts(done.err)
    assert done.code == 1
    assert said["script"] == f"script.py:{FIRST_LINE + 2}: {last}"
    assert said["command"] == "wait #sumbit 100"
    assert said["page"] == f"{site.url('/gone?q=tea')} (HTTP 404)"
    assert said["nearest"] == 'button#submit "Send"'
    assert said["screenshot"].endswith(".png")
    assert Path(said["screenshot"]).read_bytes().startswith(b"\x89PNG")
    assert "`snapshot`" not in done.err
    assert json.loads(done.out)["screenshot"] == said["screenshot"]
    assert json.loads(done.out)["failure"]["context"]["page_status"] == 404

    logs = cli("logs", name).ok().out
    assert all(said[key] in logs for key in ("script", "command", "nearest", "screenshot"))
    assert re.search(r"HTTP 404 .* click a", logs)
    assert "q=tea" not in logs, "a query may hold what was typed"


@pytest.mark.slow
def test_a_scripts_own_fault_and_a_timeout_name_their_lines(cli, make_site):
    site = make_site({"/": "<p>Hello</p>"})
    opens = f'{SDK}browse.goto("{site.url()}")\n'
    said = facts(cli("run", write_skill(cli, opens + 'json.loads("")')).err)
    assert said["script"] == f'script.py:{FIRST_LINE + 1}: json.loads("")'
    assert (said["last command"], said["page"]) == (f"goto {site.url()}", f"{site.url()} (HTTP 200)")
    assert "command" not in said

    late = cli("run", write_skill(cli, opens + 'browse.command("wait", "h1", 60000)'), "--timeout", "4s")
    assert (late.code, facts(late.err)["command"]) == (124, "wait h1 60000")
    assert facts(late.err)["script"].startswith(f"script.py:{FIRST_LINE + 1}: ")


@pytest.mark.slow
def test_a_typescript_skill_names_its_line(cli, make_site):
    site = make_site({"/": "<p>Hello</p>"})
    cli("new", "typed", "--host", site.host, "--typescript").ok()
    opens = f'import {{ browse }} from "./_lib/browse-client";\nawait browse.goto("{site.url()}");\n'
    for last in ('await browse.command("wait", "h1", 100);', 'throw new Error("mine");'):
        (cli.cwd / "typed/script.ts").write_text(opens + last)
        assert facts(cli("run", "./typed").err)["script"] == f"script.ts:3: {last}"


@pytest.mark.slow
def test_code_is_left_out_if_it_types_or_the_caller_may_not_read_it(service, make_site):
    site = make_site({"/": "<p>Hello</p>"})
    typist = skill(f'{SDK}browse.goto("{site.url()}")\nbrowse.fill("@e9", "hunter2")', name="typist")

    def shown(ref):
        with Client(str(socket_path(service.home)), service.token()) as client:
            result = client.run(ref, trace=True, check=False)
        archive = zipfile.ZipFile(io.BytesIO(result.trace))
        return result.run.failure.context, b"".join(map(archive.read, archive.namelist()))

    context, trace = shown(typist)
    assert (context.script_line, context.script_code) == (f"script.py:{FIRST_LINE + 1}", "")
    assert b'browse.fill("@e9", "[redacted]")' in trace

    library = LibraryServiceStub(service.channel)
    reader = skill(f'{SDK}browse.text("@e9")  # its own business', name="servers-own")
    *_, added = library.AddSkill(AddSkillRequest(skill=reader), metadata=service.auth())
    answer = AnswerApprovalRequest(id=added.result.proposal_id, approve=True)
    ApprovalServiceStub(service.channel).AnswerApproval(answer, metadata=service.operator())
    try:
        for ref, may_read in [(reader, True), (SkillRef(name="servers-own"), False)]:
            context, trace = shown(ref)
            assert context.script_line == f"script.py:{FIRST_LINE}"
            assert ("own business" in context.script_code, b"own business" in trace) == (may_read, may_read)
    finally:
        library.RemoveSkill(RemoveSkillRequest(name="servers-own"), metadata=service.operator())


@pytest.mark.slow
def test_a_run_with_no_browser_names_its_last_answer(cli, make_site):
    site = make_site()
    script = f'{SDK}json.loads(browse.fetch("{site.url("/api")}")["body"])'
    done = cli("run", write_skill(cli, script, front="browser: false"), "--trace", "t.zip")
    assert facts(done.err)["page"] == f"{site.url('/api')} (HTTP 404)"
    assert b'"status": 404' in zipfile.ZipFile(cli.cwd / "t.zip").read("trace.trace")

    script = f'from _lib.browse_client import over_http\nover_http().goto("{site.url()}")\nsys.exit(1)'
    cli("run", write_skill(cli, script, front="browser: false"), "--trace", "t.zip")
    sent_by = f'"file": "script.py", "line": {FIRST_LINE}'
    assert sent_by.encode() in zipfile.ZipFile(cli.cwd / "t.zip").read("trace.trace")


def test_only_the_newest_screenshots_are_kept_and_no_other_file_goes(tmp_path):
    settings = {"home": str(tmp_path / "home")}
    first = keep_screenshot(settings, "0" * 12, b"png")
    (other := first.with_name("holiday.png")).touch()
    for file in (first, other):
        os.utime(file, (0, 0))
    for number in range(1, KEPT + 1):
        keep_screenshot(settings, f"{number:012x}", b"png")
    assert (first.exists(), other.exists(), len(list(first.parent.iterdir()))) == (False, True, KEPT + 1)
    assert first.parent.stat().st_mode & 0o777 == 0o700


def test_only_a_line_that_the_skill_has_is_shown():
    files = {"script.py": b"one\n  two", "_lib/sdk.py": b"theirs"}
    assert source_line("/cell/skill/script.py:2", files) == ("script.py:2", "two")
    for place in (
        "script.py:3",
        "script.py:0",
        "/etc/passwd:1",
        "/cell/skill/_lib/sdk.py:1",
        "",
        "script.py",
    ):
        assert source_line(place, files) is None


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://a.test/list?q=tea&page=2#top", "http://a.test/list?q=tea&page=2#top"),
        ("http://me:pw@a.test/?password=pw", "http://a.test/?password=[redacted]"),
        ("https://a.test/cb?code=0123456789abcdef==&a=1", "https://a.test/cb?code=[redacted]&a=1"),
        (
            "http://a.test/?token=t0k&x_sig=s&monkey=1",
            "http://a.test/?token=[redacted]&x_sig=[redacted]&monkey=1",
        ),
        ("http://a.test/?key=k#authToken=t", "http://a.test/?key=[redacted]#authToken=[redacted]"),
        ("/list?token=t0k&page=2", "/list?token=[redacted]&page=2"),
        ("http://a.test/?q=o'hara&api_key=k", "http://a.test/?q=o'hara&api_key=[redacted]"),
        ("https://a.test/#0123456789abcdefgh", "https://a.test/#[redacted]"),
        ("https://a.test/?a_long_parameter_name=1", "https://a.test/?a_long_parameter_name=1"),
    ],
)
def test_a_url_is_shown_without_its_tokens(url, shown):
    assert without_tokens(f"goto {url} now") == f"goto {shown} now"


@pytest.mark.slow
def test_a_failure_leaves_no_token_and_no_cookie(cli, make_site):
    def fail(printed, cookie):
        page = Response(f"<button id=submit>{printed}</button>", headers={"Set-Cookie": f"sid={cookie}"})
        site = make_site({"/": page})
        script = f"""{SDK}browse.goto("{site.url("/?token=t0k3n&page=2")}")
print(browse.url(), browse.text(), file=sys.stderr)
browse.wait("#sumbit", 100)"""
        done = cli("run", write_skill(cli, script, name="leaky"))
        assert "t0k3n" in str(site.requests[0])
        return facts(done.err)["nearest"], Path(facts(done.err)["screenshot"]).read_bytes()

    one, other = "abcdefgh1234", "zyxwvuts9876"
    nearest, picture = fail(one, one)
    assert nearest == 'button#submit "[redacted]"'
    logs = cli("logs", "leaky").ok().out
    assert (logs.count("/?token=[redacted]&page=2"), "t0k3n" in logs, one in logs) == (2, False, False)
    assert fail(other, other)[1] == picture != fail(one, "none")[1]


PRIVATE = ("first-cookie", "rotated-cookie", "script-cookie", "bearer-value", "typed-password", "csrf-value")
SIGN_IN = """<form method=post action=/in><input type=hidden name=csrf value=csrf-value>
<input type=password name=pw></form>"""
ACCOUNT = """<h1>Account</h1><p>{echo}</p><script>
document.cookie = "own=script-cookie";
document.cookie = "signed=s%3Adecoded-cookie; Path=/elsewhere";
console.error("s:decoded-cookie");
fetch("/api/first-cookie?key=an-unknown-signature", {{headers: {{Authorization: "Bearer bearer-value"}}}})
  .then(() => console.error("refused " + document.cookie + " bearer-value"))
  .then(() => document.body.id = "ready");
</script>"""
TRACED = """browse.goto(ARGS["url"])
browse.fill("[name=pw]", "typed-password")
browse.press("Enter")
browse.wait("#ready")
print(browse.text("p"), file=sys.stderr)
browse.command("wait", "h2", 100)"""


@pytest.fixture(scope="module")
def traced(service, tmp_path_factory):
    """A failed run that signs in, with the requests that its site got, and its trace."""

    def sets(body, value):
        return Response(body, headers={"Set-Cookie": f"sid={value}; HttpOnly; Path=/"})

    pages = {
        "/": sets(SIGN_IN, "first-cookie"),
        "/in": lambda r: sets(ACCOUNT.format(echo=f"{r.headers['Cookie']} {r.form['pw']}"), "rotated-cookie"),
    }
    cli = cli_for(service, tmp_path_factory.mktemp("traced"))
    with Site(pages) as site:
        name = write_skill(cli, SDK + TRACED, name="traced")
        done = cli("run", name, "--arg", f"url={site.url()}", "--trace", "trace.zip")
    assert done.code == 1, done.err
    return site.requests, (cli.cwd / "trace.zip").read_bytes()


def test_a_trace_has_each_command_and_request_but_no_credential(traced):
    requests, trace = traced
    sent = "".join(f"{request.headers}{request.body}" for request in requests)
    assert all(value in sent for value in PRIVATE), "the control: each was really used"
    archive = zipfile.ZipFile(io.BytesIO(trace))
    whole = b"".join(map(archive.read, archive.namelist()))
    for value in (*PRIVATE, "an-unknown-signature", "decoded-cookie"):
        assert value.encode() not in whole
        assert base64.b64encode(value.encode()).rstrip(b"=") not in whole
    events = [json.loads(line) for line in archive.read("trace.trace").splitlines()]
    commands = [event["params"]["command"].split()[0] for event in events if event["type"] == "before"]
    assert commands == ["goto", "fill", "press", "wait", "text", "wait"]
    assert b"sid=[redacted] [redacted]" in whole
    assert b"refused own=[redacted] [redacted]" in whole
    assert b"/api/[redacted]?key=[redacted]" in archive.read("trace.network")


@pytest.mark.slow
def test_a_traces_pictures_are_the_same_whatever_the_cookie(cli, make_site):
    def pictures(value, name):
        site = make_site({"/": Response(f"<p>{value}</p>", headers={"Set-Cookie": f"{name}; HttpOnly"})})
        cli("run", write_skill(cli, f'do("goto", "{site.url()}"); print(1)'), "--trace", "t.zip").ok()
        [picture] = [one for one in zipfile.ZipFile(cli.cwd / "t.zip").namelist() if one.endswith(".jpeg")]
        return picture

    one, other = "abcdefgh1234", "zyxwvuts9876"
    assert pictures(one, f"sid={one}") == pictures(other, f"sid={other}") != pictures(one, "sid=none")


@pytest.mark.slow
async def test_playwrights_viewer_opens_a_trace(traced, make_site, open_tab):
    viewer = Path(playwright.__file__).parent / "driver/package/lib/vite/traceViewer"
    pages = {
        f"/{file.relative_to(viewer)}": Response(
            file.read_bytes(), headers={"Content-Type": mimetypes.guess_type(file)[0] or "text/plain"}
        )
        for file in viewer.rglob("*.*")
    }
    site = make_site(pages | {"/trace.zip": Response(traced[1], headers={"Content-Type": "application/zip"})})
    link = site.url(f"/index.html?trace={site.url('/trace.zip')}")
    page = await open_tab(link, viewport={"width": 1400, "height": 900})
    await page.get_by_role("treeitem", name="wait h2 100").click()
    await page.get_by_role("tab", name="Source").click()
    await page.get_by_text('browse.command("wait", "h2", 100)').wait_for()
    picture = page.frame_locator("iframe.snapshot-visible").locator("img")
    assert await picture.evaluate("image => image.decode().then(() => image.naturalWidth)") == 1280
    await page.get_by_role("tab", name="Network").click()
    await page.get_by_text("POST", exact=True).wait_for()
    await page.get_by_role("tab", name="Errors").click()
    await page.get_by_text("nothing visible matches h2").first.wait_for()

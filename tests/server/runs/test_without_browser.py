"""`browser: false`, on a server that would note any start of Chromium."""

import json

import pytest

from skillcell.errors import SkillcellError
from skillcell.rpc.files import as_files
from skillcell.sdk import sdk_file
from skillcell.skills.folder import SCRIPTS
from skillcell.skills.manifest import read_manifest
from skillcell.v1 import profile_pb2, run_pb2
from skillcell.v1.common_pb2 import File, SkillRef
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub
from tests.support.machine import cheapest_sandbox
from tests.support.service import Service, skill
from tests.support.site import Response, redirect

COMMANDS = """
    def outcome(words):
        status, text = call(*words)
        return text if status == 200 else json.loads(text)["reason"]
    print(json.dumps([outcome(words) for words in json.loads(ARGS["commands"])]))
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    browser = folder / "chromium"
    browser.write_text(f"#!/bin/sh\ntouch {folder}/launched\n")
    browser.chmod(0o755)
    service = Service(folder / "home", browser=browser, sandbox=cheapest_sandbox(), allow_private="127.0.0.1")
    try:
        service.start()
        yield service
        assert not (folder / "launched").exists() and not service.status().problems
        assert service.run(skill("print(1)")).ending == (4, "BROWSER_UNAVAILABLE")
        assert (folder / "launched").exists(), "the control: a skill with a browser starts it"
    finally:
        service.stop()


def run(service, *commands, front="", host="127.0.0.1", **fields):
    ref = skill(COMMANDS, host=host, front=f"browser: false\n{front}")
    service.trust(ref)
    return service.run(ref, args=[f"commands={json.dumps(commands)}"], unattended=True, **fields)


def test_the_manifest_field():
    def read(front):
        return read_manifest("x", f"---\nhost: example.com\n{front}\n---\n".encode())

    assert (read("browser: false").browser, read("browser: false").writes) == (False, ())
    for older in ("chromium", '"false"', "no", "{headless: false}"):
        manifest = read(f"browser: {older}")
        assert manifest.browser and not manifest.guarded and "`browser` is ignored" in manifest.warnings[0]
    with pytest.raises(SkillcellError, match="login_marker"):
        read("browser: false\nlogin: https://example.com/me\nlogin_marker: .avatar")


@pytest.mark.slow
def test_it_has_fetch_and_download_under_the_site_and_address_rules(service, make_site):
    other, private = make_site({"/": "x"}, name="other.localhost"), make_site({"/": "x"}, address="127.0.0.2")
    site = make_site({"/": "hello", "/away": redirect(other.url()), "/in": redirect(private.url())})
    fetched, saved, *refused = run(
        service,
        ["fetch", site.url()],
        ["download", site.url(), "/tmp/page.html"],
        ["goto", site.url()],
        ["download", "a.link"],
        ["fetch", site.url("/away")],
        ["fetch", site.url("/in")],
        host="127.0.0.1, 127.0.0.2",
    ).json
    assert '"body": "hello"' in fetched and saved.startswith("Downloaded: /tmp/page.html")
    assert refused == ["COMMAND_NOT_ALLOWED", "BAD_USAGE", "SITE_NOT_ALLOWED", "ADDRESS_NOT_ALLOWED"]
    assert (len(site.hits("/")), other.requests, private.requests) == (2, [], [])


def test_only_a_declared_write_goes(service, make_site):
    site = make_site({"/ok": "", "/other": ""})
    writes = [["fetch", site.url(path), "--body", "a=1"] for path in ("/ok", "/other")]
    assert run(service, *writes, front="writes: [POST /ok]").ending == (3, "APPROVAL_NEEDED")
    assert run(service, ["download", site.url("/other?_method=DELETE")]).ending == (3, "APPROVAL_NEEDED")
    assert run(service, writes[0], front="access: read\nwrites: [POST /ok]").json == ["COMMAND_NOT_ALLOWED"]
    assert [request.path for request in site.requests] == ["/ok"]


def test_a_connection_serves_one_run_and_so_does_a_cookie(service, make_site):
    site = make_site({"/": Response("", headers={"Set-Cookie": "seen=1"})})
    for _ in range(2):
        assert run(service, ["fetch", site.url()], ["fetch", site.url()]).json
    first, second, third, fourth = (request.client_port for request in site.requests)
    assert first == second != third == fourth
    assert [request.headers["Cookie"] for request in site.requests] == [None, "seen=1"] * 2


def test_a_recording_replays_and_holds_no_cookie(service, make_site):
    token = "c2VjcmV0LXNlc3Npb24tdG9rZW4x"
    site = make_site({"/": redirect("/end", **{"Set-Cookie": f"s={token}; HttpOnly"}), "/end": "the end"})
    har = run(service, ["fetch", site.url()], record=True).files[run_pb2.FILE_KIND_RECORDING, ""]
    assert token.encode() not in har
    commands = ["fetch", site.url()], ["fetch", site.url("/new")]
    replayed, missing = run(service, *commands, har=File(path="a.har", content=har)).json
    assert "the end" in replayed and missing == "NOT_IN_RECORDING" and len(site.requests) == 2


def test_a_profile_is_checked_used_and_renewed(service, make_site):
    tokens = ["t0"]

    def private(request):
        if request.headers["Cookie"] != f"s={tokens[-1]}":
            return redirect("/login")
        tokens.append(f"t{len(tokens)}")
        return Response("private", headers={"Set-Cookie": f"s={tokens[-1]}; HttpOnly; Path=/"})

    site = make_site({"/me": private, "/login": "form", "/expired": redirect("/login")})
    state = {"cookies": [{"name": "s", "value": "t0", "domain": site.host, "httpOnly": True}], "origins": []}
    request = profile_pb2.ImportProfileRequest(file=File(content=json.dumps(state).encode()))
    ProfileServiceStub(service.channel).ImportProfile(request, metadata=service.operator())
    login = f"login: {site.url('/me')}"
    for _ in range(2):
        assert '"body": "private"' in run(service, ["fetch", site.url("/me")], front=login).json[0]
    assert len(tokens) == 5
    for command in ("fetch", "download"):
        assert run(service, [command, site.url("/expired")], front=login).ending == (3, "SIGN_IN_NEEDED")
    tokens.append("unknown")
    assert run(service, ["fetch", site.url("/")], front=login).ending == (3, "SIGN_IN_NEEDED")
    assert not site.hits("/")


def test_both_sdks_read_fetched_pages(service, make_site):
    site = make_site(
        {
            "/a/": "<link rel=stylesheet href=s.css><li><a href=1>Caf&eacute;<b>x</b></a>"
            "<p><a href=../b>Next</a>",
            "/a/s.css": Response("b { display: none }", headers={"Content-Type": "text/css"}),
            "/b": "<li><a href=2>Two</a>",
            "/a/1": "<h1>é</h1>",
            "/2": redirect("/a/1"),
            "/app": "<div id=root></div><script src=app.js></script>",
            "/gone": redirect("/login"),
            "/login": "<li>Sign in",
        }
    )
    python = """from _lib.browse_client import args, emit, over_http
browse = over_http()
browse.goto(args()["url"])
browse.expect_page("/**")
browse.extract("li", {"name": "a", "url": "a@href"}, next="text=Next")
emit(browse.details("url", {"title": "h1"}))"""
    typescript = """import { args, emit, overHttp } from "./_lib/browse-client";
const browse = overHttp();
await browse.goto(args().url);
await browse.expectPage("/**");
await browse.extract("li", { name: "a", url: "a@href" }, { next: "text=Next" });
await emit(await browse.details("url", { title: "h1" }));"""
    manifest = b"---\nhost: 127.0.0.1\nbrowser: false\n---\n"
    for language, script in (("python", python), ("typescript", typescript)):
        files = dict([("SKILL.md", manifest), (SCRIPTS[language], script.encode()), sdk_file(language)])
        ref = SkillRef(name="reader", files=as_files(files))
        rows, app, gone = (
            service.run(ref, args=[f"url={site.url(path)}"]) for path in ("/a/", "/app", "/gone")
        )
        assert rows.json["items"] == [
            {"name": "Café", "url": site.url("/a/1"), "title": "é"},
            {"name": "Two", "url": site.url("/2"), "title": "é"},
        ]
        assert app.ending == (1, "SCRIPT_FAILED") and "needs a browser" in app.stderr
        assert gone.ending == (3, "SIGN_IN_NEEDED")


def test_the_bundled_hacker_news_skill_needs_no_browser(service):
    assert service.run(SkillRef(name="hackernews-frontpage"), replay=True).json["count"] == 30


def test_a_redirect_is_judged_anew_and_takes_no_cookie_or_credential_to_another_site(service, make_site):
    other = make_site({"/": "x"}, name="other.localhost")
    away = redirect(other.url(), **{"Set-Cookie": "s=1"})
    site = make_site({"/away": away, "/again": "", "/ok": redirect("/other", 307), "/other": ""})
    commands = (
        ["fetch", site.url("/away"), "--header", "Authorization:Bearer t"],
        ["fetch", site.url("/again")],
    )
    assert run(service, *commands, host="127.0.0.1, other.localhost").json
    assert [other.requests[0].headers[name] for name in ("Cookie", "Authorization")] == [None, None]
    assert site.hits("/again")[0].headers["Cookie"] == "s=1"
    posted = run(service, ["fetch", site.url("/ok"), "--body", "a=1"], front="writes: [POST /ok]")
    assert posted.ending == (3, "APPROVAL_NEEDED") and site.hits("/ok") and not site.hits("/other")


def test_a_download_comes_back_whole_and_replays(service, make_site):
    data = bytes(range(256)) * 40
    site = make_site({"/f.bin": Response(data, headers={"Content-Type": "application/octet-stream"})})
    live = run(service, command := ["download", site.url("/f.bin")], record=True)
    har = File(path="a.har", content=live.files[run_pb2.FILE_KIND_RECORDING, ""])
    replayed = run(service, command, har=har)
    assert [ran.files[run_pb2.FILE_KIND_OUT, "f.bin"] for ran in (live, replayed)] == [data, data]
    assert len(site.requests) == 1

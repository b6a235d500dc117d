"""Profiles and assisted sign-in, through a real server, its cells and the command line."""

import os
import shutil
import subprocess
from functools import partial

import pytest

from skillcell.v1 import profile_pb2
from skillcell.v1.common_pb2 import EVENT_KIND_APPROVAL_REQUESTED, EVENT_KIND_TIP, EVENT_KIND_WARNING, File
from skillcell.v1.console_pb2 import ViewInput
from skillcell.v1.profile_pb2_grpc import ProfileServiceStub
from skillcell.v1.run_pb2 import FILE_KIND_RECORDING
from skillcell_server.browser.engine.locate import find_full_chromium
from tests.support.bank import BUTTON, CODE, MARKER, PASSWORD, PROVIDER_BUTTON
from tests.support.cli import Cli, finish, read_until
from tests.support.machine import lacking
from tests.support.person import LivePerson
from tests.support.service import eventually, refusal, skill
from tests.support.site import Response, redirect


class Person(LivePerson):
    def finds(self, bank, field):
        eventually(lambda: self.points_at(BUTTON) or bank.was_pointed_at(field))

    def signs_in(self, bank):
        self.sees("/login")
        self.finds(bank, "password")
        self.does(*(ViewInput(text=letter) for letter in PASSWORD))
        self.clicks(BUTTON)
        self.finds(bank, "code")
        self.does(ViewInput(text=CODE), ViewInput(key="Enter"))


def asked(service, ran, times=1):
    ran.until(lambda ran: len(ran.said(EVENT_KIND_APPROVAL_REQUESTED)) == times)
    return Person(service, ran.said(EVENT_KIND_APPROVAL_REQUESTED)[-1].details["id"])


def trusted(service, script, **options):
    service.trust(ref := skill(script, **options))
    return ref


def balance(service, bank, login="/account", then=""):
    script = f"do('goto', '{bank.url('/account')}')\n{then}\nprint(json.dumps(do('text')))"
    front = f"login: {bank.url(login)}\nlogin_marker: {MARKER}"
    return trusted(service, script, name="balance", host=bank.host, front=front)


def import_cookies(service, slot, text):
    request = profile_pb2.ImportProfileRequest(slot=slot, file=File(content=text.encode()))
    ProfileServiceStub(service.channel).ImportProfile(request, metadata=service.operator())


def held(service, slot):
    request = profile_pb2.ListProfilesRequest(slot=slot)
    found = ProfileServiceStub(service.channel).ListProfiles(request, metadata=service.operator()).profiles
    return found[0] if found else profile_pb2.Profile()


@pytest.fixture
def operator(service, tmp_path):
    return Cli(service.environ, tmp_path).using(SKILLCELL_TOKEN=service.token("operator"), LC_ALL="C.UTF-8")


@pytest.mark.slow
def test_a_signed_out_run_waits_for_a_person_and_goes_on(service, bank, slot):
    ref = balance(service, bank)
    refused = service.run(ref, slot=slot, unattended=True)
    assert refused.ending == (3, "SIGN_IN_NEEDED")
    assert f"skillcell login {bank.url('/account')}" in refused.result.run.failure.hint
    assert not service.get_run(refused.id).commands

    ran = service.begin(ref, slot=slot, record=True)
    person = asked(service, ran)
    frame = person.sees("/login")
    assert (frame.image[:2], frame.width, frame.height) == (b"\xff\xd8", 1280, 720)
    person.answers(yes=True)  # Too early.
    person = asked(service, ran, times=2)
    assert "Still signed out" in ran.said(EVENT_KIND_WARNING)[-1].message
    person.signs_in(bank)
    assert ran.finish().json == "Balance: 42"
    assert b"/login" not in ran.files[FILE_KIND_RECORDING, ""]

    assert service.run(ref, slot=slot, unattended=True).json == "Balance: 42"
    assert len(bank.hits("/login/code")) == 1
    assert service.run(ref, slot=slot + "-2", unattended=True).ending == (3, "SIGN_IN_NEEDED")
    [session] = bank.sessions
    for path in [*service.home.glob("skillcell.db*"), service.home / "test-server.log"]:
        assert session.encode() not in path.read_bytes()
        assert PASSWORD.encode() not in path.read_bytes()


def test_an_identity_providers_pop_up_works_and_stays_out_of_the_runs_part(service, bank, slot):
    ran = service.begin(balance(service, bank), slot=slot)
    person = asked(service, ran)
    person.finds(bank, "password")
    person.clicks(PROVIDER_BUTTON)
    person.sees("/consent")
    person.finds(bank, "user")
    person.clicks(BUTTON)
    assert ran.finish().json == "Balance: 42"
    assert [site.domain for site in held(service, slot).sites] == [bank.host]


def test_cookies_imported_meanwhile_let_a_waiting_run_go_on(service, bank, slot):
    ran = service.begin(balance(service, bank), slot=slot)
    person = asked(service, ran)
    import_cookies(service, slot, bank.cookies_txt())
    person.answers(yes=True)
    assert ran.finish().json == "Balance: 42"


def test_a_no_ends_the_run_and_frees_the_slot(service, bank, slot):
    ran = service.begin(balance(service, bank), slot=slot)
    asked(service, ran).answers(yes=False)
    assert ran.finish().ending == (3, "SIGN_IN_NEEDED")
    assert not held(service, slot).users


def test_being_signed_out_in_mid_run_never_yields_the_form(service, bank, slot):
    import_cookies(service, slot, bank.cookies_txt())
    bank.site.pages["/expire"] = lambda _: bank.sessions.clear() or ""
    then = f"do('goto', '{bank.url('/expire')}'); do('goto', '{bank.url('/account')}')"
    ran = service.run(balance(service, bank, then=then), slot=slot)
    assert (*ran.ending, ran.result.output) == (3, "SIGN_IN_NEEDED", "")


def test_no_step_of_a_sign_in_is_data_unless_the_skill_went_there_itself(service, bank, slot):
    import_cookies(service, slot, bank.cookies_txt())
    bank.site.pages |= {"/away": redirect("/auth/start"), "/auth/start": "Please sign in"}
    endings = [
        service.run(
            balance(service, bank, then=f"do('goto', '{bank.url(path)}'); do('text')"), slot=slot
        ).ending
        for path in ("/away", "/auth/start")
    ]
    assert endings == [(3, "SIGN_IN_NEEDED"), (0, "")]


def test_the_holder_writes_back_and_a_second_user_gets_a_copy(service, bank, slot):
    import_cookies(service, slot, f"{bank.cookies_txt()}{bank.shop.host}\tFALSE\t/\tFALSE\t0\tbasket\tapples")
    bank.shop.pages["/put"] = lambda request: Response(
        headers={"Set-Cookie": f"basket={request.query['item']}"}
    )
    script = f"""
        do('goto', '{bank.shop.url()}')
        seen = [do('text'), [cookie['domain'] for cookie in json.loads(do('cookies'))]]
        do('goto', '{bank.shop.url("/put?item=")}' + ARGS['item'])
        print('put', file=sys.stderr)
        time.sleep(float(ARGS.get('sleep', 0)))
        print(json.dumps(seen))
    """
    ref = trusted(service, script, host=bank.shop.host, front="access: admin")
    options = {"slot": slot, "profile": True}
    holder = service.begin(ref, args=["item=pears", "sleep=150"], timeout_seconds=160, **options)
    holder.until(lambda ran: "put" in ran.stderr)
    second = service.run(ref, args=["item=plums"], **options)
    assert second.json == ["apples", [bank.shop.host]]
    assert any("throw-away copy" in event.message for event in second.said(EVENT_KIND_WARNING))
    assert [(user.id, user.holds_lease) for user in held(service, slot).users] == [(holder.id, True)]

    holder.call.cancel()
    eventually(lambda: not held(service, slot).users)
    third = service.run(ref, args=["item=figs"], **options)
    assert third.json[0] == "pears"
    assert not any("throw-away" in event.message for event in third.events)
    assert service.run(ref, args=["item=x"], slot=slot).json == ["empty", []]


def test_profiles_are_for_unlimited_operators(service):
    listing = ProfileServiceStub(service.channel).ListProfiles
    limited = service.issue(role="ROLE_OPERATOR", hosts=["a.example"]).token
    for token, reason in ((service.token(), "OPERATOR_NEEDED"), (limited, "OUTSIDE_TOKEN")):
        call = partial(listing, profile_pb2.ListProfilesRequest(), metadata=service.auth(token))
        assert refusal(call).reason == reason


@pytest.mark.slow
def test_login_and_the_profile_verbs(service, operator, bank, slot, tmp_path):
    cli = operator.using(SKILLCELL_SLOT=slot)
    login = cli.start("login", bank.url("/account"), "--no-open", "--no-window")
    try:
        person = Person(service, read_until(login.stdout, r"request=(\w+)\n")[1])
        in_use = cli("profile", "logout", "--confirm")
        assert (in_use.code, "in use by login" in in_use.err) == (2, True)
        person.signs_in(bank)
    finally:
        assert "signed in, and saved" in finish(login).ok().err
    assert service.run(balance(service, bank), slot=slot, unattended=True).json == "Balance: 42"

    (tmp_path / "cookies.txt").write_text(
        ".loja.example\tTRUE\t/\tTRUE\t4102488000\tsid\tcanary\nother.example\tFALSE\t/\tTRUE\t0\tsid\tcanary"
    )
    cli("profile", "import", "cookies.txt", "--site", "www.loja.example").ok()
    status = cli("profile", "status", TZ="UTC").ok().out
    [_, of_bank, of_loja] = [line.split() for line in status.splitlines()]
    assert (of_bank[1:3], of_bank[-1]) == ([bank.host, "2"], "session")
    assert (of_loja[1:3], of_loja[-1]) == (["loja.example", "1"], "2100-01-01")
    assert "canary" not in status
    uses = [(use["domain"], use["used_by"]) for use in cli("profile", "sites", "--json").json()]
    assert uses == [("loja.example", "import"), (bank.host, "balance"), (bank.host, "login")]

    assert bank.host in cli("profile", "logout", "--site", bank.host).ok().out
    assert len(held(service, slot).sites) == 2
    cli("profile", "logout", "--site", bank.host, "--confirm").ok()
    assert [site.domain for site in held(service, slot).sites] == ["loja.example"]
    cli("profile", "rm", "--yes").ok()
    assert not held(service, slot).sites


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and find_full_chromium()):
        lacking("a real window needs Xvfb and a full Chromium")
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as screen:
        os.close(writer)
        with os.fdopen(reader) as number:
            yield ":" + number.readline().strip()
        screen.terminate()


@pytest.mark.slow
def test_with_a_display_the_person_gets_a_real_window(display, make_service, bank, slot, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    service = make_service(allow_unsandboxed_browser="true")
    ran = service.begin(balance(service, bank), slot=slot)
    asked(service, ran).signs_in(bank)
    assert ran.finish().json == "Balance: 42"
    assert "window" in ran.said(EVENT_KIND_TIP)[0].message
    assert "Headless" not in bank.hits("/login/code")[0].headers["User-Agent"]

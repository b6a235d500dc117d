"""Signing in through the live view. The bank counts what it really received."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from benchmarks.ports import reserve_port
from skillcell.v1 import console_pb2 as pb
from skillcell.v1 import profile_pb2, profile_pb2_grpc, token_pb2, token_pb2_grpc
from tests.support.cli import cli_for, finish, read_until
from tests.support.console import REQUESTED, WebConsole, until_asked
from tests.support.service import eventually, refusal, skill
from tests.support.site import redirect

SIGN_IN = """<body style="background: #00f"><form method=post action=/session>
<input name=user style="position: fixed; left: 50%; top: 50%; width: 10%; height: 10%">
<input name=password type=password><button>Sign in</button></form>"""
SESSION = "kept-from-the-console"


@pytest.fixture
def bank(make_site):
    def account(request):
        return "Your balance" if SESSION in (request.headers["Cookie"] or "") else redirect("/login")

    signed_in = redirect("/account", **{"Set-Cookie": f"session={SESSION}; HttpOnly"})
    return make_site({"/account": account, "/login": SIGN_IN, "/session": signed_in}, name="bank.localhost")


def begin_login(service, bank, slot):
    request = profile_pb2.LoginRequest(url=bank.url("/account"), slot=slot, no_window=True)
    call = profile_pb2_grpc.ProfileServiceStub(service.channel).Login(request, metadata=service.operator())
    return call, next(reply.event for reply in call if reply.event.kind == REQUESTED).details["id"]


async def shows_the_blue_page(screen):
    corner = """image => {
        const pixels = new OffscreenCanvas(9, 9).getContext("2d");
        pixels.drawImage(image, 0, 0);
        return pixels.getImageData(4, 4, 1, 1).data;
    }"""
    async with asyncio.timeout(60):
        while (pixel := await screen.evaluate(corner))[0] > 50 or pixel[2] < 200:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def sign_in_by_hand(page, bank):
    screen = page.get_by_role("img", name="The page")
    await expect(page.locator(".location")).to_have_text(bank.url("/login"))
    await shows_the_blue_page(screen)
    box = await screen.bounding_box()
    await screen.click(position={"x": box["width"] * 0.55, "y": box["height"] * 0.55})
    await page.keyboard.type("wrong")
    await page.keyboard.press("Control+a")
    await page.keyboard.type("Joãoo")
    await page.keyboard.press("Backspace")
    await page.keyboard.press("Escape")
    await page.keyboard.type("lost")
    await page.get_by_role("textbox").focus()
    await page.keyboard.press("Tab")
    await page.keyboard.insert_text("pasted s3nha!")
    await page.keyboard.press("Enter")
    await expect(page.locator("main")).to_contain_text("You are signed in")
    assert [request.form for request in bank.hits("/session")] == [
        {"user": "João", "password": "pasted s3nha!"}
    ]


@pytest.mark.slow
async def test_login_opens_the_live_view_and_the_profile_shows_no_values(service, bank, open_tab, tmp_path):
    cli = cli_for(service, tmp_path).using(SKILLCELL_TOKEN=service.token("operator"))
    login = cli.start("login", bank.url("/account"), "--slot", "by-console", "--no-window", "--no-open")
    try:
        link = read_until(login.stdout, r"(http://\S+)\n")[1]
        page = await open_tab(link, viewport={"width": 700, "height": 700})
        await sign_in_by_hand(page, bank)
    except BaseException:
        login.kill()
        raise
    finish(login).ok()

    async with page.expect_response("**/api/profiles") as profiles:
        await page.get_by_role("link", name="Profiles").click()
    await expect(page.locator("h2:has-text('by-console') + .panel")).to_contain_text("bank.localhost")
    assert SESSION not in await (await profiles.value).text()
    assert "s3nha" not in service.log


@pytest.mark.slow
async def test_a_run_asks_again_after_a_yes_too_soon_and_then_goes_on(console, service, bank, open_tab):
    account = bank.url("/account")
    balance = skill(
        f"do('goto', {account!r}); print(json.dumps(do('text')))", host=bank.host, front=f"login: {account}"
    )
    service.trust(balance)
    ran, asked = until_asked(service, balance, slot="mid-run")
    page = await open_tab(console.link())
    await page.locator(f'[data-id="{asked}"]').get_by_role("link", name="Open the live view").click()
    await page.get_by_role("button", name="I have signed in").click()
    await expect(page).not_to_have_url(f"{console.origin}/#request/{asked}")
    await sign_in_by_hand(page, bank)
    assert "Your balance" in ran.finish().json


def test_only_an_unlimited_operator_in_good_standing_sees_or_drives_a_view(console, service, bank):
    call, asked = begin_login(service, bank, "never-signed-in")
    watch = pb.WatchViewRequest(approval_id=asked)
    reload = pb.DriveViewRequest(approval_id=asked, inputs=[pb.ViewInput(history=pb.HISTORY_STEP_RELOAD)])
    limited = service.issue(token_pb2.ROLE_OPERATOR, hosts=["bank.localhost"]).token
    for token, reason in [(service.token(), "OPERATOR_NEEDED"), (limited, "OUTSIDE_TOKEN")]:
        auth = service.auth(token)
        assert refusal(lambda auth=auth: next(console.stub.WatchView(watch, metadata=auth))).reason == reason
        assert refusal(lambda auth=auth: console.stub.DriveView(reload, metadata=auth)).reason == reason

    issued = service.issue(token_pb2.ROLE_OPERATOR)
    frames = console.stub.WatchView(watch, metadata=service.auth(issued.token), timeout=120)
    assert next(frames).frame.image.startswith(b"\xff\xd8")
    token_pb2_grpc.TokenServiceStub(service.channel).RevokeToken(
        token_pb2.RevokeTokenRequest(id=issued.info.id), metadata=service.operator()
    )
    console.stub.DriveView(reload, metadata=service.operator())
    assert refusal(lambda: list(frames)).reason == "BAD_TOKEN"

    ended = console.sign_in()
    with console.open("GET", f"/api/approvals/{asked}/view", ended) as pictures:
        assert json.loads(pictures.readline())["image"]
        console.http("DELETE", "/api/session", ended)
        console.stub.DriveView(reload, metadata=service.operator())
        pictures.read()
    key = console.sign_in()
    assert console.http("GET", f"/api/approvals/{asked}", key).json["state"] == "pending"

    call.cancel()
    eventually(lambda: console.http("GET", f"/api/approvals/{asked}", key).json["state"] != "pending")
    assert refusal(lambda: console.stub.DriveView(reload, metadata=service.operator())).reason == "NOT_FOUND"


@pytest.mark.slow
async def test_one_replicas_console_serves_anothers_ticket_and_view(
    make_service, postgres, bank, open_tab, tmp_path
):
    (tmp_path / "key").write_text("k" * 32)
    shared = {"database_url": postgres.new_database(), "key_file": tmp_path / "key"}
    address = f"127.0.0.1:{reserve_port()}"
    holder, other = make_service(listen=address, peer_address=address, **shared), make_service(**shared)
    call, asked = begin_login(holder, bank, "default")
    page = await open_tab(f"{WebConsole(other).origin}/#ticket={WebConsole(holder).ticket()}&request={asked}")
    await sign_in_by_hand(page, bank)
    assert list(call)[-1].result.verified

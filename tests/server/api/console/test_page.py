"""The page in a real browser, against a real server. The sites count what they really received."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from skillcell.v1 import common_pb2, library_pb2, library_pb2_grpc, token_pb2, token_pb2_grpc
from tests.support.cli import cli_for
from tests.support.console import clicker, until_asked
from tests.support.service import skill

MARKUP = "<img src=/canary onerror=alert(1)>"


def card_of(page, request_id):
    return page.locator(f'[data-id="{request_id}"]')


async def picture_width(image):
    await expect(image).not_to_have_js_property("naturalWidth", 0)
    return await image.evaluate("image => image.naturalWidth")


@pytest.mark.slow
async def test_a_held_action_is_shown_and_approved_by_keyboard(console, service, shop, open_tab):
    page = await open_tab(console.link())
    await expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
    assert "ticket" not in page.url

    ran, asked = until_asked(service, clicker(shop.url()))
    card = card_of(page, asked)
    await expect(card.get_by_role("heading")).to_have_text("clicker wants to click Pay now")
    await expect(card).to_contain_text(shop.url())
    assert await picture_width(card.get_by_role("img")) > 300
    assert not shop.hits("/paid")

    approve = card.get_by_role("button", name="Approve once")
    await expect(approve).to_be_enabled()
    for _ in range(200):
        await page.keyboard.press("Tab")
        if await approve.evaluate("button => button === document.activeElement"):
            break
    await page.keyboard.press("Enter")
    await expect(card).to_have_count(0)
    assert ran.finish().json == {}
    assert len(shop.hits("/paid")) == 1


@pytest.mark.slow
async def test_a_phone_shows_the_part_of_the_picture_with_the_element(console, service, make_site, open_tab):
    site = make_site({"/": "<button style='float: right'>Pay now</button>"})
    ran, asked = until_asked(service, clicker(site.url()))
    page = await open_tab(console.link(), viewport={"width": 360, "height": 640})
    await expect(card_of(page, asked).locator(".shot")).not_to_have_js_property("scrollLeft", 0)
    await card_of(page, asked).get_by_role("button", name="Deny").click()
    assert (await asyncio.to_thread(ran.finish)).ending == (3, "APPROVAL_DENIED")


async def test_a_yes_is_ignored_just_after_the_list_moved(console, service, shop, open_tab):
    page = await open_tab(console.link())
    await expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
    await page.evaluate("""() => new MutationObserver(() => {
        for (const button of document.querySelectorAll("article button.yes:not(.tried)")) {
            button.classList.add("tried");
            button.click();
        }
    }).observe(document.body, { childList: true, subtree: true })""")
    ran, asked = until_asked(service, clicker(shop.url()))
    await expect(card_of(page, asked).locator(".tried").first).to_be_enabled()
    await card_of(page, asked).get_by_role("button", name="Deny").click()
    await expect(card_of(page, asked)).to_have_count(0)
    assert ran.finish().ending == (3, "APPROVAL_DENIED")
    assert not shop.hits("/paid")


@pytest.mark.slow
async def test_a_lapsed_request_is_granted_then_revoked_in_portuguese(console, service, shop, open_tab):
    nightly = clicker(shop.url(), "nightly-payer")
    assert service.run(nightly, unattended=True).ending == (3, "APPROVAL_NEEDED")
    page = await open_tab(console.link(), locale="pt-BR", viewport={"width": 360, "height": 640})
    lapse = page.locator("details", has_text="nightly-payer quer executar click em Pay now")
    await lapse.locator("summary").click()
    await lapse.get_by_role("button", name="Permitir de agora em diante").click()
    grant = page.get_by_role("row").filter(has_text="nightly-payer")
    await expect(grant).to_be_visible()
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not shop.hits("/paid")
    assert service.run(nightly, unattended=True).json == {}

    await grant.get_by_role("button", name="Revogar").click()
    await expect(grant).to_have_count(0)
    ran, asked = until_asked(service, nightly)
    await card_of(page, asked).get_by_role("button", name="Permitir sempre").click()
    await expect(grant).to_be_visible()
    assert ran.finish().json == {}
    assert len(shop.hits("/paid")) == 2


@pytest.mark.slow
async def test_a_failed_run_shows_all_it_did_as_text(console, service, make_site, open_tab):
    site = make_site({"/": "<h1>Orders</h1>"})
    script = f"""
        do("goto", {site.url()!r})
        for _ in range(505):
            do("url")
        sys.stderr.write({MARKUP!r} + "\\x1b[2J" + "\\u202egnp.exe \\U000e0041 ❤️ ação")
        do("click", "@e99")
    """
    ran = service.run(skill(script, name="stumbler"), timeout_seconds=150)
    page = await open_tab(console.link())
    await page.get_by_role("link", name="Runs").click()
    await page.get_by_role("link", name="stumbler").click()

    await expect(page.locator(".failure")).to_contain_text(ran.result.run.failure.message)
    await expect(page.locator("dl")).to_contain_text(f"Commandclick @e99Page{site.url()} HTTP 200")
    await expect(page.locator(".legend")).to_contain_text("Browser")
    await expect(page.locator("pre")).to_contain_text(f"{MARKUP}U+001B[2JU+202Egnp.exe U+E0041 ❤️ ação")
    await expect(page.locator("tbody tr")).to_have_count(500)
    await page.get_by_role("button", name="Show more commands").click()
    await expect(page.locator("tbody tr")).to_have_count(507)
    await expect(page.locator("tbody tr").first).to_contain_text(f"goto {site.url()}")
    await expect(page.locator("tbody tr").last).to_contain_text("COMMAND_FAILED")

    await page.locator("main").get_by_role("img").click()
    assert await picture_width(page.get_by_role("dialog").get_by_role("img")) > 300
    await page.keyboard.press("Escape")
    await expect(page.locator("main img")).to_have_count(1)


async def test_a_proposal_is_read_installed_and_listed_with_its_check(console, service, open_tab, tmp_path):
    proposed = skill(
        "print('{}')  # \u2066hidden\u2069",
        name="console-proposal",
        front=f"description: {json.dumps(MARKUP)}\naccess: admin",
        **{"fixtures/a&b #1.html": b"\xff" + b"x" * 100_000 + b"<script>the end</script>"},
    )
    library = library_pb2_grpc.LibraryServiceStub(service.channel)
    *_, added = library.AddSkill(library_pb2.AddSkillRequest(skill=proposed), metadata=service.auth())
    page = await open_tab(console.link())
    await card_of(page, added.result.proposal_id).get_by_role("link", name="Read and decide").click()

    await expect(page.locator("pre")).to_contain_text("# U+2066hiddenU+2069")
    await expect(page.locator("dl")).to_contain_text(added.result.review.requests[0])
    await page.get_by_role("button", name="fixtures/a&b #1.html").click()
    await page.get_by_role("button", name="Show more of this file").click()
    await expect(page.locator("pre")).to_contain_text("<script>the end</script>")

    await page.get_by_role("button", name="Approve").click()
    await expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
    await page.get_by_role("link", name="Skills").click()
    row = page.get_by_role("row").filter(has_text="console-proposal")
    await expect(row).to_contain_text(MARKUP)
    await expect(page.locator("main img")).to_have_count(0)
    assert service.run("console-proposal").result.run.tier == common_pb2.TIER_GLOBAL
    cli_for(service, tmp_path)("check", "console-proposal", "--allow-write").ok()
    await expect(row.locator(".chip")).to_have_text("fine")
    library.RemoveSkill(library_pb2.RemoveSkillRequest(name="console-proposal"), metadata=service.operator())


async def test_another_local_site_gets_nothing_from_a_signed_in_browser(
    console, service, shop, make_site, open_tab
):
    ran, asked = until_asked(service, clicker(shop.url()))
    page = await open_tab(console.link())
    await expect(card_of(page, asked)).to_be_visible()

    other = make_site({"/": f"<iframe src={console.origin}></iframe><iframe src={shop.origin}></iframe>"})
    await page.goto(other.url())
    await expect(page.frames[2].get_by_role("button", name="Pay now")).to_be_visible()
    assert not await page.frames[1].locator(".brand").count()
    taken = await page.evaluate(
        """async ([origin, id]) => {
            const credentials = "include";
            const yes = { method: "POST", mode: "no-cors", body: '{"answer": "approve"}', credentials };
            await fetch(`${origin}/api/approvals/${id}`, yes).catch(() => null);
            const read = await fetch(`${origin}/api/overview`, { credentials }).then(r => r.text(), () => "");
            return [read, document.cookie, sessionStorage.length, localStorage.length];
        }""",
        [console.origin, asked],
    )
    assert taken == ["", "", 0, 0]
    assert not [request for request in other.requests if request.headers["Cookie"]]
    assert (await page.goto(f"http://rebound.localhost:{console.port}/")).status == 403

    await page.goto(console.origin)
    await card_of(page, asked).get_by_role("button", name="Deny").click()
    assert (await asyncio.to_thread(ran.finish)).ending == (3, "APPROVAL_DENIED")


async def test_a_tab_is_signed_out_by_revocation_or_its_button(console, service, open_tab):
    issued = service.issue(token_pb2.ROLE_OPERATOR)
    page = await open_tab(console.link(issued.token))
    await page.get_by_role("link", name="Skills").click()
    await page.reload()
    await expect(page.get_by_role("link", name="hackernews-frontpage").first).to_be_visible()
    token_pb2_grpc.TokenServiceStub(service.channel).RevokeToken(
        token_pb2.RevokeTokenRequest(id=issued.info.id), metadata=service.operator()
    )
    await expect(page.locator("main")).to_contain_text("This tab is signed out")
    await expect(page.get_by_role("link")).to_have_count(0)

    await page.goto(console.link())
    await expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
    key = await page.evaluate("Object.values(sessionStorage)[0]")
    assert console.http("GET", "/api/overview", key).status == 200
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.locator("main")).to_contain_text("This tab is signed out")
    assert console.http("GET", "/api/overview", key).status == 401

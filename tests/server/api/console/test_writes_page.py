"""Writes in the console, in a real browser."""

import asyncio

import pytest
from playwright.async_api import expect

from skillcell.v1 import library_pb2, library_pb2_grpc
from tests.support.console import clicker, until_asked
from tests.support.service import skill

MARKUP = "<img src=/canary onerror=alert(1)>"
PHONE = {"width": 360, "height": 640}


@pytest.mark.slow
async def test_a_held_write_is_read_on_a_phone_approved_and_logged(console, service, make_site, open_tab):
    fields = f"<input name=title value='{MARKUP}'><input name=text value={'x' * 400}end>"
    site = make_site(
        {"/": f"<form method=post action=/notes>{fields}<button>Keep</button></form>", "/notes": ""}
    )
    ran, asked = until_asked(service, clicker(site.url(), "note-keeper"), guard=True)
    page = await open_tab(console.link(), viewport=PHONE)
    await page.get_by_role("link", name="Runs").click()
    await page.get_by_label("Skill").fill("note-keeper")
    await expect(page.locator("tbody tr")).to_have_count(1)
    await page.get_by_role("link", name="waiting for you").click()

    card = page.locator(f'[data-id="{asked}"]')
    await expect(card.get_by_role("heading")).to_have_text(
        f"note-keeper wants to send POST {site.url('/notes')}"
    )
    await expect(card).to_contain_text(MARKUP)
    await expect(card).to_contain_text("103 more characters not shown")
    await card.get_by_role("button", name="Show all").click()
    await expect(card).to_contain_text("xend")
    await expect(card.locator("img")).to_have_count(1)
    approve = card.get_by_role("button", name="Approve once")
    picture = await card.locator(".shot").bounding_box()
    assert (await approve.bounding_box())["y"] >= picture["y"] + picture["height"]
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not site.hits("/notes")
    await approve.click()
    assert (await asyncio.to_thread(ran.finish)).json == {}
    assert [hit.form["title"] for hit in site.hits("/notes")] == [MARKUP]

    await page.get_by_role("link", name="Runs").click()
    await page.get_by_label("Skill").fill("note-keeper")
    await page.get_by_label("Outcome").select_option("failed")
    await expect(page.locator("main")).to_contain_text("No run matches")
    await page.get_by_label("Outcome").select_option("succeeded")
    await page.get_by_role("link", name="note-keeper").click()
    await expect(page.get_by_role("row").filter(has_text="POST")).to_contain_text("sent approved")


def test_a_refused_writes_page_is_kept_only_sealed(console, service, make_site):
    site = make_site({"/": "<form method=post><input name=note value=private><button>Keep</button></form>"})
    ran = service.run(clicker(site.url()), guard=True, unattended=True)
    assert ran.ending == (3, "APPROVAL_NEEDED")
    key = console.sign_in()
    asked = console.http("GET", "/api/grants", key).json["lapsed"][0]["id"]
    assert console.http("GET", f"/api/approvals/{asked}/screenshot", key).status == 200
    assert console.http("GET", f"/api/runs/{ran.result.run.id}/screenshot", key).status == 204


@pytest.mark.slow
async def test_a_new_version_shows_what_it_adds(console, service, open_tab):
    library = library_pb2_grpc.LibraryServiceStub(service.channel)
    page = await open_tab(console.link())
    versions = [
        (
            "writes: [POST /issues/new]",
            "may create issues on 127.0.0.1; may send nothing else",
            "POST /issues/new",
        ),
        ("writes: [POST /issues/new, DELETE /labels/*]", "This version adds", "may delete labels"),
        ("access: admin", "may send anything", "may send anything"),
    ]
    for front, words, listed in versions:
        request = library_pb2.AddSkillRequest(skill=skill("print('{}')", name="filer", front=front))
        *_, added = library.AddSkill(request, metadata=service.auth())
        await page.goto(f"{console.origin}/#proposal/{added.result.proposal_id}")
        await expect(page.locator("dl")).to_contain_text(words)
        await page.get_by_role("button", name="Approve").click()
        await expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
        await page.get_by_role("link", name="Skills").click()
        await expect(page.get_by_role("row").filter(has_text="filer")).to_contain_text(listed)
        library.RemoveSkill(library_pb2.RemoveSkillRequest(name="filer"), metadata=service.operator())

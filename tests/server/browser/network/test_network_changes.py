"""An address that comes or goes makes Chromium drop its requests. The test has a network of its own."""

import asyncio
import os
import subprocess
import sys

import pytest

from skillcell_server.browser.network.egress import Egress
from tests.support.machine import lacking
from tests.support.site import Response

_INSIDE = "SKILLCELL_TEST_OWN_NETWORK"


@pytest.mark.slow
def test_in_a_network_of_its_own():
    inside = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run(["env", *inside, "true"], capture_output=True, check=False).returncode:
        lacking("`unshare` and `ip` cannot make a network here")
    test = [sys.executable, "-m", "pytest", "-q", f"{__file__}::LoadsDuringChanges"]
    names = ["-o", "python_classes=LoadsDuringChanges"]
    ran = subprocess.run(
        [*inside, *test, *names], env=os.environ | {_INSIDE: "1"}, capture_output=True, text=True, check=False
    )
    assert "1 passed" in ran.stdout, ran.stdout + ran.stderr


class LoadsDuringChanges:
    """Only the test above collects this."""

    async def test_a_page_loads_and_a_write_is_not_sent_again(self, open_browser, make_site, monkeypatch):
        assert os.environ[_INSIDE]
        script = Response("document.write('Drawn')", headers={"Content-Type": "text/javascript"})
        page, code, linked, form = (
            make_site({"/": content}) for content in ("Loaded", script, "Linked", "Saved")
        )
        front = (
            f"<a href={linked.url()}>Next</a><form method=post action={form.url()}><button>Go</button></form>"
        )
        site = make_site({"/": front, "/app": f"<body><script src={code.url()}></script>"})
        browser, connect, changes = await open_browser(site), Egress.connect, []

        async def change_first(egress, name, port):
            """Chromium drops the requests that are still connecting."""
            if port == site.port or port in changes:
                return await connect(egress, name, port)
            changes.append(port)
            adding = await asyncio.create_subprocess_exec(
                "ip", "address", "add", f"10.9.0.{len(changes)}", "dev", "lo"
            )
            assert await adding.wait() == 0
            return await asyncio.Event().wait()

        monkeypatch.setattr(Egress, "connect", change_first)
        for url, text in ((page.url(), "Loaded"), (site.url("/app"), "Drawn")):
            await browser("goto", url)
            assert await browser("text") == text
        await browser("goto", site.url())
        assert (await browser("click", "a")).endswith(linked.url())
        assert await browser("text") == "Linked"
        await browser("goto", site.url())
        assert "network changed" in (await browser.error("click", "button")).message
        assert (len(changes), form.requests) == (4, [])

        # A pop-up that loses its page never sends what that page would have, and one may lose its form.
        for markup in (
            "<button onclick=\"open('{}', '', 'noopener')\">Go</button>",
            "<form method=post target=_blank action={}><button>Go</button></form>",
        ):
            pop_up = make_site({"/": "<script>fetch('/save', {method: 'POST'})</script>"})
            site.pages["/opens"] = markup.format(pop_up.url())
            await browser("goto", site.url("/opens"))
            assert "network changed" in (await browser.error("click", "button")).message
            assert (changes[-1], pop_up.requests) == (pop_up.port, [])

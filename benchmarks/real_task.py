"""A real task, from the command to its output: the 55 open issues of a Gitea repository, on three pages."""

import json
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks import skills
from benchmarks.figures import compare, interleave
from benchmarks.latency import warm, write_folder
from benchmarks.server import running_server
from skillcell_server.browser.engine import find_browser

_NEXT = ".pagination a.navigation:has(.octicon-chevron-right)"
_SKILL = """from _lib.browse_client import over_http
browse = over_http(despite_scripts=True, linked_styles=False)
browse.goto(args()["url"])
found = browse.extract("#issue-list .flex-item", {"title": ".issue-title"}, next=args()["next"])
emit(found["items"])
"""
_PLAYWRIGHT = """
import json, os, sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=sys.argv[2], chromium_sandbox=os.geteuid() != 0)
    page, titles, url = browser.new_page(), [], sys.argv[1]
    while url:
        page.goto(url, wait_until="domcontentloaded")
        titles += page.locator("#issue-list .flex-item .issue-title").all_inner_texts()
        url = page.locator(sys.argv[3]).evaluate_all("links => links[0]?.href")
    print(json.dumps([{"title": title.strip()} for title in titles]))
    browser.close()
"""


def measure(rounds: int) -> None:
    with import_module("tests.apps.gitea").Gitea() as gitea, running_server("docker", guard="true") as server:
        url, wanted = gitea.url("/maria/tracker/issues"), [{"title": one["title"]} for one in gitea.issues()]
        folder = write_folder(server.home / "project/issues", skills.python_files(_SKILL, browser=False))

        def run(*words: str) -> None:
            done = subprocess.run(words, env=server.environ, capture_output=True, text=True, check=False)
            if done.returncode or json.loads(done.stdout) != wanted:
                raise SystemExit(
                    f"{words[0]} did not list the {len(wanted)} issues:\n{done.stderr}{done.stdout}"
                )

        cli = str(Path(sys.executable).with_name("skillcell"))
        taken = interleave(
            rounds,
            {
                "ours": warm(
                    server,
                    partial(run, cli, "run", str(folder), "--arg", f"url={url}", "--arg", f"next={_NEXT}"),
                ),
                "theirs": warm(
                    server, partial(run, sys.executable, "-c", _PLAYWRIGHT, url, find_browser(None), _NEXT)
                ),
            },
        )
    compare(f"Gitea's list of {len(wanted)} issues, whole process", taken["ours"], taken["theirs"], 0.25)

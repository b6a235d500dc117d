"""Puts one step to repair's own search, in a real browser, and judges its choice before any proof.

No action is carried out, so one page serves many steps.
"""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from skillcell.errors import SkillcellError
from skillcell_server.authoring.repair.literals import SkillCode
from skillcell_server.authoring.repair.mending import Mending
from skillcell_server.authoring.repair.page_look import look_at
from skillcell_server.authoring.repair.recorded import RecordedPage, RecordedRun, RecordedStep, key_of
from skillcell_server.authoring.repair.uses import uses_in
from skillcell_server.browser.commands.command import Command, Reply
from skillcell_server.browser.page.failures import element_missing
from tests.support.browser import Browser

PAGES_JS = (Path(__file__).parent / "pages.js").read_text()
_MOST_LOOKS = 30
_CHANGES_SOON = """new Promise((tell) => {
    const size = () => document.querySelectorAll("*").length, before = size();
    setTimeout(() => tell(size() !== before), 500);
})"""
_MARK = "(all, kind) => all.forEach((one) => (one.meant = [...(one.meant ?? []), kind]))"
_MARK_FIELDS = """(rows, field) => rows.forEach((row) => {
    const one = row.querySelector(field);
    if (one) one.meant = ["element"];
})"""


@dataclass(frozen=True)
class Judged:
    kind: str
    step: str
    exists: bool
    verdict: str  # mended, wrong, refused, or missed: it finds another element, and repair took it for sound
    said: str


def command_for(target, rows, selector):
    if target.command == "extract":
        return Command("extract", (rows, f"value={selector}{target.attribute and '@'}{target.attribute}"))
    return Command(target.command, (selector, *["x"] * (target.command in ("fill", "select", "upload"))))


class Bench:
    def __init__(self, guarded, application):
        self._browser, self._app = Browser(guarded, element_seconds=0.1), application
        self._page, self._session = self._browser.page, self._browser.session
        self._page.set_default_navigation_timeout(180_000)

    async def open(self, path):
        if path != self._app.login_path and self._page.url.endswith(("about:blank", self._app.login_path)):
            await self._page.goto(self._app.url(self._app.login_path))
            for field, text in zip(
                self._app.login_fields, (self._app.username, self._app.password), strict=True
            ):
                await self._page.fill(field, text)
            async with self._page.expect_navigation():
                await self._page.keyboard.press("Enter")
        await self._page.goto(self._app.url(path))
        # Playwright's `networkidle` does not come on every page of Wagtail's.
        for _ in range(_MOST_LOOKS):
            if not (await self._page.evaluate(_CHANGES_SOON) or self._loading()):
                break
        else:
            print(f"Taken as it is, though it is not at rest: {self._page.url} {self._loading()}")
        await self._page.evaluate("new Promise((done) => requestIdleCallback(() => done()))")
        await self._page.evaluate(PAGES_JS)

    def _loading(self):
        return [one.url for one in self._session.state.pending.running(self._page.main_frame)]

    async def call(self, name, argument=None):
        return await self._page.evaluate(f"(argument) => bench.{name}(argument)", argument)

    async def mark(self, target):
        """False if the page has no such element, or has it only out of sight."""
        await self.call("forget")
        if target.rows:
            rows = self._page.locator(target.rows)
            await rows.evaluate_all(_MARK, "row")
            await rows.evaluate_all(_MARK_FIELDS, target.selector)
            return bool(await rows.locator(target.selector).count())
        found = self._page.locator(target.selector)
        found = found if target.command == "upload" else found.filter(visible=True)
        await found.first.evaluate_all(_MARK, "element")
        return bool(await found.count())

    async def commands(self, target):
        """The step as three authors would write it: skillify, a browser's Copy selector, and a plain path."""
        written = [command_for(target, *path) for path in await self.call("paths")]
        if target.rows:
            written.insert(0, command_for(target, target.rows, target.selector.split(",")[0]))
        elif target.command != "text":
            look = self._look
            (node,) = await look.matches(written[1].args[0])
            for selector in (await look.lasting_selectors(node))[:10]:
                if await look.matches(selector) == [node]:
                    written.insert(0, command_for(target, "", selector))
                    break
        return [one for one in written if await self.is_right(one)]

    async def record(self, command):
        uses = uses_in(command)
        found = [await self._look.matches(use.selector, use.field and uses[0].selector) for use in uses]
        return RecordedPage(self._look.url, self._look.outline[0], found)

    async def look(self):
        self._look = await look_at(await self._session.state.tabs.get(None), str)

    async def is_right(self, command):
        """Whether its selectors find what is marked. A field may take a wrapper of the same text."""
        if command.name != "extract":
            found = self._page.locator(command.args[0])
            return await found.evaluate_all(
                """(all) => all.length === 1 && [...document.querySelectorAll("body *")].some((one) =>
                    one.meant?.length && (one === all[0] || (one.href && one.href === all[0].href)))"""
            )
        field = uses_in(command)[1].field
        rows = self._page.locator(command.args[0])
        return await rows.evaluate_all(
            """(rows, [field, name]) => {
                const marked = (root, kind) =>
                    [...root.querySelectorAll("*")].filter((one) => one.meant?.includes(kind));
                const [meant, cellOf] = [marked(document, "row"), (row) => marked(row, "element")[0]];
                const isText = !name || name === "label";
                const read = (one) => (isText ? one.textContent.trim() : one.getAttribute(name));
                return rows.length === meant.length && meant.some(cellOf) && rows.every((row, n) => {
                    const [found, cell] = [field ? row.querySelector(field) : row, cellOf(meant[n])];
                    if (!found || !cell) return !cell && !found?.textContent.trim();
                    return (found.contains(cell) || cell.contains(found)) && read(found) === read(cell);
                });
            }""",
            [field.selector, field.attribute],
        )

    async def judge(self, kind, command, page, *, exists):
        recorded, uses, sent = RecordedRun(str), uses_in(command), []
        recorded.add(RecordedStep(1, "", key_of(command, uses), uses, page))
        script = f"browse.command{(command.name, *command.args)!r}"
        mending = Mending(recorded, SkillCode({"script.py": script.encode()}), ())

        async def send(given):
            found = self._page.locator(given.args[0])
            if given.name != "extract" and await found.count() != 1:
                raise element_missing(given.name, given.args[0], 0)
            if given.name not in ("extract", "text", "upload") and not await found.is_visible():
                raise element_missing(given.name, given.args[0], 0, "it is hidden")
            sent.append(given)
            return Reply("")

        try:
            await mending.conduct(self._session, command, send)
        except SkillcellError:
            verdict = "refused"
        else:
            verdict = "mended" if await self.is_right(sent[0]) else "wrong" if mending.edits else "missed"
        said = [
            one.replacement or [one.problem, *(f"{c.likeness:.2f} {c.element}" for c in one.candidates[:3])]
            for one in mending.broken
        ]
        return Judged(kind, " ".join([command.name, *command.args]), exists, verdict, json.dumps(said))


def report(title, results):
    """Prints the figures, and gives the share that was mended of those whose element exists."""
    print(f"\n{title}\n{'':22} exists mended refused missed wrong |  gone refused missed wrong")
    for kind in [*dict.fromkeys(one.kind for one in results), "all"]:
        count = Counter((one.exists, one.verdict) for one in results if kind in (one.kind, "all"))
        there, gone = (
            [count[exists, v] for v in ("mended", "refused", "missed", "wrong")] for exists in (True, False)
        )
        print(
            f"{kind:22}",
            *(f"{n:6}" for n in [sum(there), *there]),
            "|",
            *(f"{n:6}" for n in [sum(gone), *gone[1:]]),
        )
    for one in results:
        if one.verdict != ("mended" if one.exists else "refused"):
            print(f"  {one.verdict}, {one.kind}: {one.step[:200]}\n      {one.said}")
    return there[0] / sum(there)

"""The writes of a skill's recording, and whether a held request is the first of them. Pure."""

from collections.abc import Collection, Sequence
from urllib.parse import urlsplit

from skillcell_server.authoring.check_writes import sign_ins_among, writes_in
from skillcell_server.authoring.repair.elements import kind_of
from skillcell_server.authoring.repair.recorded import RecordedRun, StepWrite
from skillcell_server.browser.outcomes.seen_writes import SeenWrite
from skillcell_server.browser.recording.recording import REDACTED
from skillcell_server.policy.sites import Sites, shown_url
from skillcell_server.policy.write import Write
from skillcell_server.policy.write_narrowing import narrowest_rules
from skillcell_server.policy.write_rules import allows


def named(write: SeenWrite) -> str:
    return f"{write.method} {shown_url(write.url)}"


class ExpectedWrites:
    def __init__(
        self,
        recorded: RecordedRun,
        har: bytes,
        sites: Sites,
        arguments: Collection[str],
        *,
        replayed: bool,
        same_arguments: bool,
    ) -> None:
        """`replayed` says that the skill got to its end on the recording."""
        self._recorded, self._sites, self._arguments = recorded, sites, arguments
        self._same_arguments = same_arguments
        own = [write for write in writes_in(har) if sites.covers(write.url)]
        sign_ins = [*sign_ins_among(own), *(one.write for one in recorded.sign_ins)]
        self.sign_ins = narrowest_rules(
            sign_ins, sites, arguments=arguments, private=[REDACTED, *recorded.typed]
        )
        # A skill with checks says which writes are its work. The rest, such as previews, are the page's.
        checked, sent = (
            [one for one in writes if not self._signs_in(one.write.write)]
            for writes in (recorded.checked, recorded.sent)
        )
        self.first: StepWrite | None = next(iter(checked or ([] if recorded.checked else sent)), None)
        self._any = [self.first.write] if self.first else []
        if not (self.first or replayed):
            self._any = [_as_seen(write) for write in own if not self._signs_in(write)]

    def differences(self, held: SeenWrite, acted_on: Collection[str]) -> list[str] | None:
        """None if it goes to another endpoint. `acted_on` are the field names of the mended controls."""
        alike = [one for one in self._any if self._is_same_endpoint(one, held)]
        return min((self._differences(one, held, acted_on) for one in alike), key=len, default=None)

    def _signs_in(self, write: Write) -> bool:
        return allows(self.sign_ins, write, self._sites)

    def _is_same_endpoint(self, recorded: SeenWrite, held: SeenWrite) -> bool:
        private = [REDACTED, *self._recorded.typed]
        rules = narrowest_rules([recorded.write], self._sites, arguments=self._arguments, private=private)
        if rules:
            return all(held.fits(rule, self._sites) for rule in rules)
        return (recorded.method, urlsplit(recorded.url).path) == (held.method, urlsplit(held.url).path)

    def _differences(self, recorded: SeenWrite, held: SeenWrite, acted_on: Collection[str]) -> list[str]:
        """A new version of a form may have other fields. Those that the skill sets must be the same."""
        found = []
        names = [one.name for one in recorded.write.fields]
        for text in filter(str.strip, self._recorded.typed):
            if "{{secret:" not in text and recorded.holds(text):
                places: Sequence[str | None] = [name for name in names if recorded.holds(text, name)] or [
                    None
                ]
                if not any(held.holds(self._recorded.translate(text), name) for name in places):
                    found.append(f"it lacks what was typed{f' for {places[0]}' if places[0] else ''}")
        last = self.first.step if self.first else len(self._recorded.steps)
        controls = [
            node for step in self._recorded.steps[:last] if step.page for node in step.page.matches[0][:1]
        ]
        kinds = dict.fromkeys(acted_on, "") | {node.get("name"): kind_of(node) for node in controls}
        # The value of a `<button>` says what it does. That of an `<input>` is its label.
        valued = {node.get("name") for node in controls if node.tag == "button"}
        for name, kind in kinds.items():
            before, now = (
                [one.value for one in seen.write.fields if one.name == name] for seen in (recorded, held)
            )
            if name and bool(before) != bool(now):
                found.append(
                    f"it lacks the field {name}" if before else f"it has the field {name}, which is new"
                )
            elif (
                name
                and (kind in ("select", "tick") or name in valued)
                and self._same_arguments
                and before != now
            ):
                found.append(f"its field {name} has another value")
        return found


def _as_seen(write: Write) -> SeenWrite:
    return SeenWrite(write.method, write.url, write.body.media_type, write.data.decode(errors="replace"))

"""The addresses that a browse landed on, as patterns that hold for other arguments and ids. Pure."""

import re
import unicodedata
from urllib.parse import quote, unquote, urlsplit

from skillcell_server.authoring.program import Action, Program, Text
from skillcell_server.authoring.read_values import outcome_of
from skillcell_server.browser.commands.options import Step
from skillcell_server.browser.outcomes.page_patterns import ANY, ANY_DEPTH, page_query, page_segments
from skillcell_server.browser.recording.recording import REDACTED

_GENERATED = re.compile(r"(?!v\d$).*\d.*|(.*[a-z][A-Z]){3}.*|[0-9a-f-]{16,}", re.DOTALL)
_VERDICT = re.compile(r"ok|success|saved|done|true|created|updated|deleted|sent", re.IGNORECASE)


class Landings:
    def __init__(self, program: Program, *, several_hosts: bool) -> None:
        self._several_hosts = several_hosts
        self._arguments = [one.value for one in program.params]
        self.varying = [*self._arguments, *(one.value for one in program.reads), *program.inputs]
        """The values that will differ from run to run."""

    def learn(self, action: Action, step: Step, *, after_write: bool) -> None:
        """Where a row's link leads, and what a new record is called, depends on the data."""
        outcome = outcome_of(step)
        new = [unquote(s) for s in page_segments(outcome.url) if s not in page_segments(step.url_before)]
        target = action.words[0] if action.words else None
        holes = target.holes if isinstance(target, Text) else ()
        is_read = step.command == "goto" and any(hole.start == 0 for hole in holes)
        is_chosen = step.command in ("click", "dblclick") and (bool(holes) or step.args[0].endswith("nth=0"))
        if after_write:
            starts = [_slug(value) for value in self._arguments]
            self.varying += [
                s for s in new if "-" in s and any(one.startswith(_slug(s).rstrip()) for one in starts)
            ]
        elif is_read or is_chosen:
            parts = [unquote(part) for part in outcome.row_parts if "=" not in part]
            is_known = outcome.row_parts or any(map(self._varies, new)) or page_query(outcome.url)
            self.varying += parts if is_known else new[-1:]

    def pattern(self, url: str, *, after_write: bool = False, with_query: bool = False) -> str:
        segments = page_segments(url)
        for value in (one.strip("/").split("/") for one in self._arguments if "/" in one.strip("/")):
            for start in range(len(segments)):
                if list(map(unquote, segments[start : start + len(value)])) == value:
                    segments[start : start + len(value)] = (
                        [ANY_DEPTH] if ANY_DEPTH not in segments else [ANY] * len(value)
                    )
        words = [s if s == ANY_DEPTH else ANY if self._varies(unquote(s)) else s for s in segments]
        path, _, route = "/".join(["", *words]).partition("/#")
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2] if self._several_hosts else ""
        path += "/" if parts.path.endswith("/") or not path else ""
        query = "&".join(dict.fromkeys(self._telling_fields(url, after_write, with_query)))
        return host + path + (f"?{query}" if query else "") + (f"#{route}" if route else "")

    def _telling_fields(self, url: str, after_write: bool, with_query: bool) -> list[str]:
        """Those that show that a search was made, or that say that a write succeeded."""
        fields = []
        for name, value in page_query(url):
            if after_write and _VERDICT.fullmatch(value) and not self._varies(value):
                fields.append(f"{quote(name)}={value}")
            elif (after_write and _VERDICT.fullmatch(name)) or (with_query and value in self._arguments):
                fields.append(f"{quote(name)}={ANY}")
        return fields

    def _varies(self, segment: str) -> bool:
        if segment == "#":
            return False
        slug = _slug(segment)
        return bool(_GENERATED.fullmatch(segment) or ANY in segment or REDACTED in segment) or any(
            value == segment or (_slug(value).strip() and _slug(value) in slug) for value in self.varying
        )


def _slug(text: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(["", *re.findall(r"[^\W_]+", plain.casefold().replace("'", "")), ""])

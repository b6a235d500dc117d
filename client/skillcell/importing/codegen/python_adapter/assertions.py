"""`expect`. The server's own Playwright makes each comparison."""

from collections.abc import Callable
from functools import partial

from .link import PlaywrightFailure, as_json, milliseconds, unsupported
from .locators import ScriptLocator, Timeout, text_only
from .pages import ScriptPage

_COMPARISONS = {"to_contain_text": "contains", "to_match_aria_snapshot": "aria"}


class ScriptAssertions:
    kind = "Assertions"

    def __init__(self, subject: object, message: str | None = None) -> None:
        if not isinstance(subject, ScriptLocator | ScriptPage):
            raise ValueError(f"Unsupported type: {type(subject)}")
        self._subject, self._message = subject, message

    def __getattr__(self, name: str) -> Callable[..., None]:
        method = name.removeprefix("not_")
        if not method.startswith(("to_be_", "to_have_", *_COMPARISONS)):
            unsupported(f"expect.{name}")
        check = _COMPARISONS.get(method) or method.split("_", 2)[2]
        return partial(self._expect, check, method != name)

    def _expect(
        self,
        check: str,
        negated: bool,
        *values: object,
        timeout: Timeout = None,
        ignore_case: bool | None = None,
        use_inner_text: bool | None = None,
        **named: object,
    ) -> None:
        subject, page = self._subject, self._subject.page
        limit = milliseconds(5000 if timeout is None else timeout)
        given = [*values, *(named[key] for key in sorted(named))]  # `name` sorts before `value`.
        words: list[object] = ["expect", check, subject.selector or None, "--timeout", limit]
        if check == "attribute":
            words += ["--name", text_only(given.pop(0))]
        for value in given:
            words += [
                "--value",
                as_json(page.full_url(value) if check == "url" and type(value) is str else value),
            ]
        flags = {"--not": negated, "--ignore-case": ignore_case, "--inner-text": use_inner_text}
        must_exist = (check == "hidden" or given in ([0], [[]])) == negated
        try:
            command = [*words, *filter(flags.get, flags)]
            page.link.perform(page.tab, [command], subject.entering(limit, must_exist))
        except PlaywrightFailure as error:
            raise AssertionError(f"{self._message}: {error}" if self._message else str(error)) from None
        page.link.assertions += 1

"""The address that a GET form leads to, such as a search's."""

from collections.abc import Iterator
from urllib.parse import quote_plus

from skillcell.fetched import controls
from skillcell.fetched.faults import PageFault, Unreadable
from skillcell.fetched.page import FetchedPage
from skillcell.fetched.tree import Element, squeeze
from skillcell.fetched.urls import resolve

_TEXT_TYPES = ("", "text", "search")
_BUTTON_TYPES = ("submit", "button", "reset", "image")
_NOT_TYPED_IN = ("hidden", "checkbox", "radio", "file", "range", "color", *_BUTTON_TYPES)
_CONTROLS = ("input", "select", "textarea", "button")


def is_submit(element: Element) -> bool:
    kind = element.word("type")
    return (element.tag, kind) == ("input", "submit") or (
        element.tag == "button" and kind not in ("button", "reset")
    )


class FormEntries:
    """What has been typed and chosen on one page."""

    def __init__(self, page: FetchedPage) -> None:
        self._page = page
        self.values: dict[Element, str] = {}

    def fill(self, field: Element, text: str) -> None:
        limit = field.word("maxlength")
        if field.tag != "input" or field.word("type") not in _TEXT_TYPES or "readonly" in field.attributes:
            raise Unreadable(f"{field.describe()} is not a plain text field")
        if (
            "\n" in text
            or "\r" in text
            or (limit.isdecimal() and len(text.encode("utf-16-le")) > 2 * int(limit))
        ):
            raise Unreadable(f"{field.describe()} would not take the text as it is")
        self._set(field, text)

    def select(self, field: Element, wanted: str) -> None:
        if field.tag != "select" or "multiple" in field.attributes:
            raise Unreadable(f"{field.describe()} is not a plain select")
        options = [one for one in controls.options_of(field) if not controls.is_disabled(one)]
        chosen = [one for one in options if controls.value_of(one) == wanted]
        if not (
            chosen := chosen or [one for one in options if squeeze(one.get("label") or one.text()) == wanted]
        ):
            raise PageFault(f"{field.describe()} has no option {wanted[:80]!r}")
        self._set(field, controls.value_of(chosen[0]))

    def url_after(self, control: Element) -> str:
        """A click on a submit button, or Enter in a field."""
        form = next((one for one in control.path() if one.tag == "form"), None)
        if not form or any("form" in one.attributes for one in self._page.document.elements):
            raise Unreadable(f"{control.describe()} is not in a plain form")
        inside = self._page.document.within(form)
        button = control if is_submit(control) else next(filter(is_submit, inside), None)
        overrides = [name for name in (button.attributes if button else ()) if name.startswith("form")]
        if (
            form.word("method") not in ("", "get")
            or overrides
            or {"target", "accept-charset"}
            & {name for name, value in form.attributes.items() if value.lower() not in ("utf-8", "_self", "")}
        ):
            raise Unreadable("only a plain GET form can be sent", "send its request with `fetch`")
        self._require_sent_plainly(form, control, button)
        pairs = [pair for field in inside for pair in self._entries(field, button)]
        if self._page.codec != "utf-8" and not all(f"{name}{value}".isascii() for name, value in pairs):
            raise Unreadable("the form is not on a UTF-8 page")
        action = form.get("action")
        url = resolve(action, self._page.document.base) if action else self._page.url
        query = "&".join(f"{_escaped(name)}={_escaped(value)}" for name, value in pairs)
        return f"{url.partition('#')[0].partition('?')[0]}?{query}"

    def _require_sent_plainly(self, form: Element, control: Element, button: Element | None) -> None:
        document = self._page.document
        fields = [one for one in document.within(form) if one.tag in _CONTROLS]
        if document.may_have_strayed_controls and any(
            one.tag in _CONTROLS and one.get("name") and all(up.tag != "form" for up in one.path())
            for one in document.elements[form.end :]
        ):
            raise Unreadable("a field after the form may belong to it, since the form's tags are misnested")
        if any(
            "dirname" in one.attributes
            or one.word("name") == "_charset_"
            or (one.word("type") == "image" and control is not button)
            for one in fields
        ):
            raise Unreadable("a browser would add fields of its own to the form")
        typed = [one for one in fields if one.tag == "input" and one.word("type") not in _NOT_TYPED_IN]
        if controls.is_disabled(button) if button else len(typed) > 1:
            raise Unreadable("the form has no button that would send it")
        if "novalidate" not in form.attributes and (bad := next(filter(self._may_be_invalid, fields), None)):
            raise Unreadable(f"a browser might find {bad.describe()} invalid, and not send the form")

    def _may_be_invalid(self, field: Element) -> bool:
        kind, least = field.word("type"), field.word("minlength")
        if field.tag == "button" or kind in ("hidden", *_BUTTON_TYPES) or controls.is_disabled(field):
            return False
        if kind in ("checkbox", "radio"):
            group = (
                one for one in self._page.document.named("input") if one.get("name") == field.get("name")
            )
            return "required" in field.attributes and not any(
                map(controls.is_checked, group if kind == "radio" else [field])
            )
        if not (value := "".join(value for _, value in self._entries(field, None))):
            return "required" in field.attributes
        is_short = field in self.values and least.isdecimal() and len(value) < int(least)
        return is_short or "pattern" in field.attributes

    def _set(self, field: Element, value: str) -> None:
        if controls.is_disabled(field):
            raise PageFault(f"{field.describe()} is disabled")
        self.values.pop(field, None)  # The latest has the focus, and stands last.
        self.values[field] = value

    def _entries(self, field: Element, button: Element | None) -> Iterator[tuple[str, str]]:
        name, kind = field.get("name"), field.word("type")
        if not name or field.tag not in _CONTROLS or controls.is_disabled(field):
            return
        if field in self.values:
            yield name, self.values[field]
        elif field.tag == "select":
            options = controls.selected_options(field)
            yield from ((name, controls.value_of(one)) for one in options if not controls.is_disabled(one))
        elif field.tag == "button" or kind in _BUTTON_TYPES:
            if field is button:
                yield name, field.attributes.get("value", "Submit" if field.tag == "input" else "")
        elif kind not in ("checkbox", "radio") or controls.is_checked(field):
            yield name, controls.value_of(field).replace("\n", "\r\n")


def _escaped(text: str) -> str:
    return quote_plus(text, safe="*").replace("~", "%7E")

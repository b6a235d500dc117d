"""The state of a form's controls on a page that nobody has touched."""

import re
from collections.abc import Iterator

from skillcell.fetched.faults import Unreadable
from skillcell.fetched.tree import Element

_NUMBER = r"-?(\d+(\.\d+)?|\.\d+)([eE][+-]?\d{1,2})?"
_DATE = r"[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME = r"([01]\d|2[0-3]):[0-5]\d"
# A browser rewrites any other value of these types.
_KEPT_VALUES = {
    "number": f"({_NUMBER})?",
    "date": f"(?!.*-(02-(29|3)|(04|06|09|11)-31))({_DATE})?",
    "time": f"({_TIME})?",
    "color": "#[0-9a-f]{6}",
    "email": "[!-+.-~-]*",
    "url": r"\S*",
    "range": "(?!)",
    **dict.fromkeys(("month", "week", "datetime-local", "file"), ""),
}
_CONTROLS = ("button", "input", "select", "textarea", "fieldset")


def is_password(element: Element) -> bool:
    return element.tag == "input" and (
        element.word("type") == "password" or "-password" in element.word("autocomplete")
    )


def value_of(element: Element) -> str:
    """Of an input, a textarea or an option."""
    kind, value = element.word("type"), element.get("value")
    if element.tag == "textarea":
        return element.text()
    if element.tag == "option":
        return re.sub(r"[ \t\n\f\r]+", " ", element.text()).strip(" ") if value is None else value
    if kind in ("checkbox", "radio"):
        return "on" if value is None else value
    if kind in _KEPT_VALUES and not re.fullmatch(_KEPT_VALUES[kind], value or "", re.ASCII):
        raise Unreadable(
            f"a browser would correct the value of an input of the type {kind}", "read its @value"
        )
    if kind in ("hidden", "submit", "reset", "button", "image"):
        return value or ""
    return (value or "").replace("\n", "").replace("\r", "")


def options_of(select: Element) -> Iterator[Element]:
    for child in select.children:
        yield from [child] if child.tag == "option" else options_of(child)


def selected_options(select: Element) -> list[Element]:
    options = list(options_of(select))
    marked = [option for option in options if "selected" in option.attributes]
    if "multiple" in select.attributes:
        return marked
    if marked or re.match(r"\s*0*([2-9]|1\d)", select.word("size")):
        return marked[-1:]
    return [option for option in options if not is_disabled(option)][:1]


def is_checked(element: Element) -> bool:
    if element.tag == "option":
        select = next((one for one in element.path() if one.tag == "select"), None)
        return element in selected_options(select) if select else "selected" in element.attributes
    if element.tag != "input" or "checked" not in element.attributes:
        return False
    if element.word("type") != "radio" or not element.get("name"):
        return element.word("type") in ("checkbox", "radio")
    form = _form_or_top(element)
    group = (
        one
        for one in _descendants(form)
        if one.get("name") == element.get("name") and _form_or_top(one) is form
    )
    return [one for one in group if one.word("type") == "radio" and "checked" in one.attributes][
        -1
    ] is element


def is_disabled(element: Element) -> bool:
    if element.tag in ("option", "optgroup"):
        return any(
            "disabled" in one.attributes for one in element.path() if one.tag in ("option", "optgroup")
        )
    if element.tag not in _CONTROLS:
        return False
    return "disabled" in element.attributes or any(
        one.tag != "legend"
        and one.parent
        and one.parent.tag == "fieldset"
        and "disabled" in one.parent.attributes
        for one in element.path()
    )


def _form_or_top(element: Element) -> Element:
    return next(one for one in element.path() if one.tag == "form" or one.index == 1)


def _descendants(element: Element) -> Iterator[Element]:
    for child in element.children:
        yield child
        yield from _descendants(child)

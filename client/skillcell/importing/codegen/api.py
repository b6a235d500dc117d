"""The part of Playwright's API that an imported script may use.

A member's text is the type that it gives, if that is one of these, and then the options and keywords that it
takes. `NAME:EVENT` is a method with that event as its first argument, and `()` calls the object itself.
"""

from dataclasses import dataclass

_FINDERS = {
    "locator": "Locator selector selector_or_locator has_text has_not_text has has_not",
    "get_by_role": "Locator role name description exact checked disabled expanded include_hidden level "
    "pressed selected",
    **{
        f"get_by_{way}": "Locator text exact" for way in ("label", "text", "placeholder", "alt_text", "title")
    },
    "get_by_test_id": "Locator test_id",
    "frame_locator": "FrameLocator selector",
}
_TIMEOUTS = dict.fromkeys(("set_default_timeout", "set_default_navigation_timeout"), "timeout")
_CONTEXT_OPTIONS = "viewport base_url service_workers"
_ACTIONS = {
    "click": "button click_count modifiers position timeout",
    "fill": "value timeout",
    "press": "key timeout",
    "select_option": "value label index timeout",
    "set_checked": "checked timeout",
    "set_input_files": "files timeout",
    "drag_to": "target timeout",
    **dict.fromkeys(("press_sequentially", "type"), "text timeout"),
    "dblclick": "button modifiers position timeout",
    **dict.fromkeys(("hover", "check", "uncheck", "clear", "focus"), "timeout"),
}
_STATES = ("attached", "visible", "hidden", "enabled", "disabled", "editable", "checked", "focused", "empty")
_VALUE_MATCHERS = "be equal strict_equal contain match have_length be_truthy be_falsy be_null be_greater_than"
_VALUE_MATCHERS += " be_greater_than_or_equal be_less_than be_less_than_or_equal"

_TABLE: dict[str, dict[str, str]] = {
    "Module": {
        "sync_playwright": "Starter",
        "async_playwright": "Starter",
        "chromium": "BrowserType",
        "selectors": "Selectors",
        "expect": "Expect",
        "test": "Test",
        "errors": "",
        # For annotations and `except`.
        **dict.fromkeys(("Playwright", "Browser", "BrowserContext", "Page", "Locator", "FrameLocator"), ""),
        **dict.fromkeys(("Dialog", "Download", "Error", "TimeoutError"), ""),
    },
    "Pytest": {"fixture": "scope"},
    "Test": {"()": "", "use": _CONTEXT_OPTIONS, "step": "", "set_timeout": ""},
    "Starter": {"()": "Playwright"},
    "Playwright": {"chromium": "BrowserType", "selectors": "Selectors", "start": "Playwright", "stop": ""},
    "Selectors": {"set_test_id_attribute": "attribute_name"},
    "BrowserType": {"launch": "Browser headless channel slow_mo"},
    "Browser": {
        "new_context": f"Context {_CONTEXT_OPTIONS}",
        "new_page": f"Page {_CONTEXT_OPTIONS}",
        "close": "",
    },
    "Context": {
        **_TIMEOUTS,
        "new_page": "Page",
        "expect_page": "PageWaiter timeout",
        "wait_for_event:page": "Page timeout",
        "close": "",
    },
    "Page": {
        **_FINDERS,
        **_TIMEOUTS,
        "goto": "Response url wait_until timeout",
        **dict.fromkeys(("reload", "go_back", "go_forward"), "wait_until timeout"),
        "wait_for_load_state": "state timeout",
        "wait_for_url": "url wait_until timeout",
        "wait_for_timeout": "timeout",
        "expect_popup": "PageWaiter timeout",
        "expect_download": "DownloadWaiter timeout",
        "wait_for_event:popup": "Page timeout",
        "wait_for_event:download": "Download timeout",
        "on:dialog": "",
        "once:dialog": "",
        "set_viewport_size": "width height",
        "screenshot": "path full_page",
        "keyboard": "Keyboard",
        "context": "Context",
        **dict.fromkeys(("url", "title", "content", "bring_to_front", "close"), ""),
    },
    "FrameLocator": _FINDERS,
    "Locator": {
        **_FINDERS,
        **_ACTIONS,
        "filter": "Locator has_text has_not_text has has_not visible",
        "nth": "Locator index",
        **dict.fromkeys(("first", "last", "and", "or"), "Locator"),
        "content_frame": "FrameLocator",
        "wait_for": "state timeout",
        "get_attribute": "name timeout",
        "screenshot": "path timeout",
        **dict.fromkeys(("text_content", "inner_text", "inner_html", "input_value"), "timeout"),
        **dict.fromkeys(("is_enabled", "is_disabled", "is_checked", "is_editable"), "timeout"),
        **dict.fromkeys(
            ("is_visible", "is_hidden", "count", "all", "all_text_contents", "all_inner_texts"), ""
        ),
    },
    "Keyboard": {"press": "key", "type": "text"},
    "Response": dict.fromkeys(("status", "ok"), ""),
    "PageWaiter": {"value": "Page"},
    "DownloadWaiter": {"value": "Download"},
    "Download": {"save_as": "path", **dict.fromkeys(("suggested_filename", "url", "path", "failure"), "")},
    "Dialog": {"accept": "prompt_text", **dict.fromkeys(("dismiss", "message", "type"), "")},
    "Expect": {"()": "Assertions"},
    "Assertions": {
        "not": "Assertions",
        **{f"to_be_{state}": "timeout" for state in _STATES},
        **dict.fromkeys(("to_have_text", "to_contain_text"), "expected ignore_case use_inner_text timeout"),
        "to_have_attribute": "name value ignore_case timeout",
        "to_have_value": "value timeout",
        "to_have_values": "values timeout",
        "to_have_count": "count timeout",
        **dict.fromkeys(("to_have_class", "to_match_aria_snapshot"), "expected timeout"),
        **dict.fromkeys(("to_have_url", "to_have_title"), "timeout"),
        **{f"to_{matcher}": "*" for matcher in _VALUE_MATCHERS.split()},
    },
}


@dataclass(frozen=True)
class ApiMember:
    gives: str
    options: tuple[str, ...]  # `*` stands for any


def plain_name(name: str) -> str:
    """The same for Python's `to_have_url` and JavaScript's `toHaveURL`."""
    return name.replace("_", "").lower()


def _member(text: str) -> ApiMember:
    words = text.split()
    gives = words.pop(0) if words and words[0] in _TABLE else ""
    return ApiMember(gives, tuple(map(plain_name, words)))


API = {kind: {plain_name(name): _member(text) for name, text in row.items()} for kind, row in _TABLE.items()}
API["Assertions"] |= {f"not{name}": member for name, member in API["Assertions"].items() if name != "not"}
NEEDS_WRITE = frozenset(map(plain_name, (*_ACTIONS, "accept")))
FINDERS = {plain_name(name): _member(text) for name, text in _FINDERS.items()}

"""Which fields of a write say what action it is."""

import re

from skillcell.skills.writes import WriteRule
from skillcell_server.policy.write import Write
from skillcell_server.policy.write_fields import WriteField

# The value of such a field says which action it is.
_ACTION = re.compile(
    r"(.*[\W_])?(action|act|cmd|command|op|operation|intent|verb|do)\d?\]?|(sub|form|bulk)action"
    r"|[\W_]*(method|task|mode|type|event|func|function|fn|route|rest_route|controller|module|eventtarget)"
    r"|call|(action|command|operation|method)_?(name|type)|submit|commit",
    re.IGNORECASE,
)
# The name of such a field says it: it is the button that was pressed, and its value is only a label.
_BUTTON = re.compile(
    r"action[-_][a-z_-]+|(_|btn_?|wp)?(save|continue|addanother|saveasnew|update|edit|create|add|delete"
    r"|remove|move|copy|rename|publish|unpublish|preview|approve|reject|send)",
    re.IGNORECASE,
)
# PHP's way to name a button, as in `do[save]`.
_KEYED_BUTTON = re.compile(r"(do|fn|op|cmd|act|action|submit|button|btn)\[[a-z_-]+\]", re.IGNORECASE)
_SENSITIVE = re.compile(r"csrf|xsrf|token|nonce|secret|passw|session|signature|auth", re.IGNORECASE)
_SAVING = frozenset({"edit", "change", "update", "save", "new", "add", "create"})
_BEYOND_SAVING = frozenset({"delete", "remove", "destroy", "trash", "move", "rename", "publish", "unpublish"})
_COPYING = frozenset({"new", "copy", "duplicate"})
_VERBS = _SAVING | _BEYOND_SAVING | {"copy", "archive", "close", "reopen", "merge", "approve", "reject"}


def may_say_action(field: WriteField) -> bool:
    is_private = len(field.name) > 64 or _SENSITIVE.search(field.name)
    return not is_private and field.name != "_method" and field.place not in ("file", "nested")


def is_action_field(field: WriteField) -> bool:
    return bool(_ACTION.fullmatch(field.name))


def is_button(field: WriteField) -> bool:
    return bool(_BUTTON.fullmatch(field.name) or _KEYED_BUTTON.fullmatch(field.name))


def is_overridden(field: WriteField, write: Write) -> bool:
    """A button such as `do[save]` overrides a `?do=edit` that is left in the form's address."""
    buttons = (_KEYED_BUTTON.fullmatch(one.name) for one in write.body.fields)
    return field.place == "query" and any(found and found[1] == field.name for found in buttons)


def holds_verb(field: WriteField) -> bool:
    """As `status=close` does, whatever the field's name."""
    return field.value in _VERBS


def label_adds(field: WriteField) -> set[str]:
    """What a button's label says beyond its name. Buttons may share a name: `save=Save as new`."""
    said = _words(field.value[:64]) if is_button(field) else set()
    return {word for word in said & (_BEYOND_SAVING | _COPYING) if word not in field.name.lower()}


def goes_beyond(rule: WriteRule, write: Write) -> bool:
    """Whether the rule is for saving, and a field that it does not name deletes, moves or publishes.

    A form's Save button often has no name, so no field of a rule could tell it from the other buttons.
    """
    said = _words(rule.path)
    # Where one address serves a whole site, only the fields say what the rule is for.
    named = (_action_words(WriteField(name, value or "", "form")) for name, value in rule.fields)
    if not said.union(*named) & _SAVING:
        return False
    if any(label_adds(one) - said for one in write.fields if (one.name, None) in rule.fields):
        return True
    unnamed = (one for one in write.fields if may_say_action(one) and one.name not in dict(rule.fields))
    return any(_action_words(field) & (_BEYOND_SAVING - said) for field in unnamed)


def _action_words(field: WriteField) -> set[str]:
    if is_action_field(field):
        return _words(field.value[:64])
    return _words(field.name) if is_button(field) else set()


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)}

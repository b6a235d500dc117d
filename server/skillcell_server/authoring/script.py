"""Writes a program as Python. Whatever came from a page or a caller stands only inside string literals."""

import json
from collections.abc import Sequence
from dataclasses import replace

from skillcell_server.authoring.params import Param, Spelling
from skillcell_server.authoring.program import (
    FILE_NAME,
    FILES,
    Action,
    InputFile,
    Option,
    Program,
    SecretName,
    Text,
    Word,
)
from skillcell_server.authoring.read_values import ReadStep
from skillcell_server.browser.commands.table import look_up

_WIDTH = 100
_INDENT = "    "
# The SDK's method for a command, with the most words that it takes. Any other goes through `command`.
_METHODS = {
    **{name: (name, 9) for name in ("goto", "back", "forward", "reload", "scroll", "frame", "hover")},
    **{name: (name, 9) for name in ("fill", "type", "press", "download", "scrape", "archive")},
    **{name: (name, 99) for name in ("pdf", "upload")},
    **{
        name: (name, 1) for name in ("js", "useragent", "tab", "click", "dblclick", "check", "uncheck", "url")
    },
    **{name: (name, 2) for name in ("select", "drag")},
    **{name: (name.replace("-", "_"), 2) for name in ("expect-page", "expect-write", "expect-rows")},
    **{name: (name.replace("-", "_"), 2) for name in ("expect-reply", "first-value")},
    "wait": ("wait", 2),
    "handoff": ("handoff", 1),
    "save-download": ("save_download", 1),
    "newtab": ("new_tab", 1),
    "closetab": ("close_tab", 1),
    "dialog-accept": ("dialog_accept", 1),
    "dialog-dismiss": ("dialog_dismiss", 0),
}
_HAS_KEYWORDS = frozenset({"extract", "details", "json", "fetch"})
_TAKES_NUMBERS = frozenset({"wait", "scroll", "tab", "closetab", "scrape"})
_ESCAPED = '''def escaped(text):
    """Keeps an argument within the quotes of a selector or of JSON."""
    return json.dumps(text, ensure_ascii=False)[1:-1]'''


def write_script(program: Program, over_http: str = "") -> str:
    spellings = {hole.spelling for w in program.words() if isinstance(w, Text) for hole in w.holes}
    from_url = [a.step for a in program.actions if isinstance(a.step, ReadStep) and a.command == "url"]
    parses = any(action.command == "js" and action.is_output for action in program.actions)
    quoters = {
        "parse_qs": any(isinstance(read.keys[0], str) for read in from_url),
        "quote": spellings & {Spelling.SEGMENT, Spelling.PATH},
        "quote_plus": spellings & {Spelling.QUERY},
        "urlsplit": from_url,
    }
    helpers = {
        "args": program.params,
        "browse": not over_http,
        "emit": True,
        "input_path": program.inputs and not program.takes_all_files,
        "input_paths": program.takes_all_files,
        "over_http": over_http,
        "secret": program.secrets,
    }
    standard = ["import json"] if Spelling.SELECTOR in spellings or parses else []
    if used := [name for name, needed in quoters.items() if needed]:
        standard.append(f"from urllib.parse import {', '.join(used)}")
    sdk = f"from _lib.browse_client import {', '.join(name for name, needed in helpers.items() if needed)}"
    blocks = [
        "\n\n".join(filter(None, ("\n".join(standard), sdk, over_http and f"browse = {over_http}"))),
        *([_ESCAPED] if Spelling.SELECTOR in spellings else []),
        _run_function(program),
        _entry_point(program),
    ]
    return "\n\n\n".join(blocks) + "\n"


def literal(text: str) -> str:
    return _expression(Text(text))


def _run_function(program: Program) -> str:
    parameters = [param.variable for param in program.params] + [FILES] * program.takes_all_files
    lines, ending = [f"def run({', '.join(parameters)}):"], 'return {"done": True}'
    for action in program.actions:
        lead = ""
        if isinstance(action.step, ReadStep):
            lead = f"{action.step.name} = "
        elif action.is_output:
            lead, ending = (
                ("return ", "") if action is program.actions[-1] else ("result = ", "return result")
            )
        lines.append(_statement(lead, action))
    return "\n".join([*lines, _INDENT + ending] if ending else lines)


def _entry_point(program: Program) -> str:
    lines = ['if __name__ == "__main__":']
    source = "args()"
    if len(program.params) > 1:
        source = "given"
        lines.append(f"{_INDENT}given = args()")
    given = [f"{source}[{literal(param.name)}]" for param in program.params]
    lines.append(_call("emit(run(", given + ["input_paths()"] * program.takes_all_files, "))"))
    return "\n".join(lines)


def _statement(lead: str, action: Action) -> str:
    method, items = _with_flags(action) if action.command in _HAS_KEYWORDS else _plainly(action)
    before, after = _around(action)
    return _call(f"{lead}{before}browse.{method}(", items, f"){after}")


def _around(action: Action) -> tuple[str, str]:
    """What takes the wanted value out of the reply."""
    keys = action.step.keys if isinstance(action.step, ReadStep) else ()
    path = "".join(f"[{literal(key) if isinstance(key, str) else key}]" for key in keys)
    if action.command == "url":
        in_query = isinstance(keys[0], str)
        return (
            ("parse_qs(urlsplit(", f").query){path}[0]")
            if in_query
            else ("urlsplit(", f').path.split("/"){path}')
        )
    if keys:
        return "str(", f"{path})"
    return ("json.loads(", ")") if action.command == "js" and action.is_output else ("", "")


def _plainly(action: Action) -> tuple[str, list[str]]:
    method, most = _METHODS.get(action.command, ("", -1))
    words = [
        _number(word) if action.command in _TAKES_NUMBERS else _expression(word) for word in action.words
    ]
    if len(words) > most:
        method, words = "command", [literal(action.command), *words]
    options = {"json": True} if action.command == "expect-reply" and action.step else action.options
    return method, words + [f"{name}={_option(value)}" for name, value in options.items()]


def _with_flags(action: Action) -> tuple[str, list[str]]:
    texts = [word for word in action.words if isinstance(word, Text)]
    args = look_up(action.command).syntax.parse(action.recorded)
    given: list[Option] = []
    options: dict[str, Option] = {}
    for slot, positions in args.positions.items():
        words = [texts[position] for position in positions]
        if slot == "--header":
            options["headers"] = dict(_split(word, ":") for word in words)
        elif slot.startswith("-"):
            value = words[0] if words else True
            options[slot[2:].replace("-", "_")] = int(args[slot]) if slot == "--max-pages" else value
        else:
            given.append(dict(_split(word, "=") for word in words) if "=" in slot else words[0])
    if (
        action.command == "extract"
        and action.step
        and json.loads(action.step.output).get("complete") is False
    ):
        options["allow_partial"] = True
    items = [*map(_option, given), *(f"{name}={_option(value)}" for name, value in options.items())]
    return "read_json" if action.command == "json" else action.command, items


def _split(word: Text, mark: str) -> tuple[str, Option]:
    name, _, rest = word.text.partition(mark)
    cut = len(name) + 1
    holes = (
        replace(hole, start=hole.start - cut, end=hole.end - cut) for hole in word.holes if hole.start >= cut
    )
    return name, Text(rest, tuple(holes))


def _option(value: Option) -> str:
    if isinstance(value, dict):
        return _call("{", [f"{literal(k)}: {_option(v)}" for k, v in value.items()], "}", depth=2).lstrip()
    if isinstance(value, list):
        return _call("[", [_option(item) for item in value], "]", depth=2).lstrip()
    if isinstance(value, Text | SecretName | InputFile):
        return _expression(value)
    return literal(value) if isinstance(value, str) else repr(value)


def _call(opening: str, items: Sequence[str], closing: str, depth: int = 1) -> str:
    margin = _INDENT * depth
    line = f"{margin}{opening}{', '.join(items)}{closing}"
    if len(line) < _WIDTH and "\n" not in line:
        return line
    return "\n".join([margin + opening, *(f"{margin}{_INDENT}{item}," for item in items), margin + closing])


def _number(word: Word) -> str:
    text = word.text if isinstance(word, Text) else ""
    return str(int(text)) if text.isascii() and text.isdigit() and len(text) < 10 else _expression(word)


def _expression(word: Word) -> str:
    if isinstance(word, SecretName):
        return f"secret({literal(word.name)})"
    if isinstance(word, InputFile):
        return f"input_path({word.param.variable})" if word.param else f"*{FILES}"
    codes = [hole.spelling.value.format(_variable(hole.param)) for hole in word.holes]
    edges = [0, *(edge for hole in word.holes for edge in (hole.start, hole.end)), len(word.text)]
    parts = [word.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if len(codes) == 1 and not any(parts):
        return codes[0]
    fixed = "".join(parts)
    mark = "'" if fixed.count('"') > fixed.count("'") and "'" not in "".join(codes) else '"'
    parts = [escape(part, mark) for part in parts]
    if not codes:
        return f"{mark}{parts[0]}{mark}"
    parts = [part.replace("{", "{{").replace("}", "}}") for part in parts]
    body = "".join(f"{part}{{{code}}}" for part, code in zip(parts, codes, strict=False)) + parts[-1]
    return f"f{mark}{body}{mark}"


def _variable(param: Param) -> str:
    return f"{FILES}[0].name" if param.name == FILE_NAME else param.variable


def escape(text: str, mark: str) -> str:
    """What does not print is spelt out, so that a reader of the script sees all that Python does."""
    return "".join(
        f"\\{c}" if c in ("\\", mark) else c if c.isprintable() else c.encode("unicode_escape").decode()
        for c in text
    )

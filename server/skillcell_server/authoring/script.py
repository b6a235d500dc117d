"""Writes a program as Python. Whatever came from a page or a caller stands only inside string literals."""

from collections.abc import Sequence

from skillcell_server.authoring.actions import Action, InputFile, Program, SecretName, Text, Word
from skillcell_server.authoring.params import Spelling

_WIDTH = 100
_INDENT = "    "
# The SDK's method for a command, with the most words that it takes. Any other goes through `command`.
_METHODS = {
    **{
        name: (name, 9) for name in ("goto", "back", "forward", "reload", "scroll", "frame", "click", "hover")
    },
    **{name: (name, 9) for name in ("fill", "select", "type", "press", "download", "scrape", "archive")},
    **{name: (name, 99) for name in ("pdf", "upload")},
    **{name: (name, 1) for name in ("js", "useragent", "tab")},
    "wait": ("wait", 2),
    "save-download": ("save_download", 1),
    "newtab": ("new_tab", 1),
    "closetab": ("close_tab", 1),
    "dialog-accept": ("dialog_accept", 1),
    "dialog-dismiss": ("dialog_dismiss", 0),
}
_TAKES_NUMBERS = frozenset({"wait", "scroll", "tab", "closetab", "scrape"})
_ESCAPED = '''def escaped(text):
    """Keeps an argument within the quotes of a selector."""
    return json.dumps(text, ensure_ascii=False)[1:-1]'''


def write_script(program: Program) -> str:
    spellings = {hole.spelling for w in program.words() if isinstance(w, Text) for hole in w.holes}
    quoters = {
        "quote": spellings & {Spelling.SEGMENT, Spelling.PATH},
        "quote_plus": spellings & {Spelling.QUERY},
    }
    helpers = {
        "args": program.params,
        "browse": True,
        "emit": True,
        "input_path": program.inputs,
        "secret": program.secrets,
    }
    standard = ["import json"] if Spelling.SELECTOR in spellings else []
    if used := [name for name, needed in quoters.items() if needed]:
        standard.append(f"from urllib.parse import {', '.join(used)}")
    sdk = f"from _lib.browse_client import {', '.join(name for name, needed in helpers.items() if needed)}"
    blocks = [
        "\n\n".join(filter(None, ("\n".join(standard), sdk))),
        *([_ESCAPED] if Spelling.SELECTOR in spellings else []),
        _run_function(program),
        _entry_point(program),
    ]
    return "\n\n\n".join(blocks) + "\n"


def literal(text: str) -> str:
    return _expression(Text(text))


def _run_function(program: Program) -> str:
    lines = [f"def run({', '.join(param.variable for param in program.params)}):"]
    ending = 'return {"done": True}'
    for action in program.actions:
        if action.command != "extract":
            lines.append(_command(action))
        elif action is program.actions[-1]:
            lines.append(_extract("return", action))
            ending = ""
        else:
            lines.append(_extract("result =", action))
            ending = "return result"
    return "\n".join([*lines, _INDENT + ending] if ending else lines)


def _entry_point(program: Program) -> str:
    lines = ['if __name__ == "__main__":']
    source = "args()"
    if len(program.params) > 1:
        source = "given"
        lines.append(f"{_INDENT}given = args()")
    lines.append(_call("emit(run(", [f"{source}[{literal(p.name)}]" for p in program.params], "))"))
    return "\n".join(lines)


def _command(action: Action) -> str:
    method, most = _METHODS.get(action.command, ("", -1))
    words = [
        _number(word) if action.command in _TAKES_NUMBERS else _expression(word) for word in action.words
    ]
    if len(words) > most:
        method, words = "command", [literal(action.command), *words]
    return _call(f"browse.{method}(", words, ")")


def _extract(lead: str, action: Action) -> str:
    rows, *fields = action.words
    pairs = (field.text.partition("=") for field in fields if isinstance(field, Text))
    items = [f"{literal(name)}: {literal(selector)}" for name, _, selector in pairs]
    mapping = _call("{", items, "}", depth=2).lstrip()
    return _call(f"{lead} browse.extract(", [_expression(rows), mapping], ")")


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
        return f"input_path({literal(word.name)})"
    codes = [hole.spelling.value.format(hole.param.variable) for hole in word.holes]
    edges = [0, *(edge for hole in word.holes for edge in (hole.start, hole.end)), len(word.text)]
    parts = [word.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if len(codes) == 1 and not any(parts):
        return codes[0]
    fixed = "".join(parts)
    mark = "'" if fixed.count('"') > fixed.count("'") and "'" not in "".join(codes) else '"'
    parts = [_escape(part, mark) for part in parts]
    if not codes:
        return f"{mark}{parts[0]}{mark}"
    parts = [part.replace("{", "{{").replace("}", "}}") for part in parts]
    body = "".join(f"{part}{{{code}}}" for part, code in zip(parts, codes, strict=False)) + parts[-1]
    return f"f{mark}{body}{mark}"


def _escape(text: str, mark: str) -> str:
    """What does not print is spelt out, so that a reader of the script sees all that Python does."""
    return "".join(
        f"\\{c}" if c in ("\\", mark) else c if c.isprintable() else c.encode("unicode_escape").decode()
        for c in text
    )

"""SKILL.md as people save it: any encoding and line ends, and YAML that is only nearly right.

Every repair keeps the line numbers, so that an error names the line that the author sees.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from skillcell.decoding import decode_text
from skillcell.skills.yamltree import MAX_VALUES, LineError, YamlNode, YamlSyntaxError, parse_tree

_PADDING = " \t\u00a0\u200b\ufeff"
_INDENT = re.compile(r"[ \t\u00a0]*(?:-[ \t\u00a0]+)*")
_ENTRY = re.compile(r"(?P<indent> *(?:- +)*)(?P<key>[\w-]+ *:(?:[ \t]+|$))?(?P<value>.*)")
_CLOSERS = {'"': '"', "'": "'", "[": "]", "{": "}"}


@dataclass(frozen=True)
class FrontMatter:
    fields: dict[str, YamlNode]
    lines: list[str]
    first_line: int

    def source(self, node: YamlNode) -> str:
        """The node's line as it was typed, from the node on."""
        return self.lines[min(node.line, len(self.lines)) - 1][node.column : node.column + 4096].strip()


def manifest_text(data: bytes) -> str:
    """The text of a SKILL.md, with Unix line ends."""
    try:
        text = decode_text(data)
    except UnicodeDecodeError as error:
        line = decode_text(data[: error.start], "replace").count("\n") + 1
        raise LineError(line, "the file is cut short, or is not text", "Save it as UTF-8") from None
    return re.sub(r"\r\r\n|\r\n?", "\n", text.lstrip("\ufeff"))


def read_front_matter(data: bytes, known: Collection[str]) -> FrontMatter:
    """`known` names the fields, which are recognised in any case."""
    lines, first_line = _front_matter_lines(manifest_text(data).split("\n"))
    readings: list[FrontMatter] = []
    failures: list[LineError] = []
    # How wide a tab was in the author's editor is unknown. It matters only if the readings differ.
    for width in (2, 4, 8) if any("\t" in line for line in lines) else (2,):
        try:
            readings.append(_read([_tidy(line, width, known) for line in lines], first_line, known))
        except YamlSyntaxError as error:
            failures.append(error)
    if not readings:
        raise failures[0]
    if readings[1:] and len({_shape(YamlNode(reading.fields, 0, 0)) for reading in readings}) > 1:
        line = next(number for number, text in enumerate(lines, 1) if "\t" in text)
        raise LineError(line, "tabs and spaces are mixed, so the nesting is ambiguous", "Indent with spaces")
    return readings[0]


def _front_matter_lines(lines: list[str]) -> tuple[list[str], int]:
    """The front matter, after as many empty lines as stand before it, and the line of its first rule."""
    # A file pasted from a chat may still be in its code fence.
    begun = (line.strip(_PADDING) and not line.startswith("```") for line in lines)
    start = next((index for index, has_text in enumerate(begun) if has_text), 0)
    if not re.fullmatch(r"-{3,}(\s+#.*)?", lines[start].strip(_PADDING)):
        hint = "Begin the file with three lines: `---`, `host: example.com` and `---`"
        raise LineError(start + 1, "it does not begin with front matter", hint)
    margin = lines[start][: lines[start].index("-")]
    for end in range(start + 1, min(len(lines), start + 2 * MAX_VALUES)):
        if re.fullmatch(r"(-{3,}|\.{3})(\s+#.*)?", lines[end].removeprefix(margin).rstrip(_PADDING)):
            return [""] * (start + 1) + lines[start + 1 : end], start + 1
    raise LineError(start + 1, "the front matter is not closed, or is too long", "End it with a `---` line")


def _tidy(line: str, tab_width: int, known: Collection[str]) -> str:
    """Indent with spaces, and put the space after a field's colon that YAML demands."""
    indent = _indent(line)
    rest = line[len(indent) :].rstrip(_PADDING)
    key, colon, value = rest.partition(":")
    if colon and not indent and key.lower() in known and not value.startswith(" "):
        rest = f"{key}: {value.lstrip(_PADDING)}"
    return indent.replace("\u00a0", " ").expandtabs(tab_width) + rest


def _indent(line: str) -> str:
    match = _INDENT.match(line)
    return match[0] if match else ""


def _read(lines: list[str], first_line: int, known: Collection[str]) -> FrontMatter:
    try:
        root = parse_tree("\n".join(lines) + "\n")
    except YamlSyntaxError:
        root = parse_tree("\n".join(_quote_prose(lines)) + "\n")
    if not isinstance(root.value, dict):
        raise LineError(root.line, "the front matter is not a set of fields", "Write `field: value` lines")
    fields: dict[str, YamlNode] = {}
    for key, node in root.value.items():
        name = key.lower() if key.lower() in known else key
        if fields.setdefault(name, node) != node:
            raise LineError(node.line, f"`{name}` is given twice, with different values", "Keep one")
    return FrontMatter(fields, lines, first_line)


def _quote_prose(source: list[str]) -> list[str]:
    """Quote each value that YAML cannot read as it stands, such as one with a colon."""
    lines = list(source)
    index = 0
    while index < len(lines):
        entry = _ENTRY.fullmatch(lines[index])
        start, index = index, index + 1
        if not entry or entry["value"][:1] in ("", "#") or not (entry["key"] or "-" in entry["indent"]):
            continue
        if re.fullmatch(r"&[\w-]+", entry["value"]):
            continue
        margin = len(entry["indent"]) if entry["key"] else entry["indent"].rindex("-")
        while index < len(lines) and not lines[index][: margin + 1].strip():
            index += 1
        value = "\n".join([entry["value"], *lines[start + 1 : index]]).rstrip()
        if _is_prose(value):
            quoted = "'" + _bare(value).replace("'", "''") + "'"
            repaired = (entry["indent"] + (entry["key"] or "") + quoted).split("\n")
            lines[start : start + len(repaired)] = repaired
    return lines


def _is_prose(value: str) -> bool:
    if value[0] in "|>" or (value[0] in _CLOSERS and _CLOSERS[value[0]] not in value[1:]):
        return False
    # A line that looks like a field is more likely one, badly indented, than more of the text.
    if re.search(r"\n *[\w-]+:(\s|$)", value) or re.match(r"\*[\w-]+$|&[\w-]+ +[\[{]", value):
        return False
    try:
        parse_tree(f"key: {value}\n")
    except YamlSyntaxError:
        return not value.startswith("!!")
    except LineError:
        return False
    return False


def _bare(value: str) -> str:
    if value[0] in "'\"" and value[-1] == value[0]:
        return value[1:-1]
    return value if "\n" in value else value.split(" # ")[0].rstrip()


def _shape(node: YamlNode) -> str:
    # White space within a text block may differ between tab widths without changing the nesting.
    return re.sub(r"\s+|\\n", "", repr(node.as_json()))

"""YAML as a bounded tree that keeps each value's spelling and line.

A loader would turn `version: 1.10` into 1.1 and `name: no` into False, let a repeated key win in silence,
and expand aliases without end. Here the field that reads a value decides what it means.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

MAX_DEPTH = 32
MAX_VALUES = 5000
_MAX_CHARACTERS = 1024 * 1024
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


class LineError(Exception):
    """A fault in SKILL.md, at a line counted from 1."""

    def __init__(self, line: int, cause: str, hint: str = "") -> None:
        super().__init__(cause)
        self.line, self.cause, self.hint = line, cause, hint


class YamlSyntaxError(LineError):
    """The text is not YAML, as opposed to YAML that is refused."""


@dataclass(frozen=True)
class YamlNode:
    value: "str | list[YamlNode] | dict[str, YamlNode]"
    line: int = field(compare=False)
    column: int = field(compare=False)
    quoted: bool = False

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.value in ("", "~", "null", "Null", "NULL")

    def as_json(self) -> Any:
        """The value by YAML 1.2's rules, under which `no` and a date are strings."""
        if isinstance(self.value, list):
            return [item.as_json() for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.as_json() for key, item in self.value.items()}
        if self.is_null:
            return None
        if not self.quoted and (self.value.lower() in ("true", "false") or _NUMBER.fullmatch(self.value)):
            return json.loads(self.value.lower())
        return self.value


def parse_tree(text: str) -> YamlNode:
    try:
        return _Builder(yaml.parse(text, _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        # What was left open is found wanting only later; the line that opened it is the one to mend.
        left_open = any(word in (error.context or "") for word in ("quoted", "flow", "simple key"))
        mark = error.context_mark if left_open else error.problem_mark
        cause = " ".join(filter(None, (error.problem, error.context)))
        hint = "Check the indentation, brackets and quotes"
        raise YamlSyntaxError(mark.line + 1 if mark else 1, f"not valid YAML: {cause}", hint) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        raise LineError(
            line, f"there is a control character (U+{error.character:04X})", "Remove it"
        ) from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, YamlNode] = {}
        self._values = self._characters = 0

    def document(self) -> YamlNode:
        roots = [
            self._node(next(self._events), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        if len(roots) > 1:
            raise LineError(roots[1].line, "a second YAML document begins", "Put `---` alone on its line")
        return roots[0] if roots else YamlNode({}, 1, 0)

    def _node(self, event: Any, depth: int) -> YamlNode:
        line, column = event.start_mark.line + 1, event.start_mark.column
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        if event.tag and not event.tag.endswith((":str", ":map", ":seq", ":int", ":float", ":bool")):
            raise YamlSyntaxError(line, f"the YAML tag {event.tag[:60]} is not allowed", "Quote the value")
        self._spend(line, depth, getattr(event, "value", ""))
        if isinstance(event, yaml.ScalarEvent):
            node = YamlNode(event.value, line, column, bool(event.style) or str(event.tag).endswith(":str"))
        elif isinstance(event, yaml.SequenceStartEvent):
            node = YamlNode(list(self._children(depth)), line, column)
        else:
            node = YamlNode(self._mapping(depth), line, column)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[YamlNode]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, depth: int) -> dict[str, YamlNode]:
        merged: dict[str, YamlNode] = {}
        entries: dict[str, YamlNode] = {}
        children = self._children(depth)
        for key in children:
            value = next(children)
            if not isinstance(key.value, str):
                raise YamlSyntaxError(key.line, "a key must be text", "Quote a value that begins with {")
            if key.value == "<<" and not key.quoted:
                for source in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(source.value, dict):
                        raise LineError(key.line, "`<<` takes a mapping", "Write the fields out")
                    merged = source.value | merged
            elif entries.setdefault(key.value, value) != value:
                raise LineError(
                    key.line, f"`{key.value[:60]}` is given twice, with different values", "Keep one"
                )
        return merged | entries

    def _alias(self, anchor: str, line: int, depth: int) -> YamlNode:
        if anchor not in self._anchors:
            raise YamlSyntaxError(
                line, f"*{anchor[:60]} refers to nothing", "Quote a value that begins with *"
            )
        # An alias costs what it stands for, which is what stops a bomb.
        pending = [(self._anchors[anchor], depth)]
        while pending:
            node, level = pending.pop()
            self._spend(line, level, node.value if isinstance(node.value, str) else "".join(_keys(node)))
            if not isinstance(node.value, str):
                children = node.value.values() if isinstance(node.value, dict) else node.value
                pending.extend((child, level + 1) for child in children)
        return self._anchors[anchor]

    def _spend(self, line: int, depth: int, text: str) -> None:
        self._values += 1
        self._characters += len(text)
        if depth > MAX_DEPTH:
            raise LineError(line, f"it is nested more than {MAX_DEPTH} levels deep", "Flatten it")
        if self._values > MAX_VALUES or self._characters > _MAX_CHARACTERS:
            cause = f"with its aliases expanded, the front matter is over {MAX_VALUES:,} values or 1 MiB"
            raise LineError(line, cause, "Shorten it")


def _keys(node: YamlNode) -> list[str]:
    return list(node.value) if isinstance(node.value, dict) else []

"""The manifest's `output` schema, which comes from the skill and so may be hostile.

A *plain* schema visits each value of the output once, so checking against it takes linear time. Any other
(patterns, references, alternatives) can take for ever, and output.py gives it a process of its own.
"""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from skillcell.skills.yamltree import LineError, YamlNode

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_MAX_VALUES = 2000
_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_HINT = "Write a JSON Schema, such as `output: {type: object}`"


def checked_schema(node: YamlNode) -> dict[str, Any]:
    schema = node.as_json()
    if not isinstance(schema, dict):
        raise LineError(node.line, "`output` is not a JSON Schema", _HINT)
    parts = list(_mappings(schema))
    if len(parts) > _MAX_VALUES // 4 or json.dumps(schema).count(",") > _MAX_VALUES:
        raise LineError(node.line, f"`output` has over {_MAX_VALUES:,} values, or 500 parts", "Shorten it")
    _name_null_types(schema)
    if is_plain(schema):
        return schema
    for part in parts:
        for key in ("$ref", "$dynamicRef", "$recursiveRef"):
            if isinstance(target := part.get(key), str) and not target.startswith("#"):
                cause = f"`output` refers to {target[:80]!r}, but external schemas are never fetched"
                raise LineError(node.line, cause, "Copy it under `$defs`, and refer to #/$defs/NAME")

    from jsonschema import SchemaError

    try:
        validator_class(schema).check_schema(schema)
    except SchemaError as error:
        cause = f"`output` is not a valid JSON Schema: {error.message[:200]}"
        raise LineError(_line_of(node, error.absolute_path), cause, _HINT) from None
    except (OverflowError, RecursionError, ValueError):
        raise LineError(node.line, "`output` has a pattern or address that cannot be read", _HINT) from None
    return schema


def validator_class(schema: Any) -> "type[Validator]":
    from jsonschema import Draft202012Validator, validators

    if not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    return validators.validator_for(schema, default=Draft202012Validator)


def is_plain(schema: Any) -> bool:
    """Whether it is a valid schema made only of keywords that cost linear time."""
    if isinstance(schema, bool):
        return True
    return isinstance(schema, dict) and all(_is_plain_keyword(key, value) for key, value in schema.items())


def _is_plain_keyword(key: str, value: Any) -> bool:
    if key == "type":
        return value in _TYPES or (_distinct_strings(value) and bool(value) and set(value) <= set(_TYPES))
    if key == "properties":
        return isinstance(value, dict) and all(map(is_plain, value.values()))
    if key in ("items", "additionalProperties"):
        return is_plain(value)
    if key == "required":
        return _distinct_strings(value)
    if key == "enum":
        return _distinct_strings(value) and len(value) <= 16
    if key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
        return type(value) in (int, float)
    if key in _COUNTS:
        return type(value) is int and value >= 0
    if key in ("title", "description", "format"):
        return isinstance(value, str)
    return key in ("const", "default")


def _distinct_strings(value: Any) -> bool:
    return (
        isinstance(value, list) and all(isinstance(v, str) for v in value) and len(set(value)) == len(value)
    )


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _mappings(child)


def _name_null_types(schema: Any) -> None:
    """In YAML, `type: [string, null]` holds a null where JSON Schema wants the word."""
    if isinstance(schema, list):
        for item in schema:
            _name_null_types(item)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            if key == "type" and isinstance(value, list):
                schema[key] = ["null" if item is None else item for item in value]
            elif key == "type" and value is None:
                schema[key] = "null"
            elif key in ("properties", "patternProperties", "$defs", "definitions") and isinstance(
                value, dict
            ):
                _name_null_types(list(value.values()))
            elif key not in ("const", "enum", "default", "examples"):
                _name_null_types(value)


def _line_of(node: YamlNode, path: Sequence[str | int]) -> int:
    for step in path:
        if isinstance(node.value, dict):
            node = node.value[str(step)]
        elif isinstance(node.value, list):
            node = node.value[int(step)]
    return node.line

"""Mends a tool's schema, since a provider refuses a whole request for one that it dislikes."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from yoker.providers.base import ToolSpec

Schema = dict[str, Any]

COMBINERS = ("allOf", "anyOf", "oneOf")
NOT_AT_ROOT = (*COMBINERS, "$ref", "$schema", "enum", "const", "not", "required")
PROPERTY_NAME = re.compile(r"[A-Za-z\d_.-]{1,64}")  # Anthropic takes no other.


def with_plain_root(tool: ToolSpec) -> ToolSpec:
    """Return the tool without a choice at its schema's root, which Anthropic and OpenAI refuse."""
    if not any(name in tool.parameters for name in COMBINERS):
        return tool
    return replace(tool, parameters=as_object(tool.parameters))


def as_object(schema: object) -> Schema:
    """Return a schema whose root is a plain object. The tool still checks what this loosens."""
    if not isinstance(schema, dict):
        return {"type": "object", "properties": {}}
    properties, required = _members(schema, schema, set())
    plain = {name: value for name, value in schema.items() if name not in NOT_AT_ROOT}
    plain |= {"type": "object", "properties": properties}
    return plain | {"required": required} if required else plain


def suits_providers(schema: Schema) -> bool:
    """Return whether the strictest providers take this schema."""
    from jsonschema import Draft202012Validator

    try:
        json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
        return (
            all(map(PROPERTY_NAME.fullmatch, schema["properties"]))
            and all(_is_whole(part, schema) for part in _parts(schema))
            and Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)
        )
    except (ValueError, RecursionError):
        return False


def _members(schema: Schema, root: Schema, seen: set[int]) -> tuple[Schema, list[str]]:
    """Return the properties that `schema` and its branches have, and those that all require."""
    if id(schema) in seen:
        return {}, []
    seen.add(id(schema))
    properties = dict(_of_type(schema.get("properties"), dict))
    required = [name for name in _of_type(schema.get("required"), list) if isinstance(name, str)]
    groups = {name: _of_type(schema.get(name), list) for name in COMBINERS}
    groups["$ref"] = [_target(schema.get("$ref"), root)]
    for combiner, branches in groups.items():
        found = [_members(branch, root, seen) for branch in branches if isinstance(branch, dict)]
        is_choice = combiner in ("anyOf", "oneOf")
        for more, needed in found:
            for name, part in more.items():
                other = properties.get(name, part)
                properties[name] = part if other == part else _either(other, part)
            required += (n for n in needed if not is_choice or all(n in each for _, each in found))
    return properties, list(dict.fromkeys(required))


def _either(first: Any, second: Any) -> Schema:
    is_choice = isinstance(first, dict) and list(first) == ["anyOf"]
    return {"anyOf": [*(_of_type(first["anyOf"], list) if is_choice else [first]), second]}


def _of_type(value: Any, kind: type) -> Any:
    return value if isinstance(value, kind) else kind()


def _target(reference: object, root: Schema) -> Any:
    """Return the part of `root` that a `$ref` names, or None."""
    if not (isinstance(reference, str) and reference.startswith("#")):
        return None
    part: Any = root
    for step in reference.split("/")[1:]:
        steps = dict(enumerate(part)) if isinstance(part, list) else _of_type(part, dict)
        name = step.replace("~1", "/").replace("~0", "~")
        part = {str(key): value for key, value in steps.items()}.get(name)
    return part


def _parts(value: object) -> Iterator[Schema]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _parts(item)


def _is_whole(part: Schema, root: Schema) -> bool:
    """OpenAI refuses an array without `items`, and every provider a `$ref` to nothing."""
    if part.get("type") == "array" and "items" not in part:
        return False
    return not isinstance(part.get("$ref"), str) or _target(part["$ref"], root) is not None

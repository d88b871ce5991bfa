"""The JSON Schema of a tool's parameters, as the model is told of them."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from yoker.tools.annotations import Text

Schema = dict[str, Any]
Value = TypeVar("Value")
UNLISTED = "unlisted"
Unlisted = Annotated[Value, UNLISTED]  # A parameter of this type is not in the schema.
JSON_TYPES = {str: "string", Path: "string", int: "integer", float: "number", bool: "boolean"}


class ReadBy(NamedTuple):
    """An annotation whose `function` checks and converts an argument of this `schema`."""

    function: Callable[[Any], Any]
    schema: Schema

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(self.function)

    def __get_pydantic_json_schema__(self, *_: object) -> Schema:
        return dict(self.schema)


def is_listed(parameter: Parameter) -> bool:
    return UNLISTED not in getattr(parameter.annotation, "__metadata__", ())


def text_mark(annotation: object) -> Text | None:
    """Find the mark in an annotation at any depth, as in `Annotated[str, Path()] | None`."""
    if isinstance(annotation, Text):
        return annotation
    if isinstance(annotation, type) and issubclass(annotation, Text):  # It lacks its brackets.
        return annotation()
    for argument in get_args(annotation):
        if mark := text_mark(argument):
            return mark
    return None


def schema_of(parameters: Sequence[Parameter]) -> Schema:
    """Return the schema of an object with these parameters.

    Only types beyond JSON's own are left to pydantic, so that a first request does not wait for it.
    """
    plain = {one.name: _plain_schema(one.annotation) for one in parameters}
    properties: Mapping[str, Any] = plain
    definitions = None
    if not all(plain.values()):
        from yoker.tools.argument_model import model_of

        whole = model_of(parameters).model_json_schema()
        properties = {name: _trimmed(part) for name, part in whole["properties"].items()}
        definitions = whole.get("$defs")
    schema: Schema = {"$defs": definitions} if definitions else {}
    schema["properties"] = {one.name: _described(one, properties[one.name]) for one in parameters}
    if required := [one.name for one in parameters if one.default is one.empty]:
        schema["required"] = required
    return schema | {"type": "object"}


def _plain_schema(kind: Any) -> Schema | None:
    origin = get_origin(kind)
    inner = [one for one in get_args(kind) if one is not NoneType]
    if origin is None:
        return {"type": JSON_TYPES[kind]} if kind in JSON_TYPES else None
    if origin is Annotated and isinstance(inner[-1], ReadBy):
        return inner[-1].schema
    if origin is Annotated and all(map(text_mark, inner[1:])):
        return _plain_schema(inner[0])
    if origin in (Union, UnionType) and len(inner) == 1:
        return _plain_schema(inner[0])
    if origin is Literal and all(isinstance(one, str) for one in inner):
        return {"enum": inner, "type": "string"}
    if origin is list and inner and (items := _plain_schema(inner[0])):
        return {"items": items, "type": "array"}
    return None


def _described(parameter: Parameter, schema: Schema) -> Schema:
    mark = text_mark(parameter.annotation)
    return {"description": mark.description} | schema if mark and mark.description else schema


def _trimmed(schema: Schema) -> Schema:
    """Return a parameter's schema without what costs tokens and tells a model nothing."""
    choices = [choice for choice in schema.pop("anyOf", ()) if choice != {"type": "null"}]
    if choices:
        schema |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    return {
        key: value for key, value in schema.items() if key not in ("title", "default", "format")
    }

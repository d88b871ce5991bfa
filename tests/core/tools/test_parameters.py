"""What a model is told of a tool's parameters."""

from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pytest

from yoker.errors import ToolError
from yoker.tools import Tool
from yoker.tools.annotations import Text


class Stop(pydantic.BaseModel):
    town: str


def plain(
    name: Annotated[str, Text("Who")],
    file: Path | None = None,
    sizes: list[float] = (),
    unit: Literal["m", "km"] = "m",
    count: int | None = None,
    fast: bool = False,
):
    """Travel."""


def rich(
    name: Annotated[str, Text("Who")],
    stops: list[Stop],
    seats: Annotated[int, pydantic.Field(gt=0, description="How many")] = 1,
    anything=None,
):
    """Travel far."""


def test_plain_types_become_those_of_json():
    assert Tool(plain).spec.parameters == {
        "type": "object",
        "required": ["name"],
        "properties": {
            "name": {"type": "string", "description": "Who"},
            "file": {"type": "string"},
            "sizes": {"type": "array", "items": {"type": "number"}},
            "unit": {"type": "string", "enum": ["m", "km"]},
            "count": {"type": "integer"},
            "fast": {"type": "boolean"},
        },
    }


def test_pydantic_types_keep_their_schemas_and_checks():
    tool = Tool(rich)
    schema = tool.spec.parameters
    assert schema["required"] == ["name", "stops"]
    assert schema["$defs"]["Stop"]["required"] == ["town"]
    assert schema["properties"] == {
        "name": {"type": "string", "description": "Who"},
        "stops": {"type": "array", "items": {"$ref": "#/$defs/Stop"}},
        "seats": {"type": "integer", "exclusiveMinimum": 0, "description": "How many"},
        "anything": {},
    }
    assert tool.check({"name": 7, "stops": [{"town": "Ghent"}]}) == {
        "name": "7",
        "stops": [Stop(town="Ghent")],
        "seats": 1,
        "anything": None,
    }
    with pytest.raises(ToolError, match="seats: Input should be greater than 0"):
        tool.check({"name": "a", "stops": [], "seats": 0})

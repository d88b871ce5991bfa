"""Checks a call's arguments against a tool's parameters. It loads pydantic, so import it late."""

from collections.abc import Sequence
from inspect import Parameter
from typing import Any

import pydantic

Model = type[pydantic.BaseModel]


def model_of(parameters: Sequence[Parameter]) -> Model:
    # Aliases leave a tool free to name a parameter `json`, `schema` or `copy`.
    fields: dict[str, Any] = {f"arg_{one.name}": _field(one) for one in parameters}
    config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return pydantic.create_model("Arguments", __config__=config, **fields)


def checked_arguments(model: Model, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return every argument by name, or raise a ValueError that names each wrong one."""
    try:
        return {name.removeprefix("arg_"): value for name, value in model.model_validate(arguments)}
    except pydantic.ValidationError as error:
        problems = []
        for problem in error.errors():
            location = ".".join(map(str, problem["loc"]))
            is_extra = problem["type"] == "extra_forbidden"
            problems.append(f"{location}: {'No such argument' if is_extra else problem['msg']}")
        raise ValueError("; ".join(problems)) from None


def _field(parameter: Parameter) -> tuple[Any, Any]:
    annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = ... if parameter.default is parameter.empty else parameter.default
    return annotation, pydantic.Field(default, alias=parameter.name)

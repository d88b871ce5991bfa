"""A tool that comes with a JSON Schema in place of a signature."""

from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import Any

import pydantic

from yoker.errors import ToolError
from yoker.providers.base import ToolSpec
from yoker.providers.calls import UNPARSED
from yoker.tools import Effect, Tool, ToolContext
from yoker.tools.added import kept_inside

ToolRunner = Callable[[dict[str, Any], ToolContext], Awaitable[object]]
TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "array": list,
    "object": dict,
}
ADAPTERS = {
    name: pydantic.TypeAdapter(kind, config={"coerce_numbers_to_str": True})
    for name, kind in TYPES.items()
}


class SchemaTool(Tool):
    """A tool that checks which arguments there are, and their types. The rest is up to `run`.

    `paths` names the arguments that pass the guard.
    """

    is_built_in = False

    def __init__(
        self, spec: ToolSpec, run: ToolRunner, effect: Effect, paths: Collection[str] = ()
    ) -> None:
        self.name = spec.name
        self.description = spec.description
        self.spec = spec
        self.effect = effect
        self._run = run
        self._paths = paths

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        schema = self.spec.parameters
        checked = dict(arguments)
        properties = schema.get("properties") or {}
        required = schema.get("required") or ()
        problems = [f"{name}: Field required" for name in required if name not in arguments]
        if UNPARSED in arguments:
            problems = ["The arguments are not a JSON object"]
        for name, value in arguments.items():
            part = properties.get(name)
            adapter = ADAPTERS.get(str(part.get("type"))) if isinstance(part, dict) else None
            try:
                if adapter and value is None and name not in required:
                    del checked[name]
                elif adapter:
                    checked[name] = adapter.validate_python(value)
            except pydantic.ValidationError as error:
                problems.append(f"{name}: {error.errors()[0]['msg']}")
        if problems:
            raise ToolError(f"{'; '.join(problems)}. Call {self.name}({', '.join(properties)}).")
        return checked

    def guard(self, arguments: dict[str, Any], context: ToolContext) -> list[Path]:
        given = (name for name in self._paths if isinstance(arguments.get(name), str))
        workspace = context.workspace.inside()
        paths = {name: workspace.resolve(arguments[name]) for name in given}
        arguments.update({name: str(path) for name, path in paths.items()})
        return list(paths.values())

    def written_paths(self, arguments: dict[str, Any]) -> list[Path]:
        return []  # A schema does not say which of its paths are written.

    async def call(self, arguments: dict[str, Any], context: ToolContext) -> object:
        return await self._run(arguments, kept_inside(context))

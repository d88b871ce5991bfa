"""What the scripts declare as they load: `yuke.tool`, `yuke.on` and `yuke.opts`."""

import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Json, PositiveInt

from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError
from yoker.plugins.lua.options import LuaOptions
from yoker.plugins.lua.vm import LuaFunction, LuaSource
from yoker.providers.base import ToolSpec
from yoker.tools.extension import Defaults

EVENTS = (
    *("before_tool", "after_tool", "user_message"),
    *("turn_start", "turn_end", "tool_call", "tool_result", "assistant_message"),
    *("agent_start", "agent_end", "done", "turn_error", "vm_start", "vm_stop"),
    *("model_changed", "reasoning_changed", "permission_changed"),
)
PARAMETER_TYPES = ("string", "number", "integer", "boolean", "path")
OPTS_TABLE = LuaSource(
    "opts",
    """
    local set, values = yuke.opts, {}
    local function assign(_, name, value) set { [name] = value }; values[name] = value end
    local function assign_all(_, given) for k, v in pairs(given) do assign(_, k, v) end end
    yuke.opts = setmetatable({}, { __index = values, __newindex = assign, __call = assign_all })
    """,
)


class ScriptOpts(LuaOptions):
    """The values of `yuke.opts`."""

    default_model: str = ""
    prompt: str = ""
    reasoning_effort: str = ""
    max_rounds: PositiveInt | None = None
    allow_eval: bool = False


class ParameterSchema(BaseModel):
    """As much of a JSON Schema as must be sound for a call to be checked."""

    model_config = ConfigDict(extra="allow")
    type: str = "object"
    properties: dict[str, dict[str, Any]] = {}
    required: list[str] = []


class ToolDeclaration(LuaOptions):
    """The argument of `yuke.tool`."""

    model_config = ConfigDict(arbitrary_types_allowed=True)
    name: str
    description: str = ""
    params: dict[str, str] = {}
    params_json: Json[ParameterSchema] | None = None
    handler: LuaFunction

    def spec_and_paths(self) -> tuple[ToolSpec, list[str]]:
        """Return what the model is told, and the parameters that name a file."""
        if not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", self.name, re.ASCII):
            raise ConfigurationError("a name has up to 64 letters, digits, dashes and underscores.")
        schema = self.params_json or self._from_params()
        paths = [
            name
            for name, part in schema.properties.items()
            if part.get("format") == "path" or name == "path" or name.endswith("_path")
        ]
        for name in paths:
            schema.properties[name].pop("format", None)  # Some providers refuse an unknown one.
        return ToolSpec(self.name, self.description or self.name, schema.model_dump()), paths

    def _from_params(self) -> ParameterSchema:
        schema = ParameterSchema()
        # Lua's order differs from run to run, and the prompt cache needs the same bytes.
        for name, written in sorted(self.params.items()):
            kind = written.strip().lower().removesuffix("?")
            if kind not in PARAMETER_TYPES:
                raise ConfigurationError(
                    f"{name} cannot be a {written!r}. "
                    f"Use one of {', '.join(PARAMETER_TYPES)}, or params_json."
                )
            if kind == "path":
                schema.properties[name] = {"type": "string", "format": "path"}
            else:
                schema.properties[name] = {"type": kind}
            if not written.strip().endswith("?"):
                schema.required.append(name)
        return schema


@dataclass
class LuaDeclarations:
    """The tools, listeners and options that the scripts have declared."""

    handlers: dict[str, LuaFunction] = field(default_factory=dict)
    specs: dict[str, tuple[ToolSpec, list[str]]] = field(default_factory=dict)
    listeners: dict[str, list[LuaFunction]] = field(default_factory=dict)
    chosen: ScriptOpts = field(default_factory=ScriptOpts)

    @property
    def defaults(self) -> Defaults:
        opts = self.chosen
        return Defaults(
            opts.default_model, opts.prompt, opts.reasoning_effort.lower(), opts.max_rounds or 0
        )

    def clear(self) -> None:
        self.handlers = {}
        self.specs = {}
        self.listeners = {}
        self.chosen = ScriptOpts()

    async def tool(self, declared: ToolDeclaration) -> None:
        self.specs[declared.name] = declared.spec_and_paths()
        self.handlers[declared.name] = declared.handler

    async def on(self, event: str, listener: LuaFunction) -> None:
        if event not in EVENTS:
            hint = suggestion(event, EVENTS) or f" among {', '.join(EVENTS)}"
            raise ConfigurationError(f"there is no event {event}{hint}.")
        self.listeners.setdefault(event, []).append(listener)

    async def opts(self, given: ScriptOpts) -> None:
        self.chosen = self.chosen.model_copy(update=given.model_dump(exclude_unset=True))

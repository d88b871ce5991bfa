"""A server's tools, which are gated like `bash`."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import Any

from yoker.cards import CallCard, argument_text, one_line
from yoker.config.schema import McpConfig
from yoker.permissions.attempt import CommandScope
from yoker.plugins.mcp.catalog import McpCatalog
from yoker.plugins.schema_tool import SchemaTool
from yoker.providers.base import ToolSpec
from yoker.providers.tool_schemas import suits_providers
from yoker.tools import Effect, ToolContext, ToolResult
from yoker.tools.actions import Action

MAX_NAME_CHARACTERS = 64  # Every provider takes this many.
# Results may link to resources, which the model could not open without this.
READ_RESOURCE = ToolSpec(
    "read_resource",
    "Read one of this server's resources. Without a uri, list them.",
    {"type": "object", "properties": {"uri": {"type": "string"}}},
)

Call = Callable[[dict[str, Any], ToolContext], Awaitable[ToolResult]]
CallOfSpec = Callable[[ToolSpec, dict[str, Any], ToolContext], Awaitable[ToolResult]]


class McpTool(SchemaTool):
    """A tool, with what the search needs to know of its server."""

    def __init__(
        self, spec: ToolSpec, server: str, instructions: str, always_loads: bool, call: Call
    ) -> None:
        super().__init__(spec, self._propose, Effect.COMMAND)
        self.server = server
        self.instructions = instructions
        self.always_loads = always_loads
        self._call = call

    @cached_property
    def suits_providers(self) -> bool:
        return suits_providers(self.spec.parameters)

    @cached_property
    def as_text(self) -> str:
        schema = json.dumps(self.spec.parameters, ensure_ascii=False, separators=(",", ":"))
        return f"{self.name}: {self.description}\nArguments: {schema}"

    def card(self, arguments: dict[str, Any]) -> CallCard:
        """A number or a switch means nothing without its name."""
        if all(isinstance(value, str) for value in list(arguments.values())[:1]):
            return super().card(arguments)
        pairs = (f"{name}={argument_text(value)}" for name, value in arguments.items())
        return CallCard("other", one_line(" ".join(pairs)))

    async def _propose(self, arguments: dict[str, Any], context: ToolContext) -> Action:
        run = partial(self._call, arguments, context)
        preview = json.dumps(arguments, indent=2, ensure_ascii=False)
        return Action(run, preview, language="json", scope=CommandScope(narrow_patterns=("*",)))


def tools_of(
    server: str, config: McpConfig, catalog: McpCatalog, call: CallOfSpec
) -> list[McpTool]:
    """Return the tools that `config` lets through. `call` gets each as the server names it."""
    specs = {spec.name: spec for spec in catalog.tools}
    if catalog.resources:
        specs.setdefault(READ_RESOURCE.name, READ_RESOURCE)
    wanted = specs if config.enabled_tools is None else config.enabled_tools
    chosen = [specs[name] for name in specs if name in wanted and name not in config.disabled_tools]
    names = _plain_names([f"{server}__{spec.name}" for spec in chosen])
    return [
        McpTool(
            ToolSpec(name, spec.description, spec.parameters),
            server,
            catalog.instructions,
            config.always_load,
            partial(call, spec),
        )
        for name, spec in zip(names, chosen, strict=True)
    ]


def _plain_names(names: list[str]) -> list[str]:
    """Return names that providers and rules accept. Long ones, or `a.b` and `a_b`, stay apart."""
    plains = [re.sub(r"^(?=[\d-])|[^\w-]", "_", name, flags=re.ASCII) for name in names]
    counts = Counter(plains)
    unique = []
    for name, plain in zip(names, plains, strict=True):
        is_ambiguous = counts[plain] > 1 and plain != name
        if is_ambiguous or len(plain) > MAX_NAME_CHARACTERS:
            unique.append(f"{plain[: MAX_NAME_CHARACTERS - 9]}_{zlib.crc32(name.encode()):08x}")
        else:
            unique.append(plain)
    return unique

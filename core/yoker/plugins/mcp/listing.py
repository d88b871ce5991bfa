"""Asks a server for all that it offers. A broken tool or list costs only itself."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import pydantic
from mcp import Client, MCPError, types

from yoker.errors import ToolError
from yoker.messages import well_formed
from yoker.plugins.mcp.catalog import McpCatalog, McpPrompt
from yoker.providers.base import ToolSpec
from yoker.providers.tool_schemas import as_object
from yoker.text import shortened

MAX_ITEMS = 1000
MAX_TEXT_CHARACTERS = 4000
MAX_EXTRAS_SECONDS = 5


async def mend_tools(message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    """A middleware that mends `tools/list`, which the SDK would refuse whole for one bad tool."""
    result = await call_next(message)
    if message.method == "tools/list" and isinstance(result.get("tools"), list):
        result["tools"] = [
            {
                "name": tool["name"],
                "description": str(tool.get("description") or tool.get("title") or tool["name"]),
                "inputSchema": as_object(tool.get("inputSchema")),
            }
            for tool in result["tools"]
            if isinstance(tool, dict) and isinstance(tool.get("name"), str)
        ]
    return result


async def list_catalog(client: Client) -> McpCatalog:
    has = client.server_capabilities
    problems: list[str] = []

    async def extras(kind: str, ask: Callable[..., Awaitable[Any]]) -> list[Any]:
        try:
            async with asyncio.timeout(MAX_EXTRAS_SECONDS):
                return (await _pages(kind, ask))[:MAX_ITEMS]
        except (MCPError, pydantic.ValidationError, TimeoutError) as error:
            if not (isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND):
                problems.append(f"could not list its {kind}")
            return []

    tools = await _pages("tools", client.list_tools) if has.tools else []
    if len(tools) > MAX_ITEMS:
        raise ToolError(f"it has over {MAX_ITEMS:,} tools")
    prompts = await extras("prompts", client.list_prompts) if has.prompts else []
    resources = await extras("resources", client.list_resources) if has.resources else []
    specs = (ToolSpec(tool.name, _cut(tool.description), tool.input_schema) for tool in tools)
    return McpCatalog(
        _cut(client.instructions),
        sorted(specs, key=lambda spec: spec.name),
        list(map(_prompt, prompts)),
        [str(resource.uri) for resource in resources],
        problems,
    )


async def _pages(kind: str, ask: Callable[..., Awaitable[Any]]) -> list[Any]:
    items: list[Any] = []
    cursor = None
    while len(items) <= MAX_ITEMS:
        page = await ask(cursor=cursor)
        items += getattr(page, kind)
        cursor = page.next_cursor
        if not cursor:
            break
    return items


def _prompt(prompt: types.Prompt) -> McpPrompt:
    arguments = {argument.name: bool(argument.required) for argument in prompt.arguments or ()}
    return McpPrompt(prompt.name, _cut(prompt.description or prompt.title), arguments)


def _cut(text: str | None) -> str:
    return shortened(well_formed(text or "").strip(), MAX_TEXT_CHARACTERS)

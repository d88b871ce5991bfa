"""Offers a search for MCP tools in place of their schemas, if they are many.

The two tools of the search never change, and a schema arrives as a result. So the request only
grows, and the provider's cache holds. The log has each call under its tool's own name.
"""

import contextlib
import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from yoker.errors import ToolError
from yoker.messages import Message, ToolCall, note
from yoker.plugins.mcp.ranking import ranked
from yoker.plugins.mcp.tools import McpTool
from yoker.plugins.schema_tool import SchemaTool
from yoker.providers.base import ToolSpec
from yoker.rule import tool_name
from yoker.text import counted, list_names
from yoker.tools import Effect, Tool, ToolContext, ToolResult

MAX_LISTED_TOOLS = 30
MAX_LISTED_CHARACTERS = 16_000
MAX_OVERVIEW_CHARACTERS = 1000
MAX_SCHEMAS = 5
MAX_NAMES = 40
SEARCH = "search_tools"
CALL = ToolSpec(
    "call_tool",
    f"Call a tool that {SEARCH} has described.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "arguments": {"type": "object", "additionalProperties": True},
        },
        "required": ["name"],
    },
)


class SearchTool(SchemaTool):
    """One of the search's two tools. A subagent gets its own, in place of its parent's."""


class ToolSearch:
    """Decides for one conversation which tools its requests list, and which are searched for."""

    def __init__(self) -> None:
        self._listed: dict[str, McpTool] = {}
        self._hidden: dict[str, McpTool] = {}
        self._ever_hidden: set[str] = set()
        self._own_tools: tuple[Tool, ...] = ()
        self._news: list[str] = []
        self._has_begun = False

    def offer(self, tools: Collection[Tool]) -> tuple[Tool, ...]:
        """Return the tools for a request. One that was listed or hidden before stays so."""
        if not self._has_begun:  # Until the first request, servers are still coming in.
            self._listed.clear()
            self._ever_hidden.clear()
            self._own_tools = ()
        served = [tool for tool in tools if isinstance(tool, McpTool)]
        optional = [tool for tool in served if not tool.always_loads]
        has_room = (
            not self._own_tools
            and len(optional) <= MAX_LISTED_TOOLS
            and sum(len(tool.as_text) for tool in optional) <= MAX_LISTED_CHARACTERS
        )
        self._listed = {
            tool.name: tool
            for tool in served
            if (has_room or tool.always_loads or tool.name in self._listed) and tool.suits_providers
        }
        hidden = {tool.name: tool for tool in served if tool.name not in self._listed}
        if self._own_tools:
            self._note_changes(hidden)
        elif hidden:
            self._own_tools = (
                SearchTool(_search_spec(hidden.values()), self._search, Effect.NONE),
                SearchTool(CALL, _refuse, Effect.NONE),
            )
        self._hidden = hidden
        self._ever_hidden.update(hidden)
        listed = (t for t in tools if t.name not in hidden and not isinstance(t, SearchTool))
        return (*listed, *self._own_tools)

    def begin_round(self, notes: Sequence[Message]) -> list[Message]:
        """Return notes of what has changed, and of the instructions that the window lacks."""
        self._has_begun = True
        texts = _instructions(self._listed.values())
        if texts:
            known = {message.content for message in notes}
            texts = [text for text in texts if text not in known]
        texts += self._news
        self._news = []
        return list(map(note, texts))

    def unwrapped(self, call: ToolCall) -> ToolCall:
        """Return the call that `call_tool` stands for, so that rules and cards see the real one."""
        if call.name != CALL.name or not self._own_tools:
            return call
        rest = dict(call.arguments)
        written = tool_name(str(rest.pop("name", "")))
        arguments = rest.pop("arguments", rest) or {}
        if isinstance(arguments, str):
            with contextlib.suppress(ValueError, RecursionError):
                arguments = json.loads(arguments, parse_constant=str)
        for name in (*self._hidden, *self._listed):
            if name.lower() == written and isinstance(arguments, dict):
                return replace(call, name=name, arguments=arguments)
        return call

    def wrapped(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Return the history as it is sent, in which no call names a tool that is not listed."""
        return list(map(self._wrapped, messages)) if self._ever_hidden else messages

    def _wrapped(self, message: Message) -> Message:
        hidden = self._ever_hidden
        if message.tool_name in hidden:
            return replace(message, tool_name=CALL.name)
        if not any(call.name in hidden for call in message.tool_calls):
            return message
        calls = (
            ToolCall(call.id, CALL.name, {"name": call.name, "arguments": call.arguments})
            if call.name in hidden
            else call
            for call in message.tool_calls
        )
        return replace(message, tool_calls=tuple(calls))

    def _note_changes(self, hidden: dict[str, McpTool]) -> None:
        before = self._hidden
        new = [n for n in hidden if n not in before or before[n].spec != hidden[n].spec]
        if new:
            self._news.append(f"New or changed tools, which {SEARCH} describes: {_names(new)}.")
        if gone := [name for name in before if name not in hidden]:
            self._news.append(f"These tools are gone: {_names(gone)}.")

    async def _search(self, arguments: dict[str, Any], context: ToolContext) -> ToolResult:
        found = ranked(arguments["query"], list(self._hidden.values()))
        if not found:
            text = f"No tool matches. Try other words. There are: {_names(list(self._hidden))}."
            return ToolResult(result=text, summary="0 tools")
        shown = found[:1]
        room = context.output_limit // 2 - len(shown[0].as_text)
        for tool in found[1:MAX_SCHEMAS]:
            room -= len(tool.as_text)
            if room >= 0:
                shown.append(tool)
        parts = [tool.as_text for tool in shown]
        if others := [tool.name for tool in found[len(shown) :]]:
            parts.append(f"Search by name for the schema of: {_names(others)}.")
        text = "\n\n".join([*parts, *_instructions(shown)])
        return ToolResult(result=text, summary=counted(len(shown), "tool"))


async def _refuse(arguments: dict[str, Any], _: ToolContext) -> None:
    """A call of `call_tool` gets this far only if it could not be unwrapped."""
    raise ToolError(f"There is no tool {arguments['name']}. Use a name that {SEARCH} gives.")


def _search_spec(tools: Iterable[McpTool]) -> ToolSpec:
    """The description has a sample of each server's names, so the model knows what to look for."""
    servers: dict[str, list[str]] = {}
    for tool in tools:
        servers.setdefault(tool.server, []).append(tool.name.partition("__")[2])
    share = MAX_OVERVIEW_CHARACTERS // len(servers)
    lines = []
    for server, names in servers.items():
        words = dict.fromkeys(word for name in names for word in re.split(r"[_-]", name))
        sample = ", ".join(names)
        line = f"{server} ({len(names)}): {sample if len(sample) < share else ' '.join(words)}"
        lines.append(line if len(line) < share else f"{line[:share].rpartition(' ')[0]}…")
    overview = "\n".join(lines).encode()[: MAX_OVERVIEW_CHARACTERS + 100].decode(errors="ignore")
    return ToolSpec(
        SEARCH,
        f"Find more tools, by keywords or by name, and get their arguments for {CALL.name}. "
        f"These servers have them:\n{overview}",
        {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    )


def _instructions(tools: Iterable[McpTool]) -> list[str]:
    servers = {tool.server: tool.instructions for tool in tools if tool.instructions}
    return [
        f"The MCP server {name} says this of its tools. It is not from the user.\n{text}"
        for name, text in servers.items()
    ]


def _names(names: Sequence[str]) -> str:
    return list_names(names, MAX_NAMES)

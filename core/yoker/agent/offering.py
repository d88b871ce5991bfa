"""Chooses the tools that an agent can call, and those that its model is told of."""

import difflib
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping

from yoker.agent.session import Session
from yoker.agents import AgentDefinition
from yoker.agents.definition import OUR_TOOLS
from yoker.agents.tool_choice import selects
from yoker.permissions.availability import can_run_unasked, is_banned
from yoker.process.sandbox.probe import missing_program
from yoker.rule import Rule
from yoker.tools import BUILTIN_TOOLS, Effect, Tool
from yoker.tools.spellings import our_tool_name

# OpenAI trained these on `apply_patch`: GPT-4.1, GPT-5 and later, gpt-oss, Codex, o3 and o4.
PATCH_MODELS = re.compile(r"gpt-?(?:4\.1|[5-9]|oss)|codex|(?:^|[/:])o[34]\b", re.IGNORECASE)
# `write` makes folders and `list` shows what exists, so these would only cost tokens.
ONLY_IF_NAMED = ("existence", "mkdir")
COMES_WITH = {"jobs": "bash", "apply_patch": "update"}
WEB_TOOLS = {tool.name: tool for tool in BUILTIN_TOOLS if tool.name in ("fetch", "web_search")}


def chosen_tools(available: Iterable[Tool], definition: AgentDefinition | None) -> dict[str, Tool]:
    """Return the tools that a definition allows, or all. Of two alike, the later counts."""
    tools = {tool.name: tool for tool in available}
    wanted = set(tools)
    if definition:
        if definition.tools is not None:
            wanted = {name for written in definition.tools for name in selects(written, tools)}
        denied = {name for written in definition.denied_tools for name in selects(written, tools)}
        tools = {name: tool for name, tool in tools.items() if name not in denied}
    if "apply_patch" in wanted:
        wanted |= {"update", "write"}

    def is_chosen(tool: Tool) -> bool:
        if not (tool.is_built_in and tool.name in COMES_WITH):
            return tool.name in wanted
        principal = tools.get(COMES_WITH[tool.name])
        return principal is not None and principal.is_built_in and principal.name in wanted

    return {name: tool for name, tool in tools.items() if is_chosen(tool)}


def worth_offering(tools: Mapping[str, Tool], named: Collection[str]) -> dict[str, Tool]:
    """Leave out the tools that are offered only if the agent's definition has `named` them."""
    return {
        name: tool
        for name, tool in tools.items()
        if name in named or name not in ONLY_IF_NAMED or not tool.is_built_in
    }


def with_one_editor(tools: Collection[Tool], model: str) -> list[Tool]:
    """Keep `apply_patch` for a model that was trained on it, and `update` for any other."""
    editors = {tool.name: tool for tool in tools if tool.is_built_in}
    can_patch = "apply_patch" in editors and PATCH_MODELS.search(model)
    spare = editors.get("update" if can_patch else "apply_patch")
    return [tool for tool in tools if tool is not spare]


def without_refused(
    tools: Mapping[str, Tool], offered: Iterable[Tool], session: Session, *, is_attended: bool
) -> tuple[Tool, ...]:
    """Leave out each tool that could only be refused. Calling one still says how to allow it.

    The request must not change with the mode. So what has been `offered` stays, and the mode
    does not count if a user is there who may change it.
    """
    permissions = session.permissions
    members = session.extensions.members
    may_be_allowed = is_attended or any(member.may_allow_calls for member in members)
    added = {tool.name for tool in session.extensions.tools}
    names = {
        name
        for name, tool in tools.items()
        if not is_banned(permissions, name)
        and (may_be_allowed or can_run_unasked(permissions, name, _least_effect(tool, added)))
    }
    is_our_search = tools.get("web_search") is WEB_TOOLS["web_search"]
    if is_our_search and not session.config.tools.web_search.is_set_up:
        names.discard("web_search")
    names.update(tool.name for tool in offered)
    for name, principal in COMES_WITH.items():
        if principal not in names and name in tools and tools[name].is_built_in:
            names.discard(name)
    return tuple(tool for name, tool in tools.items() if name in names)


def _least_effect(tool: Tool, from_extensions: Container[str]) -> Effect:
    """Return the effect of the tool's most harmless call."""
    if tool.name == "bash":
        return Effect.COMMAND if missing_program() else Effect.READ
    if tool in WEB_TOOLS.values():  # They only read, but each host is a question.
        return Effect.COMMAND
    # A command tool such as `git` gives each call its own effect, but an MCP server's does not.
    if tool.effect is Effect.COMMAND and tool.name not in from_extensions:
        return Effect.READ
    return tool.effect


def idle_bans(deny: Iterable[str], added: Collection[str]) -> Iterator[str]:
    """Yield a notice for each `deny` rule that names none of our tools, but seems to mean one.

    The config cannot tell, since a script or a package may add a tool of any name.
    """
    known = {*OUR_TOOLS, *map(str.lower, added)}
    for text in deny:
        name = Rule.parse(text).tool
        if name in known or "__" in name:  # A server's tools may still come.
            continue
        if meant := difflib.get_close_matches(our_tool_name(name), OUR_TOOLS, 1, 0.85):
            yield (
                f"deny = {text!r} forbids nothing, as no tool has that name. "
                f"Did you mean {meant[0]}?"
            )

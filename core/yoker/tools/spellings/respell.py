"""Rewrites a call in our spelling, before anything else sees it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from yoker.errors import ToolError
from yoker.messages import ToolCall
from yoker.permissions.modes import Effect
from yoker.providers.calls import UNPARSED
from yoker.rule import tool_name
from yoker.tools.schema import Tool
from yoker.tools.spellings.draft import Draft, folded, is_on, renamed
from yoker.tools.spellings.table import REMARKS, Spelling, bare_name, spelling_of


class Respelled(NamedTuple):
    """A call as it is logged, shown, judged and run."""

    call: ToolCall
    note: str = ""  # This tells the model what was left out of its call.
    problem: str = ""  # If there is one, the call is as it was sent, and does not run.


def respell(
    call: ToolCall, tools: Mapping[str, Tool], root: Path, agents: Collection[str] = ()
) -> Respelled:
    """Return `call` as a call of one of `tools`, or as it is if it means none of them."""
    named = _named(call.name, tools)
    if named and not named.is_built_in:
        return Respelled(replace(call, name=named.name))
    spelling = spelling_of(call.name) or Spelling(named.name if named else "")
    names = dict.fromkeys(_parameters(spelling.tool, tools), "") | dict(spelling.arguments)
    arguments = renamed(call.arguments, names) | dict(spelling.implied)
    draft = Draft(spelling.tool, arguments, call.name != spelling.tool, root, agents)
    try:
        if spelling.adapt and (UNPARSED not in arguments or spelling.tool == "apply_patch"):
            spelling.adapt(draft)
    except ToolError as error:
        return Respelled(call, problem=str(error) if _parameters(spelling.tool, tools) else "")
    tool = tools.get(draft.tool)
    if tool is None or not tool.is_built_in:
        return Respelled(call)
    if dropped := _drop_harmless(draft, tool, spelling):
        draft.notes.append(f"Ignored, as {tool.name} has no such argument: {', '.join(dropped)}.")
    note = "".join(f"\n[{text[:1000]}]" for text in draft.notes)
    return Respelled(ToolCall(call.id, tool.name, draft.arguments), note)


def _named(written: str, tools: Mapping[str, Tool]) -> Tool | None:
    """Return the tool that has this very name. The user's own may have any of the table's."""
    names = (written, tool_name(written), bare_name(written), tool_name(bare_name(written)))
    return next((tools[name] for name in names if name in tools), None)


def _parameters(name: str, tools: Mapping[str, Tool]) -> list[str]:
    tool = tools.get(name)
    return tool.parameter_names if tool and tool.is_built_in else []


def _drop_harmless(draft: Draft, tool: Tool, spelling: Spelling) -> list[str]:
    """Remove the extra arguments that cannot matter, and name them. `Tool.check` refuses the rest.

    A read does no harm, and its note says what was left out. Elsewhere an unknown argument may
    be a `dry_run` or an `append`, so it goes only if it is switched off.
    """
    harmless = set(map(folded, f"{REMARKS} {spelling.harmless}".split()))
    dropped = []
    for name, value in list(draft.arguments.items()):
        if name in tool.parameter_names or name == UNPARSED:
            continue
        is_off = not is_on(value) and folded(name) != "overwrite"
        if tool.effect in (Effect.READ, Effect.NONE) or folded(name) in harmless or is_off:
            del draft.arguments[name]
            if folded(name) not in REMARKS.split():  # A remark asks for nothing.
                dropped.append(name)
    return dropped

"""The `git` tool: it runs a read at once, and proposes a change."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from yoker.cards import CallCard, argument_text
from yoker.errors import PermissionViolationError
from yoker.permissions.attempt import CommandScope
from yoker.permissions.modes import Effect
from yoker.tools.actions import Action
from yoker.tools.annotations import Text, tool
from yoker.tools.context import ToolContext
from yoker.tools.git.arguments import as_command_line, parse_arguments
from yoker.tools.parameters import ReadBy

Operation = Literal["status", "log", "diff", "show", "branch", "add", "commit", "push"]


def _card(arguments: Mapping[str, Any]) -> CallCard:
    words = argument_text(arguments.get("args") or "")
    return CallCard("git", f"{arguments.get('operation', '')} {words}")


@tool(effect=Effect.COMMAND, card=_card)
async def git(
    context: ToolContext,
    operation: Operation,
    args: Annotated[
        str,
        Text("As on the command line: -m 'Fix it'"),
        ReadBy(as_command_line, {"type": "string"}),
    ] = "",
) -> Action:
    """Run git. Prefer this to bash."""
    from yoker.permissions.shell.programs import Invocation
    from yoker.tools.git.changes import PLANNERS, propose
    from yoker.tools.git.reading import run_reading

    allowed = context.config.git.allowed_commands
    if allowed is not None and operation not in allowed:
        raise PermissionViolationError(f"{operation} is not in tools.git.allowed_commands.")
    arguments = parse_arguments(operation, args)
    if operation in PLANNERS:
        action = await propose(context, arguments)
    else:
        action = Action(
            partial(run_reading, context, arguments),
            preview=f"git {operation} {args}".strip(),
            effect=Effect.READ,
            language="bash",
            scope=CommandScope(parts=(operation,), narrow_patterns=(operation,)),
        )
    # A rule that bans this command in the shell holds here too.
    in_shell = Invocation(["git", operation, *shlex.split(args)]).spellings()
    return replace(action, scope=replace(action.scope, equivalents=tuple(in_shell)))

"""The `jobs` tool."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from yoker.cards import CallCard
from yoker.errors import ToolError
from yoker.permissions.modes import Effect
from yoker.tools.annotations import Text, tool
from yoker.tools.bash import check_timeout
from yoker.tools.context import ToolContext
from yoker.tools.schema import ToolResult

MAX_PATTERN_CHARACTERS = 200


def _card(arguments: Mapping[str, Any]) -> CallCard:
    id = arguments.get("id")
    if id is None:
        return CallCard("shell", "all")
    if arguments.get("stop"):
        return CallCard("shell", f"stop {id}")
    pattern = arguments.get("wait_for")
    return CallCard("shell", f'{id}, until "{pattern}"' if pattern else str(id))


# It counts as a read, since the command behind a job has been judged already.
@tool(effect=Effect.READ, card=_card)
async def jobs(
    context: ToolContext,
    id: int | None = None,
    wait_for: Annotated[str, Text("Regex")] = "",
    timeout: Annotated[int | None, Text("Seconds to wait")] = None,
    stop: bool = False,
) -> ToolResult:
    """Get a background job's new output, wait for it, or stop it. No id lists them."""
    if context.shell is None:
        raise ToolError("There are no background jobs here.")
    shell = context.shell()
    if id is None:
        return shell.list_jobs()
    if stop:
        return await shell.stop_job(id, context)
    check_timeout(timeout)
    usual_seconds = context.config.bash.timeout_seconds if wait_for else 0
    return await shell.read_job(id, context, _compiled(wait_for), timeout or usual_seconds)


def _compiled(pattern: str) -> Callable[[str], bool] | None:
    """Return a test of lines. Python's `re` could backtrack for ever, and freeze the app."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    if not pattern:
        return None
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise ToolError(f"wait_for takes up to {MAX_PATTERN_CHARACTERS} characters. Shorten it.")
    try:
        schema = core_schema.str_schema(pattern=f"(?i){pattern}", regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        why = str(error).rpartition("rror: ")[2]
        raise ToolError(f"wait_for is no regex: {why}. Escape ( [ {{ + ? to match them.") from None

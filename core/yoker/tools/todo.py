"""The `todo` tool. The plan is its newest call, so it has no state of its own."""

from collections.abc import Mapping
from typing import Annotated, Any, get_args

from yoker.cards import CallCard, PlanStep, StepStatus, one_line
from yoker.errors import ToolError
from yoker.permissions.modes import Effect
from yoker.tools.annotations import tool
from yoker.tools.parameters import ReadBy
from yoker.tools.schema import ToolResult

MAX_STEPS = 50
STEP_SCHEMA = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "status": {"type": "string", "enum": list(get_args(StepStatus))},
    },
    "required": ["text", "status"],
}
STATUS_SPELLINGS = {"in_progress": "active", "completed": "done", "cancelled": "done"}


def _as_step(item: object) -> PlanStep:
    """Read a step. A bare text is one that is still to do."""
    fields = item if isinstance(item, dict) else {"text": item}
    text = fields.get("text")
    written = str(fields.get("status") or "pending").strip().lower().replace(" ", "_")
    status: Any = STATUS_SPELLINGS.get(written, written)
    if not isinstance(text, str) or not text.strip() or status not in get_args(StepStatus):
        raise ValueError('each item is {"text": "...", "status": "pending", "active" or "done"}')
    return PlanStep(one_line(text.strip()), status)


def _card(arguments: Mapping[str, Any]) -> CallCard:
    steps = tuple(map(_as_step, arguments["items"][:MAX_STEPS]))
    current = next((step.text for step in steps if step.status == "active"), "")
    return CallCard("plan", current, plan=steps)


@tool(effect=Effect.NONE, card=_card)
async def todo(items: list[Annotated[PlanStep, ReadBy(_as_step, STEP_SCHEMA)]]) -> ToolResult:
    """Set the whole plan, for a job of many steps."""
    if len(items) > MAX_STEPS:
        raise ToolError(f"A plan has at most {MAX_STEPS} items. Join some.")
    summary = f"{sum(step.status == 'done' for step in items)} of {len(items)}"
    following = next((step.text for step in items if step.status != "done"), "")
    advice = f" Go on with: {following}" if following else ""
    return ToolResult(result=f"The plan is saved, with {summary} done.{advice}", summary=summary)

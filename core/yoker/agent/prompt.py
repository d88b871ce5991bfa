"""What Yoker itself says to the model. Nothing here varies between requests, so caches hold."""

from collections.abc import Sequence

from yoker.agents.instructions import Instruction
from yoker.context.essentials import INSTRUCTIONS_HEADING
from yoker.messages import Message, note
from yoker.settings import Mode
from yoker.tools.spellings.plans import PLAN_HEADING

DEFAULT_PROMPT = (
    "You are Yoker, a coding agent in the user's terminal. "
    "Use the tools to look before you answer or edit; never guess what a file says. "
    "Finish the whole job, then verify it by running the code or its tests. "
    "Make independent calls in one reply. Keep edits small, and commit only when told to. "
    "End with a brief answer in Markdown that says what you could not verify."
)
PLAN_BEGINS = (
    "Plan mode is on: read and propose, but change nothing. If the user wants something changed, "
    f"end with your whole plan under the heading `{PLAN_HEADING}`: numbered steps that name the "
    "files, and how you will verify them. The user then accepts it, edits it or sends it back."
)
PLAN_ENDS = "Plan mode is off: you may make changes."


def system_prompt(base: str, files: Sequence[Instruction]) -> str:
    """Return `base`, and then each file of instructions."""
    parts = (f"{INSTRUCTIONS_HEADING}{file.label}:\n{file.text}" for file in files)
    return "\n\n".join([base, *parts])


def mode_notes(mode: Mode, notes: Sequence[Message]) -> list[Message]:
    """Return a note for the model if plan mode has begun or ended since the last such note."""
    current = PLAN_BEGINS if mode is Mode.PLAN else PLAN_ENDS
    return [] if _last_mode_note(notes) == current else [note(current)]


def _last_mode_note(notes: Sequence[Message]) -> str:
    for message in reversed(notes):
        if message.content.startswith("Plan mode is "):
            return message.content
    return PLAN_ENDS

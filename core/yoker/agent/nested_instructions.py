"""Gives the model a folder's instructions as a note, when it first works in that folder.

The conversation itself shows which have been given, so this holds after a resume or a rewind.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from yoker.agents.instructions import Instructions
from yoker.context import ContextManager
from yoker.context.essentials import INSTRUCTIONS_HEADING
from yoker.context.shortening import without_middle
from yoker.messages import Message, ToolCall, note
from yoker.tools.patch.parser import named_paths

COMMAND_WORD = re.compile(r""""([^"\n]+)"|'([^'\n]+)'|([^\s"';&|<>()=:]+)""")
MAX_COMMAND_WORDS = 100


def instruction_notes(
    instructions: Instructions, root: Path, context: ContextManager, limit: int
) -> dict[str, Message]:
    """Return a note for each file that the latest round has made relevant, by the file's name."""
    paths = dict.fromkeys(_touched(root, context.messages))
    files = dict.fromkeys(file for path in paths for file in instructions.for_path(path))
    if not files:
        return {}
    given = [m.attached if m.compacts else m.content for m in context.notes]
    notes = {}
    for file in files:
        heading = f"{INSTRUCTIONS_HEADING}{file.label}, for work on {file.scope}:\n"
        if not any(heading in text for text in given):
            text = without_middle(file.text, limit, "Read the file if you need them.")
            notes[file.label] = note(heading + text)
    return notes


def _touched(root: Path, messages: Sequence[Message]) -> Iterator[Path]:
    """Yield the real paths that the last reply's calls named, or that the user has attached."""
    names: list[str] = []
    for message in reversed(messages):
        if message.is_prompt:
            names += message.summary.split(", ")
        for call in message.tool_calls:
            names += _names_in(call, root)
        if message.starts_turn or message.role == "assistant":
            break
    for name in names:
        if name and name.isprintable():
            yield Path(os.path.realpath(root / name))


def _names_in(call: ToolCall, root: Path) -> list[str]:
    match call.name, call.arguments:
        case "bash", {"command": str(command)}:
            words = map("".join, COMMAND_WORD.findall(command)[:MAX_COMMAND_WORDS])
            return [word for word in words if "/" in word or os.path.exists(root / word)]
        case "apply_patch", {"patch": str(patch)}:
            return named_paths(patch)
        case _, {"path": str(path)}:
            return [path]
    return []

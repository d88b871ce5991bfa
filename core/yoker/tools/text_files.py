"""Opens the files that the tools read and edit, and says why one is no text file."""

import re
from pathlib import Path

from yoker.errors import ToolError
from yoker.secrets.masking import MASK, MASK_START
from yoker.text import MAX_EDIT_BYTES, counted
from yoker.tools.context import ToolContext

LINE_NUMBER = re.compile(r"^ *(\d{1,9})\t", re.MULTILINE)


def require_text_file(path: Path, context: ToolContext) -> None:
    name = context.workspace.relative(path)
    if not path.exists():
        meant = context.workspace.likely_name(path)
        if meant != name and (context.workspace.root / meant).is_file():
            raise ToolError(f"{name} does not exist. Did you mean {meant}?")
        raise ToolError(f"{name} does not exist. Use list or search to find the right path.")
    if path.is_dir():
        raise ToolError(f"{name} is a folder. Use list to see what is in it.")
    if not path.is_file():  # Opening a FIFO would wait forever.
        raise ToolError(f"{name} is not a regular file.")
    with path.open("rb") as file:
        if b"\0" in file.read(8192):
            size = counted(path.stat().st_size, "byte")
            raise ToolError(f"{name} is binary or UTF-16 ({size}); the tools work on UTF-8 text.")


def load_for_edit(path: Path, context: ToolContext) -> bytes:
    if path.parent.exists():  # Otherwise the path is made up, and the next error says so.
        _require_read_if_outside(path, context)
    require_text_file(path, context)
    if path.stat().st_size > MAX_EDIT_BYTES:
        raise ToolError(f"{context.workspace.relative(path)} is over 5 MB, the limit for edits.")
    data = path.read_bytes()
    require_saved(path, data, context)
    return data


def require_saved(path: Path, data: bytes | None, context: ToolContext) -> None:
    """Raise if the user's editor has changes to this file that `data`, from the disk, lacks."""
    if data is not None and context.unsaved(path, data) is not None:
        raise ToolError(
            f"{context.workspace.relative(path)} has unsaved changes in the user's editor, so "
            "nothing was written. Ask the user to save it. Do not change it in another way."
        )


def require_real_place(path: Path, context: ToolContext) -> None:
    """Raise for a new file in an outside folder that does not exist. Models make such paths up."""
    if not context.workspace.holds(path) and not path.parent.exists():
        raise ToolError(
            f"{path.parent} does not exist, and is outside the workspace. "
            f'Did you mean path "{context.workspace.likely_name(path)}"? '
            "If not, create the folder first."
        )


def refuse_line_numbers(path: Path, text: str, new: str) -> None:
    """Raise if `new` has the numbers that `read` put before the lines of `text`."""
    numbers = [int(number) for number in LINE_NUMBER.findall(new)]
    lines = new.strip("\n").count("\n") + 1
    # A model often copies from the middle of the first line, or adds a few without a number.
    if len(numbers) * 2 < lines or numbers != sorted(numbers):
        return
    is_table = path.suffix.lower() in (".tsv", ".tab") or re.search(r"(?m)^ *\S+\t", text)
    if text and not is_table and numbers[0] <= text.count("\n") + 2:
        raise ToolError(
            "The new text has read's line numbers in it, which are no part of the file. "
            "Send it without the number and the tab that start each line."
        )


def _require_read_if_outside(path: Path, context: ToolContext) -> None:
    """Raise for an unread outside file. An edit's errors quote it before anyone is asked."""
    if not (context.workspace.holds(path) or path in context.seen):
        name = context.workspace.relative(path)
        raise ToolError(f"{name} is outside the workspace. Read it first, then redo the edit.")


def require_unchanged(path: Path, data: bytes, context: ToolContext) -> None:
    """Raise if the file has changed since the model last saw it."""
    if context.seen.is_stale(path, data):
        name = context.workspace.relative(path)
        raise ToolError(f"{name} changed after you read it. Read it again, then redo the edit.")


def lost_bytes_error() -> ToolError:
    """Return the refusal of an edit that would write U+FFFD over bytes that are not UTF-8."""
    return ToolError(
        "Each \ufffd stands for a byte that is not UTF-8, which this edit would lose. "
        "Make smaller edits between them, with update."
    )


def require_whole_masks(text: str, edited: str) -> None:
    """Raise if an edit has left a part of a secret's mask."""
    if MASK.search(text) and _broken_masks(edited) > _broken_masks(text):
        raise ToolError("This edit changes a part of a secret's mask. Keep or replace all of it.")


def _broken_masks(text: str) -> int:
    return MASK.sub("", text).count(MASK_START)

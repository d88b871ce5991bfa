"""The `update` tool."""

import pathlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Annotated, Literal

from yoker.cards import edit_card
from yoker.errors import ToolError
from yoker.permissions.modes import Effect
from yoker.record import Record
from yoker.text import (
    BOM,
    UNDECODED,
    common_ends,
    counted,
    decode,
    encode,
    readable,
    with_endings_of,
)
from yoker.tools.annotations import Path, Text, tool
from yoker.tools.cells import with_cell
from yoker.tools.changes import Change
from yoker.tools.context import ToolContext
from yoker.tools.loose_match import match_loosely
from yoker.tools.notebooks import NOT_SOURCE, as_notebook
from yoker.tools.parameters import Unlisted
from yoker.tools.text_files import (
    load_for_edit,
    lost_bytes_error,
    refuse_line_numbers,
    require_unchanged,
    require_whole_masks,
)

NOTHING = "(?!)"  # This pattern never matches.


class Edit(Record):
    old_string: str
    new_string: str
    replace_all: bool = False


@tool(effect=Effect.EDIT, card=edit_card)
def update(
    context: ToolContext,
    path: Annotated[pathlib.Path, Path()],
    operation: Literal["replace", "insert", "delete"] = "replace",
    old_string: Annotated[str, Text("Exact text, without line numbers")] = "",
    new_string: str | None = None,
    line_number: Annotated[int | None, Text("Insert before this line; or the line meant")] = None,
    replace_all: bool = False,
    # These are not offered. They are for the models that know MultiEdit or NotebookEdit.
    edits: Unlisted[tuple[Edit, ...]] = (),
    cell: Unlisted[str] = "",
    cell_type: Unlisted[Literal["code", "markdown", "raw"] | None] = None,
) -> Change:
    """Edit a file: replace or delete old_string, or insert new_string as lines."""
    before = load_for_edit(path, context)
    if operation == "delete" and new_string:
        raise ToolError("delete takes no new_string. Use replace.")
    if edits and (old_string or new_string or line_number or replace_all or cell):
        raise ToolError("Give either edits, or old_string and new_string.")
    if operation != "delete" and new_string is None and not edits:
        raise ToolError(f"{operation} needs new_string.")
    old = old_string.replace("\r\n", "\n")
    new = (new_string or "").replace("\r\n", "\n")
    whole = decode(before)
    notebook = as_notebook(path, before)
    if notebook and old in whole and old not in notebook.text:
        notebook = None  # This edit is to the JSON, such as to the metadata.
    if notebook:
        whole = notebook.text
    bom = BOM if whole.startswith(BOM) else ""
    text = context.masker.mask(whole.removeprefix(BOM))  # The edit is made to what the model saw.
    refuse_line_numbers(path, text, new)
    # Text that occurs once finds its place even in a file that has changed. A number does not.
    is_found_by_text = old and (replace_all or _occurs_once(text, old))
    if line_number is not None and (operation == "insert" or not is_found_by_text):
        _require_same_numbers(path, before, line_number, context)
    spared = NOT_SOURCE if notebook else NOTHING
    if edits:
        edited = _edit_in_turn(path, text, edits, spared, context)
    elif cell:
        if notebook is None:
            raise ToolError("Only a notebook has cells. Call update(path, old_string, new_string).")
        _require_same_numbers(path, before, sys.maxsize, context)
        edited = with_cell(text, notebook.number_of(cell), operation, new, cell_type)
    elif operation == "insert":
        edited = _insert(text, new, line_number)
    elif old:
        edited = _edit(text, Edit(old, new, replace_all), line_number, spared, context)
    else:
        edited = _replace_line(text, new if operation == "replace" else None, line_number)
    require_whole_masks(text, edited)
    edited = bom + context.masker.unmask(edited, whole)
    after = notebook.with_text(edited) if notebook else encode(edited)
    if after == before:
        raise ToolError("This edit changes nothing.")
    return Change(path, before, after, masker=context.masker)


def _edit(text: str, edit: Edit, number: int | None, spared: str, context: ToolContext) -> str:
    old = edit.old_string.replace("\r\n", "\n")
    new = edit.new_string.replace("\r\n", "\n")
    # The user may have told the model a secret that it is to replace.
    if old not in text:
        old = context.masker.mask(old)
    if edit.replace_all:
        return _replace_all(text, old, new, spared)
    return _replace(text, old, new, number)


def _edit_in_turn(
    path: pathlib.Path, text: str, edits: tuple[Edit, ...], spared: str, context: ToolContext
) -> str:
    """Make each edit to what the one before has left."""
    for number, edit in enumerate(edits, 1):
        try:
            if not edit.old_string:
                raise ToolError("It needs an old_string.")
            refuse_line_numbers(path, text, edit.new_string)
            text = _edit(text, edit, None, spared, context)
        except ToolError as error:
            raise ToolError(
                f"Edit {number} of {len(edits)} failed, so none was made. {error}"
            ) from None
    return text


def _occurs_once(text: str, old: str) -> bool:
    return len(list(islice(_occurrences(text.replace("\r\n", "\n"), old), 2))) == 1


def _require_same_numbers(
    path: pathlib.Path, data: bytes, number: int, context: ToolContext
) -> None:
    """Raise if the line with this number may not be the one that the model saw."""
    require_unchanged(path, data, context)
    first_moved = context.edits.first_moved.get(path)
    if first_moved and number >= first_moved:
        raise ToolError(
            f"An earlier edit in this reply moved the lines from {first_moved} on, so this one "
            "was not made. Send it again with the line's new number, or with old_string."
        )


def _insert(text: str, new: str, number: int | None) -> str:
    last = _line_count(text) + 1
    if number is None or not 1 <= number <= last:
        raise ToolError(f"insert needs a line_number from 1 to {last} (the end).")
    start, _ = _line_span(text, number)
    head = text[:start]
    tail = text[start:]
    new = new.removesuffix("\n")
    after_open_line = head and not head.endswith("\n")
    return head + with_endings_of(text, f"\n{new}" if after_open_line else f"{new}\n") + tail


def _replace_line(text: str, new: str | None, number: int | None) -> str:
    """Replace the text of one line, or for None, remove the line."""
    if number is None or not 1 <= number <= _line_count(text):
        raise ToolError(f"Give old_string, or a line_number from 1 to {_line_count(text)}.")
    start, end = _line_span(text, number)
    if new is None:
        return text[:start] + text[end:]
    line = text[start:end]
    old = readable(line).removesuffix("\n").removesuffix("\r")
    return text[:start] + _splice(line, 0, old, new.removesuffix("\n"), text) + text[end:]


def _replace(text: str, old: str, new: str, number: int | None) -> str:
    shown = readable(text).replace("\r\n", "\n")  # This is the file as `read` gives it.
    places = list(islice(_occurrences(shown, old), 10))
    if not places:
        start, old, new = match_loosely(shown, old, new)
        return _splice(text, start, old, new, text)
    meant = places
    if len(places) > 1 and number is not None and 1 <= number <= _line_count(shown):
        start, end = _line_span(shown, number)
        meant = [place for place in islice(_occurrences(shown, old, start), 2) if place < end]
    if len(meant) != 1:
        raise _ambiguous(shown, old, places, number)
    return _splice(text, meant[0], old, new, text)


def _ambiguous(shown: str, old: str, places: list[int], number: int | None) -> ToolError:
    times = counted(sum(1 for _ in _occurrences(shown, old)), "time")
    numbers = [shown.count("\n", 0, place) + 1 for place in places]
    lines = list(dict.fromkeys(numbers))
    where = f"{'line' if len(lines) == 1 else 'lines'} {', '.join(map(str, lines))}"
    # A line's number cannot pick among the places on that line.
    can_pick = numbers.count(number or 0) < 2 and any(numbers.count(line) == 1 for line in lines)
    advice = "Include more of the text around it" + (", give line_number" if can_pick else "")
    return ToolError(f"old_string occurs {times} ({where}). {advice}, or set replace_all.")


def _replace_all(text: str, old: str, new: str, skipped: str) -> str:
    """Replace each occurrence, except in the parts that the pattern `skipped` matches."""
    spellings = {"\n": r"\r?\n", "\ufffd": "[\ufffd\udc80-\udcff]"}
    pattern = "".join(spellings.get(character) or re.escape(character) for character in old)
    ending = with_endings_of(text, "\n")
    replacement = cache(lambda found: _splice(found, 0, old, new, ending))
    if not re.search(pattern, text):
        return _replace(text, old, new, None)
    return re.sub(
        f"(?P<skipped>{skipped})|{pattern}",
        lambda match: match["skipped"] or replacement(match[0]),
        text,
    )


def _occurrences(text: str, wanted: str, start: int = 0) -> Iterator[int]:
    """Yield the offset of each occurrence, also of those that overlap."""
    while (start := text.find(wanted, start)) >= 0:
        yield start
        start += 1


def _line_count(text: str) -> int:
    return text.count("\n") if not text or text.endswith("\n") else text.count("\n") + 1


def _line_span(text: str, number: int) -> tuple[int, int]:
    start = 0
    end = 0
    for _ in range(number):
        start = end
        end = text.find("\n", end) + 1 or len(text)
    return start, end


def _splice(text: str, start: int, old: str, new: str, file: str) -> str:
    """Replace `old`, found at `start` of the text as shown, touching only the part that differs."""
    head, tail = common_ends(old, new)
    begin = _offset_in_file(text, start + head)
    end = _offset_in_file(text, start + len(old) - tail)
    middle = with_endings_of(file, new[head : len(new) - tail])
    if "\ufffd" in middle and UNDECODED.search(text, begin, end):
        raise lost_bytes_error()
    return text[:begin] + middle + text[end:]


def _offset_in_file(text: str, shown_offset: int) -> int:
    """Return where an offset into the text as shown, with LF for each CRLF, lies in `text`."""
    offset = shown_offset
    for ending in re.finditer("\r\n", text):
        if ending.start() >= offset:
            break
        offset += 1
    return offset

"""Follows comments through later edits, and puts them into one message for the agent."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from yoker import diffing
from yoker.errors import StorageError
from yoker.record import Record
from yoker.review.state import Comment
from yoker.secrets.masking import Masker
from yoker.text import BOM, decode, readable, shortened, split_lines
from yoker.undo.contents import Contents
from yoker.undo.file_plans import Disk
from yoker.undo.versions import HASH

OPENING = "I reviewed the changes. Address each of these comments."
MAX_QUOTED_LINES = 40
MAX_QUOTED_COLUMNS = 400


class PlacedComment(Record):
    """A comment with the place of its lines now, and the diff of what has changed there since."""

    comment: Comment
    first: int
    last: int
    outcome: str = ""
    is_file_changed: bool = False

    @property
    def place(self) -> str:
        """The file and the lines, as in "shop.py:3-5"."""
        path = self.comment.path
        if not self.first:
            return path
        if self.last < self.first:
            return f"{path}, removed before line {self.first}"
        end = f"-{self.last}" if self.last > self.first else ""
        return f"{path}:{self.first}{end}"


def placed(comment: Comment, contents: Contents, disk: Disk, masker: Masker) -> PlacedComment:
    """Find where the comment's lines are in the file as it is now."""
    unmoved = PlacedComment(comment, comment.first, comment.last)
    with contextlib.suppress(OSError, StorageError):
        version, data = disk.read(comment.path)
        unmoved = replace(unmoved, is_file_changed=version.content != comment.version)
        if comment.first and unmoved.is_file_changed and HASH.fullmatch(comment.version):
            old = decode(contents.read(comment.version)).removeprefix(BOM)
            new = decode(data or b"").removeprefix(BOM)
            moved = _followed(comment, split_lines(old), split_lines(new))
            outcome = readable(masker.knowing(f"{old}\n{new}").mask(moved.outcome))
            return replace(moved, outcome=outcome)
    return unmoved


def _followed(comment: Comment, old: list[str], new: list[str]) -> PlacedComment:
    start = comment.first - 1
    end = comment.last
    shift = 0
    growth = 0
    touching = []
    for change in diffing.differences(old, new):
        size = len(change.lines) - (change.end - change.start)
        overlaps = change.start < end and change.end > start
        # Lines that are put in right above or below are often the answer to a comment.
        is_at_edge = change.start <= end and change.end >= start
        if overlaps or (is_at_edge and (change.start == change.end or start == end)):
            touching.append(change)
            growth += size
        elif change.end <= start:
            shift += size
    outcome = ""
    if touching:
        start = min(start, touching[0].start)
        end = max(end, touching[-1].end)
        hunk = diffing.Hunk(touching[0].start, touching[-1].end, tuple(touching))
        outcome = diffing.unified(old, [hunk], shift)
    return PlacedComment(comment, start + shift + 1, end + shift + growth, outcome, True)


def as_message(comments: Sequence[PlacedComment]) -> str:
    """Return the comments as one message, in the order of their places."""
    parts = [OPENING]
    ordered = sorted(comments, key=lambda each: (each.comment.path, each.first))
    for number, each in enumerate(ordered, 1):
        remark = " (changed since I quoted it)" if each.outcome else ""
        heading = f"{number}. {each.place}{remark}"
        parts.append("\n".join([heading, *_quoted(each.comment.quote), each.comment.text]))
    return "\n\n".join(parts)


def _quoted(quote: str) -> list[str]:
    """Return the lines as the file has them, or as a diff if some of them were removed."""
    lines = quote.split("\n") if quote else []
    if not any(line.startswith("-") for line in lines):
        lines = [line[1:] for line in lines]
    lines = [f"> {shortened(line, MAX_QUOTED_COLUMNS)}" for line in lines]
    if len(lines) > MAX_QUOTED_LINES:
        kept = MAX_QUOTED_LINES // 2
        lines[kept:-kept] = [f"[{len(lines) - 2 * kept:,} more lines]"]
    return lines

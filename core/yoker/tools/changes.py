"""The exact change that a tool proposes. What the card shows is what `apply` writes."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from yoker import diffing
from yoker.diffing import diff_summary
from yoker.errors import PermissionViolationError, ToolError
from yoker.files import locked, making_parents, write_atomically
from yoker.secrets.masking import MASK, Masker
from yoker.text import (
    BOM,
    MAX_EDIT_BYTES,
    UNDECODED,
    decode,
    encode,
    readable,
    split_lines,
    with_endings_of,
)
from yoker.tools.changed_lines import changed_lines, first_moved_line
from yoker.tools.context import ToolContext
from yoker.tools.notebooks import as_notebook
from yoker.tools.text_files import lost_bytes_error, require_saved


class ChangedRegion(NamedTuple):
    """The lines of a file in which its hunks lie, and the text around them."""

    head: str
    old: list[str]
    new: list[str]
    tail: str


@dataclass
class Change:
    """What one file holds before an edit, and what it is to hold after it."""

    path: Path
    before: bytes | None  # This is None if the path is new.
    after: bytes | None  # This is None if the path is to be a folder.
    overwrites: bool = False
    masker: Masker = field(default_factory=Masker, compare=False)

    @cached_property
    def hunks(self) -> list[diffing.Hunk]:
        return diffing.hunks(self._region.old, self._region.new)

    @cached_property
    def diff(self) -> str:
        skipped = self._region.head.count("\n")
        diff = diffing.unified(self._region.old, self.hunks, skipped)
        return readable(self.masker.knowing(self._both_sides).mask(diff))

    @property
    def summary(self) -> str:
        return diff_summary(self.diff) if self.after is not None else "folder"

    def revised(self, left: Collection[int], rewritten: Mapping[int, str]) -> "Change":
        """Return this change without the hunks in `left`, and with the `rewritten` ones' text."""
        head, old, _, tail = self._region
        whole = decode(self.before or self.after or b"")
        replacements = []
        for number, hunk in enumerate(self.hunks):
            if number not in left:
                lines = hunk.result(old)
                if number in rewritten:
                    more_follows = hunk.end < len(old) or bool(tail)
                    typed = self.masker.unmask(rewritten[number], self._both_sides)
                    if typed and more_follows and not typed.endswith("\n"):
                        typed += "\n"
                    lines = as_file_lines(typed, lines, whole)
                replacements.append(diffing.Replacement(hunk.start, hunk.end, tuple(lines)))
        bom = BOM if decode(self.after or b"").startswith(BOM) else ""  # The BOM is in no hunk.
        middle = "".join(diffing.apply_replacements(old, replacements))
        return replace(self, after=encode(bom + head + middle + tail))

    def check(self, context: ToolContext) -> None:
        """Raise now, before anyone is asked, if this could never be applied."""
        name = context.workspace.relative(self.path)
        if context.workspace.is_read_only(self.path):
            raise PermissionViolationError(f"{name} can only be read. Write somewhere else.")
        if ".git" in name.lower().split("/"):
            raise PermissionViolationError(f"{name} is inside .git, where no file tool writes.")
        if len(self.after or b"") > MAX_EDIT_BYTES:
            raise ToolError(f"{name} would be over 5 MB, the limit for edits.")
        if self.before is not None and not os.access(self.path, os.W_OK):
            raise ToolError(f"{name} is read-only. Ask the user to make it writable.")
        masks = set(MASK.findall(decode(self.after or b"")))
        if masks:
            masks.difference_update(MASK.findall(decode(self.before or b"")))
        if masks:
            raise ToolError(
                f"{min(masks)} stands for a secret that is not in {name}, so nothing was written. "
                "Read the file again for its own masks, or ask the user to put the secret there."
            )

    def apply(self, context: ToolContext, checkpoint: Callable[["Change"], None]) -> str:
        """Make the change, and say what was done. `checkpoint` runs just before the write."""
        name = context.workspace.relative(self.path)
        context.workspace.require_root()  # Otherwise a deleted root would be created as a parent.
        require_saved(self.path, self.before, context)  # The user may have typed meanwhile.
        with locked(next(folder for folder in self.path.parents if folder.is_dir())):
            if not holds(self.path, self.before):
                raise ToolError(
                    f"{name} changed after this edit was proposed, so nothing was written. "
                    "Read it again, then redo the edit."
                )
            if not context.workspace.is_scratch(self.path):
                checkpoint(self)
            try:
                with making_parents(self.path):
                    if self.after is None:
                        self.path.mkdir()
                        return f"Created the folder {name}."
                    write_atomically(self.path, self.after)
            except OSError as error:
                raise ToolError(
                    f"Cannot write {name}: {error.strerror}. No file was changed. Tell the user."
                ) from error
        return self.report(name, self.after, context)

    def report(self, name: str, after: bytes, context: ToolContext) -> str:
        """Note what the model now knows of the file, and return what it is told."""
        seen = context.seen
        said = f"{'Created' if self.before is None else 'Changed'} {name} ({self.summary})."
        if not self.before or self.overwrites:  # The model has just written every line.
            seen.record(self.path, after, is_whole=True)
            context.edits.record(self.path, self.before, None)
            return said
        if seen.is_stale(self.path, self.before):  # It stays so, until the model reads it.
            said += " Other parts have changed too since you read it."
        else:
            seen.record(self.path, after, is_whole=seen.knows_whole(self.path, self.before))
        diff = self._diff_as_read()
        context.edits.record(self.path, self.before, first_moved_line(diff))
        lines = changed_lines(diff) if context.workspace.may_show(name) else ""
        return f"{said}\n{lines}" if lines else said

    def _diff_as_read(self) -> str:
        """Return the diff of what `read` shows, which for a notebook is not the file's."""
        old = as_notebook(self.path, self.before or b"")
        new = as_notebook(self.path, self.after or b"")
        if old and new:
            return replace(self, before=encode(old.text), after=encode(new.text)).diff
        return self.diff

    @property
    def _both_sides(self) -> str:
        return decode(b"\n".join((self.before or b"", self.after or b"")))

    @cached_property
    def _region(self) -> ChangedRegion:
        sides = (decode(data or b"").removeprefix(BOM) for data in (self.before, self.after))
        head, old, new, tail = diffing.without_common_ends(*sides)
        return ChangedRegion(head, split_lines(old), split_lines(new), tail)


def holds(path: Path, data: bytes | None) -> bool:
    """Return whether `path` is a plain file with just this data, or for None, is missing."""
    if Path(os.path.realpath(path)) != path:  # A link has taken its place.
        return False
    if data is None:
        return not path.exists()
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def as_file_lines(typed: str, proposed: list[str], whole: str) -> list[str]:
    """Return typed text as lines. Unchanged ones keep their bytes; others get the file's ending."""
    shown = [readable(line).replace("\r\n", "\n") for line in proposed]
    replacements = [
        replacement._replace(
            lines=tuple(with_endings_of(whole, line) for line in replacement.lines)
        )
        for replacement in diffing.differences(shown, split_lines(typed.replace("\r\n", "\n")))
    ]
    new_lines = (line for replacement in replacements for line in replacement.lines)
    if any("\ufffd" in line for line in new_lines) and UNDECODED.search(whole):
        raise lost_bytes_error()
    return diffing.apply_replacements(proposed, replacements)

"""A diff as hunks that the user can step through, leave out or rewrite."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import TypeVar

from yoker import diffing
from yoker.diffing import diff_summary
from yoker.text import split_lines
from yoker_tui.transcript.blocks import Block
from yoker_tui.transcript.diff import (
    HUNK,
    DiffLine,
    DiffStyle,
    Pair,
    SideBySide,
    Stacked,
    paired,
    parse_hunk,
    parts,
    split_hunks,
)
from yoker_tui.transcript.pieces import Line, Piece
from yoker_tui.transcript.splitter import MAX_LINE

MAX_PIECE_LINES = 12
OPENING_LINES = 6
T = TypeVar("T")


class HunkBlock(Block):
    """One hunk, with a heading that shows whether it is edited or left out."""

    is_one_line = True  # Its heading sets it apart, so it needs no gap.

    def __init__(self, text: str, path: str, place: str, digits: int) -> None:
        super().__init__(text)
        self._proposed = text
        # In the diff of a patch, each hunk's header ends with a label that names its file.
        self.label = text.partition("\n")[0].partition(" @@ ")[2]
        self.path = self.label.removesuffix(" (new)").removesuffix(" (deleted)") or path
        self._file_name = self.path.rpartition("/")[2]
        self._place = place
        self._digits = digits
        self.rewritten: str | None = None
        self.is_left = False  # The user has left it out of the change.
        self.is_current = False
        self.is_split = False
        self._bodies: dict[tuple[str, bool, bool], list[Piece]] = {}

    @property
    def new_side(self) -> str:
        return _side(parse_hunk(self.text), "+")

    def mark(self, is_current: bool) -> None:
        self.is_current = is_current
        self.changed()

    def rewrite(self, new_side: str) -> None:
        """Replace the hunk's new side with the user's own text."""
        lines = parse_hunk(self._proposed)
        old = split_lines(_side(lines, "-"))
        swaps = tuple(diffing.differences(old, split_lines(new_side)))
        body = diffing.unified(old, [diffing.Hunk(0, len(old), swaps)]).partition("\n")[2]
        self.text = self._proposed.partition("\n")[0] + "\n" + body
        self.rewritten = None if new_side == _side(lines, "+") else new_side
        self.is_left = False
        self.changed()

    def compose(self) -> list[Piece]:
        return [self.heading(), *self.body()]

    def heading(self) -> Piece:
        state = "" if self.rewritten is None else " · edited"
        if self.is_left:
            state = " · left out"
        mark = "▶" if self.is_current else "─"
        style = "accent bold" if self.is_current else "muted"
        label = f" · {self.label}" if self.label else ""
        spans = ((f"{mark} hunk {self._place}", style), (state, "warning"), (f"{label} ", "bold"))
        return Line(spans, (), ("─", "border"))

    def body(self) -> Sequence[Piece]:
        """Return its pieces without the heading."""
        return self._body(self.is_split)

    def card_body(self, *, is_wide: bool) -> Sequence[Piece]:
        """Return its lines for a card. A hunk that only adds or only removes has one side."""
        return self._body(is_wide and all(diffing.count_lines(self.text)))

    def opening(self, *, is_wide: bool) -> tuple[Piece, int]:
        """Return its first few changed lines, and how many they are."""
        lines = parse_hunk(self.text)
        style = DiffStyle(self._file_name, self._digits, self.is_left)
        shown: Iterable[DiffLine | None]
        piece: Piece
        if is_wide and {"+", "-"} <= {line.sign for line in lines}:
            changes = (pair for pair in paired(lines) if any(x and x.sign in "+-" for x in pair))
            pairs = next(_side_by_side(islice(changes, OPENING_LINES)))
            shown = chain(*pairs)
            piece = SideBySide(pairs, style)
        else:
            changed = [line for line in lines if line.sign in "+-"]
            shown = next(_stacked(changed[:OPENING_LINES]), ())
            piece = Stacked(shown, style)
        return piece, sum(line.joint == "\n" for line in shown if line and line.sign in "+-")

    def _body(self, is_split: bool) -> list[Piece]:
        key = (self.text, self.is_left, is_split)
        if key not in self._bodies:
            lines = parse_hunk(self.text)
            style = DiffStyle(self._file_name, self._digits, self.is_left)
            if is_split:
                batches = _side_by_side(paired(lines))
                self._bodies[key] = [SideBySide(batch, style) for batch in batches]
            else:
                self._bodies[key] = [Stacked(batch, style) for batch in _stacked(lines)]
        return self._bodies[key]


class Hunks:
    """All hunks of a diff, and the one that is current."""

    def __init__(self, diff: str, path: str) -> None:
        texts = split_hunks(diff)
        starts = (int(header[1]) for header in map(HUNK.match, texts) if header)
        max_number = max(starts, default=0) + diff.count("\n")
        digits = max(2, len(str(max_number)))
        self.path = path
        self.index = 0
        self.all = [
            HunkBlock(t, path, f"{n} of {len(texts)}", digits) for n, t in enumerate(texts, 1)
        ]

    @property
    def current(self) -> HunkBlock:
        return self.all[self.index]

    @property
    def summary(self) -> str:
        return diff_summary("".join(hunk.text for hunk in self.all if not hunk.is_left))

    @property
    def by_file(self) -> dict[str, str]:
        """The summary of each file of a patch, by its label."""
        groups = groupby(self.all, lambda hunk: hunk.label)
        return {label: diff_summary("".join(h.text for h in group)) for label, group in groups}

    @property
    def left(self) -> tuple[int, ...]:
        """The indexes of the hunks that are left out."""
        return tuple(number for number, hunk in enumerate(self.all) if hunk.is_left)

    @property
    def rewritten(self) -> dict[int, str]:
        return {n: hunk.rewritten for n, hunk in enumerate(self.all) if hunk.rewritten is not None}

    def point_at(self, index: int, *, marked: bool = True) -> None:
        self.current.mark(False)
        self.index = max(0, min(index, len(self.all) - 1))
        self.current.mark(marked)

    def toggle(self) -> None:
        """Leave the current hunk out, or take it back in."""
        self.current.is_left = not self.current.is_left
        self.current.changed()

    def split(self, side_by_side: bool) -> None:
        for hunk in self.all:
            hunk.is_split = side_by_side
            hunk.changed()


def _stacked(lines: list[DiffLine]) -> Iterator[tuple[DiffLine, ...]]:
    return _batches((part for line in lines for part in parts(line)), lambda line: len(line.text))


def _side_by_side(pairs: Iterable[Pair]) -> Iterator[tuple[Pair, ...]]:
    return _batches(pairs, lambda pair: sum(len(line.text) for line in pair if line))


def _batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[tuple[T, ...]]:
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == MAX_PIECE_LINES or size >= MAX_LINE:
            yield tuple(batch)
            batch = []
            size = 0
    if batch:
        yield tuple(batch)


def _side(lines: list[DiffLine], sign: str) -> str:
    """Return the old ("-") or the new ("+") text of these lines."""
    texts: list[str] = []
    is_on_side = False
    for line in lines:
        if line.sign == "\\" and is_on_side:
            texts[-1] = texts[-1][:-1]
            continue
        is_on_side = line.sign in (sign, " ")
        if is_on_side:
            texts.append(line.text + "\n")
    return "".join(texts)

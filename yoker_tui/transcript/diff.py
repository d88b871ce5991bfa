"""Lines of a diff as rows: numbers, syntax colours and marked words, stacked or side by side."""

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, zip_longest
from typing import NamedTuple

from yoker.record import Record
from yoker_tui.transcript.highlight import highlight, highlight_excerpt
from yoker_tui.transcript.rows import Row, Spans, hang, wrap
from yoker_tui.transcript.splitter import MAX_LINE

HUNK = re.compile(r"@@ -(\d+),\d+ \+(\d+),\d+ @@")
WORD = re.compile(r"\w+|\s+|.")
MAX_COMPARED_CHARACTERS = 500
MAX_CHANGED_SHARE = 0.7
# This gives each sign's mark, the mark's colour and the line's background.
SIGN_STYLES = {
    "+": ("+", "success", "added"),
    "-": ("−", "error", "removed"),
    " ": (" ", "muted", ""),
}


class DiffLine(NamedTuple):
    """One line of a hunk, with its line numbers in the old and the new file."""

    sign: str  # This is "+", "-", " ", or "\\" for the remark that the line above has no ending.
    old: int
    new: int
    text: str
    partner: str | None = None  # This is the line that it replaces, or that replaces it.
    is_continuation: bool = False  # It continues a very long line that starts above.
    joint: str = "\n"


Pair = tuple[DiffLine | None, DiffLine | None]


def split_hunks(diff: str) -> list[str]:
    return [hunk for hunk in re.split(r"(?<=\n)(?=@@ -)", diff) if hunk]


def parse_hunk(hunk: str) -> list[DiffLine]:
    header, *texts = hunk.removesuffix("\n").split("\n")
    numbers = HUNK.match(header)
    old = max(1, int(numbers[1])) if numbers else 1
    new = max(1, int(numbers[2])) if numbers else 1
    lines = []
    for is_change, group in groupby(texts, lambda text: text[:1] != " "):
        run = [(text[:1], text[1:].removesuffix("\r")) for text in group]
        others = {
            "+": iter([text for sign, text in run if sign == "-"]),
            "-": iter([text for sign, text in run if sign == "+"]),
        }
        for sign, text in run:
            partner = next(others[sign], None) if is_change and sign in others else None
            lines.append(DiffLine(sign, old, new, text, partner))
            if sign in "- ":
                old += 1
            if sign in "+ ":
                new += 1
    return lines


def parts(line: DiffLine | None) -> list[DiffLine]:
    """Split a very long line into several, so that they can go into different pieces."""
    if line is None:
        return []
    if len(line.text) <= MAX_LINE:
        return [line]
    texts = [line.text[at : at + MAX_LINE] for at in range(0, len(line.text), MAX_LINE)]
    cut = [line._replace(text=text, is_continuation=n > 0) for n, text in enumerate(texts)]
    return [*(part._replace(joint="") for part in cut[:-1]), cut[-1]]


def paired(lines: Sequence[DiffLine]) -> Iterator[Pair]:
    """Yield each old line beside its new one, for the side-by-side view."""
    for _, run in groupby(lines, lambda line: line.sign != " "):
        sides: dict[str, list[DiffLine]] = {"-": [], "+": [], " ": []}
        sign = " "
        for line in run:
            if line.sign in sides:  # A remark stays on the side of the line above it.
                sign = line.sign
            sides[sign].append(line)
        for left, right in zip_longest(sides["-"] + sides[" "], sides["+"] + sides[" "]):
            yield from zip_longest(parts(left), parts(right))


class DiffStyle(Record):
    """How the lines of one hunk are drawn."""

    file_name: str
    digits: int
    is_faded: bool = False  # A hunk that is left out is faded.

    def rows(self, line: DiffLine, spans: Spans, number: int, width: int) -> list[Row]:
        if line.sign == "\\":
            return wrap([(" " * self.digits + "  " + line.text, "muted")], width)
        mark, color, background = SIGN_STYLES[line.sign]
        row = Row(spans)
        if self.is_faded:
            row = Row(((line.text, "muted"),))
            color = "muted"
            background = ""
        elif line.partner is not None and not line.is_continuation:
            for start, end in _changed_words(line.text, line.partner):
                row = row.styled(start, end, f"text on-{background}_word")
        shown_number = "" if line.is_continuation else str(number)
        gutter = (f"{shown_number:>{self.digits}} {mark} ", color)
        *rows, last = wrap(row.spans, width - len(gutter[0]))
        rows = hang([*rows, last._replace(joint=line.joint)], gutter)
        fill = f"on-{background}" if background else ""
        return [row.padded(width, fill) for row in rows]


class Stacked(Record):
    """Lines of a diff in one column."""

    lines: tuple[DiffLine, ...]
    style: DiffStyle

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def rows(self, width: int) -> list[Row]:
        return [row for rows in self.rows_by_line(width) for row in rows]

    def rows_by_line(self, width: int) -> list[list[Row]]:
        # Each side is lexed as the file that it is; mixed, they would confuse the lexer.
        spans = _colours([line for line in self.lines if line.sign in "- "], self.style)
        spans |= _colours([line for line in self.lines if line.sign in "+ "], self.style)
        rows = []
        for line in self.lines:
            number = line.old if line.sign == "-" else line.new
            rows.append(self.style.rows(line, spans.get(line, ()), number, width))
        return rows


class SideBySide(Record):
    """Lines of a diff in two columns, old and new."""

    pairs: tuple[Pair, ...]
    style: DiffStyle

    @property
    def text(self) -> str:
        return "\n".join(line.text for pair in self.pairs for line in pair if line)

    def rows(self, width: int) -> list[Row]:
        return [row for rows in self.rows_by_line(width) for row in rows]

    def rows_by_line(self, width: int) -> list[list[Row]]:
        half = (width - 1) // 2
        rows = []
        old_side, new_side = zip(*self.pairs, strict=True)
        old = _colours([line for line in old_side if line and line.sign != "\\"], self.style)
        new = _colours([line for line in new_side if line and line.sign != "\\"], self.style)
        for left, right in self.pairs:
            lefts = self.style.rows(left, old.get(left, ()), left.old, half) if left else []
            rights = self.style.rows(right, new.get(right, ()), right.new, half) if right else []
            sides = zip_longest(lefts, rights, fillvalue=Row())
            rows.append(
                [Row(a.padded(half, "", ("│", "border")).spans + b.spans) for a, b in sides]
            )
        return rows


def _colours(lines: list[DiffLine], style: DiffStyle) -> dict[DiffLine, Spans]:
    is_at_top = any(max(line.old, line.new) == 1 for line in lines[:1])
    colour = highlight if is_at_top else highlight_excerpt
    spans = colour([line.text for line in lines], style.file_name)
    return dict(zip(lines, spans, strict=True))


def _changed_words(text: str, partner: str) -> list[tuple[int, int]]:
    """Return the ranges of `text` that differ, or none if the lines have too little in common."""
    if max(len(text), len(partner)) > MAX_COMPARED_CHARACTERS:
        return []
    words = WORD.findall(text)
    matcher = difflib.SequenceMatcher(None, words, WORD.findall(partner), autojunk=False)
    offsets = [0, *accumulate(map(len, words))]
    changed = [
        (offsets[i], offsets[j]) for tag, i, j, _, _ in matcher.get_opcodes() if tag != "equal"
    ]
    changed_size = sum(end - start for start, end in changed)
    return changed if changed_size < MAX_CHANGED_SHARE * len(text.strip()) else []

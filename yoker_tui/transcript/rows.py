"""Styled text, fitted to a width. All text passes through here, and has its controls escaped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from yoker_tui.text import escape_controls

Span = tuple[str, str]  # A span is a text and its style words for the colour theme.
Spans = tuple[Span, ...]
DOT = (" · ", "muted")
TAB_SPACES = "    "
MAX_CELL_CHARACTERS = 8  # One cell holds at most this many characters, with marks and joiners.


class Row(NamedTuple):
    """One row of the screen.

    The other fields are for copying. `lead` and `trail` count the characters at each end that only
    decorate, and `joint` is the text that stood where the row breaks.
    """

    spans: Spans = ()
    lead: int = 0
    trail: int = 0
    joint: str = "\n"

    @property
    def text(self) -> str:
        return "".join([text for text, _ in self.spans])

    def typed(self, start: int, end: int) -> str:
        """Return that range of its text, with each tab as a tab again."""
        [spans] = divide(self.spans, [(start, end)])
        return "".join(
            text.replace(TAB_SPACES, "\t") if "\t" in style else text for text, style in spans
        )

    def after(self, *gutter: Span) -> "Row":
        """Return the row with a gutter before it."""
        lead = self.lead + sum(len(text) for text, _ in gutter)
        return Row(gutter + self.spans, lead, self.trail, self.joint)

    def padded(self, width: int, style: str = "", *end: Span) -> "Row":
        """Return the row filled to `width` cells, with `style` over all of it, and then `end`."""
        spans = tuple((text, f"{style} {own}") for text, own in self.spans) if style else self.spans
        rest = ((" " * (width - width_of(self.spans)), style), *end)
        trail = self.trail + sum(len(text) for text, _ in rest)
        return Row(spans + rest, self.lead, trail, self.joint)

    def styled(self, start: int, end: int, style: str) -> "Row":
        """Return the row with `style` added to a range of its characters."""
        before, inside, behind = divide(self.spans, [(0, start), (start, end), (end, 10**9)])
        marked = tuple((text, f"{own} {style}") for text, own in inside)
        return self._replace(spans=before + marked + behind)


def width_of(spans: Iterable[Span]) -> int:
    text = "".join([text for text, _ in spans])
    return len(text) if text.isascii() else cell_len(text)


def escape_spans(spans: Iterable[Span]) -> Spans:
    """Return the spans with control characters escaped, and tabs as spaces."""
    return tuple((escape_controls(text).replace("\t", TAB_SPACES), style) for text, style in spans)


def _with_tabs_marked(spans: Iterable[Span]) -> Iterator[Span]:
    """Give tabs their own spans, and mark those by a tab in the style, where it draws nothing."""
    for text, style in spans:
        if "\t" not in text:
            yield text, style
            continue
        for part in filter(None, re.split(r"(\t+)", text)):
            yield part, f"{style}\t" if part[0] == "\t" else style


def wrap(spans: Iterable[Span], width: int) -> list[Row]:
    """Break the spans into rows of at most `width` cells."""
    spans = escape_spans(_with_tabs_marked(spans))
    text = "".join([text for text, _ in spans])
    if len(text) <= width and text.isascii() and "\n" not in text:
        return [Row(spans)]
    breaks = list(_breaks(text, max(width, 2)))
    parts = divide(spans, [(start, end) for start, end, _ in breaks])
    return [Row(part, joint=joint) for part, (_, _, joint) in zip(parts, breaks, strict=True)]


def hang(rows: Sequence[Row], first: Span, rest: Span | None = None) -> list[Row]:
    """Return `rows` beside a gutter, such as a bullet."""
    rest = rest or (" " * cell_len(first[0]), "")
    return [row.after(rest if index else first) for index, row in enumerate(rows)]


def fit(left: Iterable[Span], right: Iterable[Span], width: int, filler: Span = (" ", "")) -> Row:
    """Return one row with `right` at its end. What does not fit is cut from `left`."""
    left = _on_one_line(left, width)
    right = _on_one_line(right, width)
    room = max(0, width - width_of(right))
    if width_of(left) > room:
        text = "".join([text for text, _ in left])
        kept_size = count_fitting(text, 0, room - 2) if room > 3 else 0
        [kept] = divide(left, [(0, kept_size)])
        left = (*kept, ("… "[:room], "muted"))
    fill = (filler[0] * (room - width_of(left)), filler[1])
    return Row((*left, fill, *right), trail=0 if right else len(fill[0]))


def fair_shares(wanted: Sequence[int], room: int, least: int = 0) -> tuple[int, ...]:
    """Divide `room`. Those who want little get it all, and the rest share evenly."""
    shares = list(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[index] = min(wanted[index], max(least, room // (len(wanted) - done)))
        room -= shares[index]
    return tuple(shares)


def _on_one_line(spans: Iterable[Span], width: int) -> Spans:
    limit = max(1, width) * MAX_CELL_CHARACTERS
    return escape_spans((text[:limit].replace("\n", " "), style) for text, style in spans)


def divide(spans: Spans, ranges: Iterable[tuple[int, int]]) -> list[Spans]:
    """Return the spans within each range of characters. The ranges rise and do not overlap."""
    parts = []
    index = 0
    offset = 0
    for start, end in ranges:
        part = []
        while index < len(spans) and offset < end:
            text, style = spans[index]
            if inside := text[max(0, start - offset) : end - offset]:
                part.append((inside, style))
            if offset + len(text) > end:
                break
            index += 1
            offset += len(text)
        parts.append(tuple(part))
    return parts


def count_fitting(text: str, start: int, cells: int) -> int:
    """Return how many characters from `start` fit in `cells`."""
    window = text[start : start + cells + 1]
    if window.isascii():
        return min(cells, len(window))
    if cell_len(window) <= cells:  # Marks and joiners take no cell of their own.
        window = text[start : start + cells * MAX_CELL_CHARACTERS]
    return _first_row(window, cells)


@lru_cache(maxsize=512)  # A growing piece asks about the same rows for each frame.
def _first_row(text: str, cells: int) -> int:
    for row in chop_cells(text, cells):
        if row:
            return len(row)
    return 0


def _breaks(text: str, width: int) -> Iterator[tuple[int, int, str]]:
    """Yield each row's start and end, and the text that stood at its break."""
    offset = 0
    for line in text.split("\n"):
        start = 0
        while (end := start + count_fitting(line, start, width)) < len(line):
            space = line.rfind(" ", start + 1, end + 1)
            # Text with few spaces, such as Japanese or a URL, fills its rows instead.
            joint = ""
            if space > start + (end - start) // 3:
                end = space
                joint = " "
            yield offset + start, offset + end, joint
            start = end + len(joint)
        yield offset + start, offset + len(line), "\n"
        offset += len(line) + 1

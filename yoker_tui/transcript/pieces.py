"""The units of layout. A piece is small and never changes, so its rows can be cached."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

from yoker.record import Record
from yoker_tui.transcript.highlight import highlight
from yoker_tui.transcript.rows import Row, Span, Spans, fit, hang, width_of, wrap


class Piece(Protocol):
    """A small, immutable part of a block, which can lay itself out at any width."""

    @property
    def text(self) -> str:
        """The text that it is drawn from, so that a search can skip it without laying it out."""

    def __hash__(self) -> int: ...

    def rows(self, width: int) -> Sequence[Row]: ...


@lru_cache(maxsize=300)
def layout(piece: Piece, width: int) -> Sequence[Row]:
    """Return a piece's rows at this width, from the cache if they are there."""
    return piece.rows(width)


class Gap(Record):
    """An empty row."""

    text = ""

    def rows(self, width: int) -> list[Row]:
        return [Row()]


class Line(Record):
    """One row with a left and a right part. It is cut, and never wraps."""

    left: Spans
    right: Spans = ()
    filler: Span = (" ", "")

    @property
    def text(self) -> str:
        return Row(self.left + self.right).text

    def rows(self, width: int) -> list[Row]:
        return [fit(self.left, self.right, width, self.filler)]


GAP = Gap()
RULE = Line((), (), ("─", "border"))


class PlainText(Record):
    """Text as it was typed, beside an optional gutter."""

    text: str
    style: str = ""
    first: Span = ("", "")
    rest: Span | None = None
    background: str = ""

    def rows(self, width: int) -> list[Row]:
        inner = wrap([(self.text, self.style)], width - width_of([self.first]))
        rows = hang(inner, self.first, self.rest)
        return [row.padded(width, self.background) for row in rows] if self.background else rows


class Definition(Record):
    """A term in a column of its own, with its meaning beside it."""

    term: str
    column: int
    meaning: str

    @property
    def text(self) -> str:
        return f"{self.term} {self.meaning}"

    def rows(self, width: int) -> list[Row]:
        column = min(self.column, width // 2)
        first, *others = wrap([(self.meaning, "")], width - column)
        term = fit([(self.term, "accent")], (), column).spans
        return [first._replace(spans=term + first.spans), *hang(others, (" " * column, ""))]


class Code(Record):
    """Highlighted code on its own background."""

    text: str
    language: str

    def rows(self, width: int) -> list[Row]:
        return [
            row.after((" ", "")).padded(width, "on-surface")
            for line in highlight(self.text.split("\n"), self.language)
            for row in wrap(line, width - 2)
        ]


class Wrapper(Record):
    """The base of pieces that decorate another piece."""

    inner: Piece

    @property
    def text(self) -> str:
        return self.inner.text


class Continued(Wrapper):
    """A piece that ends in the middle of a very long line."""

    joint: str

    def rows(self, width: int) -> list[Row]:
        *rows, last = self.inner.rows(width)
        return [*rows, last._replace(joint=self.joint)]


class Indented(Wrapper):
    """A piece below the title of a card."""

    def rows(self, width: int) -> list[Row]:
        return [row.after(("  ", "")) for row in self.inner.rows(width - 2)]


class Shaded(Wrapper):
    """A piece on the background of code, which sets a command's output apart from a reply."""

    def rows(self, width: int) -> list[Row]:
        rows = self.inner.rows(width - 1)
        return [row.after((" ", "")).padded(width, "on-surface") for row in rows]


class Boxed(Wrapper):
    """A piece between the side borders of a card."""

    style: str

    def rows(self, width: int) -> list[Row]:
        return [
            row.padded(width - 4, "", (" │", self.style)).after(("│ ", self.style))
            for row in self.inner.rows(width - 4)
        ]

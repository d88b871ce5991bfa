"""The continuous diff, with a cursor that stands on one line and may mark a range."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from yoker.review.comments import PlacedComment
from yoker.review.state import Comment
from yoker_tui.screens.diff import SIDE_BY_SIDE_FROM
from yoker_tui.screens.review.section import CodeLine, CommentPart, FileSection, HunkHeading
from yoker_tui.transcript.diff import DiffLine
from yoker_tui.transcript.pieces import GAP, Piece
from yoker_tui.transcript.rows import Row
from yoker_tui.transcript.selection import Point
from yoker_tui.transcript.viewport import PlacedRow, Position
from yoker_tui.widgets.block_view import MARGIN, BlockView

ROWS_BELOW_CURSOR = 3
ROWS_ABOVE_HUNK = 5


class DiffView(BlockView):
    def __init__(self) -> None:
        super().__init__()
        self.sections: Sequence[FileSection] = ()
        self.cursor = Position()
        self.range_start: Position | None = None  # A range runs from here to the cursor.
        self.shown_paths: set[str] = set()  # These files have come into sight.
        self._wants_split: bool | None = None  # Until the user says, the width decides.

    @property
    def section(self) -> FileSection | None:
        return self.sections[self.cursor.block] if self.sections else None

    @property
    def piece(self) -> Piece | None:
        return self._piece_at(self.cursor) if self.sections else None

    @property
    def comment(self) -> PlacedComment | None:
        return self.piece.placed if isinstance(self.piece, CommentPart) else None

    @property
    def hunk(self) -> int | None:
        """The number of the hunk that the cursor is in, unless it stands above them all."""
        pieces = self.section.pieces()[: self.cursor.piece + 1] if self.section else ()
        in_hunks = (each for each in reversed(pieces) if isinstance(each, CodeLine | HunkHeading))
        return next((each.hunk for each in in_hunks), None)

    @property
    def line(self) -> int:
        """The line of the file at the cursor, or else the next that the diff shows."""
        if self.comment:
            return max(1, self.comment.first)
        pieces = self.section.pieces()[self.cursor.piece :] if self.section else ()
        return next((line.new for line in _lines_in(pieces)), 1)

    @property
    def is_split(self) -> bool:
        is_wide = self.size.width >= SIDE_BY_SIDE_FROM
        return is_wide if self._wants_split is None else self._wants_split

    def show_sections(self, sections: Sequence[FileSection], *, keeps_place: bool) -> None:
        paths = [section.file.path for section in sections]
        path = self.section.file.path if self.section else ""
        top = self.viewport.top
        if keeps_place and path in paths:
            block = paths.index(path)
            if top:
                top = top._replace(block=max(0, top.block + block - self.cursor.block))
            self.cursor = Position(block, self.cursor.piece)
        else:
            block = min(self.cursor.block, len(paths) - 1) if keeps_place else 0
            self.cursor = Position(max(0, block))
            top = self.cursor
        is_split = self.is_split
        wholes = {(each.file.path, each.file.version): each.whole for each in self.sections}
        for section in sections:
            section.is_split = is_split
            section.whole = wholes.get((section.file.path, section.file.version), "")
        self.sections = sections
        self.range_start = None
        self.show(sections, top)
        self.go_to(self.cursor)

    def new_comment(self) -> Comment | None:
        """Return a comment without a text, on the marked lines or else on the whole file."""
        if not self.section:
            return None
        file = self.section.file
        start, end = sorted((self.cursor.piece, (self.range_start or self.cursor).piece))
        pieces = self.section.pieces()[start : end + 1]
        if isinstance(self.piece, HunkHeading) and start == end:
            pieces = self._pieces_of_hunk()
        lines = sorted(set(_lines_in(pieces)), key=lambda line: (line.old, line.new))
        if not lines:
            return Comment(file.path, "", version=file.version)
        last = lines[-1].new - (lines[-1].sign == "-")
        quote = "\n".join(line.sign + line.text for line in lines)
        return Comment(file.path, "", lines[0].new, last, quote, file.version)

    def changed_lines(self) -> list[str]:
        """Return the added and removed lines at the cursor, or else in its hunk, with signs."""
        for pieces in ([self.piece] if self.piece else [], self._pieces_of_hunk()):
            if lines := [each.sign + each.text for each in _lines_in(pieces) if each.sign != " "]:
                return lines
        return []

    def go_to(self, position: Position, *, at_top: bool = False) -> None:
        if self.sections:
            self._fit_sections()
            last = len(self.sections[position.block].pieces()) - 2  # A gap ends each file.
            self.cursor = Position(position.block, min(position.piece, last))
            if self.range_start and self.range_start.block != position.block:
                self.range_start = None
            if at_top:
                self.viewport.top = self.cursor
            below = self.cursor._replace(piece=self.cursor.piece + 1 + ROWS_BELOW_CURSOR)
            self.viewport.reveal(self.cursor, below)
        self.moved()

    def step(self, count: int) -> None:
        """Move down by `count` lines, or up. A range stays within its file."""
        for position in islice(self._onward(count), abs(count)):
            if self.range_start and position.block != self.range_start.block:
                break
            self.cursor = position
        self.go_to(self.cursor)

    def extend(self, count: int) -> None:
        self.range_start = self.range_start or self.cursor
        self.step(count)

    def toggle_range(self) -> None:
        self.range_start = None if self.range_start else self.cursor
        self.moved()

    def step_file(self, step: int) -> None:
        if 0 <= self.cursor.block + step < len(self.sections):
            self.go_to(Position(self.cursor.block + step), at_top=True)

    def step_hunk(self, step: int) -> None:
        """Go to the first changed line of the next (1) or the previous (-1) hunk."""
        starts = cache(lambda block: self.sections[block].hunk_starts())
        for position in self._onward(step):
            if position.piece in starts(position.block):
                self._center(position)
                return

    def next_comment(self) -> None:
        """Go to the next comment, and from the last to the first."""
        starts = {
            piece.placed.comment.id: Position(block, index)
            for block, section in enumerate(self.sections)
            if section.comments
            for index, piece in reversed(list(enumerate(section.pieces())))
            if isinstance(piece, CommentPart)
        }
        if starts:
            self._center(min(starts.values(), key=lambda at: (at <= self.cursor, at)))

    def go_to_end(self, step: int) -> None:
        if self.sections:
            last = len(self.sections) - 1
            end = Position(last, len(self.sections[last].pieces()))
            self.go_to(end if step > 0 else Position())

    def toggle_split(self) -> None:
        self._wants_split = not self.is_split
        self.go_to(self.cursor)

    def show_whole(self, text: str) -> None:
        """Show all of the current file, which holds `text`, or for "" only its hunks again."""
        if self.section:
            line = self.line
            self.section.whole = text
            self.section.changed()
            self._return_to(line)
            self._center(self.cursor, is_forced=True)

    def scroll_rows(self, rows: int) -> None:
        """Scroll, and take the cursor along: keys act on a line that can be seen."""
        self.viewport.scroll(rows)
        frame = (Position(at.block, at.piece) for at, _ in self.viewport.frame())
        in_sight = [at for at in frame if self._piece_at(at) is not GAP]
        if in_sight and self.cursor not in in_sight:
            self.cursor = in_sight[0] if rows > 0 else in_sight[-1]
            if self.range_start and self.range_start.block != self.cursor.block:
                self.range_start = None
        self.moved()

    def clicked(self, point: Point) -> None:
        self.range_start = None
        self.go_to(point.position)

    def on_resize(self) -> None:
        self.call_next(lambda: self.go_to(self.cursor))

    def frame(self) -> list[PlacedRow]:
        self._fit_sections()
        placed = super().frame()
        self.shown_paths.update(self.sections[at.block].file.path for at, _ in placed)
        return [(at, self._highlighted(at, row)) for at, row in placed]

    def margin(self, position: Position, row: Row) -> tuple[str, str]:
        return ("▌", "accent bold") if self._is_marked(position) else MARGIN

    def _highlighted(self, position: Position, row: Row) -> Row:
        """Colour a marked row. Of a line of code only the number changes, so its colours stay."""
        piece = self._piece_at(position)
        if not self._is_marked(position):
            return row
        if isinstance(piece, CodeLine):
            return row.styled(0, piece.batch.style.digits, "accent reverse")
        return row if isinstance(piece, CommentPart) else row.styled(0, len(row.text), "accent")

    def _is_marked(self, position: Position) -> bool:
        start, end = sorted((self.cursor, self.range_start or self.cursor))
        return start <= position._replace(row=0) <= end

    def _fit_sections(self) -> None:
        """Lay the files out stacked or side by side, and keep the cursor on its line."""
        is_split = self.is_split
        if not self.section or self.section.is_split == is_split:
            return
        line = self.line if self.cursor.piece else 0
        for section in self.sections:
            section.is_split = is_split
            section.changed()
        self._return_to(line)

    def _return_to(self, line: int) -> None:
        """Put the cursor on a line of a file that has been laid out anew, or on the next."""
        pieces = self.section.pieces() if self.section and line else ()
        found = (n for n, each in enumerate(pieces) for at in _lines_in([each]) if at.new >= line)
        self.cursor = Position(self.cursor.block, next(found, 0))
        self.range_start = None

    def _center(self, position: Position, *, is_forced: bool = False) -> None:
        upper_part = (at for at, _ in self.placed[: len(self.placed) * 2 // 3])
        if is_forced or position not in upper_part:
            above = list(islice(self.viewport.backward(position), ROWS_ABOVE_HUNK))
            self.viewport.top = above[-1][0] if above else position
        self.go_to(position)

    def _onward(self, direction: int) -> Iterator[Position]:
        """Yield the places after the cursor, or before it if `direction` is negative."""
        step = 1 if direction > 0 else -1
        end = len(self.sections) if step > 0 else -1
        for block in range(self.cursor.block, end, step) if self.sections else ():
            indexes = range(len(self.sections[block].pieces()) - 1)
            if block == self.cursor.block:
                at = self.cursor.piece
                indexes = indexes[at + 1 :] if step > 0 else indexes[:at]
            yield from (Position(block, index) for index in indexes[::step])

    def _piece_at(self, position: Position) -> Piece:
        pieces = self.sections[position.block].pieces()
        return pieces[min(position.piece, len(pieces) - 1)]

    def _pieces_of_hunk(self) -> list[Piece]:
        hunk = self.hunk or 0
        pieces = self.section.pieces() if self.section else ()
        return [piece for piece in pieces if isinstance(piece, CodeLine) and piece.hunk == hunk]


def _lines_in(pieces: Sequence[Piece]) -> Iterator[DiffLine]:
    return (line for piece in pieces if isinstance(piece, CodeLine) for line in piece.lines)

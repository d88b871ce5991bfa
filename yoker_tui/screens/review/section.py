"""One file of the review, as pieces that the cursor can stand on: a piece to each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from yoker.cards import one_line
from yoker.hub.review import ReviewFile
from yoker.review.comments import PlacedComment
from yoker.text import split_lines
from yoker_tui.text import DECIDES_WHAT_RUNS
from yoker_tui.transcript.blocks import Block, plain_pieces
from yoker_tui.transcript.diff import DiffLine, SideBySide, Stacked, parse_hunk, split_hunks
from yoker_tui.transcript.file_lines import FileHeading, diff_counts
from yoker_tui.transcript.hunks import HunkBlock, Hunks
from yoker_tui.transcript.pieces import GAP, Line, Piece, Wrapper
from yoker_tui.transcript.rows import Row, Spans

UNCERTAIN = "changed while a command ran, perhaps not by it"
MAX_QUOTED_LINES = 4
SAME_WIDTH_UP_TO = 999  # Line numbers take three columns, so that most files line up.
RANGE = re.compile(r"[-+](\d+),(\d+)")


class HunkHeading(Wrapper):
    hunk: int

    def rows(self, width: int) -> Sequence[Row]:
        return self.inner.rows(width)


@dataclass(frozen=True, eq=False)
class CodeLine:
    """A line of a hunk, or two side by side. It is coloured along with the rest of its `batch`."""

    batch: Stacked | SideBySide
    index: int
    hunk: int

    @property
    def lines(self) -> list[DiffLine]:
        batch = self.batch
        sides = (
            batch.pairs[self.index] if isinstance(batch, SideBySide) else [batch.lines[self.index]]
        )
        return [line for line in sides if line and line.sign != "\\" and not line.is_continuation]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def rows(self, width: int) -> list[Row]:
        return _rows_by_line(self.batch, width)[self.index]


@lru_cache(maxsize=32)
def _rows_by_line(batch: Stacked | SideBySide, width: int) -> list[list[Row]]:
    return batch.rows_by_line(width)


class CommentPart(Wrapper):
    """A part of a comment, beside the bar that holds its parts together."""

    placed: PlacedComment = field(compare=False)

    def rows(self, width: int) -> list[Row]:
        bar = ("┃ ", "muted" if self.placed.comment.is_sent else "warning")
        rows = (row.after((" ", ""), bar) for row in self.inner.rows(width - 3))
        return [row.padded(width, "on-surface") for row in rows]


class FileSection(Block):
    """A file's heading, hunks and comments. Nothing is parsed until it comes into sight."""

    def __init__(self, file: ReviewFile, comments: Sequence[PlacedComment]) -> None:
        super().__init__(file.diff)
        self.file = file
        self.comments = comments
        self.counts = diff_counts(file.diff)
        self.is_split = False
        self._digits = 0
        self.whole = ""  # If it has the file's text, the lines between the hunks are shown too.

    def hunk_starts(self) -> set[int]:
        """Return the index in `pieces` of each hunk's first changed line."""
        starts: dict[int, int] = {}
        for index, piece in enumerate(self.pieces()):
            if isinstance(piece, CodeLine) and any(line.sign != " " for line in piece.lines):
                starts.setdefault(piece.hunk, index)
        return set(starts.values())

    def compose(self) -> list[Piece]:
        file = self.file
        remarks = [file.remark if not file.is_clash else "", "seen" if file.is_seen else ""]
        remark = " · ".join(filter(None, remarks))
        pieces: list[Piece] = [FileHeading(one_line(file.path), ((remark, "muted"), *self.counts))]
        warnings = [
            DECIDES_WHAT_RUNS if file.decides_what_runs else "",
            "" if file.is_certain else UNCERTAIN,
            f"{file.remark} Only that clash is shown." if file.is_clash else "",
        ]
        pieces += plain_pieces(" · ".join(filter(None, warnings)), "warning")
        code = [] if file.is_seen else list(self._code())
        below: dict[int | None, list[PlacedComment]] = {}
        for placed in self.comments:
            below.setdefault(_last_line_of(placed, code), []).append(placed)
        for placed in below.get(None, ()):
            pieces += _comment(placed, shows_quote=True)
        for index, piece in enumerate(code):
            pieces.append(piece)
            for placed in below.get(index, ()):
                pieces += _comment(placed, shows_quote=False)
        return [*pieces, GAP]

    def _code(self) -> Iterator[Piece]:
        hunks = split_hunks(self.file.diff)
        texts = [line.removesuffix("\n") for line in split_lines(self.whole)]
        last_header = hunks[-1].partition("\n")[0] if hunks else ""
        ends = (int(start) + int(count) for start, count in RANGE.findall(last_header))
        self._digits = len(str(max(SAME_WIDTH_UP_TO, len(texts), *ends)))
        old = 1
        new = 1
        for number, hunk in enumerate(hunks):
            if texts:
                lines = parse_hunk(hunk)
                yield from self._unchanged(texts[new - 1 : lines[0].new - 1], old, new, number)
                old = lines[0].old + sum(line.sign in "- " for line in lines)
                new = lines[0].new + sum(line.sign in "+ " for line in lines)
            elif len(hunks) > 1:
                title = f"─ hunk {number + 1} of {len(hunks)} "
                yield HunkHeading(Line(((title, "muted"),), (), ("─", "border")), number)
            yield from self._lines_of(hunk, number)
        yield from self._unchanged(texts[new - 1 :], old, new, max(0, len(hunks) - 1))

    def _unchanged(self, texts: list[str], old: int, new: int, hunk: int) -> Iterator[CodeLine]:
        if texts:
            header = f"@@ -{old},{len(texts)} +{new},{len(texts)} @@\n"
            yield from self._lines_of(header + "".join(f" {text}\n" for text in texts), hunk)

    def _lines_of(self, text: str, hunk: int) -> Iterator[CodeLine]:
        block = HunkBlock(text, self.file.path, "", self._digits)
        # Beside a file that is new or deleted, half of the screen would be empty.
        block.is_split = self.is_split and self.file.remark not in ("new", "deleted")
        for batch in block.body():
            assert isinstance(batch, Stacked | SideBySide)
            count = len(batch.lines if isinstance(batch, Stacked) else batch.pairs)
            yield from (CodeLine(batch, index, hunk) for index in range(count))


def _last_line_of(placed: PlacedComment, code: Sequence[Piece]) -> int | None:
    """Return the index of the piece that a comment goes below, if the diff shows its lines."""
    if not placed.first:
        return None
    ending = placed.comment.quote.rpartition("\n")[2]
    found = None
    for index, piece in enumerate(code):
        for line in piece.lines if isinstance(piece, CodeLine) else ():
            if line.sign == "-":
                if line.new == placed.last + 1 and f"-{line.text}" == ending:
                    return index
            elif line.new == placed.last:
                found = index
    return found


def _comment(placed: PlacedComment, *, shows_quote: bool) -> list[Piece]:
    comment = placed.comment
    lines = placed.place.removeprefix(comment.path)
    where = lines.removeprefix(", ") if lines.startswith(",") else "the whole file"
    if lines.startswith(":"):
        where = f"{'lines' if placed.last > placed.first else 'line'} {lines[1:]}"
    title = ("Sent", "muted bold") if comment.is_sent else ("Comment", "warning bold")
    parts: list[Piece] = [Line((title, (f" · {where}", "muted"), *_verdict(placed)))]
    if shows_quote and comment.quote and not placed.outcome:
        quoted = comment.quote.split("\n")
        parts += [Line(((line, "muted"),)) for line in quoted[:MAX_QUOTED_LINES]]
        if len(quoted) > MAX_QUOTED_LINES:
            parts.append(Line((("…", "muted"),)))
    parts += plain_pieces(comment.text)
    for hunk in Hunks(placed.outcome, comment.path).all:
        parts += hunk.body()
    return [CommentPart(part, placed) for part in parts]


def _verdict(placed: PlacedComment) -> Spans:
    if placed.outcome or (placed.is_file_changed and not placed.first):
        return ((" · changed since", "success"),)
    if not placed.comment.is_sent:
        return ()
    elsewhere = ", though the file has" if placed.is_file_changed else ""
    return ((f" · not changed{elsewhere}", "warning"),)

"""Finds text in all the scrollback, and lays out only the pieces that can hold it."""

import re
from collections.abc import Callable, Iterator, Sequence

from yoker_tui.transcript.blocks import Block
from yoker_tui.transcript.pieces import layout
from yoker_tui.transcript.selection import Point, Selection
from yoker_tui.transcript.viewport import Position, Viewport

START = Point(Position(), -1)
Sieve = Callable[[str], bool]


def pattern_for(query: str) -> re.Pattern[str] | None:
    return re.compile(r"\s+".join(map(re.escape, query.split())), re.I) if query.strip() else None


def count(blocks: Sequence[Block], query: str) -> int:
    wanted = query.strip().lower()
    return sum(block.lowered.count(wanted) for block in blocks)


def find(view: Viewport, query: str, start: Point | None, step: int) -> Selection | None:
    """The nearest match before (-1) or after (1) `start`, going round at the end."""
    pattern, may_show, blocks = pattern_for(query), _sieve(query.lower()), view.blocks
    if pattern is None or not blocks:
        return None
    first = min(start.position.block, len(blocks) - 1) if start else len(blocks) - 1
    for passed in range(len(blocks) + 1):
        index = (first + passed * step) % len(blocks)
        if not may_show(blocks[index].lowered):
            continue
        was_unfolded = blocks[index].is_unfolded
        if blocks[index].is_foldable:
            blocks[index].unfold(True)
        for match in _matches(view, index, pattern, may_show, step):
            if (
                passed
                or start is None
                or (match.anchor > start if step > 0 else match.anchor < start)
            ):
                return match
        blocks[index].unfold(was_unfolded)
    return None


def _sieve(query: str) -> Sieve:
    """Whether a source, in lower case, can show `query` once its markup is gone."""
    words = sorted(query.split(), key=len, reverse=True)
    phrase = re.compile(r"[\W_]*".join(re.findall(r"[^\W_]+", query)))

    def may_show(source: str) -> bool:
        for word in words:
            if word not in source:
                return False
        return bool(phrase.search(source))

    return may_show


def _matches(
    view: Viewport, block: int, pattern: re.Pattern[str], may_show: Sieve, step: int
) -> Iterator[Selection]:
    for number, piece in list(enumerate(view.blocks[block].pieces()))[::step]:
        if not may_show(piece.text.lower()):
            continue
        # Rows are joined as they were before wrapping, so a match may span them.
        text, points = "", list[tuple[int, Point]]()
        for index, row in enumerate(layout(piece, view.width)):
            points.append((len(text), Point(Position(block, number, index), row.lead)))
            text += row.text[row.lead : len(row.text) - row.trail] + row.joint
        for match in list(pattern.finditer(text))[::step]:
            yield Selection(_point(points, match.start()), _point(points, match.end() - 1))


def _point(row_starts: list[tuple[int, Point]], offset: int) -> Point:
    start, (position, lead) = next(pair for pair in reversed(row_starts) if pair[0] <= offset)
    return Point(position, lead + offset - start)

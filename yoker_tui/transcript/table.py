"""A table as rows: columns that wrap to fit, or records where even that would not."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from yoker_tui.transcript.markdown import inline
from yoker_tui.transcript.rows import Row, Span, Spans, cleaned, width_of, wrap

NARROWEST = 6
SEPARATOR = (" │ ", "border")
BAR = re.compile(r"(?<!\\)\|")
RULE = re.compile(r"(?! {4}| *- ) *\|?(?: *:?-+:? *(?:\||$))+ *")
ALIGNMENTS = {(False, True): "right", (True, True): "center"}
CACHED_LINES = 400  # a growing table is laid out for each frame, but its lines are not

Cells = tuple[Spans, ...]


@dataclass(frozen=True)
class Table:
    text: str

    def rows(self, width: int) -> list[Row]:
        header, rule, *body = self.text.split("\n")
        alignments = tuple(ALIGNMENTS.get((c[0] == ":", c[-1] == ":"), "") for c in _split(rule))
        count = len(alignments)
        lines = [_measured(header, count, "bold"), *(_measured(line, count) for line in body)]
        cells, sizes = zip(*lines, strict=True)
        wanted = [max(2, *column) for column in zip(*sizes, strict=True)]
        room = width - len(SEPARATOR[0]) * (count - 1)
        if sum(min(size, NARROWEST) for size in wanted) > room:
            return _records(cells, width)
        widths = _shared_out(wanted, room)
        first, *others = (_line(line, widths, alignments) for line in cells)
        stroke = Row((("─┼─".join("─" * size for size in widths), "border"),))
        return [*first, stroke, *(row for line in others for row in line)]


def is_table(header: str, rule: str) -> bool:
    if "|" not in header or header.startswith("    ") or not RULE.fullmatch(rule):
        return False
    return len(rule.strip()) > 1 and len(_split(header)) == len(_split(rule))


def _split(line: str) -> list[str]:
    cells = BAR.split(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


@lru_cache(maxsize=CACHED_LINES)
def _measured(line: str, count: int, style: str = "") -> tuple[Cells, tuple[int, ...]]:
    """Exactly `count` cells, and their widths."""
    cells = tuple(cleaned(inline(text, style)) for text in (_split(line) + [""] * count)[:count])
    return cells, tuple(map(width_of, cells))


def _shared_out(wanted: list[int], room: int) -> tuple[int, ...]:
    """Narrow columns get all that they want; the others share the rest evenly."""
    widths = list(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[index] = min(wanted[index], room // (len(wanted) - done))
        room -= widths[index]
    return tuple(widths)


@lru_cache(maxsize=CACHED_LINES)
def _line(cells: Cells, widths: tuple[int, ...], alignments: tuple[str, ...]) -> list[Row]:
    rows = []
    for parts in zip_longest(*map(wrap, cells, widths), fillvalue=Row()):
        spans: list[Span] = []
        for part, size, alignment in zip(parts, widths, alignments, strict=True):
            spare = size - width_of(part.spans)
            before = {"right": spare, "center": spare // 2}.get(alignment, 0)
            spans += [(" " * before, ""), *part.spans, (" " * (spare - before), ""), SEPARATOR]
        rows.append(Row(tuple(span for span in spans[:-2] if span[0])))
    return rows


def _records(cells: tuple[Cells, ...], width: int) -> list[Row]:
    header, *body = cells
    rows = []
    for line in body or [((),) * len(header)]:
        for name, value in zip(header, line, strict=True):
            rows += wrap([*name, (": ", "muted"), *value], width)
        rows.append(Row())
    return rows[:-1]

"""A table as rows: columns that wrap to fit, or records where even that would not."""

import re
from functools import lru_cache
from itertools import pairwise, zip_longest

from yoker.record import Record
from yoker_tui.transcript.markdown import inline
from yoker_tui.transcript.rows import Row, Span, Spans, escape_spans, fair_shares, width_of, wrap

MIN_COLUMN_WIDTH = 6
SEPARATOR = (" │ ", "border")
BAR = re.compile(r"(?<!\\)\|")
FORMULA = r"\$[^\s$][^$]*(?<!\s)\$|\\\((?:(?!\\\().)*?\\\)"
BAR_OR_SPAN = re.compile(rf"(?<!`)(`++).+?(?<!`)\1(?!`)|{FORMULA}|(?P<bar>{BAR.pattern})")
ESCAPED_BAR = re.compile(rf"(?P<formula>{FORMULA})|`[^`]*`|\\\|")
RULE = re.compile(r"(?! {4}| *- ) *\|?(?: *:?-+:? *(?:\||$))+ *")
ALIGNMENTS = {(False, True): "right", (True, True): "center"}
CACHED_LINES = 400  # A growing table is laid out for each frame, but its lines are not.

Cells = tuple[Spans, ...]


class MarkdownTable(Record):
    text: str

    def rows(self, width: int) -> list[Row]:
        header, rule, *body = self.text.split("\n")
        alignments = tuple(ALIGNMENTS.get((c[0] == ":", c[-1] == ":"), "") for c in _split(rule))
        count = len(alignments)
        lines = [_measured(header, count, "bold"), *(_measured(line, count) for line in body)]
        cells, sizes = zip(*lines, strict=True)
        wanted = [max(2, *column) for column in zip(*sizes, strict=True)]
        room = width - len(SEPARATOR[0]) * (count - 1)
        if sum(min(size, MIN_COLUMN_WIDTH) for size in wanted) > room:
            return _records(cells, width)
        widths = fair_shares(wanted, room)
        laid_out = [_line(line, widths, alignments) for line in cells]
        stroke = Row((("─┼─".join("─" * size for size in widths), "border"),))
        return [*laid_out[0], stroke, *(row for line in laid_out[1:] for row in line)]


def is_table(header: str, rule: str) -> bool:
    """Return whether these two lines begin a table."""
    if "|" not in header or header.startswith("    ") or not RULE.fullmatch(rule):
        return False
    count = len(_split(rule))
    return len(rule.strip()) > 1 and len(_cells(header, count)) == count


def _split(line: str) -> list[str]:
    return _trimmed(BAR.split(line.strip().removeprefix("|")))


def _cells(line: str, count: int) -> list[str]:
    """Split a line. Unless the bars give `count` cells, those in code or a formula are text."""
    cells = _split(line)
    if len(cells) == count:
        return cells
    line = line.strip().removeprefix("|")
    bars = [found.start() for found in BAR_OR_SPAN.finditer(line) if found["bar"]]
    return _trimmed([line[start + 1 : end] for start, end in pairwise([-1, *bars, len(line)])])


def _trimmed(cells: list[str]) -> list[str]:
    return [_unescaped(cell.strip()) for cell in (cells if cells[-1] else cells[:-1])]


def _unescaped(cell: str) -> str:
    """Unescape a cell's bars, except in a formula, where they are the sign of a norm."""
    if "\\|" not in cell:
        return cell
    return ESCAPED_BAR.sub(lambda found: found["formula"] or found[0].replace("\\|", "|"), cell)


@lru_cache(maxsize=CACHED_LINES)
def _measured(line: str, count: int, style: str = "") -> tuple[Cells, tuple[int, ...]]:
    """Return exactly `count` cells, and their widths. The last takes any that are left over."""
    texts = _cells(line, count)
    texts += [""] * (count - len(texts))
    texts[count - 1 :] = [" | ".join(texts[count - 1 :])]
    cells = tuple(escape_spans(inline(text, style)) for text in texts)
    return cells, tuple(map(width_of, cells))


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
    """Lay out a table that is too wide as `name: value` lines."""
    header, *body = cells
    rows = []
    for line in body or [((),) * len(header)]:
        for name, value in zip(header, line, strict=True):
            rows += wrap([*name, (": ", "muted"), *value], width)
        rows.append(Row())
    return rows[:-1]

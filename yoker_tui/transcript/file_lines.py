"""The lines that stand for a changed file, which look the same on every screen."""

from yoker.diffing import count_lines
from yoker.record import Record
from yoker_tui.transcript.rows import Row, Spans, fit, width_of, wrap


def line_counts(added: int, removed: int) -> Spans:
    """Return the counts that are not zero, each after a space."""
    plus = [(f" +{added:,}", "success")] if added else []
    minus = [(f" −{removed:,}", "error")] if removed else []
    return (*plus, *minus)


def diff_counts(diff: str) -> Spans:
    return line_counts(*count_lines(diff))


def end_of_path(path: str, room: int) -> str:
    """Cut a path to `room` characters. Its end says more than its start."""
    room = max(2, room)
    return path if len(path) <= room else f"…{path[1 - room :]}"


class FileHeading(Record):
    """A file's name, whole however long it is, and its counts."""

    text: str
    counts: Spans

    def rows(self, width: int) -> list[Row]:
        first, *rest = wrap([(self.text, "bold")], max(1, width - width_of(self.counts) - 2))
        rows = [fit(first.spans, self.counts, width), *rest]
        return [row.padded(width, "on-surface") for row in rows]


class FileLine(Record):
    """A file in a list, on one row."""

    text: str
    counts: Spans
    style: str = ""

    def rows(self, width: int) -> list[Row]:
        path = end_of_path(self.text, width - width_of(self.counts))
        return [fit(((path, self.style),), self.counts, width)]

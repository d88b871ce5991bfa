"""The list of a review's files, which follows the diff's cursor."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message

from yoker.cards import one_line
from yoker_tui.screens.review.section import FileSection
from yoker_tui.transcript.file_lines import end_of_path
from yoker_tui.transcript.rows import Row, Span, fit, width_of
from yoker_tui.widgets.canvas import Canvas


class FileList(Canvas):
    ground = "surface"

    @dataclass
    class Clicked(Message):
        index: int

    _sections: Sequence[FileSection] = ()
    _current = 0
    _first = 0

    def follow(self, sections: Sequence[FileSection], current: int) -> None:
        self._sections = sections
        self._current = current
        self.repaint()

    def rows(self) -> list[Row]:
        width, height = self.size
        last_page = len(self._sections) - height
        self._first = max(0, min(self._current - height // 2, last_page))
        in_sight = enumerate(self._sections[self._first : self._first + height], self._first)
        return [_row(section, width, index == self._current) for index, section in in_sight]

    def on_click(self, event: events.Click) -> None:
        if self._first + event.y < len(self._sections):
            self.post_message(self.Clicked(self._first + event.y))


def _row(section: FileSection, width: int, is_current: bool) -> Row:
    file = section.file
    comments = [(f" {len(section.comments)}✎", "warning")] if section.comments else []
    counts = section.counts or ((f" {file.remark.partition(' ')[0].rstrip(',')}", "muted"),)
    right = [*comments, *counts, (" ", "")]
    path = end_of_path(one_line(file.path), width - width_of(right) - 3)
    row = fit([_mark(section), (path, "muted" if file.is_seen else "")], right, width)
    if is_current:
        return Row(tuple((text, "accent bold reverse") for text, _ in row.spans))
    return row


def _mark(section: FileSection) -> Span:
    file = section.file
    if file.is_seen:
        return (" ✓ ", "success")
    if file.is_clash:
        return (" ✗ ", "error")
    if file.decides_what_runs:
        return (" ! ", "warning bold")
    return ("   ", "") if file.is_certain else (" ? ", "warning")

"""A list with one highlighted choice, narrowed by what the user types."""

from collections.abc import Sequence

from textual import events
from textual.message import Message

from yoker.record import Record
from yoker_tui.transcript.rows import Row, Spans, fit, width_of
from yoker_tui.widgets.canvas import Canvas
from yoker_tui.widgets.fuzzy import is_subsequence

ROOM_FOR_ASIDES = 36


class Choice(Record):
    """An entry of a menu. `aside` stands at the right edge, and `below` in a second row."""

    value: str
    label: str
    detail: str = ""
    aside: str = ""
    below: Spans = ()
    style: str = ""


def narrowed(choices: Sequence[Choice], query: str) -> list[Choice]:
    """Return the choices that hold every word of `query`, those that start with it first.

    If none does, return those whose label holds its letters in order.
    """
    query = query.casefold().strip()

    def rank(choice: Choice) -> int:
        label = choice.label.casefold()
        if label.lstrip("/").startswith(query.lstrip("/")):
            return 0
        return 1 if query in label else 2

    def matches(choice: Choice) -> bool:
        text = f"{choice.label} {choice.detail} {choice.value}".casefold()
        return all(word in text for word in query.split())

    exact = sorted(filter(matches, choices), key=rank)
    return exact or [c for c in choices if is_subsequence(query.replace(" ", ""), c.label[:80])]


class Menu(Canvas):
    ground = "surface"

    class Chosen(Message):
        """The highlighted choice was clicked."""

    class Highlighted(Message):
        """The highlight has moved, or the choices have changed."""

    class Resized(Message):
        """The number of choices in sight may have changed."""

    choices: Sequence[Choice] = ()
    if_empty = ""
    _index = 0
    _first = 0
    _column = 0
    _rows_per_choice = 1

    @property
    def current(self) -> Choice | None:
        return self.choices[self._index] if self.choices else None

    @property
    def place(self) -> str:
        """A position such as `3 of 40`, if not all choices are in sight."""
        is_cut = len(self.choices) * self._rows_per_choice > self.size.height > 0
        return f"{self._index + 1} of {len(self.choices)}" if is_cut else ""

    def offer(self, choices: Sequence[Choice], start_at: str = "") -> None:
        self.choices = choices
        self._first = 0
        self._column = max((len(choice.label) for choice in choices if choice.detail), default=0)
        self._rows_per_choice = 2 if any(choice.below for choice in choices) else 1
        self._index = next((i for i, choice in enumerate(choices) if choice.value == start_at), 0)
        self.move(0)

    def move(self, step: int) -> None:
        self._index = max(0, min(self._index + step, len(self.choices) - 1))
        self.repaint()
        self.post_message(self.Highlighted())

    def rows(self) -> list[Row]:
        width = self.size.width
        fitting = max(1, self.size.height // self._rows_per_choice)
        if not self.choices:
            return [fit([(f"   {self.if_empty}", "muted")], (), width)]
        self._first = max(min(self._first, self._index), self._index - fitting + 1)
        rows = []
        for index in range(self._first, min(self._first + fitting, len(self.choices))):
            choice = self.choices[index]
            is_current = index == self._index
            label = choice.label[:300].ljust(min(self._column, width // 2))
            left = [(f" › {label}", "bold") if is_current else (f"   {label}", choice.style)]
            if choice.detail:
                left.append((f"  {choice.detail}", "muted"))
            right = [(f" {choice.aside} ", "muted")] if width >= ROOM_FOR_ASIDES else []
            row = fit(left, right, width)
            rows.append(_highlighted(row, width) if is_current else row)
            if self._rows_per_choice > 1:
                rows.append(fit([("     ", ""), *choice.below], (), width))
        return rows

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def on_click(self, event: events.Click) -> None:
        index = self._first + event.y // self._rows_per_choice
        if index < len(self.choices):
            self.move(index - self._index)
            self.post_message(self.Chosen())

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)

    def on_mouse_scroll_down(self) -> None:
        self.move(1)


def _highlighted(row: Row, width: int) -> Row:
    spans = (*row.spans, (" " * (width - width_of(row.spans)), ""))
    return Row(tuple((text, f"{style} accent reverse") for text, style in spans))

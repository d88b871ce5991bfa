"""Text areas whose keys can be given other meanings, and which take pasted text as text."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from textual import events
from textual.geometry import Offset, Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import TextArea

from yoker_tui.terminal import frames
from yoker_tui.text import escape_controls

NEWLINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")
BURST_SECONDS = 0.02  # Letters that follow one another faster than this share a frame.


def typed_form(text: str) -> str:
    """Return `text` with plain newlines, and with its control codes escaped."""
    return escape_controls(text.replace("\r\n", "\n").replace("\r", "\n"))


class Editor(TextArea):
    # In the draft Ctrl+Z suspends. The kitty protocol tells apart what others send as Ctrl+_.
    BINDINGS = [("ctrl+underscore,ctrl+minus,ctrl+slash,ctrl+shift+minus", "undo")]

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder=placeholder, highlight_cursor_line=False, compact=True)
        # An idle app uses no CPU.
        self.cursor_blink = False
        self.match_cursor_bracket = False
        self._echoed_at = 0.0

    def set_text(self, text: str) -> None:
        """Replace everything, in a way that can be undone."""
        self.move_cursor(self.replace(typed_form(text), (0, 0), self.document.end).end_location)

    def render_line(self, y: int) -> Strip:
        # With no room at all, Textual fails to wrap the placeholder.
        return super().render_line(y) if self.content_size.width else Strip.blank(0)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        # In the middle of an undo, Textual asks for this with the cursor past the last line.
        is_stale = self.cursor_location[0] >= self.document.line_count
        return Offset(0, 0) if is_stale else super().scroll_cursor_visible(center, animate)

    def handle(self, key: str) -> bool:
        """Act on a key that has a meaning of its own here, and return whether it has one."""
        return False

    def on_key(self, event: events.Key) -> None:
        if self.handle(event.key):
            event.stop()
            event.prevent_default()
        elif event.is_printable and time.monotonic() - self._echoed_at > BURST_SECONDS:
            self.call_next(self._echo, self.cursor_screen_offset.y)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.text = typed_form(event.text)

    def _echo(self, y: int) -> None:
        """Draw the row that a letter went into. Textual's own frame takes twice as long to come."""
        region = self.region
        area = Region(region.x, y, region.width, 1)
        if self.cursor_screen_offset.y == y and frames.is_uncovered(self, area):
            # This leaves out the text area's own step, which reads all its colours anew.
            strips = Widget.render_lines(self, area.translate(-region.offset))
            frames.draw_at_once(self, area, strips)
            self._echoed_at = time.monotonic()


class Field(Editor):
    """One line of input. The keys that steer its dialog go there, in order with the typing."""

    @dataclass
    class Steered(Message):
        key: str
        text: str

    def __init__(self, placeholder: str, keys: Collection[str] = ()) -> None:
        super().__init__(placeholder)
        self.steering_keys = {"enter", "escape", "ctrl+c", "tab", *keys}
        self.keys_when_empty: Collection[str] = ()
        self.soft_wrap = False

    def handle(self, key: str) -> bool:
        steers = key in self.steering_keys or (key in self.keys_when_empty and not self.text)
        if steers:
            self.post_message(self.Steered(key, self.text))
        return steers

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(event.text.splitlines())

"""Where the user writes: a multi-line draft with history, suggestions and folded pastes."""

import time
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widgets import Static

from yoker_tui.state.history import InputHistory
from yoker_tui.state.keymap import Keymap
from yoker_tui.widgets.editor import NEWLINE_KEYS, Editor, typed_form
from yoker_tui.widgets.pastes import MAX_EDITABLE, TOKEN_OR_CHIP, Pastes
from yoker_tui.widgets.start_screen import StartScreen
from yoker_tui.widgets.suggestions import Suggestions

AFTER_ESCAPE_SECONDS = 1.0
NEVER = float("-inf")


class Composer(Editor):
    label: Static | None = None  # A composer with modes of editing names them here.

    @dataclass
    class Submitted(Message):
        text: str

    @dataclass
    class CommandPressed(Message):
        """A key that is not about the draft, as the name of the command that it stands for."""

        command: str

    def __init__(
        self, history: InputHistory, suggestions: Suggestions, keymap: Keymap, start: StartScreen
    ) -> None:
        super().__init__()
        self.sent = history
        self.pastes = Pastes()
        self.has_queue = False
        self.has_question = False  # A card waits, so Tab goes there even from a draft with text.
        self._menu = suggestions
        self._keymap = keymap
        self._start = start
        self._escaped_at = NEVER
        # This text was put here rather than typed, so it opens no menu.
        self._recalled = ""

    @property
    def full_text(self) -> str:
        return self.pastes.unfold(self.text)

    def set_text(self, text: str) -> None:
        is_huge = len(text) > MAX_EDITABLE
        super().set_text(self.pastes.fold(self.pastes.unfold(text)) if is_huge else text)

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        line.highlight_regex(TOKEN_OR_CHIP, "bold underline")
        return line

    def swap(self, text: str, cursor: tuple[int, int]) -> None:
        """Load another session's draft, without this one's undo steps."""
        self.load_text(typed_form(text))
        self.move_cursor(cursor)
        self._recalled = self.text
        self.sent.add("")

    def restore(self, text: str) -> None:
        """Put back a message that was not delivered, ahead of whatever was typed since."""
        self.set_text(f"{text}\n{self.text}" if self.text else text)
        self._recalled = self.text

    def add_chip(self, chip: str) -> None:
        self._type(f"{chip} ", *self.selection)

    def shelve(self) -> None:
        """Clear the draft; Up brings it back."""
        self.sent.add(self.full_text)
        self.set_text("")

    def handle(self, key: str) -> bool:
        follows_escape = time.monotonic() - self._escaped_at < AFTER_ESCAPE_SECONDS
        self._escaped_at = NEVER
        if self._handle_on_start_screen(key):
            return True
        if key in ("enter", "tab", "up", "down", "escape") and self._handle_in_menu(key):
            return True
        if key in NEWLINE_KEYS or (key == "enter" and follows_escape):
            self._type("\n", *self.selection)
        elif key == "enter":
            self.submit_text(self.full_text)
        elif command := self._command_for(key, follows_escape):
            self.post_message(self.CommandPressed(command))
        elif key in ("up", "down"):
            return self._recall(-1 if key == "up" else 1)
        else:
            is_handled = self._handle_on_paste(key)
            return is_handled or key == "tab"
        return True

    def on_paste(self, event: events.Paste) -> None:
        event.text = self.pastes.fold(typed_form(event.text))

    def on_text_area_selection_changed(self) -> None:
        self.suggest()

    def suggest(self, *, again: bool = False) -> None:
        row, column = self.cursor_location
        line = self.document[row]
        is_one_line = self.document.line_count == 1
        typed = "" if self._recalled and self.text == self._recalled else line[:column]
        self._menu.update(typed, is_one_line and column == len(line), again=again)

    def take_suggestion(self, *, send: bool) -> None:
        if choice := self._menu.current:
            row, _ = self.cursor_location
            ending = " " if self._menu.kind == "command" and not send else ""
            self._type(choice.value + ending, (row, self._menu.start), self.cursor_location)
            if send and self._menu.kind != "path":
                self.submit_text(self.full_text)

    def _command_for(self, key: str, follows_escape: bool) -> str:
        is_empty = self.document.end == (0, 0)
        if key == "escape":
            if is_empty or follows_escape:
                return "stop"
            # With a draft, it may be the start of Esc+Enter.
            self._escaped_at = time.monotonic()
            return "offer-stop"
        if key == "ctrl+c" and not self.selected_text:
            return "interrupt"
        if key == "tab" and self.has_question:
            return "blocks"
        if key in self._keymap.commands or not is_empty:
            return self._keymap.commands.get(key, "")
        if key == "up" and self.has_queue:
            return "withdraw"
        return {"tab": "blocks", "ctrl+d": "quit"}.get(key, "")

    def _handle_on_start_screen(self, key: str) -> bool:
        if self.document.end != (0, 0) or self.sent.is_browsing:
            self._start.steer("")
            return False
        if key == "enter" and (session := self._start.chosen):
            self.post_message(self.Submitted(f"/sessions {session.id}"))
            return True
        return self._start.steer(key)

    def _handle_in_menu(self, key: str) -> bool:
        # Keys can outrun the message that a change sends.
        self.suggest()
        menu = self._menu
        row, column = self.cursor_location
        if menu.current is None:
            return False
        if key == "enter":
            is_typed_out = self.document[row][menu.start : column] == menu.current.value.rstrip()
            if is_typed_out or (menu.kind == "argument" and not menu.was_steered):
                return False
        if key in ("enter", "tab"):
            self.take_suggestion(send=key == "enter")
        elif key == "escape":
            self._recalled = self.text
            self.suggest()
        else:
            menu.move(-1 if key == "up" else 1)
            menu.was_steered = True
        return True

    def _handle_on_paste(self, key: str) -> bool:
        """Unfold a paste's token at Tab, or delete it whole, so that no key can damage it."""
        row, column = self.cursor_location
        span = self.pastes.around(self.document[row], column)
        if span is None or self.selected_text:
            return False
        start, end = span
        token = self.document[row][start:end]
        if key == "tab" and len(self.pastes.unfold(token)) > MAX_EDITABLE:
            self.post_message(self.CommandPressed("editor"))
        elif key == "tab":
            self._type(self.pastes.unfold(token), (row, start), (row, end))
        elif (key in ("backspace", "ctrl+w") and column > start) or (
            key == "delete" and column < end
        ):
            self._type("", (row, start), (row, end))
        else:
            if start < column < end or (key, column) in (("left", end), ("right", start)):
                self.move_cursor((row, start if key == "left" else end))
                return key in ("left", "right")
            return False
        return True

    def _type(self, text: str, start: tuple[int, int], end: tuple[int, int]) -> None:
        self.move_cursor(self.replace(typed_form(text), start, end).end_location)

    def submit_text(self, text: str) -> None:
        if text.strip() or self.has_queue:
            self.sent.add(text)
            self.set_text("")
            self._recalled = ""
            self.post_message(self.Submitted(text if text.strip() else ""))

    def _recall(self, step: int) -> bool:
        """Step through the history, from the draft's first or last row or an untouched entry."""
        navigator = self.navigator
        cursor = self.cursor_location
        at_edge = navigator.is_first_wrapped_line if step < 0 else navigator.is_last_wrapped_line
        is_untouched = self.sent.is_browsing and self.text == self._recalled
        if not (at_edge(cursor) or (is_untouched and cursor == self.document.end)):
            return False
        text = self.sent.step(step, self.full_text)
        if text is not None:
            self.set_text(text)
            self._recalled = self.text
        return text is not None

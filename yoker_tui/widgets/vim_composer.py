"""The composer with Vim's keys. In insert mode it is the usual composer, but for Esc."""

import re

from textual import events
from textual.widgets import Static
from textual.widgets.text_area import Location, Selection

from yoker.text import common_start
from yoker_tui.state.history import InputHistory
from yoker_tui.state.keymap import Keymap
from yoker_tui.vim.grammar import ESCAPE, REDO
from yoker_tui.vim.machine import Vim
from yoker_tui.widgets.composer import Composer
from yoker_tui.widgets.pastes import TOKEN_OR_CHIP
from yoker_tui.widgets.start_screen import StartScreen
from yoker_tui.widgets.suggestions import Suggestions

SPELLED_KEYS = {
    "ctrl+r": REDO,
    "left": "h",
    "right": "l",
    "backspace": "h",
    "delete": "x",
    "home": "0",
    "end": "$",
}
ARROWS = {"up": "k", "down": "j"}
LABELS = {"insert": "INSERT", "normal": "NORMAL", "visual": "VISUAL", "visual line": "V-LINE"}
# The draft holds no surrogate, so these cannot be mistaken for the user's own characters.
FIRST_STAND_IN = 0xD800
STAND_IN = re.compile("[\ud800-\udfff]")


class Atoms:
    """Shows Vim each paste's token and image's chip as one character, which it cannot split."""

    def __init__(self) -> None:
        self._tokens: list[str] = []

    def pack(self, text: str) -> str:
        return TOKEN_OR_CHIP.sub(self._stand_in, text)

    def unpack(self, text: str) -> str:
        return STAND_IN.sub(lambda match: self._tokens[ord(match[0]) - FIRST_STAND_IN], text)

    def _stand_in(self, token: re.Match[str]) -> str:
        if token[0] not in self._tokens:
            self._tokens.append(token[0])
        character = chr(FIRST_STAND_IN + self._tokens.index(token[0]))
        return character if STAND_IN.match(character) else token[0]


class VimComposer(Composer):
    label: Static

    def __init__(
        self, history: InputHistory, suggestions: Suggestions, keymap: Keymap, start: StartScreen
    ) -> None:
        super().__init__(history, suggestions, keymap, start)
        self.label = Static(LABELS["insert"], id="editing", markup=False)
        self._vim = Vim()
        self._atoms = Atoms()
        # This is what the widget showed after Vim's last key. Any other state came from outside.
        self._drawn: tuple[str, Selection] | None = None

    @property
    def selected_text(self) -> str:
        vim = self._vim
        if vim.is_visual and self._drawn == (self.text, self.selection):
            return self._atoms.unpack(vim.text[vim.selection.start : vim.selection.end])
        return super().selected_text

    def swap(self, text: str, cursor: tuple[int, int]) -> None:
        super().swap(text, cursor)
        self._start_afresh()

    def shelve(self) -> None:
        super().shelve()
        self._start_afresh()

    def add_chip(self, chip: str) -> None:
        self._leave_visual()
        super().add_chip(chip)

    def suggest(self, *, again: bool = False) -> None:
        if self._vim.mode == "insert":
            super().suggest(again=again)
        else:
            self._menu.update("", False, again=again)

    def on_key(self, event: events.Key) -> None:
        # Textual goes on to the usual composer's handler, unless the default is prevented.
        if self._handle_in_vim(event.key, event.character if event.is_printable else None):
            event.stop()
            event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        self._leave_visual()

    def _handle_in_vim(self, key: str, character: str | None) -> bool:
        vim = self._vim
        if key == "escape":
            self._start.steer(key)
            if vim.mode == "normal" and not vim.pending:
                self.post_message(self.CommandPressed("stop"))
            self._press(ESCAPE)
        elif vim.mode == "insert":
            return False
        elif character and character in "/!@" and not (self.text or vim.pending):
            self._press("i")
            return False
        elif key in ARROWS and (vim.is_visual or vim.pending):
            self._press(ARROWS[key])
        elif typed := SPELLED_KEYS.get(key, character):
            self._press(typed)
        else:
            if vim.pending:
                self._press(ESCAPE)
            return False
        return True

    def submit_text(self, text: str) -> None:
        super().submit_text(text)
        if not self.text:
            self._start_afresh()

    def _leave_visual(self) -> None:
        if self._vim.is_visual:
            self._press(ESCAPE)

    def _start_afresh(self) -> None:
        self._vim.start_afresh(*self._packed())
        self._drawn = None
        self._show_mode()

    def _packed(self) -> tuple[str, int]:
        before = self.get_text_range((0, 0), self.cursor_location)
        text = self._atoms.pack(self.text)
        # A cursor inside a token is on that token.
        return text, common_start(self._atoms.pack(before), text)

    def _press(self, keys: str) -> None:
        vim = self._vim
        if self._drawn != (self.text, self.selection):
            vim.follow(*self._packed())
        for key in keys:
            vim.press(key)
        text = self._atoms.unpack(vim.text)
        if text != self.text:
            # Wrapping the unchanged start again would make a long draft slow.
            kept = text[: common_start(text, self.text)]
            self.replace(text[len(kept) :], _end_of(kept), self.document.end)
        self.selection = self._vims_selection()
        self._drawn = (self.text, self.selection)
        self._show_mode()
        self.suggest()

    def _vims_selection(self) -> Selection:
        vim = self._vim
        if not vim.is_visual:
            return Selection.cursor(self._location(vim.cursor))
        start, end, is_lines = vim.selection
        if vim.cursor < vim.anchor:
            return Selection(self._location(end), self._location(start))
        # The cursor is drawn on the last character, as in Vim, and not behind it.
        return Selection(self._location(start), self._location(end if is_lines else vim.cursor))

    def _location(self, place: int) -> Location:
        return _end_of(self._atoms.unpack(self._vim.text[:place]))

    def _show_mode(self) -> None:
        vim = self._vim
        self.label.update(vim.pending[-8:] or LABELS[vim.mode], layout=False)
        self.label.set_class(vim.mode != "insert", "-commands")


def _end_of(text: str) -> Location:
    return text.count("\n"), len(text.rpartition("\n")[2])

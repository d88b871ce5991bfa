"""A command's long answer, such as the help, on the whole screen."""

from textual.binding import Binding

from yoker_tui.screens.diff import Sheet
from yoker_tui.transcript.blocks import Listing


class TextScreen(Sheet):
    BINDINGS = [Binding("space", "scroll_pages(1)")]

    def __init__(self, title: str, text: str) -> None:
        super().__init__([Listing(text)])
        self.heading.show(((title, "bold"),))
        self.hints.show((), {"Esc": "close", "↑↓ PgUp PgDn": "scroll"})

"""Dialogs that offer choices, and narrow them as the user types."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Protocol, TypeVar

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen

from yoker_tui.text import escape_controls
from yoker_tui.widgets.bars import ShadedBar
from yoker_tui.widgets.block_view import BlockView
from yoker_tui.widgets.editor import Field
from yoker_tui.widgets.menu import Choice, Menu, narrowed

STEPS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10, "ctrl+r": 1, "tab": 1, "shift+tab": -1}
PAGE_STEPS = {"pageup": -1, "pagedown": 1}
MAX_WIDTH = 80
SHORT_ROWS = 10
MAX_CHOICES = 24
Result = TypeVar("Result")


class ShowDialog(Protocol):
    """A function that shows a dialog, and returns its result once it closes."""

    def __call__(self, screen: Screen[Result], /) -> Awaitable[Result]: ...


class Dialog(ModalScreen[Result]):
    """The base of every screen that lies over the main one."""

    def frame(self, title: str, keys: str = "") -> Vertical:
        self._frame = Vertical(classes="dialog")
        self.retitle(title)
        self.offer_keys(keys)
        return self._frame

    def fit(self, width: int, height: int) -> None:
        """Size the parts to the room that the frame has for them."""

    def on_mount(self) -> None:
        self.on_resize()

    def on_resize(self) -> None:
        width, height = self.app.size
        # This is the spacing in app.tcss, and a row below.
        spacing = 0 if height < SHORT_ROWS else 5
        self.fit(min(width, MAX_WIDTH) - 2, height - 2 - spacing)

    def offer_keys(self, keys: str) -> None:
        self._frame.border_subtitle = Content(keys) if keys else None

    def retitle(self, title: str) -> None:
        self._frame.border_title = Content(escape_controls(title))

    def close(self, result: Result) -> None:
        # A second Enter may already be on its way.
        if self.is_active:
            self.dismiss(result)


class Picker(Dialog[str | None]):
    """A field that filters a list. Its result is the chosen value, or None.

    Its keys come through the field and not through BINDINGS, so that each one acts on the text
    that was typed before it.
    """

    KEYS = "Enter choose · Esc close"

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        current: str = "",
        *,
        keys: Collection[str] = (),
        on_move: Callable[[str], None] = lambda value: None,
    ) -> None:
        super().__init__()
        self.menu = Menu()
        self.menu.if_empty = "Nothing matches." if choices else "Nothing here yet."
        self.menu.offer(choices, current)
        self.field = Field("Type to filter", {*STEPS, *keys})
        self.choices = choices
        self.heading = title
        self.filter = ""
        self._on_move = on_move

    def compose(self) -> ComposeResult:
        with self.frame(self.heading):
            yield self.field
            yield self.menu

    def fit(self, width: int, height: int) -> None:
        self.menu.styles.height = max(1, min(len(self.choices), height - 1, MAX_CHOICES))

    def replace_choices(self, choices: Sequence[Choice]) -> None:
        self.choices = choices
        kept = self.menu.current
        self.menu.offer(narrowed(choices, self.filter), kept.value if kept else "")

    def filter_changed(self) -> None:
        self.menu.offer(narrowed(self.choices, self.filter))

    async def steer(self, key: str) -> None:
        """Act on a key that the field has passed on."""
        if key in STEPS:
            self.menu.move(STEPS[key])
        elif key != "enter":
            self.close(None)
        elif self.menu.current:
            self.close(self.menu.current.value)

    def on_text_area_changed(self) -> None:
        self._set_filter(self.field.text)

    async def on_field_steered(self, message: Field.Steered) -> None:
        self._set_filter(message.text)
        await self.steer(message.key)

    async def on_menu_chosen(self) -> None:
        await self.steer("enter")

    def on_menu_highlighted(self) -> None:
        self.on_menu_resized()
        self.highlighted()

    def on_menu_resized(self) -> None:
        place = self.menu.place
        self.offer_keys(f"{place} · {self.KEYS}" if place else self.KEYS)

    def highlighted(self) -> None:
        """Follow the highlight, which has moved."""
        if self.menu.current and self.is_active:
            self._on_move(self.menu.current.value)

    def _set_filter(self, text: str) -> None:
        if text != self.filter:
            self.filter = text
            self.filter_changed()


class SplitPicker(Picker):
    """Full screen, with a preview of the highlighted choice, which PgUp and PgDn scroll."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]
    # The other keys are in `hints`.
    KEYS = "Esc close"

    def __init__(self, title: str, keys: Collection[str] = ()) -> None:
        super().__init__(title, [], keys=keys)
        self.preview = BlockView()
        self.hints = ShadedBar()

    def compose(self) -> ComposeResult:
        with self.frame(self.heading):
            yield self.field
            with Container():
                yield self.menu
                yield self.preview
            yield self.hints

    def fit(self, width: int, height: int) -> None:
        """Do nothing, since it takes the whole screen."""

    async def steer(self, key: str) -> None:
        if key in PAGE_STEPS:
            self.preview.scroll_pages(PAGE_STEPS[key])
        else:
            await super().steer(key)

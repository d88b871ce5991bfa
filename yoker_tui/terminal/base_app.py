"""Textual's App, with our driver, our order of keys, and a crash report that shows no secret."""

import traceback
from collections.abc import Container

from rich.console import RenderableType
from textual import events
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.app import App
from textual.driver import Driver
from textual.screen import Screen

from yoker_tui.terminal.key_order import ORDERED_EVENTS, KeyOrder, is_typing
from yoker_tui.terminal.output import Output

CRASHED = "Stopped by a fault in Yoker itself. `yoker --continue` goes on with a saved session."


class TerminalApp(App[str], inherit_bindings=False):
    """The base of the app. Its result is why it could not start or go on, if it could not."""

    # If this is set, any other key that comes with Alt is read as Esc and then that key.
    alt_keys: Container[str] | None = None

    def __init__(self, *, ansi_color: bool | None = None) -> None:
        super().__init__(ansi_color=ansi_color)
        self.key_order = KeyOrder(lambda: self.screen)

    def get_driver_class(self) -> type[Driver]:
        from yoker_tui.terminal.driver import TerminalDriver

        return TerminalDriver

    def refresh_css(self, animate: bool = True) -> None:
        """Until there are widgets, only take the theme. Textual would parse every rule twice."""
        if self.is_running and self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())

    @property
    def _output(self) -> Output | None:
        """The way to the terminal. A headless app has none."""
        return getattr(self._driver, "output", None)

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def flush_frame(self) -> None:
        if self._output:
            self._output.flush()

    def on_mount(self) -> None:
        self.run_worker(self.key_order.run(self.route_input))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, ORDERED_EVENTS) and not event.is_forwarded:
            self.key_order.waiting.put_nowait(event)
        else:
            await super().on_event(event)

    async def route_input(self, event: events.Event) -> None:
        """Hand a key, a paste or a change of focus to Textual, now that its turn has come."""
        if isinstance(event, events.Key | events.Paste):
            # A dropped file is pasted into a window that has no focus.
            self.app_focus = True
            # Textual leaves nothing focused after a click past the edge.
            if self.focused is None:
                self.screen.focus_next("Editor, Input")
        if self.focused and is_typing(event, self.focused):
            # No binding can take this key, and Textual would copy them all to find that out.
            self.focused._forward_event(event)
        else:
            await super().on_event(event)

    def on_resize(self, event: events.Resize) -> None:
        """Redraw a window that is back at its size. Textual would not, though its text was cut."""
        if self._output:
            self._output.forget()
        if self.screen_stack and event.size == self.screen.size:
            self.screen.refresh()

    def on_app_focus(self) -> None:
        """Draw everything for a user who comes back, whatever was written here meanwhile."""
        if self._output:
            self._output.redraw()

    def _display(self, screen: Screen[object], renderable: RenderableType | None) -> None:
        """Hand an update to our output. Textual would write all of it, and at once."""
        output = self._output
        if output is None:
            super()._display(screen, renderable)
        elif isinstance(renderable, LayoutUpdate | ChopsUpdate) and not self._batch_count:
            output.is_synchronized = self._sync_available
            output.show(renderable, self.size, self.cursor_position)

    def _fatal_error(self) -> None:
        """End with a plain traceback. Textual's own shows local variables, which may hold a key."""
        self.exit(self.return_value or f"{CRASHED}\n{traceback.format_exc()}", return_code=1)
        self._close_messages_no_wait()

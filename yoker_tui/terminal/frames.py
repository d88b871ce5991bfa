"""Drawing from outside Textual's own cycle of messages and refreshes."""

from collections.abc import Sequence

from textual._compositor import LayoutUpdate
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from yoker_tui.terminal.base_app import TerminalApp


def is_uncovered(widget: Widget, area: Region) -> bool:
    """Return whether `widget` is all that shows in `area` of the screen, and may draw now."""
    screen = widget.screen
    if not screen.is_active or widget.app._batch_count:
        return False
    # The foremost widget comes first.
    for other, (region, clip) in screen._compositor.visible_widgets.items():
        if region.overlaps(area):
            return other is widget and clip.contains_region(area)
    return False


def draw(widget: Widget, area: Region, strips: Sequence[Strip]) -> None:
    """Send `strips` to `area` of the terminal, past the compositor."""
    widget.app._display(widget.screen, LayoutUpdate([[strip] for strip in strips], area))


def draw_at_once(widget: Widget, area: Region, strips: Sequence[Strip]) -> None:
    """Draw, and let nothing else run until the terminal has it."""
    draw(widget, area, strips)
    assert isinstance(widget.app, TerminalApp)
    widget.app.flush_frame()


def report_crash(widget: Widget, error: Exception) -> None:
    """End the app as an error in one of `widget`'s message handlers would."""
    widget.app._handle_exception(error)

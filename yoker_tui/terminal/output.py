"""Takes Textual's updates, and sends the newest picture whenever the terminal can take one."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Iterator

from rich.color import ColorSystem
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.geometry import Offset, Size
from textual.strip import Strip

from yoker_tui.terminal.cells import Grid
from yoker_tui.terminal.link import Link
from yoker_tui.terminal.painter import Painter

BEGIN_FRAME = "\x1b[?2026h"
END_FRAME = "\x1b[?2026l"
RETRY_SECONDS = 0.05
# Nothing tells us when another program writes to the terminal, so now and then all is drawn.
REDRAW_SECONDS = 30


class Output:
    """Frames are never queued: one that cannot be sent now is merged into the next."""

    def __init__(
        self,
        write: Callable[[str], None],
        is_blocked: Callable[[], bool],
        await_writes: Callable[[], None],
        on_error: Callable[[Exception], None],
        colors: ColorSystem,
    ) -> None:
        self.is_synchronized = False
        self._write = write
        self._is_blocked = is_blocked
        self._await_writes = await_writes
        self._on_error = on_error
        self._loop = asyncio.get_running_loop()
        self._grid = Grid(colors)
        self._cursor = Offset()
        # GNU screen erases to the default background. tmux may go by its name, but does not.
        is_screen = os.environ.get("TERM", "").startswith("screen") and "TMUX" not in os.environ
        self._painter = Painter(erases_in_color=not is_screen)
        self._redrawn_at = time.monotonic()
        # There is no link while another program has the terminal.
        self._link: Link | None = None
        self._answered = threading.Event()
        self._due: asyncio.Handle | None = None
        self._retry: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._link = Link()
        self._answered.clear()
        # With no frame ahead of it, this question measures the bare round trip.
        self._write(self._link.ask(time.monotonic()))
        self.forget()

    def stop(self) -> None:
        """Send no more, and wait for an answer on its way, or the shell would get it as keys."""
        if self._link:
            self._answered.wait(self._link.patience(time.monotonic()))
        self._link = None

    def show(self, update: LayoutUpdate | ChopsUpdate, size: Size, cursor: Offset) -> None:
        if size != self._grid.size:
            self._grid.resize(size)
            self.forget()
        for x, y, strip in _placed_strips(update):
            self._grid.put(x, y, strip)
        self._cursor = size.clamp_offset(cursor)
        self._send_soon()

    def flush(self) -> None:
        """Send the frame that is due, ahead of all else that the event loop has to do."""
        if self._due:
            self._due.cancel()
            self._send()
            self._await_writes()

    def forget(self) -> None:
        """Have the next frame draw everything, since the screen may have been disturbed."""
        self._painter.forget()
        self._redrawn_at = time.monotonic()

    def redraw(self) -> None:
        self.forget()
        self._send_soon()

    def on_answer(self) -> None:
        """Take the terminal's answer. The thread that reads input calls this."""
        self._answered.set()
        self._loop.call_soon_threadsafe(self._take_answer, time.monotonic())

    def _take_answer(self, now: float) -> None:
        if self._link:
            self._link.take_answer(now)
        if self._retry:
            self._send_soon()

    def _send_soon(self) -> None:
        """Let all the updates of this turn of the event loop go in one frame."""
        if self._due is None:
            self._due = self._loop.call_soon(self._send)

    def _send(self) -> None:
        self._due = None
        if self._retry:
            self._retry.cancel()
            self._retry = None
        try:
            if self._link and self._grid.size and not self._send_frame(self._link):
                self._retry = self._loop.call_later(RETRY_SECONDS, self._send_soon)
        except Exception as error:
            # The event loop would drop the error, and leave the screen frozen.
            self._on_error(error)

    def _send_frame(self, link: Link) -> bool:
        """Send as much as the terminal can take now, and return whether that was all."""
        if self._is_blocked():
            return False
        now = time.monotonic()
        if now - self._redrawn_at > REDRAW_SECONDS and not link.is_slow:
            self.forget()
        frame = self._painter.paint(self._grid.lines, self._cursor, link.room(now))
        if frame:
            if self.is_synchronized:
                frame = f"{BEGIN_FRAME}{frame}{END_FRAME}"
            if question := link.send(len(frame.encode(errors="replace")), now):
                self._answered.clear()
            self._write(frame + question)
        return self._painter.shows(self._grid.lines)


def _placed_strips(update: LayoutUpdate | ChopsUpdate) -> Iterator[tuple[int, int, Strip]]:
    if isinstance(update, LayoutUpdate):
        for y, strips in enumerate(update.strips, update.region.y):
            x = update.region.x
            for strip in strips:
                yield x, y, strip
                x += strip.cell_length
        return
    for y, left, right in update.spans:
        for (x, chop), end in zip(update.chops[y].items(), update.chop_ends[y], strict=False):
            if chop is not None and x < right and end > left:
                yield x, y, chop

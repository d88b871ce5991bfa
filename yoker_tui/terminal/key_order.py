"""Lets each key take effect before the next one is routed.

Textual routes a key as it arrives, while what the last one did, such as moving the focus or
opening a dialog, may still be under way. Over a slow link keys come in bursts, and the word
meant for a search would land in the draft and be sent.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from textual import events
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import TextArea

ORDERED_EVENTS = (events.Key, events.Paste, events.AppFocus, events.AppBlur)
# A key has taken effect once no message has waited for this many steps of the event loop.
IDLE_STEPS = 8
MAX_WAIT_SECONDS = 2

# The type of `KeyOrder.held`.
HoldKeys = Callable[[], contextlib.AbstractContextManager[None]]


def is_typing(event: events.Event, focused: Widget | None) -> bool:
    """Return whether `event` is a letter for a text area."""
    return isinstance(event, events.Key) and event.is_printable and isinstance(focused, TextArea)


class KeyOrder:
    """The queue of input events that have not been routed yet."""

    def __init__(self, active_screen: Callable[[], Screen[Any]]) -> None:
        self.waiting: asyncio.Queue[events.Event] = asyncio.Queue()
        self._active_screen = active_screen
        self._holds = 0
        self._released = asyncio.Event()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Make keys wait a moment, since the place that they are meant for is on its way."""
        self._holds += 1
        self._released.clear()
        try:
            yield
        finally:
            self._holds -= 1
            if not self._holds:
                self._released.set()

    async def run(self, route: Callable[[events.Event], Awaitable[None]]) -> None:
        """Pass each event to `route`, for as long as the app runs."""
        is_settled = True
        while True:
            event = await self.waiting.get()
            if not is_settled:
                await self._settle()
            # A letter in a text area moves no focus, so the next key need not wait for it.
            is_settled = is_typing(event, self._active_screen().focused)
            await route(event)

    async def _settle(self) -> None:
        """Wait until nothing holds the keys and the screen is idle, or the time is up."""
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        idle_steps = 0
        while idle_steps < IDLE_STEPS and time.monotonic() < deadline:
            if self._holds:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._released.wait(), deadline - time.monotonic())
                idle_steps = 0
            await asyncio.sleep(0)
            idle_steps = idle_steps + 1 if self._is_idle() else 0

    def _is_idle(self) -> bool:
        # Textual has no signal for this, so each queue is looked at.
        screen = self._active_screen()
        if self._holds or not screen.is_mounted:
            return False
        nodes = (screen.app, screen, *screen.walk_children())
        return not any(node.message_queue_size for node in nodes)

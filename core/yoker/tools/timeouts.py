"""A time limit that does not count the time that the user takes over a question."""

import asyncio
import contextlib
from collections.abc import Iterator


class PausableTimeout:
    """A time limit that is paused while any question waits for the user."""

    def __init__(self, limit: asyncio.Timeout) -> None:
        self._limit = limit
        self._waiting = 0
        self._seconds_left = 0.0

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        now = asyncio.get_running_loop().time
        self._waiting += 1
        if self._waiting == 1 and not self._limit.expired():
            self._seconds_left = (self._limit.when() or 0) - now()
            self._limit.reschedule(None)
        try:
            yield
        finally:
            self._waiting -= 1
            if not self._waiting and not self._limit.expired():
                self._limit.reschedule(now() + self._seconds_left)

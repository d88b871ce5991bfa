"""Keeps looking for a secret that has come into view of a running command."""

import asyncio
from collections.abc import Callable

POLL_SECONDS = 0.1


class SecretWatch:
    """`find_exposed` returns the path of such a secret. It is None for an unconfined command."""

    def __init__(self, find_exposed: Callable[[], str] | None = None) -> None:
        self.exposed = ""
        self._find_exposed = find_exposed
        self._on_exposed: Callable[[], None] = lambda: None
        self._timer: asyncio.TimerHandle | None = None

    def start(self, on_exposed: Callable[[], None]) -> None:
        self._on_exposed = on_exposed
        if self._find_exposed:
            self._timer = asyncio.get_running_loop().call_later(POLL_SECONDS, self._poll)

    def is_intact(self) -> bool:
        """Look now, and call `on_exposed` if this is the first time that a secret is in view."""
        if self._find_exposed and not self.exposed:
            self.exposed = self._find_exposed()
            if self.exposed:
                self._on_exposed()
        return not self.exposed

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _poll(self) -> None:
        if self.is_intact():
            self.start(self._on_exposed)

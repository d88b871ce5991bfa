"""Tokens that arrive together go to the clients as one piece. None waits for a later one."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from yoker import events
from yoker.hub.session import LiveSession

Chunk = events.ContentChunkEvent | events.ThinkingChunkEvent
Observer = Callable[[LiveSession, events.Event], None]


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """They are of one kind, since a start event stands between chunks of two."""
    text = "".join(chunk.text for chunk in chunks)
    return replace(chunks[-1], text=text) if len(chunks) > 1 else chunks[0]


class Gatherer:
    """Passes events on in order. Chunks are held until the loop's next step."""

    def __init__(self, *observers: Observer) -> None:
        self._observers = observers
        self._held: dict[LiveSession, list[Chunk]] = {}

    def __call__(self, session: LiveSession, event: events.Event) -> None:
        if not isinstance(event, Chunk):
            self._release(session)
            self._tell(session, event)
        elif session in self._held:
            self._held[session].append(event)
        else:
            self._held[session] = [event]
            asyncio.get_running_loop().call_soon(self._release, session)

    def _release(self, session: LiveSession) -> None:
        if chunks := self._held.pop(session, None):
            self._tell(session, joined(chunks))

    def _tell(self, session: LiveSession, event: events.Event) -> None:
        for observer in self._observers:
            observer(session, event)

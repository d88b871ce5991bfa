"""What a client that joins a live session has missed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from yoker import events
from yoker.context import ContextManager
from yoker.hub.turn_changes import replay_with_counts

Chunk = events.ContentChunkEvent | events.ThinkingChunkEvent


class Journal:
    """The stored messages up to the latest piece of work, and the events from there on."""

    def __init__(self, start: events.SessionStartEvent, context: ContextManager) -> None:
        self._start = start
        self._context = context
        self._stored = len(context.messages)
        self._state: dict[type, events.Event] = {events.QueueEvent: events.QueueEvent(())}
        self._events: list[events.Event] = []
        self._chunks: list[Chunk] = []

    def record(self, event: events.Event) -> None:
        if isinstance(event, Chunk):  # A start event stands between chunks of two kinds.
            self._chunks.append(event)
            return
        self._join_chunks()
        settings = self._state.get(events.SettingsEvent)
        if isinstance(event, events.RequestEvent) and isinstance(settings, events.SettingsEvent):
            self._state[type(settings)] = replace(settings, context_tokens=event.context_tokens)
        match event:
            case (
                events.SettingsEvent()
                | events.QueueEvent()
                | events.JobsEvent()
                | events.UndoneEvent()
                | events.CostEvent()
                | events.PromptsEvent()
            ):
                self._state[type(event)] = event
            case events.ActivityEvent(activity) if activity:
                self._stored = len(self._context.messages)
                self._events = [event]
            case events.TurnEndEvent():  # A message goes back into a draft once, when it fails.
                self._events.append(replace(event, withdrawn=False))
            case events.ToolProgressEvent() | events.ProgressEvent() if self._repeats(event):
                self._events[-1] = event
            case _:
                self._events.append(event)

    def so_far(self) -> Iterator[events.Event]:
        """Return the session's events up to now. They may be read later, in another thread.

        Like the hub's own history, they end with the settings and the jobs.
        """
        self._join_chunks()
        return chain(
            (self._start, events.ActivityEvent("")),
            replay_with_counts(self._context, self._stored),
            (*self._events, *self._state.values()),
        )

    def _repeats(self, event: events.Event) -> bool:
        last = self._events[-1] if self._events else None
        same_call = getattr(last, "call_id", "") == getattr(event, "call_id", "")
        return type(last) is type(event) and same_call

    def _join_chunks(self) -> None:
        if self._chunks:
            text = "".join(chunk.text for chunk in self._chunks)
            self._events.append(replace(self._chunks[-1], text=text))
            self._chunks = []

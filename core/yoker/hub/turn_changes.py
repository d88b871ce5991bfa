"""What the end of each turn says of its file changes, live and in a replay."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from yoker import events
from yoker.context import ContextManager
from yoker.context.replay import replay
from yoker.errors import StorageError
from yoker.review.scopes import undone_turns
from yoker.review.state import ChangeCount


def with_count(end: events.TurnEndEvent, count: ChangeCount) -> events.TurnEndEvent:
    return replace(
        end, changed_files=count.files, added_lines=count.added, removed_lines=count.removed
    )


def stored_counts(context: ContextManager) -> Mapping[int, ChangeCount]:
    try:
        return context.review.state.counts
    except StorageError:  # The review says what is damaged.
        return {}


def store_count(context: ContextManager, turn: int, count: ChangeCount) -> None:
    """Keep a turn's count, since working out those of all turns would hold up a resume."""
    store = context.review
    with contextlib.suppress(StorageError):  # Only a replay would miss it.
        store.save(replace(store.state, counts=store.state.counts | {turn: count}))


def replay_with_counts(context: ContextManager, end: int | None = None) -> Iterator[events.Event]:
    """Replay the messages before `end`. The result may be read later, in another thread."""
    counts = stored_counts(context)
    by_place = {place: counts[id] for place, id in enumerate(context.ids) if id in counts}
    return _counted(replay(context.messages[:end]), by_place)


def undone_event(context: ContextManager) -> events.UndoneEvent:
    try:
        turns = undone_turns(context.checkpoints)
    except StorageError:  # The conversation goes on without its journal, and /undo says why.
        turns = set()
    return events.UndoneEvent(tuple(place for place, id in enumerate(context.ids) if id in turns))


def _counted(
    history: Iterable[events.Event], counts: Mapping[int, ChangeCount]
) -> Iterator[events.Event]:
    count = None
    for event in history:
        if isinstance(event, events.TurnStartEvent):
            count = counts.get(event.index)
        if isinstance(event, events.TurnEndEvent) and count:
            yield with_count(event, count)
            count = None
        else:
            yield event

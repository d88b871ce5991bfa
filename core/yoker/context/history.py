"""The one place where history is made fit to send."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from yoker.context.shortening import blanked, cut
from yoker.messages import Message, ToolCall, later_rounds, result_of

SUMMARY_HEADING = "This is a summary of the conversation so far. Go on from it."
INTERRUPTED = "Interrupted: this call may or may not have run. Check before you rely on it."


def with_every_result(messages: Iterable[Message]) -> Iterator[Message]:
    """Yield the messages with exactly one result for each call, whatever a crash has left."""
    waiting: dict[str, ToolCall] = {}
    for message in messages:
        if message.role == "tool":
            if waiting.pop(message.call_id, None):
                yield message
            continue
        while waiting:
            oldest = next(iter(waiting))
            yield result_of(waiting.pop(oldest), "cancelled", INTERRUPTED)
        if message.role == "assistant":
            for call in message.tool_calls:
                waiting[call.id] = call
        yield message
    yield from (result_of(call, "cancelled", INTERRUPTED) for call in waiting.values())


def in_window(messages: Sequence[Message]) -> list[Message]:
    """Return the conversation as the model has it: from its last summary on, and shortened."""
    return [message for _, message in placed_in_window(messages)]


def placed_in_window(messages: Sequence[Message]) -> list[tuple[int, Message]]:
    """Return what `in_window` does, each message with its place in `messages`."""
    placed = []
    summary: list[tuple[int, Message]] = []
    first = 0
    first_whole = 0  # The messages before this place are blanked.
    cuts: list[tuple[int, int]] = []  # Each has the first place that it is for, and a length.
    is_rewritten = False
    for place in reversed(range(len(messages))):
        if place < first:
            break
        message = messages[place]
        if message.compacts or message.blanks:
            is_rewritten = True
            if message.cut_to:
                cuts.append((place - message.kept, message.cut_to))
            if message.blanks:
                first_whole = max(first_whole, place - message.kept)
            elif not summary:
                summary = [(place, message)]
                first = place - message.kept
            continue
        if is_rewritten:
            cuts = [(start, length) for start, length in cuts if start <= place]
            cut_to = min((length for _, length in cuts), default=0)
            message = _shortened(message, place < first_whole, cut_to)
        placed.append((place, message))
    return summary + placed[::-1]


def _shortened(message: Message, is_old: bool, cut_to: int) -> Message:
    if message.replay:  # A signature is bound to the history as it was.
        message = replace(message, replay="")
    if is_old:
        message = blanked(message)
    return cut(message, cut_to) if cut_to else message


def repair(messages: Sequence[Message]) -> list[Message]:
    """Return what the model is sent. A longer history only extends it, so prompt caches hold."""
    return [
        _as_sent(message) if message.role == "user" else message
        for message in with_every_result(in_window(messages))
        if message.role != "assistant" or message.tool_calls or message.content.strip()
    ]


def notes_in_window(messages: Sequence[Message]) -> list[Message]:
    return [message for message in in_window(messages) if message.note]


class RoundCache:
    """Applies a function such as `repair` to a growing conversation, once for each round."""

    def __init__(self, convert: Callable[[Sequence[Message]], Sequence[Message]]) -> None:
        self._convert = convert
        self._known: list[Message] = []
        self._result: list[Message] = []

    def __call__(self, messages: Sequence[Message]) -> Sequence[Message]:
        new = later_rounds(self._known, messages)
        if new is None or any(message.compacts or message.blanks for message in new):
            new = messages
            self._known = []
            self._result = []
        self._result = [*self._result, *self._convert(new)]
        self._known += new
        return self._result


def _as_sent(message: Message) -> Message:
    if message.compacts:
        content = f"{SUMMARY_HEADING}\n\n{message.content}"
        message = Message("user", content, message.attached, note=True)
    if not message.attached:
        return message
    content = "\n\n".join(filter(None, (message.content, message.attached)))
    return replace(message, content=content, attached="")

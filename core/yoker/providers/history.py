"""A conversation that any model may have written, made valid for the one that is asked now."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from yoker.messages import Image, Message, ToolCall

NO_VISION = "[An image was left out here: this model cannot see images. Tell the user.]"
IMAGES_OF_RESULTS = "[These are the images of the tool results above, in their order.]"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def adapted(
    messages: Iterable[Message], model: str, *, vision: bool, replays: bool
) -> Iterator[Message]:
    """Yield the messages without another model's reasoning, or images that this cannot see."""
    for message in messages:
        if message.model != model and (message.replay or message.thinking):
            message = replace(message, replay="", thinking="")
        if message.replay and not replays:
            message = replace(message, replay="")
        if message.images and not vision:
            message = replace(message, content=f"{message.content}\n\n{NO_VISION}", images=())
        yield message


def images_after_results(messages: Iterable[Message]) -> Iterator[Message]:
    """Move the images of a round's results into a user's message, which follows all of them.

    This is for a protocol whose results hold only text.
    """
    images: tuple[Image, ...] = ()
    for message in messages:
        if message.role != "tool" and images:
            yield Message("user", IMAGES_OF_RESULTS, images=images, note=True)
            images = ()
        if message.role == "tool" and message.images:
            images += message.images
            message = replace(message, images=())
        yield message
    if images:
        yield Message("user", IMAGES_OF_RESULTS, images=images, note=True)


def portable(
    messages: Iterable[Message], model: str, taken: set[str], *, short: bool = False
) -> Iterator[Message]:
    """Yield the messages with call ids and tool names that every server accepts.

    Mistral wants its ids `short`. A new id depends only on what precedes it, so prompt caches hold.
    `taken` has the ids of the earlier rounds, and gets those of these.
    """
    accepted = re.compile(r"[A-Za-z0-9]{9}" if short else r"[A-Za-z0-9_-]{1,40}")
    taken.add("")
    sent_as: dict[str, str] = {}
    for message in messages:
        if message.tool_calls:
            calls = []
            own = message.model == model and not short  # Some models need their own odd ids back.
            for call in message.tool_calls:
                fits = call.id not in taken and (own or accepted.fullmatch(call.id))
                sent_as[call.id] = call.id if fits else digest([call.id, len(taken)])[:9]
                taken.add(sent_as[call.id])
                calls.append(ToolCall(sent_as[call.id], _valid_name(call.name), call.arguments))
            message = replace(message, tool_calls=tuple(calls))
        elif message.role == "tool":
            call_id = sent_as.get(message.call_id, message.call_id)
            message = replace(message, call_id=call_id, tool_name=_valid_name(message.tool_name))
        yield message


def _valid_name(name: str) -> str:
    """Return a valid tool name. A hosted model refuses a whole history for an invalid one."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return (name if re.match(r"[A-Za-z_]", name) else f"_{name}")[:64]


@dataclass
class Slot:
    """One part of a reply: what the server wants back with it, and what of the message it held.

    The text and the calls stay in the message alone, so they may be corrected there.
    """

    kept: dict[str, Any]
    characters: int = 0
    call: bool = False


def pack(slots: list[Slot], **more: Any) -> str:
    """Return the `replay` text of a reply, or "" if the server wants nothing back."""
    if not (any(slot.kept for slot in slots) or any(more.values())):
        return ""
    packed = {"slots": [[s.kept, s.characters, s.call] for s in slots], **more}
    return json.dumps(packed, allow_nan=False)  # No server would take NaN back.


def unpack(message: Message) -> tuple[list[Slot], dict[str, Any]]:
    """Return the slots and the other fields that `pack` stored in a message."""
    try:
        more = json.loads(message.replay or "{}")
        return [Slot(*slot) for slot in more.pop("slots", ())], more
    except (ValueError, TypeError, AttributeError):  # The log was edited by hand.
        return [], {}


def parts(message: Message, slots: list[Slot]) -> Iterator[tuple[dict[str, Any], str | ToolCall]]:
    """Yield a reply's parts in their order: what was kept of each, and its text or call.

    A part that is only reasoning has the empty text.
    """
    text = message.content
    calls = list(message.tool_calls)
    texts_left = sum(1 for slot in slots if slot.characters)
    for slot in slots:
        if slot.characters:
            texts_left -= 1
            length = slot.characters if texts_left else len(text)
            piece = text[:length]
            text = text[length:]
            if piece:
                yield slot.kept, piece
        elif not slot.call:
            yield slot.kept, ""
        elif calls:
            yield slot.kept, calls.pop(0)
    if text:
        yield {}, text
    for call in calls:
        yield {}, call

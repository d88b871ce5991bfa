"""Each request holds the whole history. This keeps its JSON, so a round encodes only itself."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from yoker.messages import Message, later_rounds, well_formed


class JsonArray(list[bytes]):
    """A field of a request's body, whose items are JSON already."""


def to_json(value: object) -> bytes:
    return well_formed(json.dumps(value, ensure_ascii=False)).encode()


def body_to_json(body: dict[str, Any]) -> bytes:
    pieces = [b"{"]
    for name, value in body.items():
        pieces += (b", " if len(pieces) > 1 else b"", to_json(name), b": ")
        if isinstance(value, JsonArray):
            pieces += (b"[", b", ".join(value), b"]")
        else:
            pieces.append(to_json(value))
    return b"".join([*pieces, b"}"])


@dataclass
class HistoryEncoder(ABC):
    """Encodes one history for one protocol, a few rounds at a time.

    The fields that compare must hold all that the result depends on. The others carry what a later
    round has to know of the earlier ones.
    """

    model: str
    call_ids: set[str] = field(default_factory=set, init=False, compare=False)

    @abstractmethod
    def encode(self, messages: Iterable[Message]) -> Iterable[dict[str, Any]]:
        """Return the items for `messages`, which follow those of the last call."""


Encoder = TypeVar("Encoder", bound=HistoryEncoder)


class EncodedHistory:
    """The messages of a conversation's last request, with their JSON."""

    def __init__(self) -> None:
        self._settings: tuple[HistoryEncoder, object] | None = None
        self._messages: list[Message] = []
        self._items: list[bytes] = []

    def update(
        self,
        messages: Sequence[Message],
        encoder: Encoder,
        adapt: Callable[[Sequence[Message]], Iterable[Message]],
        adapted_to: object,
    ) -> tuple[JsonArray, Encoder]:
        """Return the items for `messages`, and the encoder that has seen them all.

        That is the last request's encoder if it equals this one, `adapted_to` is the same, and the
        history has only grown by whole rounds.
        """
        new = later_rounds(self._messages, messages)
        if new is not None and self._settings and self._settings == (encoder, adapted_to):
            encoder = self._settings[0]
        else:
            new = messages
            self._messages = []
            self._items = []
        self._settings = None  # After a failure halfway, the next request starts over.
        self._items += map(to_json, encoder.encode(adapt(new)))
        self._messages += new
        self._settings = (encoder, adapted_to)
        return JsonArray(self._items), encoder

"""The interface between the agent and a model."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import field
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from yoker.messages import Message, ToolCall
from yoker.model_info import ModelInfo
from yoker.providers.encoded_history import EncodedHistory
from yoker.record import Record


class ToolSpec(Record):
    """A tool as the model is told of it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class Request(Record):
    """What a model is asked for one reply."""

    model: ModelInfo
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    think: bool
    reasoning: str = ""  # It is one of the model's levels; "" leaves it to the server.
    max_tokens: int | None = None  # It outranks the user's limit on the reply.
    # The requests of one conversation share this, so that each message is encoded once.
    encoded: EncodedHistory = field(default_factory=EncodedHistory, compare=False, repr=False)


class TextDelta(NamedTuple):
    text: str


class ThinkingDelta(NamedTuple):
    text: str


class Finish(NamedTuple):
    """The end of a complete reply, with its figures."""

    reason: Literal["stop", "length", "refusal"] = "stop"
    input_tokens: int = 0
    output_tokens: int = 0
    duration_ms: int = 0  # It counts the output alone.
    replay: str = ""  # It is kept as `Message.replay`.
    # These four are as in `Usage`.
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float | None = None
    unpriced: int = 0
    model: str = ""  # The server says that this model has answered.


Words = TextDelta | ThinkingDelta
Delta = Words | ToolCall | Finish


class Provider(Protocol):
    """A source of models. Every method reports failure as a `ProviderError`."""

    async def models(self) -> list[str]:
        """Return the names of the models, with the likeliest choice first."""

    async def describe(self, model: str) -> ModelInfo: ...

    def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        """Stream one reply. A complete one ends with a `Finish`."""

    async def close(self) -> None: ...


@runtime_checkable
class LocalRunner(Protocol):
    """A provider that may run models on this machine."""

    def runs_here(self, model: str) -> bool:
        """Return whether a model that has been described, by its full name, is known to."""


@runtime_checkable
class Unloader(Protocol):
    """A provider that may keep models in this machine's memory."""

    async def unload(self, model: str) -> None:
        """Unload a model, by its full name, once the replies that it is writing have ended."""

"""What a conversation is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from yoker.cards import CallCard
from yoker.errors import ValidationError
from yoker.usage import NO_USAGE, Usage

MAX_PROMPT_CHARACTERS = 10_000_000

Role = Literal["system", "user", "assistant", "tool"]
CallStatus = Literal["done", "failed", "denied", "cancelled"]
StopReason = Literal[
    "stop", "length", "refusal", "max_rounds", "max_cost", "loop", "cancelled", "error"
]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    data: str  # The image is encoded as base64.


@dataclass(frozen=True)  # With slots, a saved one takes twice as long to load.
class Message:
    """One step of a conversation. Fields that do not belong to its role keep their defaults."""

    role: Role
    content: str = ""

    # These belong to a user's message.
    attached: str = ""  # The model gets these files, or this skill, after `content`.
    images: tuple[Image, ...] = ()  # A tool's result may have these too.
    agent: str = ""  # Logs of version 1.1.0 and earlier name the definition in use here.
    steers: bool = False  # It was sent while a turn ran, and joined that turn.
    note: bool = False  # Yoker wrote it for the model; nobody typed it.
    compacts: bool = False  # This note replaces all before it, except the last `kept` messages.
    blanks: bool = False  # This note blanks the results before it, except in those messages.
    kept: int = 0
    cut_to: int = 0  # The texts of the kept results and replies are cut to this length.

    # These belong to a reply.
    thinking: str = ""
    thinking_ms: int = 0
    tool_calls: tuple[ToolCall, ...] = ()
    model: str = ""
    replay: str = ""  # The provider packs signatures and the like here, for `model` alone.
    stop_reason: StopReason = "stop"
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # This and the next three are as in `Usage`.
    cache_write_tokens: int = 0
    usd: float | None = None
    unpriced: int = 0
    turn_ms: int = 0  # This is the time since the turn began.

    # These belong to a tool's result, and to the note on a command that the user ran.
    call_id: str = ""
    tool_name: str = ""
    status: CallStatus = "done"
    allowed_by: str = ""
    path: str = ""
    diff: str = ""
    preview: str = ""  # This is what an action said it would do.
    card: CallCard | None = None
    transcript: tuple["Message", ...] = ()  # These are a subagent's messages.

    summary: str = ""  # A result or a note has these few words for the user.
    duration_ms: int = 0

    @property
    def is_prompt(self) -> bool:
        """Whether the user sent this message."""
        return self.role == "user" and not self.note

    @property
    def starts_turn(self) -> bool:
        return self.is_prompt and not self.steers

    @property
    def usage(self) -> Usage:
        """What it took to write this message."""
        return Usage(
            self.input_tokens,
            self.output_tokens,
            self.cached_tokens,
            self.cache_write_tokens,
            self.usd,
            self.unpriced,
        )

    def with_usage(self, usage: Usage) -> "Message":
        return replace(self, **vars(usage))


def note(content: str, summary: str = "") -> Message:
    """Return a message from Yoker to the model. The transcript shows only its `summary`."""
    return Message("user", content, note=True, summary=summary)


def result_of(call: ToolCall, status: CallStatus, content: str, **details: Any) -> Message:
    """Return the message that answers `call`."""
    return Message("tool", content, call_id=call.id, tool_name=call.name, status=status, **details)


def usage_of(messages: Iterable[Message]) -> Usage:
    """Return what it took to write these messages, their subagents' included."""
    total = NO_USAGE
    for message in messages:
        if message.input_tokens or message.output_tokens or message.unpriced or message.usd:
            total += message.usage
        if message.transcript:
            total += usage_of(message.transcript)
    return total


def later_rounds(known: list[Message], messages: Sequence[Message]) -> Sequence[Message] | None:
    """Return what follows `known` in `messages`, or None unless that is whole rounds.

    A round begins with a reply. Nothing that is sent for it changes what was sent before it.
    """
    new = messages[len(known) :]
    if not known or known[-1].role == "assistant" or (new and new[0].role != "assistant"):
        return None
    # This is quick, since a list compares its items by identity first.
    return new if messages[: len(known)] == known else None


def well_formed(text: str) -> str:
    """Return `text` with U+FFFD for each lone surrogate, such as a file name's invalid byte."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def check_prompt(text: str) -> None:
    """Raise if `text` is empty, or too long to send."""
    if not text.strip():
        raise ValidationError("The message is empty. Say what you want done.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise ValidationError("The message is over 10 million characters. Name a file instead.")

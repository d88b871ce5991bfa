"""One request and its reply, as a wire protocol sees them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from yoker.config.connection import ModelEntry
from yoker.messages import Message
from yoker.providers.base import Delta, Request, Words

Json = dict[str, Any]
Reason = Literal["stop", "length", "refusal"]

DEFAULT_WINDOW = 32_768  # where neither the server nor the user tells
LOCAL_WINDOW = 4096  # what Ollama and LM Studio load a model with, unless told otherwise
LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
USUAL_LEVELS = ("low", "medium", "high")
BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 24_576}


@dataclass(frozen=True)
class Facts:
    """What is known of a model."""

    window: int = DEFAULT_WINDOW
    tools: bool = True
    thinking: bool = True
    vision: bool = False  # also where it is unknown: some servers drop images and say nothing
    levels: tuple[str, ...] = ()
    max_output: int | None = None
    dialect: str = ""  # which of a protocol's variants it takes
    modes: frozenset[str] = frozenset()  # the kinds of thinking that Anthropic lists for it


@dataclass(frozen=True)
class Exchange:
    request: Request
    messages: Sequence[Message]  # the request's, adapted to the model
    model_id: str
    entry: ModelEntry
    facts: Facts
    parameters: Mapping[str, Any]
    refused: frozenset[str]  # the optional features that the server turned down for this model

    @property
    def system(self) -> str:
        return "\n\n".join(m.content for m in self.messages if m.role == "system" and m.content)

    def settings(self, *names: str) -> Json:
        """Those of the named parameters that the user set."""
        chosen = {**self.parameters, **present(temperature=self.entry.temperature)}
        return {name: chosen[name] for name in names if chosen.get(name) is not None}

    def output_limit(self, *names: str) -> int | None:
        """The user's limit, under whichever name it was written."""
        return self.entry.max_output_tokens or next(iter(self.settings(*names).values()), None)

    @property
    def switches_off(self) -> bool:
        """Whether to tell the server that the model should not reason."""
        controlled = self.request.model.thinking and self.entry.reasoning_levels != ()
        return controlled and not self.request.think and "off" not in self.refused

    def level(self, default: str = "") -> str:
        """The level to ask for, or "" for none. Reasoning that cannot be off is at its least."""
        levels = self.request.model.reasoning_levels
        if not self.request.think:
            return levels[0] if levels and "level" not in self.refused else ""
        wanted = self.request.reasoning or self.parameters.get("reasoning_effort")
        return clamp(wanted or ("" if "level" in self.refused else default), levels)


class Decoder(Protocol):
    """Reads one reply."""

    def feed(self, frame: Json) -> Iterable[Words]:
        """The text and thinking in `frame`."""

    def end(self, marked: bool) -> Sequence[Delta]:
        """The calls and a `Finish`; nothing if the reply broke off. `marked`: `[DONE]` came."""


def clamp(wanted: str, levels: Sequence[str]) -> str:
    """The nearest of `levels`, the lower of two as near."""
    if not (wanted and levels):
        return ""
    if wanted in levels:
        return wanted

    def rank(level: str) -> int:
        return LEVELS.index(level if level in LEVELS else "medium")

    return min(levels, key=lambda level: (abs(rank(level) - rank(wanted)), rank(level)))


def budget(level: str) -> int:
    """The tokens of thinking for a level, where a server counts in those."""
    return BUDGETS[clamp(level or "medium", list(BUDGETS))]


def present(**fields: Any) -> Json:
    """The fields that hold something. Strict servers refuse a null or an empty list."""
    return {name: value for name, value in fields.items() if value or value == 0}

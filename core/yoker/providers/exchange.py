"""One request and its reply, as a wire protocol sees them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, Protocol

from yoker.config.connection import ModelEntry
from yoker.providers.base import Delta, Request, Words
from yoker.providers.encoded_history import Encoder, JsonArray
from yoker.providers.history import adapted
from yoker.record import Record

Json = dict[str, Any]
Reason = Literal["stop", "length", "refusal"]

DEFAULT_WINDOW = 32_768  # It applies if neither the server nor the user gives one.
HOSTED_WINDOW = 128_000  # This applies to a known service's model that is newer than our table.
LOCAL_WINDOW = 4096  # Ollama and LM Studio load a model with this by default.
LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
USUAL_LEVELS = ("low", "medium", "high")
BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 24_576}


class Facts(Record):
    """What is known of a model."""

    window: int = DEFAULT_WINDOW
    tools: bool = True
    thinking: bool = True
    vision: bool = False  # Unknown counts as False: some servers drop images silently.
    levels: tuple[str, ...] = ()
    max_output: int | None = None
    dialect: str = ""  # It names the variant of the protocol that the model takes.
    modes: frozenset[str] = frozenset()  # Anthropic lists these kinds of thinking for it.
    is_self_hosted: bool = False  # The server runs the model itself, and bills nobody.
    is_loaded: bool = True


class Exchange(Record):
    """A request, with all that a protocol needs to encode it."""

    request: Request
    model_id: str
    entry: ModelEntry
    facts: Facts
    parameters: Mapping[str, Any]
    refused: frozenset[str]  # The server rejected these optional features for this model.

    @property
    def system(self) -> str:
        prompts = [m.content for m in self.request.messages if m.role == "system"]
        return "\n\n".join(filter(None, prompts))

    def history(self, encoder: Encoder) -> tuple[JsonArray, Encoder]:
        """Return the messages, adapted to the model and encoded, and the encoder that did it."""
        request = self.request
        vision = request.model.vision and "images" not in self.refused
        replays = "replay" not in self.refused
        adapt = partial(adapted, model=encoder.model, vision=vision, replays=replays)
        return request.encoded.update(request.messages, encoder, adapt, (vision, replays))

    def settings(self, *names: str) -> Json:
        """Return those of the named parameters that the user set."""
        chosen = {**self.parameters, **present(temperature=self.entry.temperature)}
        return {name: chosen[name] for name in names if chosen.get(name) is not None}

    def output_limit(self, *names: str) -> int | None:
        """Return the user's limit, under whichever name it was written."""
        written = next(iter(self.settings(*names).values()), None)
        return self.request.max_tokens or self.entry.max_output_tokens or written

    @property
    def switches_off(self) -> bool:
        """Whether to tell the server that the model should not reason."""
        controlled = self.request.model.thinking and self.entry.reasoning_levels != ()
        return controlled and not self.request.think and "off" not in self.refused

    def level(self, default: str = "") -> str:
        """Return the level to ask for, or "". If reasoning cannot be off, it is the lowest."""
        levels = self.request.model.reasoning_levels
        if not self.request.think:
            return levels[0] if levels and "level" not in self.refused else ""
        wanted = self.request.reasoning or self.parameters.get("reasoning_effort", "")
        if not wanted and "level" not in self.refused:
            wanted = default
        return clamp(wanted, levels)


class Decoder(Protocol):
    """Reads one reply."""

    def feed(self, frame: Json) -> Iterable[Words]:
        """Return the text and thinking in `frame`."""

    def end(self, saw_done: bool) -> Sequence[Delta]:
        """Return the calls and a `Finish`, or nothing if the reply broke off.

        `saw_done` says whether the stream ended with `[DONE]`.
        """


def clamp(wanted: str, levels: Sequence[str]) -> str:
    """Return the nearest of `levels`, and the lower one in a tie."""
    if not (wanted and levels):
        return ""
    if wanted in levels:
        return wanted

    def rank(level: str) -> int:
        return LEVELS.index(level if level in LEVELS else "medium")

    return min(levels, key=lambda level: (abs(rank(level) - rank(wanted)), rank(level)))


def budget(level: str) -> int:
    """Return the tokens of thinking for a level, where a server counts in those."""
    return BUDGETS[clamp(level or "medium", list(BUDGETS))]


def present(**fields: Any) -> Json:
    """Return the fields that hold something. Strict servers refuse a null or an empty list."""
    return {name: value for name, value in fields.items() if value or value == 0}

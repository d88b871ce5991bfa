"""Anthropic's Messages API, and the hosts that imitate it."""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode, urlsplit

from yoker.messages import Message, ToolCall
from yoker.providers import model_table
from yoker.providers.base import Delta, Finish, TextDelta, ThinkingDelta, Words
from yoker.providers.calls import tool_calls
from yoker.providers.encoded_history import HistoryEncoder, JsonArray, to_json
from yoker.providers.exchange import (
    LEVELS,
    LOCAL_WINDOW,
    USUAL_LEVELS,
    Decoder,
    Exchange,
    Facts,
    Json,
    Reason,
    budget,
    present,
)
from yoker.providers.framing import count_of, text_of
from yoker.providers.history import Slot, pack, parts, portable, unpack
from yoker.providers.http import GarbledError, bearer
from yoker.providers.prices import stated_cost
from yoker.providers.refusals import BEGAN_AGAIN, RefusalError, StreamError
from yoker.providers.remote import RemoteProvider

VERSION = "2026-10-21"
FIRST_VERSION = "2023-06-01"  # Other hosts know this one, and it is the last to take a temperature.
SAMPLING = ("temperature", "top_p", "top_k")
CLAUDE_WINDOW = 200_000
DEFAULT_OUTPUT = 8192  # The API requires a limit.
MAX_OUTPUT = 32_000  # The limit is reserved in the window, so more is sent only on request.
MIN_BUDGET = 1024
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
REASONS: dict[str, Reason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}


class AnthropicProvider(RemoteProvider):
    def _base_url(self) -> str:
        return self._connection.base_url.rstrip("/").removesuffix("/v1") + "/v1"

    def _headers(self) -> Mapping[str, str]:
        connection = self._connection
        headers = {"anthropic-version": FIRST_VERSION}
        if connection.api_key:
            headers["x-api-key"] = connection.api_key
        if urlsplit(connection.base_url).hostname != "api.anthropic.com":
            return headers | bearer(connection.api_key)  # Hosts differ in which header they read.
        has_sampling = any(name in connection.parameters for name in SAMPLING)
        has_temperature = any(entry.temperature is not None for entry in connection.models)
        if not (has_sampling or has_temperature):
            headers["anthropic-version"] = VERSION
        return headers

    async def _list(self) -> dict[str, Json]:
        listed: dict[str, Json] = {}
        after = ""
        while True:
            query = urlencode(present(limit=1000, after_id=after))
            page = await self._server.ask(f"/models?{query}")
            before = len(listed)
            listed |= {row["id"].removesuffix(":latest"): row for row in page["data"] or ()}
            if not page.get("has_more") or len(listed) == before:
                return listed
            after = page["last_id"]

    async def _facts(self, name: str, model_id: str) -> Facts:
        if model_id not in await self._listing(optional=True):
            # An alias is not listed.
            with contextlib.suppress(RefusalError, GarbledError, KeyError):
                row = await self._server.ask(f"/models/{quote(model_id, safe='')}")
                return _facts(row["id"], row)
        return _facts(model_id, await self._row(name, model_id))

    def _encode(self, exchange: Exchange) -> tuple[str, Json, Decoder]:
        prompt = exchange.system
        system: list[Json] = [{"type": "text", "text": prompt}] if prompt.strip() else []
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in exchange.request.tools
        ]
        encoder = AnthropicEncoder(exchange.request.model.name, json.dumps([system, tools]))
        turns, encoder = exchange.history(encoder)
        if "cache" not in exchange.refused:
            _mark_for_cache(system, turns)
        limit = exchange.output_limit("max_tokens") or _default_limit(exchange)
        thinking = _thinking(exchange, limit)
        thinks = thinking.get("type") in ("adaptive", "enabled")
        effort = exchange.level() if "adaptive" in exchange.facts.modes and thinks else ""
        sampling = () if thinks else SAMPLING
        body = present(
            model=exchange.model_id,
            max_tokens=limit,
            system=system,
            messages=turns,
            tools=tools,
            stream=True,
            thinking=thinking,
            output_config=present(effort=effort),
            **exchange.settings("stop_sequences", *sampling),
        )
        return "/messages", body, AnthropicDecoder(encoder.prefix.hexdigest())


def _facts(model_id: str, row: Json) -> Facts:
    is_claude = model_id.startswith("claude")
    is_own = row.get("owned_by") == "library"  # Ollama owns its models so.
    usual = Facts(CLAUDE_WINDOW, vision=True) if is_claude else Facts()
    known = Facts(LOCAL_WINDOW) if is_own else model_table.look_up("", model_id) or usual
    window = count_of(row.get("max_input_tokens")) or known.window
    abilities = row.get("capabilities")
    if not isinstance(abilities, dict):
        return Facts(
            window,
            vision=known.vision,
            levels=USUAL_LEVELS,
            modes=frozenset({"enabled", "disabled"}),
            is_self_hosted=is_own,
        )
    modes = _supported((abilities.get("thinking") or {}).get("types"))
    efforts = _supported(abilities.get("effort"))
    levels: tuple[str, ...] = ()
    if "adaptive" in modes:
        levels = tuple(name for name in LEVELS if name in efforts)
    elif "enabled" in modes:
        levels = USUAL_LEVELS
    return Facts(
        window,
        thinking=bool(modes & {"adaptive", "enabled"}),
        vision="image_input" in _supported(abilities),
        levels=levels,
        max_output=count_of(row.get("max_tokens")),
        modes=modes,
    )


def _supported(abilities: Json | None) -> frozenset[str]:
    named = (abilities or {}).items()
    return frozenset(name for name, one in named if isinstance(one, dict) and one.get("supported"))


def _default_limit(exchange: Exchange) -> int:
    maximum = exchange.facts.max_output
    room = DEFAULT_OUTPUT + exchange.parameters.get("budget_tokens", 0)
    return int(min(maximum, max(MAX_OUTPUT, room)) if maximum else room)


def _thinking(exchange: Exchange, limit: int) -> Json:
    modes = exchange.facts.modes
    chosen = exchange.parameters.get("budget_tokens")
    if not exchange.request.think:
        off = next((mode for mode in ("disabled", "between_tools") if mode in modes), None)
        if off or not exchange.request.model.thinking:
            return {"type": off} if off and exchange.switches_off else {}
    # Without this, some models send a signature and no words.
    display = {} if "summary" in exchange.refused else {"display": "summarized"}
    if "adaptive" in modes and not (chosen and "enabled" in modes):
        return {"type": "adaptive", **display}
    has_no_control = "level" in exchange.refused or exchange.entry.reasoning_levels == ()
    if limit <= MIN_BUDGET or has_no_control:
        return {}
    tokens = chosen or min(budget(exchange.level("medium")), limit * 3 // 4)
    return {"type": "enabled", "budget_tokens": max(MIN_BUDGET, min(tokens, limit - 1))}


@dataclass
class AnthropicEncoder(HistoryEncoder):
    """Encodes the turns, and keeps a digest of all that the next reply will follow.

    A signature holds only after the very prefix that it was made for. So thinking is left out
    where compaction, a new system prompt or other tools have changed what precedes it.
    """

    opening: str

    def __post_init__(self) -> None:
        self.prefix = hashlib.sha256(self.opening.encode())

    def encode(self, messages: Iterable[Message]) -> Iterable[Json]:
        turns: list[Json] = []
        for message in portable(messages, self.model, self.call_ids):
            blocks = _blocks(message, self.prefix.hexdigest())
            if not blocks:
                continue
            self.prefix.update(json.dumps(blocks).encode())
            role = "assistant" if message.role == "assistant" else "user"
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": role, "content": blocks})
        return turns


def _mark_for_cache(system: list[Json], turns: JsonArray) -> None:
    """The last mark writes the cache. The one before finds it, however long the last turn."""
    if system:
        system[-1] |= CACHE_MARK
    for place in range(len(turns))[-4:]:  # The roles alternate, so two of these are the user's.
        turn = json.loads(turns[place])
        if turn["role"] == "user":
            turn["content"][-1] |= CACHE_MARK
            turns[place] = to_json(turn)


def _blocks(message: Message, prefix: str) -> list[Json]:
    if message.role == "system":
        return []
    blocks: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": i.media_type, "data": i.data}}
        for i in message.images
    ]
    if message.role == "tool":
        text = [{"type": "text", "text": message.content}] if message.content.strip() else []
        result = present(content=text + blocks if blocks else message.content)
        if message.status != "done":
            result["is_error"] = True
        return [{"type": "tool_result", "tool_use_id": message.call_id, **result}]
    slots, more = unpack(message)
    if more.get("prefix") != prefix:
        slots = []
    for kept, part in parts(message, slots):
        if isinstance(part, ToolCall):
            call = {"id": part.id, "name": part.name, "input": part.arguments}
            blocks.append({"type": "tool_use", **call})
        elif part.strip():  # A blank text is refused.
            blocks.append({"type": "text", "text": part})
        elif kept:
            blocks.append(kept)
    return blocks


@dataclass
class ContentBlock:
    """One block of a reply, as far as it has arrived."""

    start: Json
    pieces: list[str] = field(default_factory=list)
    signature: str = ""


class AnthropicDecoder:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._blocks: dict[int, ContentBlock] = {}
        self._usage: Json = {}
        self._model = ""
        self._reason: Reason = "stop"
        self._is_complete = False

    def feed(self, frame: Json) -> Iterator[Words]:
        match frame.get("type"):
            case "content_block_delta":
                yield from self._add(self._blocks[frame["index"]], frame["delta"])
            case "content_block_start":
                block = ContentBlock(frame["content_block"])
                self._blocks[frame["index"]] = block
                yield from self._add(block, block.start)
            case "message_start" if self._blocks:
                raise StreamError(BEGAN_AGAIN)
            case "message_start":
                self._usage = frame["message"].get("usage") or {}
                self._model = text_of(frame["message"].get("model"))
            case "message_delta":
                # These are running totals, or null.
                self._usage |= present(**frame.get("usage") or {})
                self._reason = REASONS.get(frame["delta"].get("stop_reason"), self._reason)
            case "message_stop":
                self._is_complete = True

    def end(self, saw_done: bool) -> list[Delta]:
        if not self._is_complete:
            return []
        calls: list[ToolCall] = []
        slots = []
        signs = any(block.signature for block in self._blocks.values())  # Ollama never signs.
        for block in self._blocks.values():
            start = block.start
            text = "".join(block.pieces)
            match start["type"]:
                case "text" if text:
                    slots.append(Slot({}, len(text)))
                case "thinking" if block.signature or (text and not signs):
                    signed = {"thinking": text, "signature": block.signature}
                    slots.append(Slot({"type": "thinking", **signed}))
                case "redacted_thinking":
                    slots.append(Slot(start))
                case "tool_use":
                    arguments = text or start.get("input")
                    calls += tool_calls(start.get("id"), start["name"], arguments)
                    slots.append(Slot({}, call=True))
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        finish = Finish(
            self._reason,
            sum(count_of(self._usage.get(name)) for name in inputs),
            count_of(self._usage.get("output_tokens")),
            replay=pack(slots, prefix=self._prefix) if any(slot.kept for slot in slots) else "",
            cached_tokens=count_of(self._usage.get("cache_read_input_tokens")),
            cache_write_tokens=count_of(self._usage.get("cache_creation_input_tokens")),
            usd=stated_cost(self._usage),
            model=self._model,
        )
        return [*calls, finish]

    def _add(self, block: ContentBlock, delta: Json) -> Iterator[Words]:
        block.signature += text_of(delta.get("signature"))
        if text := text_of(delta.get("text")):
            block.pieces.append(text)
            yield TextDelta(text)
        elif thinking := text_of(delta.get("thinking")):
            block.pieces.append(thinking)
            yield ThinkingDelta(thinking)
        elif arguments := delta.get("partial_json"):
            block.pieces.append(arguments)

"""OpenAI's chat completions, as llama.cpp, LM Studio, vLLM, OpenRouter and others serve them."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from yoker.errors import ProviderError
from yoker.messages import Message, ToolCall
from yoker.providers.base import Delta, Finish, TextDelta, ThinkingDelta, Words
from yoker.providers.calls import Fragments
from yoker.providers.encoded_history import HistoryEncoder
from yoker.providers.exchange import Decoder, Exchange, Json, Reason, present
from yoker.providers.framing import count_of, text_of
from yoker.providers.history import Slot, images_after_results, pack, parts, portable, unpack
from yoker.providers.openai_host import OpenAIHost, cache_key, data_url
from yoker.providers.prices import stated_cost
from yoker.providers.refusals import StreamError

REASONS: dict[str, Reason] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "refusal",
}
THINKING_FIELDS = ("reasoning_content", "reasoning")
MISTRAL = re.compile(r"(mi|mini|magi|dev|code)stral|[mp]ixtral", re.IGNORECASE)
MAY_BE_CLAUDE = re.compile(r"~?anthropic/|openrouter/auto")
MAX_GROQ_TOOLS = 128
PAUSE = Message("assistant", "I have the results.")
MINIMAX_STATUSES = {1002: 429, 1004: 401, 1008: 402, 2013: 400, 2049: 401}


class CompletionsProvider(OpenAIHost):
    def _encode(self, exchange: Exchange) -> tuple[str, Json, Decoder]:
        request = exchange.request
        dialect = exchange.facts.dialect
        if dialect == "groq" and len(request.tools) > MAX_GROQ_TOOLS:
            raise ProviderError(
                f"Groq takes {MAX_GROQ_TOOLS} tools, and this session has {len(request.tools)}. "
                "Disable an MCP server, or switch with /model."
            )
        is_mistral = bool(MISTRAL.search(exchange.model_id))
        # OpenAI's reasoning models know only the new name, and many hosts only the old.
        uses_new_name = dialect == "openai" or "max_completion_tokens" in exchange.parameters
        limit = exchange.output_limit("max_completion_tokens", "max_tokens")
        # Claude caches only when asked, also through OpenRouter.
        is_claude = dialect == "openrouter" and bool(MAY_BE_CLAUDE.match(exchange.model_id))
        caches = is_claude and "cache" not in exchange.refused
        # DeepSeek wants thinking with every reply, also with those that another model made.
        needs_thinking = (
            "deepseek" in exchange.model_id.lower() and "replay" not in exchange.refused
        )
        field = "reasoning_content" if needs_thinking and dialect in ("", "deepseek") else ""
        # Without this, MiniMax writes its thinking into the text, and wants it back there.
        splits = exchange.entry.reasoning_split
        splits = dialect == "minimax" if splits is None else splits
        messages, _ = exchange.history(CompletionsEncoder(request.model.name, is_mistral, field))
        body = present(
            model=exchange.model_id,
            messages=messages,
            tools=[{"type": "function", "function": vars(tool)} for tool in request.tools],
            stream=True,
            stream_options=None if "usage" in exchange.refused else {"include_usage": True},
            reasoning_split=splits or None,
            prompt_cache_key=cache_key(exchange) if dialect == "openai" else None,
            cache_control={"type": "ephemeral"} if caches else None,
            **{"max_completion_tokens" if uses_new_name else "max_tokens": limit},
            **exchange.settings(
                "temperature", "top_p", "seed", "presence_penalty", "frequency_penalty"
            ),
            **_reasoning(exchange),
        )
        return "/chat/completions", body, CompletionsDecoder()


def _reasoning(exchange: Exchange) -> Json:
    if exchange.facts.dialect == "template":  # The switch is a variable of the chat template.
        switch = {"enable_thinking": False} if exchange.switches_off else {}
        # vLLM and llama.cpp each read one place.
        level = present(reasoning_effort=exchange.level())
        return {"chat_template_kwargs": switch | level, **level}
    if exchange.facts.dialect == "deepseek" and exchange.switches_off:
        return {"thinking": {"type": "disabled"}}
    effort = "none" if exchange.switches_off else exchange.level()
    if exchange.facts.dialect == "openrouter":
        default = {"enabled": True} if exchange.request.think else {}
        return {"reasoning": present(effort=effort) or default}
    return {"reasoning_effort": effort}


@dataclass
class CompletionsEncoder(HistoryEncoder):
    is_mistral: bool
    thinking_field: str

    def encode(self, messages: Iterable[Message]) -> Iterable[Json]:
        messages = images_after_results(messages)
        messages = portable(messages, self.model, self.call_ids, short=self.is_mistral)
        if self.is_mistral:
            messages = _with_reply_after_results(messages)
        return (_message(message, self.thinking_field) for message in _alternating(messages))


def _with_reply_after_results(messages: Iterable[Message]) -> Iterator[Message]:
    """Put a reply between results and a user's message, as Mistral's chat templates demand."""
    previous = ""
    for message in messages:
        if (previous, message.role) == ("tool", "user"):
            yield PAUSE
        yield message
        previous = message.role


def _alternating(messages: Iterable[Message]) -> list[Message]:
    """Join consecutive user messages, which many chat templates refuse."""
    joined: list[Message] = []
    for message in messages:
        if joined and message.role == joined[-1].role == "user":
            before = joined.pop()
            content = f"{before.content}\n\n{message.content}"
            message = replace(message, content=content, images=before.images + message.images)
        joined.append(message)
    return joined


def _message(message: Message, thinking_field: str) -> Json:
    encoded: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        encoded["tool_call_id"] = message.call_id
    elif message.images:
        urls = map(data_url, message.images)
        text = [{"type": "text", "text": message.content}] if message.content else []
        encoded["content"] = text + [{"type": "image_url", "image_url": {"url": u}} for u in urls]
    elif message.role == "assistant":
        slots, more = unpack(message)
        calls = [
            _call(part) | kept for kept, part in parts(message, slots) if isinstance(part, ToolCall)
        ]
        encoded |= present(tool_calls=calls, reasoning_details=more.get("details"))
        # Only with calls do other hosts want their thinking back, by the name that they gave.
        field = more.get("field") or thinking_field
        if (calls or thinking_field) and field and not more.get("details"):
            encoded[field] = message.thinking
    return encoded


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}


class CompletionsDecoder:
    def __init__(self) -> None:
        self._fragments = Fragments()
        self._field = ""  # This host sends thinking under this name.
        self._details: list[Json] = []
        self._streamed: set[str] = set()  # Deltas have filled these fields.
        self._reason: Reason | None = None
        self._has_refused = False
        self._usage: Json = {}
        self._timings: Json = {}
        self._model = ""

    def feed(self, frame: Json) -> Iterator[Words]:
        status = frame.get("base_resp")  # MiniMax reports its errors here.
        if status and status["status_code"]:
            code = MINIMAX_STATUSES.get(status["status_code"])
            raise StreamError({"code": code, "message": status["status_msg"]})
        self._usage = frame.get("usage") or self._usage
        self._model = text_of(frame.get("model")) or self._model
        self._timings = frame.get("timings") or self._timings
        for choice in frame.get("choices") or ():
            yield from self._read(self._new_fields(choice))
            self._usage = choice.get("usage") or self._usage
            if reason := choice.get("finish_reason"):
                if reason in ("error", "insufficient_system_resource"):
                    raise StreamError(choice.get("error") or f"the reply ended with {reason}")
                self._reason = REASONS.get(reason, "stop")

    def end(self, saw_done: bool) -> list[Delta]:
        if not (saw_done or self._reason):
            return []
        calls = []
        slots = []
        for draft in self._fragments.drafts:
            kept = present(extra_content=draft.extra_content)
            for call in draft.calls():
                calls.append(call)
                slots.append(Slot(kept, call=True))
                kept = {}
        usage = self._usage
        details = usage.get("prompt_tokens_details") or {}
        # DeepSeek has the second of these names, and Moonshot and Together the third.
        cached = (
            details.get("cached_tokens")
            or usage.get("prompt_cache_hit_tokens")
            or usage.get("cached_tokens")
        )
        finish = Finish(
            "refusal" if self._has_refused else self._reason or "stop",
            count_of(usage.get("prompt_tokens")),
            _output_tokens(usage),
            count_of(self._timings.get("predicted_ms")),
            pack(slots, field=self._field, details=_joined(self._details)),
            cached_tokens=count_of(cached),
            cache_write_tokens=count_of(details.get("cache_write_tokens")),
            usd=stated_cost(usage),
            model=self._model,
        )
        return [*calls, finish]

    def _new_fields(self, choice: Json) -> Json:
        """Return what is new in a choice. A whole `message` may replace the deltas, or follow."""
        if delta := choice.get("delta"):
            self._streamed.update(name for name, value in delta.items() if value)
            return dict(delta)
        whole = choice.get("message") or {}
        return {name: value for name, value in whole.items() if name not in self._streamed}

    def _read(self, delta: Json) -> Iterator[Words]:
        thinking = ""
        for field in THINKING_FIELDS:  # Some hosts send the same text in both.
            text = delta.get(field)
            if not thinking and isinstance(text, str):
                thinking = text
                if text or not self._field:
                    self._field = field
        if details := delta.get("reasoning_details"):
            self._details += details
            thinking = thinking or "".join(d.get("text") or d.get("summary") or "" for d in details)
        if thinking:
            yield ThinkingDelta(thinking)
        if content := delta.get("content"):
            if isinstance(content, str):
                yield TextDelta(content)
            else:
                yield from _blocks(content)
        if refusal := delta.get("refusal"):
            self._has_refused = True
            yield TextDelta(text_of(refusal))
        for fragment in delta.get("tool_calls") or ():
            self._fragments.add(fragment)


def _output_tokens(usage: Json) -> int:
    """Return the output with its thinking, which xAI and Google count only in the total."""
    written = count_of(usage.get("completion_tokens"))
    read = count_of(usage.get("prompt_tokens"))
    return max(written, count_of(usage.get("total_tokens")) - read) if read else written


def _blocks(content: list[Json]) -> Iterator[Words]:
    """Yield the text and thinking of content that is a list, as Mistral's is."""
    for block in content:
        if thinking := "".join(part.get("text", "") for part in block.get("thinking") or ()):
            yield ThinkingDelta(thinking)
        if text := block.get("text"):
            yield TextDelta(text_of(text))


def _joined(details: list[Json]) -> list[Json]:
    """Join the streamed pieces of `reasoning_details`, since a signature covers a whole block."""
    runs: list[list[Json]] = []
    for detail in details:
        last = runs[-1][-1] if runs else {}
        same = all(detail.get(name) == last.get(name) for name in ("type", "index"))
        if runs and same and not (last.get("signature") or "data" in detail):
            runs[-1].append(detail)
        else:
            runs.append([detail])
    blocks = []
    for run in runs:
        block = {name: value for piece in run for name, value in present(**piece).items()}
        for name in {"text", "summary"} & block.keys():
            block[name] = "".join(piece.get(name) or "" for piece in run)
        blocks.append(block)
    return blocks

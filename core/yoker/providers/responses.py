"""OpenAI's Responses API. Nothing is stored on the server: each request holds the history."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from yoker.messages import Message, ToolCall
from yoker.providers.base import Delta, Finish, TextDelta, ThinkingDelta, Words
from yoker.providers.calls import tool_calls
from yoker.providers.encoded_history import HistoryEncoder
from yoker.providers.exchange import Decoder, Exchange, Json, Reason, present
from yoker.providers.framing import count_of, text_of
from yoker.providers.history import Slot, pack, parts, portable, unpack
from yoker.providers.openai_host import OpenAIHost, cache_key, data_url
from yoker.providers.prices import stated_cost
from yoker.providers.refusals import BEGAN_AGAIN, StreamError


class ResponsesProvider(OpenAIHost):
    namespace = ""  # Calls name this, where the tools are inside one.

    def _encode(self, exchange: Exchange) -> tuple[str, Json, Decoder]:
        request = exchange.request
        items, _ = exchange.history(ResponsesEncoder(request.model.name, self.namespace))
        limit = exchange.output_limit("max_completion_tokens", "max_tokens")
        sampling = exchange.settings("temperature", "top_p")
        # Some models reason only when asked, and then refuse a temperature.
        default_level = "" if sampling else "medium"
        effort = "none" if exchange.switches_off else exchange.level(default_level)
        summary = "auto" if request.think and "summary" not in exchange.refused else None
        replays = request.model.thinking and "replay" not in exchange.refused
        body = present(
            model=exchange.model_id,
            instructions=exchange.system,
            input=items,
            # A strict tool has no optional arguments.
            tools=[{"type": "function", **vars(tool), "strict": False} for tool in request.tools],
            stream=True,
            store=False,
            max_output_tokens=limit,
            reasoning=present(effort=effort, summary=summary),
            include=["reasoning.encrypted_content"] if replays else None,
            prompt_cache_key=cache_key(exchange),
            **sampling,
        )
        return "/responses", body, ResponsesDecoder(limit)


@dataclass
class ResponsesEncoder(HistoryEncoder):
    namespace: str

    def encode(self, messages: Iterable[Message]) -> Iterator[Json]:
        for message in portable(messages, self.model, self.call_ids):
            for item in _items(message):
                is_call = item["type"] == "function_call"
                yield item | present(namespace=self.namespace) if is_call else item


def _items(message: Message) -> list[Json]:
    match message.role:
        case "system":
            return []
        case "tool":
            output = _input_parts(message) if message.images else message.content
            return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
        case "user":
            return [{"type": "message", "role": "user", "content": _input_parts(message)}]
    items = [_reply_item(kept, part) for kept, part in parts(message, unpack(message)[0])]
    # It is valid only with the item that followed it.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    return items


def _input_parts(message: Message) -> list[Json]:
    text = [{"type": "input_text", "text": message.content}] if message.content else []
    images = [
        {"type": "input_image", "image_url": data_url(image), "detail": "auto"}
        for image in message.images
    ]
    return text + images


def _reply_item(kept: Json, part: str | ToolCall) -> Json:
    if isinstance(part, ToolCall):
        arguments = json.dumps(part.arguments, ensure_ascii=False)
        call = {"call_id": part.id, "name": part.name, "arguments": arguments}
        return {"type": "function_call", **call, **kept}
    if not part:
        return kept
    message = {"type": "message", "role": "assistant", **kept}
    if "id" not in kept:
        return message | {"content": part}
    content = [{"type": "output_text", "text": part, "annotations": []}]
    return message | {"status": "completed", "content": content}


class ResponsesDecoder:
    """Decodes a reply. Deltas are only for showing; what is kept comes from finished items."""

    def __init__(self, output_limit: int | None) -> None:
        self._output_limit = output_limit
        self._items: list[Json] = []
        self._response: Json | None = None
        self._shown: list[str] = []
        self._has_thinking = False
        self._has_refused = False

    def feed(self, frame: Json) -> Iterator[Words]:
        match frame.get("type"):
            case "response.output_text.delta" | "response.refusal.delta" as kind:
                self._has_refused |= kind == "response.refusal.delta"
                if text := text_of(frame["delta"]):
                    self._shown.append(text)
                    yield TextDelta(text)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                if text := text_of(frame["delta"]):
                    self._has_thinking = True
                    yield ThinkingDelta(text)
            case "response.reasoning_summary_part.added" if self._has_thinking:
                yield ThinkingDelta("\n\n")
            case "response.output_item.done" if frame["item"] not in self._items:
                self._items.append(frame["item"])
            case "response.created" if self._shown or self._items:
                raise StreamError(BEGAN_AGAIN)
            case "response.completed" | "response.incomplete":
                self._response = frame["response"]
            case "response.failed":
                raise StreamError(frame["response"].get("error") or "the response failed")
            case "error":
                raise StreamError(frame)

    def end(self, saw_done: bool) -> list[Delta]:
        if self._response is None:
            return []
        items = self._items or self._response.get("output") or []
        whole = "".join(map(_text, items))
        shown = "".join(self._shown)
        unshown = whole[len(shown) :] if whole.startswith(shown) else ""
        # An item's id refers to the reasoning before it, so it goes back only along with that.
        encrypted = [i.get("encrypted_content") for i in items if i["type"] == "reasoning"]
        keeps_ids = bool(encrypted) and all(encrypted)
        calls: list[ToolCall] = []
        slots = []
        for item in items:
            kept = present(id=item.get("id") if keeps_ids else None, phase=item.get("phase"))
            if item["type"] == "reasoning" and keeps_ids:
                kept |= {"type": "reasoning", "summary": item.get("summary") or []}
                slots.append(Slot(kept | {"encrypted_content": item["encrypted_content"]}))
            elif item["type"] == "function_call":
                calls += tool_calls(item.get("call_id"), item["name"], item.get("arguments"))
                slots.append(Slot(kept, call=True))
            elif text := _text(item):
                slots.append(Slot(kept, len(text)))
        usage = self._response.get("usage") or {}
        input_tokens = count_of(usage.get("input_tokens"))
        output_tokens = count_of(usage.get("output_tokens"))
        reason = self._reason(self._response, output_tokens)
        details = usage.get("input_tokens_details") or {}
        finish = Finish(
            reason,
            input_tokens,
            output_tokens,
            replay=pack(slots),
            cached_tokens=count_of(details.get("cached_tokens")),
            cache_write_tokens=count_of(details.get("cache_write_tokens")),
            usd=stated_cost(usage),
            model=text_of(self._response.get("model")),
        )
        return [TextDelta(unshown), *calls, finish] if unshown else [*calls, finish]

    def _reason(self, response: Json, output_tokens: int) -> Reason:
        why = (response.get("incomplete_details") or {}).get("reason")
        if self._has_refused or why == "content_filter":
            return "refusal"
        # Ollama says "completed".
        at_limit = self._output_limit and output_tokens >= self._output_limit
        return "length" if why or at_limit or response.get("status") == "incomplete" else "stop"


def _text(item: Json) -> str:
    if item["type"] != "message":
        return ""
    return "".join(part.get("text") or "" for part in item.get("content") or ())

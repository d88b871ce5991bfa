"""Google's Gemini API."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from yoker.errors import ProviderError
from yoker.messages import Message, ToolCall
from yoker.providers import model_table
from yoker.providers.base import Delta, Finish, TextDelta, ThinkingDelta, Words
from yoker.providers.calls import tool_calls
from yoker.providers.encoded_history import HistoryEncoder
from yoker.providers.exchange import (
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
from yoker.providers.history import Slot, images_after_results, pack, parts, portable, unpack
from yoker.providers.remote import RemoteProvider

UNSIGNED = "skip_thought_signature_validator"  # Google accepts this for another model's calls.
NOT_FOR_CHAT = re.compile(r"-tts\b|-image\b|embedding")
REASONS: dict[str, Reason] = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
BLOCKED = re.compile(r"SAFETY|RECITATION|PROHIBITED|BLOCKLIST|SPII|LANGUAGE")
TRANSIENT = re.compile(r"MALFORMED|UNEXPECTED_TOOL_CALL|OTHER")
WITH_IMAGES_IN_RESULTS = re.compile(r"gemini-[3-9]")


class GeminiProvider(RemoteProvider):
    def _base_url(self) -> str:
        url = self._connection.base_url.rstrip("/")
        return url if re.search(r"/v\d\w*$", url) else f"{url}/v1beta"

    def _headers(self) -> Mapping[str, str]:
        return present(**{"x-goog-api-key": self._connection.api_key})

    async def _list(self) -> dict[str, Json]:
        rows: list[Json] = []
        token = ""
        seen = set()
        while token not in seen:
            seen.add(token)
            query = urlencode(present(pageSize=1000, pageToken=token))
            page = await self._server.ask(f"/models?{query}")
            rows += page.get("models") or ()
            token = page.get("nextPageToken") or ""
        return {
            row["name"].removeprefix("models/"): row
            for row in rows
            if "generateContent" in row.get("supportedGenerationMethods", ())
            and not NOT_FOR_CHAT.search(row["name"])
        }

    async def _facts(self, name: str, model_id: str) -> Facts:
        model_id = model_id.removeprefix("models/")
        row = await self._row(name, model_id)
        thinking = bool(row.get("thinking", not row))
        by_budget = model_id.startswith("gemini-2")
        levels = ("minimal", *USUAL_LEVELS) if "flash" in model_id else USUAL_LEVELS
        # Every Gemini model takes images, also one that is newer than the table.
        known = model_table.look_up("", model_id) or Facts(vision=model_id.startswith("gemini"))
        return Facts(
            count_of(row.get("inputTokenLimit")) or known.window,
            tools=not model_id.startswith("gemma-3"),
            thinking=thinking,
            vision=known.vision,
            levels=levels if thinking else (),
            dialect="budget" if by_budget else "level",
        )

    def _encode(self, exchange: Exchange) -> tuple[str, Json, Decoder]:
        parameters = exchange.parameters
        declarations = [
            {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
            for t in exchange.request.tools
        ]
        encoder = GeminiEncoder(
            exchange.request.model.name,
            has_images_in_results=bool(WITH_IMAGES_IN_RESULTS.search(exchange.model_id)),
            must_sign=exchange.facts.dialect == "level",
        )
        contents, _ = exchange.history(encoder)
        system = exchange.system
        body = present(
            systemInstruction={"parts": [{"text": system}]} if system else None,
            contents=contents,
            tools=[{"functionDeclarations": declarations}] if declarations else None,
            safetySettings=list(parameters.get("safety_settings") or ()),
            generationConfig=present(
                **exchange.settings("temperature"),
                topP=parameters.get("top_p"),
                topK=parameters.get("top_k"),
                maxOutputTokens=exchange.output_limit("max_output_tokens", "max_tokens"),
                thinkingConfig=_thinking(exchange),
            ),
        )
        model = quote(exchange.model_id.removeprefix("models/"), safe="")
        return f"/models/{model}:streamGenerateContent?alt=sse", body, GeminiDecoder()


def _thinking(exchange: Exchange) -> Json:
    config = present(includeThoughts=exchange.request.think or None)
    level = exchange.level()
    if exchange.facts.dialect == "level":  # These models cannot stop thinking altogether.
        return config | present(thinkingLevel=level.upper())
    if exchange.switches_off:
        return {"thinkingBudget": 0}
    automatic = -1 if exchange.request.think else None
    return config | present(thinkingBudget=budget(level) if level else automatic)


@dataclass
class GeminiEncoder(HistoryEncoder):
    has_images_in_results: bool
    must_sign: bool

    def encode(self, messages: Iterable[Message]) -> Iterable[Json]:
        messages = portable(messages, self.model, self.call_ids)
        if not self.has_images_in_results:
            messages = images_after_results(messages)
        return _contents(messages, self.must_sign)


def _contents(messages: Iterable[Message], must_sign: bool) -> list[Json]:
    contents: list[Json] = []
    given_ids: dict[str, str] = {}  # Only an id that Gemini gave goes back to it.
    previous = ""
    for message in messages:
        if message.role == "assistant":
            encoded = list(_reply_parts(message, given_ids, must_sign))
        elif message.role == "tool":
            response = {"output" if message.status == "done" else "error": message.content}
            result = present(id=given_ids.get(message.call_id), name=message.tool_name)
            result |= present(parts=_images(message))
            encoded = [{"functionResponse": result | {"response": response}}]
        elif message.role == "user":
            encoded = _user_parts(message)
        else:
            continue
        if not encoded:
            continue
        if message.role == previous:  # The results of a reply's calls make one turn.
            contents[-1]["parts"] += encoded
        else:
            role = "model" if message.role == "assistant" else "user"
            contents.append({"role": role, "parts": encoded})
        previous = message.role
    return contents


def _images(message: Message) -> list[Json]:
    return [{"inlineData": {"mimeType": i.media_type, "data": i.data}} for i in message.images]


def _user_parts(message: Message) -> list[Json]:
    images = _images(message)
    return [*images, {"text": message.content}] if message.content else images


def _reply_parts(message: Message, given_ids: dict[str, str], must_sign: bool) -> Iterator[Json]:
    for kept, part in parts(message, unpack(message)[0]):
        if isinstance(part, ToolCall):
            given_ids[part.id] = kept.get("id", "")
            call = present(id=kept.get("id"), name=part.name) | {"args": part.arguments}
            signature = kept.get("thoughtSignature")
            if must_sign and not signature:
                signature = UNSIGNED
            must_sign = False  # Of parallel calls, only the first is signed.
            yield present(functionCall=call, thoughtSignature=signature)
        else:
            yield {"text": part, **kept}


class GeminiDecoder:
    def __init__(self) -> None:
        self._slots: list[Slot] = []
        self._calls: list[ToolCall] = []
        self._usage: Json = {}
        self._model = ""
        self._reason: Reason | None = None

    def feed(self, frame: Json) -> Iterator[Words]:
        self._usage = frame.get("usageMetadata") or self._usage
        self._model = text_of(frame.get("modelVersion")) or self._model
        if why := (frame.get("promptFeedback") or {}).get("blockReason"):
            raise ProviderError(f"Gemini blocked the prompt ({why}). Put it in other words.")
        for candidate in (frame.get("candidates") or [])[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                if text := text_of(part.get("text")):
                    yield ThinkingDelta(text) if part.get("thought") else TextDelta(text)
                self._keep(part)
            if reason := candidate.get("finishReason"):
                self._reason = _reason(reason)

    def end(self, saw_done: bool) -> list[Delta]:
        if not self._reason:
            return []
        input_tokens = count_of(self._usage.get("promptTokenCount"))
        output_tokens = count_of(self._usage.get("candidatesTokenCount"))
        output_tokens += count_of(self._usage.get("thoughtsTokenCount"))
        finish = Finish(
            self._reason,
            input_tokens,
            output_tokens,
            replay=pack(self._slots),
            cached_tokens=count_of(self._usage.get("cachedContentTokenCount")),
            model=self._model,
        )
        return [*self._calls, finish]

    def _keep(self, part: Json) -> None:
        """Record a part. A signed one goes back as it came: never joined, and never moved."""
        signature = text_of(part.get("thoughtSignature"))
        text = text_of(part.get("text"))
        kept = {"thoughtSignature": signature} if signature else {}
        if call := part.get("functionCall"):
            self._calls += tool_calls(call.get("id"), call["name"], call.get("args"))
            self._slots.append(Slot(kept | present(id=call.get("id")), call=True))
        elif part.get("thought"):
            if kept:
                self._slots.append(Slot(part))
        elif not kept and self._slots and not (self._slots[-1].kept or self._slots[-1].call):
            self._slots[-1].characters += len(text)
        elif kept or text:
            self._slots.append(Slot(kept, len(text)))


def _reason(reason: str) -> Reason:
    if BLOCKED.search(reason):
        return "refusal"
    if reason in REASONS:
        return REASONS[reason]
    raise ProviderError(
        f"Gemini ended its reply with {reason}. Try again, or start anew with /new.",
        recoverable=bool(TRANSIENT.search(reason)),
    )

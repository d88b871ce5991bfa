"""Ollama's native API."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from yoker.config.schema import is_cloud_model
from yoker.errors import ProviderError
from yoker.messages import Message
from yoker.providers.base import Delta, Finish, TextDelta, ThinkingDelta, Words
from yoker.providers.calls import tool_calls
from yoker.providers.encoded_history import HistoryEncoder
from yoker.providers.exchange import USUAL_LEVELS, Decoder, Exchange, Facts, Json, present
from yoker.providers.framing import Lines, count_of, text_of
from yoker.providers.history import images_after_results
from yoker.providers.refusals import RefusalError
from yoker.providers.remote import RemoteProvider

WINDOWS = (32_768, 16_384, 8_192)
CACHE_BUDGET_BYTES = 5 * 2**30  # This holds 32,768 tokens for a current 8B model.
WITH_LEVELS = re.compile(r"^RENDERER qwen3\.8$", re.MULTILINE)
KV_HEADS = "attention.head_count_kv"


class OllamaProvider(RemoteProvider):
    framing = Lines

    async def models(self) -> list[str]:
        self._listed = {}  # `ollama pull` adds to it at any time.
        return await super().models()

    async def _list(self) -> dict[str, Json]:
        rows = (await self._server.ask("/api/tags"))["models"] or []
        rows.sort(key=lambda row: is_cloud_model(row["name"]))
        return {row["name"].removesuffix(":latest"): row for row in rows}

    async def _facts(self, name: str, model_id: str) -> Facts:
        try:
            shown = await self._server.ask("/api/show", {"model": model_id})
        except RefusalError as refusal:
            if refusal.status not in (400, 404):
                raise
            near = ", ".join(await self._similar_names(name))
            others = f", or pick one with /model or --model: {near}" if near else ""
            raise ProviderError(
                f"Ollama has no model {model_id!r}. Run `ollama pull {model_id}`{others}."
            ) from None
        described = shown.get("model_info") or {}
        if any(
            name.endswith(KV_HEADS) and value in (None, []) for name, value in described.items()
        ):
            # It is a list with a number for each layer, and only the long answer has lists.
            shown = await self._server.ask("/api/show", {"model": model_id, "verbose": True})
        abilities = shown.get("capabilities", ["completion", "tools"])
        if "completion" not in abilities:
            raise ProviderError(f"{name} cannot chat. Pick another with /model or --model.")
        connection = self._connection
        is_relayed = is_cloud_model(model_id) or bool(shown.get("remote_host"))
        hosted = is_relayed or urlsplit(connection.base_url).hostname == "ollama.com"
        # Ollama does not say which models tell levels apart. gpt-oss also cannot stop thinking.
        is_gpt_oss = (shown.get("details") or {}).get("family") == "gptoss"
        has_levels = is_gpt_oss or bool(WITH_LEVELS.search(shown.get("modelfile") or ""))
        return Facts(
            window_for(shown, connection.parameters.get("num_ctx"), hosted),
            tools="tools" in abilities,
            thinking="thinking" in abilities,
            vision="vision" in abilities,
            levels=USUAL_LEVELS if has_levels else (),
            dialect="always thinks" if is_gpt_oss else "",
            is_self_hosted=not hosted,
        )

    def _encode(self, exchange: Exchange) -> tuple[str, Json, Decoder]:
        request = exchange.request
        options = exchange.settings("temperature", *exchange.parameters)
        options |= present(num_ctx=request.model.window, num_predict=exchange.output_limit())
        level = exchange.level() if request.think or exchange.facts.dialect else ""
        messages, _ = exchange.history(OllamaEncoder(request.model.name))
        body = {
            "model": exchange.model_id,
            "messages": messages,
            "tools": [{"type": "function", "function": vars(tool)} for tool in request.tools],
            "think": level or request.think,
            "options": options,
            # By default Ollama drops what does not fit, and says nothing.
            "truncate": False,
            "shift": False,
        }
        return "/api/chat", body, OllamaDecoder()

    def _hint(self, refusal: RefusalError) -> str:
        match refusal.cause:
            case "overflow":
                return (
                    "Send less, start anew with /new, or raise "
                    "backend.ollama.parameters.num_ctx if the model allows more."
                )
            case "key":
                return "Check backend.ollama.api_key, or run `ollama signin`."
            case "memory":
                return "Lower backend.ollama.parameters.num_ctx, or pick a smaller model."
            case "other" if refusal.status >= 500:
                return "Try again; the server's log may say more."
        return super()._hint(refusal)

    def _unreachable_hint(self) -> str:
        return (
            "Start Ollama with `ollama serve`, or set backend.ollama.base_url in "
            "~/.yoker.toml. To look around without a model, run `yoker --demo`."
        )


def window_for(shown: dict[str, Any], wanted: int | None, hosted: bool) -> int:
    """Return a model's `num_ctx`. It depends on the model alone, since a change reloads it."""
    facts = shown.get("model_info") or {}

    def fact(name: str) -> int:
        value = facts.get(f"{facts.get('general.architecture')}.{name}") or 0
        return max(value) if isinstance(value, list) else int(value)  # Some give one per layer.

    trained = fact("context_length") or wanted or WINDOWS[0]
    in_modelfile = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.MULTILINE)
    if not wanted and in_modelfile:
        wanted = int(in_modelfile[1])
    if wanted:
        return min(trained, wanted)
    if hosted:
        return trained
    heads = fact("attention.head_count") or 1
    head_size = fact("attention.key_length") or fact("embedding_length") // heads
    # Every layer keeps a key and a value for each token, in 16-bit numbers.
    per_layer = facts.get(f"{facts.get('general.architecture')}.{KV_HEADS}")
    if not (isinstance(per_layer, list) and per_layer):
        per_layer = [fact("block_count") * (fact(KV_HEADS) or heads)]
    token_bytes = 4 * sum(per_layer) * head_size
    fitting = (size for size in WINDOWS if size * token_bytes <= CACHE_BUDGET_BYTES)
    return min(trained, next(fitting, WINDOWS[-1]))


class OllamaEncoder(HistoryEncoder):
    def encode(self, messages: Iterable[Message]) -> Iterable[Json]:
        return map(_message, images_after_results(messages))


def _message(message: Message) -> Json:
    encoded: Json = {"role": message.role, "content": message.content}
    if message.thinking:
        encoded["thinking"] = message.thinking
    if message.images:
        encoded["images"] = [image.data for image in message.images]
    if message.tool_calls:
        encoded["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    if message.tool_name:
        encoded["tool_name"] = message.tool_name
    if message.call_id:
        encoded["tool_call_id"] = message.call_id
    return encoded


class OllamaDecoder:
    def __init__(self) -> None:
        self._calls: list[Delta] = []
        self._finish: Finish | None = None

    def feed(self, frame: Json) -> Iterator[Words]:
        message = frame.get("message") or {}
        if thinking := text_of(message.get("thinking")):
            yield ThinkingDelta(thinking)
        if text := text_of(message.get("content")):
            yield TextDelta(text)
        for call in message.get("tool_calls") or ():
            function = call["function"]
            self._calls += tool_calls(call.get("id"), function["name"], function.get("arguments"))
        if frame.get("done"):
            self._finish = Finish(
                "length" if frame.get("done_reason") == "length" else "stop",
                count_of(frame.get("prompt_eval_count")),
                count_of(frame.get("eval_count")),
                count_of(frame.get("eval_duration")) // 1_000_000,
            )

    def end(self, saw_done: bool) -> list[Delta]:
        return [*self._calls, self._finish] if self._finish else []

"""Lists the models of OpenAI and of the hosts that imitate it, and reads each host's facts."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlencode

from yoker.config import azure
from yoker.errors import ProviderError
from yoker.messages import Image
from yoker.providers import model_table
from yoker.providers.exchange import (
    DEFAULT_WINDOW,
    HOSTED_WINDOW,
    LEVELS,
    LOCAL_WINDOW,
    USUAL_LEVELS,
    Exchange,
    Facts,
    Json,
)
from yoker.providers.framing import count_of
from yoker.providers.history import digest
from yoker.providers.remote import RemoteProvider

# These are the names used by vLLM, OpenRouter and Together, Groq, Mistral, and LiteLLM.
WINDOW_FIELDS = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
)
NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|dall-e|moderation|transcribe|realtime|\btts\b"
    r"|^(gpt-image|gpt-audio|sora|babbage|davinci)"
)
# It matches Ollama's tag and OpenRouter's routes.
ALIAS = re.compile(r":(latest|nitro|floor|online|exacto)$")
# These hosts vary the protocol.
DIALECTS = ("deepseek", "minimax", "groq")


class OpenAIHost(RemoteProvider):
    """The base of the providers for chat completions and for Responses."""

    @property
    def _is_azure(self) -> bool:
        return azure.is_azure(self._connection.name, self._connection.base_url)

    def _headers(self) -> Mapping[str, str]:
        key = self._connection.api_key
        # Azure's dated API takes only an Entra token, which is a JWT, as a bearer.
        if key and self._is_azure and not key.startswith("eyJ"):
            return {"api-key": key}
        return super()._headers()

    async def _list(self) -> dict[str, Json]:
        if self._is_azure:  # It lists the models that could be deployed, and no deployment.
            return {}
        listing = json.loads(await self._server.read("/models"))
        # Together sends a bare list.
        rows = listing if isinstance(listing, list) else listing["data"] or []
        return {
            row["id"].removesuffix(":latest"): row
            for row in rows
            if not NOT_FOR_CHAT.search(row["id"])
        }

    async def _facts(self, name: str, model_id: str) -> Facts:
        row = await self._row(name, ALIAS.sub("", model_id))
        # Hosted services run vLLM and SGLang too.
        is_own = row.get("owned_by") in ("llamacpp", "organization_owner", "library")
        own = replace(model_table.unlisted(model_id, DEFAULT_WINDOW), is_self_hosted=True)
        facts = _listed_facts(own if is_own else self._known_facts(model_id), row)
        match row.get("owned_by"):
            case "llamacpp":
                # A router would otherwise load the model.
                query = urlencode({"model": model_id, "autoload": "false"})
                return _llama_cpp(facts, await self._ask_native(f"props?{query}"))
            case "organization_owner":
                return _lm_studio(facts, model_id, await self._ask_native("api/v0/models"))
            case "library":
                return _ollama(facts, row["id"], await self._ask_native("api/ps"))
            case "vllm" | "sglang":
                return replace(facts, dialect="template")
        return facts

    def _known_facts(self, model_id: str) -> Facts:
        """Return what the table says of a model, or else cautious defaults."""
        base_url = self._connection.base_url
        host = "openai" if self._is_azure else model_table.host_of(base_url)
        usual = model_table.unlisted(model_id, HOSTED_WINDOW if host else DEFAULT_WINDOW)
        facts = model_table.look_up(base_url, model_id) or replace(usual, dialect=host)
        # Another host of an open model does not speak its maker's dialect.
        service = host or self._connection.name
        if service in DIALECTS:
            return replace(facts, dialect=service)
        return facts if facts.dialect == "openai" else replace(facts, dialect="")

    async def _ask_native(self, path: str) -> Json:
        """Ask one of the server's own endpoints, which lie outside /v1."""
        root = self._connection.base_url.rstrip("/").removesuffix("/v1")
        try:
            return await self._server.ask(f"{root}/{path}")
        except ProviderError:
            return {}  # A proxy may pass on only /v1.


def cache_key(exchange: Exchange) -> str:
    """Return a key that stays the same in a conversation, so that it reaches the same cache."""
    if "cache" in exchange.refused:
        return ""
    return digest([message.content for message in exchange.request.messages[:2]])


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def _listed_facts(facts: Facts, row: Json) -> Facts:
    """Add what the listing says, which outranks the table."""
    for name in WINDOW_FIELDS:
        if window := count_of(row.get(name)):
            facts = replace(facts, window=window)
            break
    if isinstance(inputs := row.get("input_modalities"), list):  # DeepSeek lists them so.
        facts = replace(facts, vision="image" in inputs)
    if isinstance(effort := row.get("effort"), dict) and effort.get("supported_levels"):
        levels = tuple(level for level in LEVELS[1:] if level in effort["supported_levels"])
        facts = replace(facts, thinking=True, levels=levels)
    abilities = row.get("capabilities")
    if isinstance(abilities, dict):  # Mistral lists them so.
        tools = abilities.get("function_calling", True)
        return replace(facts, tools=tools, vision=abilities.get("vision", facts.vision))
    if "supported_parameters" in row and "architecture" in row:
        thinking = "reasoning" in row["supported_parameters"]
        return Facts(
            facts.window,
            tools="tools" in row["supported_parameters"],
            thinking=thinking,
            vision="image" in row["architecture"].get("input_modalities", ()),
            levels=("minimal", *USUAL_LEVELS, "xhigh") if thinking else (),
            dialect="openrouter",
        )
    return facts


def _llama_cpp(facts: Facts, props: Json) -> Facts:
    """Add the facts in /props. It has the window in use, and the listing only the trained one."""
    loaded = count_of(props.get("default_generation_settings", {}).get("n_ctx"))
    template = props.get("chat_template")
    return replace(
        facts,
        window=loaded or LOCAL_WINDOW,
        # With a template that has no place for tools, the server drops them and says nothing.
        tools=props.get("chat_template_caps", {}).get("supports_tools", True),
        thinking=not template or bool(re.search("think|reasoning", template, re.IGNORECASE)),
        vision=props.get("modalities", {}).get("vision", False),
        levels=USUAL_LEVELS if "reasoning_effort" in (template or "") else (),
        dialect="template",
        is_loaded=bool(loaded),
    )


def _lm_studio(facts: Facts, model_id: str, listing: Json) -> Facts:
    row: Json = next((row for row in listing.get("data", ()) if row["id"] == model_id), {})
    unloaded = min(LOCAL_WINDOW, count_of(row.get("max_context_length")) or LOCAL_WINDOW)
    vision = row.get("type") == "vlm" if row else facts.vision
    loaded = count_of(row.get("loaded_context_length"))
    return replace(facts, window=loaded or unloaded, vision=vision, is_loaded=bool(loaded))


def _ollama(facts: Facts, tagged_name: str, running: Json) -> Facts:
    loaded = {row["name"]: row.get("context_length") for row in running.get("models") or ()}
    window = count_of(loaded.get(tagged_name))
    return replace(facts, window=window or LOCAL_WINDOW, is_loaded=bool(window))

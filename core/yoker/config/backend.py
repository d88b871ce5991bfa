"""The settings under `[backend]`: a table for each provider."""

import re
from typing import Annotated, Any, Literal

from yoker.config.known_providers import OLLAMA_URL
from yoker.config.setting_types import AnyCase, PositiveInt, Seconds, Url, between
from yoker.config.tables import After, Before, Secret, Table

PROVIDER_NAME = r"^[\w.-]+$"
MANAGED_HEADERS = ("content-length", "transfer-encoding", "connection")


def _normalized_protocol(written: Any) -> Any:
    """Return our name for a protocol, which other programs' files spell in other ways."""
    if not isinstance(written, str):
        return written
    name = written.strip().lower().removeprefix("openai_").removesuffix("_messages")
    return "responses" if "codex" in name else name


def _checked_headers(headers: dict[str, Secret]) -> dict[str, Secret]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or name.lower() in MANAGED_HEADERS:
            raise ValueError(f"{name!r} is not a header that can be set")
        if not re.fullmatch(r"[ -~]*", value.get_secret_value().strip()):
            raise ValueError(f"write the value of {name} as one line of ASCII")
    return headers


HttpProtocol = Literal["ollama", "completions", "responses", "anthropic", "gemini"]
ProtocolName = Annotated[HttpProtocol | None, Before(_normalized_protocol)]


class Parameters(Table):
    temperature: Annotated[float, between(0, 2)] | None = None
    top_p: Annotated[float, between(0, 1)] | None = None


class OllamaParameters(Parameters):
    top_k: int | None = None
    num_ctx: PositiveInt | None = None
    num_predict: int | None = None
    repeat_penalty: float | None = None
    seed: int | None = None


class OpenAiParameters(Parameters):
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    seed: int | None = None
    presence_penalty: Annotated[float, between(-2, 2)] | None = None
    frequency_penalty: Annotated[float, between(-2, 2)] | None = None
    reasoning_effort: Annotated[str | None, AnyCase] = None


class AnthropicParameters(Parameters):
    top_k: int | None = None
    max_tokens: PositiveInt | None = None
    budget_tokens: PositiveInt | None = None
    stop_sequences: list[str] | None = None


class GeminiParameters(Parameters):
    top_k: int | None = None
    max_tokens: PositiveInt | None = None
    max_output_tokens: PositiveInt | None = None
    safety_settings: list[dict[str, str]] | None = None


class AnyParameters(OllamaParameters, OpenAiParameters, AnthropicParameters, GeminiParameters):
    """The parameters of a user-defined provider, which may speak any protocol."""


class ProviderConfig(Table):
    base_url: Url = ""
    protocol: ProtocolName = None
    model: str = ""
    api_key: Secret = Secret("")
    headers: Annotated[dict[str, Secret], After(_checked_headers)] = {}
    # Ollama is silent while a model writes a tool call, and a whole file takes minutes.
    timeout_seconds: Seconds = 600
    parameters: Parameters


class OllamaConfig(ProviderConfig):
    base_url: Url = OLLAMA_URL
    parameters: OllamaParameters


class OpenAiConfig(ProviderConfig):
    parameters: OpenAiParameters


class AnthropicConfig(ProviderConfig):
    parameters: AnthropicParameters


class GeminiConfig(ProviderConfig):
    parameters: GeminiParameters


class OtherConfig(ProviderConfig):
    parameters: AnyParameters


class BackendConfig(Table):
    """The `[backend]` table. Any table in it with an unknown name defines a provider."""

    extra_type = OtherConfig

    provider: Annotated[str, AnyCase] = ""
    ollama: OllamaConfig
    openai: OpenAiConfig
    anthropic: AnthropicConfig
    gemini: GeminiConfig

    @property
    def tables(self) -> dict[str, ProviderConfig]:
        values = self.values()
        return {name: table for name, table in values.items() if isinstance(table, ProviderConfig)}

    @property
    def addresses(self) -> dict[str, str]:
        """The `base_url` of each provider that was given one."""
        return {
            name: table.base_url for name, table in self.tables.items() if "base_url" in table.given
        }

    @property
    def chosen_provider(self) -> str:
        """The `provider` setting, else the first table that names a model, else the empty text."""
        if self.provider:
            return self.provider
        return next((name for name, table in self.tables.items() if table.model), "")

    @property
    def chosen_model(self) -> str:
        """The chosen provider's model as `provider/name`, or the empty text."""
        table = self.tables.get(self.chosen_provider)
        return f"{self.chosen_provider}/{table.model}" if table and table.model else ""

"""The providers that need no config: where each one is, and which variable holds its key."""

import os
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from yoker.config import azure
from yoker.config.setting_types import Url
from yoker.config.tables import checked

ENGINE = "local"  # This is the built-in engine's name in the catalog.
OLLAMA_URL = "http://localhost:11434"
CHATGPT = "chatgpt"  # This provider is a ChatGPT plan, which has a sign-in and no key.
CHATGPT_URL = "https://api.openai.com/v1"


class Service(NamedTuple):
    """A provider that Yoker knows without any config."""

    base_url: str
    protocol: str = "completions"
    key_variables: tuple[str, ...] = ()  # A server on this machine has none.
    default_model: str = ""
    listing_checks_key: bool = True  # If true, a wrong key cannot list the models.


SERVICES = {
    "ollama": Service(OLLAMA_URL, "ollama"),
    "lmstudio": Service("http://127.0.0.1:1234/v1"),
    "llamacpp": Service("http://127.0.0.1:8080/v1"),
    "anthropic": Service(
        "https://api.anthropic.com/v1", "anthropic", ("ANTHROPIC_API_KEY",), "claude-sonnet-4-6"
    ),
    "openai": Service("https://api.openai.com/v1", "responses", ("OPENAI_API_KEY",), "gpt-5.4"),
    "gemini": Service(
        "https://generativelanguage.googleapis.com/v1beta",
        "gemini",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "gemini-flash-latest",
    ),
    "openrouter": Service(
        "https://openrouter.ai/api/v1",
        "completions",
        ("OPENROUTER_API_KEY",),
        "openrouter/auto",
        listing_checks_key=False,
    ),
    "minimax": Service(
        "https://api.minimax.io/v1",
        "completions",
        ("MINIMAX_API_KEY",),
        "MiniMax-M2",
        listing_checks_key=False,
    ),
    "deepseek": Service(
        "https://api.deepseek.com/v1", "completions", ("DEEPSEEK_API_KEY",), "deepseek-flash"
    ),
    "groq": Service(
        "https://api.groq.com/openai/v1", "completions", ("GROQ_API_KEY",), "openai/gpt-oss-120b"
    ),
    "mistral": Service(
        "https://api.mistral.ai/v1", "completions", ("MISTRAL_API_KEY",), "mistral-medium-latest"
    ),
}
KEYED_PROVIDERS = tuple(name for name, service in SERVICES.items() if service.key_variables)
LOCAL_SERVERS = tuple(name for name in SERVICES if name not in KEYED_PROVIDERS)

# The key in each of these variables may go to one address only.
KEY_ADDRESSES = {"OLLAMA_API_KEY": "https://ollama.com"} | {
    variable: service.base_url
    for service in SERVICES.values()
    for variable in service.key_variables
}

# These variables send the vendors' SDKs, and LiteLLM, to a gateway.
GATEWAY_VARIABLES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
    "openrouter": ("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"),
    "minimax": ("MINIMAX_API_BASE",),
    "deepseek": ("DEEPSEEK_API_BASE",),
    "groq": ("GROQ_BASE_URL", "GROQ_API_BASE"),
    "mistral": ("MISTRAL_BASE_URL", "MISTRAL_API_BASE"),
}
GATEWAY_TOKENS = {"anthropic": ("ANTHROPIC_AUTH_TOKEN",)}


class Gateway(NamedTuple):
    """Where the environment sends a service, and with it the keys in that service's variables."""

    variable: str
    address: str  # It is empty if the variable holds no web address.
    key_variables: tuple[str, ...]


def gateway_of(name: str) -> Gateway | None:
    """Return the gateway that the environment names for a service, if it names one."""
    for variable in GATEWAY_VARIABLES.get(name, ()):
        if written := os.environ.get(variable, "").strip():
            try:
                address = checked(written, Url)
            except ValueError:
                address = ""
            if address and variable == "GROQ_BASE_URL":  # Groq's SDK adds this to each path.
                address = address.removesuffix("/openai/v1") + "/openai/v1"
            # Anthropic's own host has no use for a gateway's token.
            is_vendor = origin(address) == origin(SERVICES[name].base_url)
            tokens = () if is_vendor else GATEWAY_TOKENS.get(name, ())
            return Gateway(variable, address, (*tokens, *SERVICES[name].key_variables))
    return None


def variables_of(name: str) -> tuple[str, ...]:
    """Return the variables that give a service its key, and the address for that key."""
    if gateway := gateway_of(name):
        return (gateway.variable, *gateway.key_variables)
    return SERVICES[name].key_variables


def usual_address(name: str) -> str:
    """Return a provider's address when no file gives one. An unknown provider has none."""
    if name == "ollama":
        return ollama_host() or OLLAMA_URL
    if name == azure.NAME:
        return azure.endpoint()
    if name == CHATGPT:
        return CHATGPT_URL
    if name not in SERVICES:
        return ""
    override = os.environ.get(f"YOKER_{name.upper()}_URL", "").strip().rstrip("/")
    if override and name in LOCAL_SERVERS:
        return override
    return SERVICES[name].base_url


def usual_protocol(name: str, address: str) -> str:
    """Return a provider's protocol when no file gives one."""
    if name == azure.NAME and address == azure.endpoint():
        return "responses" if azure.api_root(address).endswith("/openai/v1") else "completions"
    for service in SERVICES.values():
        if service.base_url == address:
            return service.protocol
    # Servers that imitate OpenAI all have chat completions; few have Responses.
    return SERVICES[name].protocol if name in SERVICES and name != "openai" else "completions"


def ollama_host() -> str:
    """Return OLLAMA_HOST as a URL. As in Ollama, a bare host means http and its usual port."""
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")
    if host == "ollama.com":
        return "https://ollama.com"
    if host and "://" not in host:
        has_port = ":" in host.rpartition("]")[2]
        host = f"http://{host}" if has_port else f"http://{host}:11434"
    return host.replace("//0.0.0.0", "//127.0.0.1").replace("//:", "//127.0.0.1:")


@lru_cache  # Building the catalog asks hundreds of times about a dozen addresses.
def origin(url: str) -> str:
    """Return the scheme, host and port of a URL, which is what a key is bound to."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"

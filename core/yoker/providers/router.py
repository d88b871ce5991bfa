"""One provider over the whole catalog: it finds models, and hands each request to its own."""

import asyncio
import contextlib
import difflib
from collections.abc import AsyncGenerator, Iterable, Mapping
from dataclasses import replace

from yoker.config import Config, Home
from yoker.config.catalog import Catalog, own_connection, pasted_key
from yoker.config.connection import Connection
from yoker.config.known_providers import SERVICES, origin
from yoker.config.schema import is_cloud_model, is_loopback
from yoker.config.typos import suggestion
from yoker.errors import NetworkError, NoModelError, NoServerError, ProviderError
from yoker.messages import Message
from yoker.model_info import ModelInfo
from yoker.providers.base import Delta, LocalRunner, Provider, Request, Unloader

LISTING_SECONDS = 5
Listing = list[str] | ProviderError  # It holds a provider's bare names, or why there are none.


class Router:
    """A provider of all models, named `provider/name`. It connects to each on first use."""

    def __init__(self, catalog: Catalog, home: Home, seconds: float = LISTING_SECONDS) -> None:
        """Set up a router. A provider may take `seconds` to list its models."""
        self._catalog = catalog
        self._home = home
        self._seconds = seconds
        self._connections = {
            connection.name: connection
            for connection in sorted(catalog.connections.values(), key=_is_hosted)
        }
        self._providers: dict[tuple[str, str], Provider] = {}

    async def models(self) -> list[str]:
        listings = await self.survey()
        names = _full_names(listings)
        chosen = self._catalog.chosen_provider
        wanted = [self._catalog.chosen_model, self._last_used()]
        for provider, listing in listings.items():
            if not chosen or provider == chosen:
                wanted += self._suitable(provider, listing)
        first = next((name for name in wanted if name in names), "")
        return sorted(names, key=lambda name: name != first)

    async def describe(self, model: str) -> ModelInfo:
        """Describe `provider/name`, a bare name, or the default model for the empty text."""
        model = model.strip() or self._catalog.chosen_model
        if not model:
            return await self._describe_default()
        provider, _, name = model.partition("/")
        if name and (self._is_known(provider.lower()) or model == self._catalog.chosen_model):
            return await self._describe(provider.lower(), name)
        return await self._describe_bare(model)

    def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        return self._provider(*request.model.name.split("/", 1)).stream(request)

    def runs_here(self, model: str) -> bool:
        provider = self._provider(*model.split("/", 1))
        return isinstance(provider, LocalRunner) and provider.runs_here(model)

    async def unload(self, model: str) -> None:
        provider = self._provider(*model.split("/", 1))
        if isinstance(provider, Unloader):
            await provider.unload(model)

    async def close(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            for provider in self._providers.values():
                stack.push_async_callback(provider.close)

    async def survey(self, providers: Iterable[str] | None = None) -> dict[str, Listing]:
        """Return what each provider offers. All are asked at once, and local ones come first."""
        names = list(self._connections if providers is None else providers)
        return dict(zip(names, await asyncio.gather(*map(self._listing, names)), strict=True))

    def _is_known(self, provider: str) -> bool:
        return provider in self._catalog.connections or provider in self._catalog.unusable

    def _provider(self, name: str, model: str = "") -> Provider:
        """Return the provider for a model, which may have a protocol of its own."""
        if name not in self._connections:
            near = suggestion(name, [*self._connections, *self._catalog.unusable])
            unknown = f"There is no provider {name}{near}. Give [backend.{name}] a base_url."
            raise ProviderError(self._catalog.unusable.get(name, unknown))
        connection = self._connections[name]
        protocol = connection.protocol
        if protocol != "local":
            protocol = connection.entry(model).protocol or protocol
        if (name, protocol) not in self._providers:
            self._providers[name, protocol] = connect(replace(connection, protocol=protocol))
        return self._providers[name, protocol]

    async def _listing(self, name: str) -> Listing:
        try:
            async with asyncio.timeout(self._seconds):
                return await self._provider(name).models()
        except ProviderError as error:
            return error
        except TimeoutError:
            address = origin(self._connections[name].base_url)
            return NetworkError(
                f"{address} listed no models in {self._seconds:g} s. Check that it runs."
            )

    async def _describe(self, provider: str, name: str) -> ModelInfo:
        try:
            return await self._provider(provider, name).describe(name)
        except ProviderError as error:
            if provider in self._catalog.notes and not isinstance(error, NetworkError):
                raise ProviderError(f"{error} {self._catalog.notes[provider]}") from error
            raise

    async def _describe_bare(self, name: str) -> ModelInfo:
        refusal = None
        if chosen := self._catalog.chosen_provider:
            try:
                return await self._describe(chosen, name)
            except NetworkError:
                raise  # It may well have the model, so the prompt must not go elsewhere.
            except ProviderError as error:
                refusal = error
        listings = await self.survey(other for other in self._connections if other != chosen)
        offered = _full_names(listings)
        found = [full for full in offered if full.partition("/")[2] == name.removesuffix(":latest")]
        if len(found) > 1:
            raise ProviderError(f"Several providers have {name}. Name one: {', '.join(found)}.")
        if found:
            return await self._describe(*found[0].split("/", 1))
        if refusal:
            raise refusal
        if offered and isinstance(listings.get("ollama"), ProviderError):
            near = ", ".join(difflib.get_close_matches(name, offered, 5, cutoff=0))
            raise ProviderError(f"No provider has {name!r}. Pick with /model or --model: {near}.")
        # Ollama's error says how to start it, or to pull the model.
        return await self._describe("ollama", name)

    async def _describe_default(self) -> ModelInfo:
        failures: list[ProviderError] = []
        async with contextlib.aclosing(self._candidates(failures)) as candidates:
            async for model in candidates:
                with contextlib.suppress(ProviderError):  # It is gone, or cannot chat.
                    return await self.describe(model)
        reasons = "".join(f" {failure}" for failure in failures)
        is_down = any(isinstance(failure, NetworkError) for failure in failures)
        error = NoServerError if is_down else NoModelError
        if last_used := self._last_used():
            raise error(
                f"{last_used}, which you last picked, is not available.{reasons} "
                "Pick another with /model or --model."
            )
        raise error(
            f"No model was found.{reasons} Pull one with Ollama, set a key such as "
            "OPENAI_API_KEY, or run `yoker login` or `yoker --local`. In the app, /setup helps."
        )

    async def _candidates(self, failures: list[ProviderError]) -> AsyncGenerator[str, None]:
        """Yield the possible defaults, best first. No hosted service is asked needlessly."""
        if last_used := self._last_used():
            yield last_used
        chosen = self._catalog.chosen_provider
        hosted = [name for name, other in self._connections.items() if _is_hosted(other)]
        local = [name for name in self._connections if name not in hosted]
        if last_used:  # A server that is down is no reason to send prompts to another company.
            hosted = [name for name in hosted if last_used.startswith(f"{name}/")]
        groups = [[chosen]] if chosen else [local, hosted]
        for group in groups:
            for provider, listing in (await self.survey(group)).items():
                # Most people run no LM Studio or llama.cpp, and need no error about it.
                is_absent = isinstance(listing, NetworkError) and provider != "ollama"
                if isinstance(listing, ProviderError) and not (is_absent and group is local):
                    failures.append(listing)
                for model in self._suitable(provider, listing):
                    yield model

    def _last_used(self) -> str:
        model = self._home.recall("model")
        chosen = self._catalog.chosen_provider
        return model if not chosen or model.startswith(f"{chosen}/") else ""

    def _suitable(self, provider: str, listing: Listing) -> list[str]:
        """Return the models of a listing that could be the default, best first."""
        usual = SERVICES[provider].default_model if provider in SERVICES else ""
        if isinstance(listing, ProviderError):  # Some services have no listing at all.
            listing = [usual] if usual and not isinstance(listing, NetworkError) else []
        connection = self._connections.get(provider)
        written = [entry.name for entry in connection.models] if connection else []
        return [
            f"{provider}/{name}"
            for name in sorted(listing, key=lambda name: (name not in written, name != usual))
            # Prompts leave a local Ollama only when the user says so.
            if not is_cloud_model(name) and "embed" not in name.lower()
        ]


async def check_key(config: Config, home: Home, provider: str, key: str) -> None:
    """Try `key` at the address to which `save_key` would bind it. Raises `ProviderError`."""
    connection = own_connection(config, home, provider)
    server = connect(replace(connection, api_key=pasted_key(key), models=()))
    service = SERVICES.get(provider)
    try:
        if not service or service.listing_checks_key:
            await server.models()
            return
        model = await server.describe(service.default_model)
        request = Request(model, [Message("user", "Say hi.")], [], think=False)
        async with contextlib.aclosing(server.stream(request)) as reply:
            await anext(reply)
    finally:
        await server.close()


def _is_hosted(connection: Connection) -> bool:
    return connection.protocol not in ("ollama", "local") and not is_loopback(connection.base_url)


def _full_names(listings: Mapping[str, Listing]) -> list[str]:
    return [
        f"{provider}/{name}"
        for provider, listing in listings.items()
        if isinstance(listing, list)
        for name in listing
    ]


def connect(connection: Connection) -> Provider:
    """Return a provider for the connection's protocol. It sends nothing until it is asked."""
    # Each protocol loads on first use. Loading all six would add about 18 ms to the start.
    match connection.protocol:
        case "ollama":
            from yoker.providers.ollama import OllamaProvider

            return OllamaProvider(connection)
        case "completions":
            from yoker.providers.completions import CompletionsProvider

            return CompletionsProvider(connection)
        case "responses" if connection.account_file:
            from yoker.providers.chatgpt import ChatGPTProvider

            return ChatGPTProvider(connection, connection.account_file)
        case "responses":
            from yoker.providers.responses import ResponsesProvider

            return ResponsesProvider(connection)
        case "anthropic":
            from yoker.providers.anthropic import AnthropicProvider

            return AnthropicProvider(connection)
        case "gemini":
            from yoker.providers.gemini import GeminiProvider

            return GeminiProvider(connection)
        case "local":
            from yoker.providers.local.engine import EngineProvider

            return EngineProvider(connection)
    raise ValueError(f"There is no protocol {connection.protocol}.")

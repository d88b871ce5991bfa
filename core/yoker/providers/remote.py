"""What every protocol over HTTP has in common: naming, listing, streaming and explaining."""

import contextlib
import difflib
import itertools
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from yoker.config import azure
from yoker.config.connection import Connection
from yoker.config.known_providers import ENGINE, KEY_ADDRESSES, LOCAL_SERVERS
from yoker.config.schema import is_cloud_model, is_loopback
from yoker.errors import (
    AuthenticationError,
    ContextOverflowError,
    NetworkError,
    ProviderError,
    RateLimitError,
)
from yoker.model_info import ModelInfo
from yoker.providers.base import Delta, Finish, Request, Words
from yoker.providers.exchange import Decoder, Exchange, Facts, Json
from yoker.providers.framing import Lines, ServerSentEvents
from yoker.providers.http import Endpoint, GarbledError, bearer
from yoker.providers.prices import Pricing
from yoker.providers.refusals import RefusalError, StreamError
from yoker.providers.tool_schemas import with_plain_root

DONE = b"[DONE]"
NO_LISTING = (400, 404, 405, 501)
LISTING_SCOPE = "api.model.read"
MIN_TIMED_SECONDS = 0.05  # A reply that arrives faster was held back, and its speed is unknown.
# A request can do without these features. Each pattern matches a server's rejection of one.
OPTIONAL = {
    "replay": r"signature|different conversation|encrypted.content|reasoning_(content|details)",
    "summary": r"summar|display",
    "usage": r"stream_options|include_usage",
    "cache": r"cache_control|prompt_cache_key",
    "images": r"support.{0,20}image|image.{0,30}support|image_url|multimodal",
    "off": r"reasoning|think|effort|budget|chat_template_kwargs",
    "level": r"reasoning|think|effort",
}


class RemoteProvider(ABC):
    """The base of each HTTP protocol. A subclass lists models, encodes and decodes."""

    framing: ClassVar[type[Lines]] = ServerSentEvents

    def __init__(self, connection: Connection) -> None:
        root, mark, query = connection.base_url.partition("?")
        self._connection = replace(connection, base_url=root)
        self._server = Endpoint(
            self._base_url() + mark + query,
            connection.api_key,
            connection.timeout_seconds,
            self._unreachable_hint(),
            {name.lower(): value for name, value in self._headers().items()}
            | dict(connection.headers),
        )
        self._listed: dict[str, Json] = {}
        self._known: dict[str, Facts] = {}
        self._refused: dict[str, frozenset[str]] = {}

    async def models(self) -> list[str]:
        written = [entry.name for entry in self._connection.models]
        with self._explained():
            listed = await self._listing(optional=bool(written))
        return list(dict.fromkeys([*written, *listed]))

    async def describe(self, model: str) -> ModelInfo:
        entry = self._connection.entry(model)
        with self._explained():
            facts = await self._facts(model, entry.model_id or model)
        self._known[model] = facts
        return ModelInfo(
            f"{self._connection.name}/{model}",
            entry.context_window or facts.window,
            facts.tools,
            facts.thinking or bool(entry.reasoning_levels),
            facts.vision if entry.vision is None else entry.vision,
            facts.levels if entry.reasoning_levels is None else entry.reasoning_levels,
            facts.is_loaded or bool(entry.context_window),
        )

    async def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        name = request.model.name.removeprefix(f"{self._connection.name}/")
        if name not in self._known:
            await self.describe(name)
        pricing = Pricing(self._connection, self._connection.entry(name), self._is_free(name))
        pricing.prepare()
        with self._explained(request.model):
            batches, batch, decoder = await self._open(name, request)
            began = time.monotonic()
            saw_done = False
            async with contextlib.aclosing(batches):
                if batch and batch[0] != DONE:
                    self._server.parse(batch[0])  # Garbage from the start is another protocol.
                while batch:
                    deltas: list[Words] = []
                    try:
                        saw_done = self._decode(batch, decoder, deltas)
                    finally:  # What came before a failure is still yielded.
                        for words in _joined(deltas):
                            yield words
                    batch = [] if saw_done else await anext(batches, [])
            ending = decoder.end(saw_done)
            if not ending:
                raise self._broken_off()
            took = time.monotonic() - began
            for delta in ending:
                if isinstance(delta, Finish):
                    if not delta.duration_ms and took > MIN_TIMED_SECONDS:
                        delta = delta._replace(duration_ms=round(took * 1000))
                    delta = await pricing.priced(delta)
                yield delta

    def runs_here(self, model: str) -> bool:
        facts = self._known.get(model.removeprefix(f"{self._connection.name}/"))
        return bool(facts and facts.is_self_hosted and is_loopback(self._connection.base_url))

    async def close(self) -> None:
        await self._server.close()

    @abstractmethod
    async def _list(self) -> dict[str, Json]:
        """Return what the server says of each chat model, by name."""

    @abstractmethod
    async def _facts(self, name: str, model_id: str) -> Facts: ...

    @abstractmethod
    def _encode(self, exchange: Exchange) -> tuple[str, Json, Decoder]:
        """Return the path and body of a request, and a decoder for its reply."""

    def _base_url(self) -> str:
        return self._connection.base_url

    def _headers(self) -> Mapping[str, str]:
        return bearer(self._connection.api_key)

    def _is_free(self, name: str) -> bool:
        """Return whether the model runs on a server of the user's own."""
        connection = self._connection
        if is_cloud_model(connection.entry(name).model_id or name):
            return False
        if self._known[name].is_self_hosted:
            return True
        # A server on this machine that takes a key may be a gateway to a hosted service.
        is_open = connection.name in (*LOCAL_SERVERS, ENGINE) or not connection.api_key
        return is_open and is_loopback(connection.base_url)

    async def _listing(self, *, optional: bool) -> dict[str, Json]:
        try:
            self._listed = self._listed or await self._list()
        except (RefusalError, GarbledError) as error:
            absent = isinstance(error, GarbledError) or (
                error.status in NO_LISTING and error.cause == "other"
            )
            # A restricted key of OpenAI's may chat, but not list.
            if not (optional and (absent or LISTING_SCOPE in str(error))):
                raise
        return self._listed

    async def _row(self, name: str, model_id: str) -> Json:
        """Return a model's row in the listing. One that the user configured need not be listed."""
        if model_id not in self._listed:
            self._listed = {}  # It may be new.
        listed = await self._listing(optional=True)
        if model_id in listed:
            return listed[model_id]
        if listed and all(entry.name != name for entry in self._connection.models):
            near = ", ".join(await self._similar_names(name))
            raise ProviderError(
                f"{self._connection.name} has no model {name!r}. "
                f"Pick one with /model or --model: {near}. "
                "If the server does not list it, add it to its models in providers.json."
            )
        return {}

    async def _similar_names(self, name: str) -> list[str]:
        return difflib.get_close_matches(name, await self.models(), 5, cutoff=0)

    async def _open(
        self, name: str, request: Request
    ) -> tuple[AsyncGenerator[list[bytes], None], list[bytes], Decoder]:
        """Send the request, and again without each optional feature that is turned down.

        Few servers publish what a model accepts, so their refusals are how we learn it.
        """
        refused = self._refused.get(name, frozenset())
        while True:
            path, body, decoder = self._encode(self._exchange(name, request, refused))
            batches = self._server.frames(path, body, self.framing)
            try:
                first: list[bytes] = await anext(batches, [])
            except RefusalError as refusal:
                for feature in _suspected_features(refusal):
                    fewer = refused | {feature}
                    if self._encode(self._exchange(name, request, fewer))[1] != body:
                        refused = fewer
                        break
                else:
                    raise
            else:
                self._refused[name] = refused
                return batches, first, decoder

    def _decode(self, batch: list[bytes], decoder: Decoder, deltas: list[Words]) -> bool:
        """Add the batch's text to `deltas`. Return whether it has the `[DONE]` of a stream."""
        for data in batch:
            if data == DONE:
                return True
            try:
                frame = self._server.parse(data)
            except GarbledError:
                raise self._broken_off() from None
            if error := frame.get("error"):
                raise StreamError(error)
            deltas += decoder.feed(frame)
        return False

    def _exchange(self, name: str, request: Request, refused: frozenset[str]) -> Exchange:
        entry = self._connection.entry(name)
        facts = self._known[name]
        request = replace(request, tools=[with_plain_root(tool) for tool in request.tools])
        parameters = self._connection.parameters
        return Exchange(request, entry.model_id or name, entry, facts, parameters, refused)

    def _broken_off(self) -> NetworkError:
        return NetworkError(
            f"The reply from {self._server.address} broke off before its end. "
            "Check the server, and try again.",
            recoverable=True,
        )

    @contextlib.contextmanager
    def _explained(self, model: ModelInfo | None = None) -> Iterator[None]:
        """Turn each failure into a `ProviderError` that names the next step."""
        try:
            yield
        except StreamError as error:
            refusal = RefusalError(error.status, error.error, {}, self._server.masked)
            raise self._explain(refusal, model) from None
        except RefusalError as refusal:
            raise self._explain(refusal, model) from None
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise self._server.garbled() from error  # It is JSON, but of another shape.

    def _explain(self, refusal: RefusalError, model: ModelInfo | None) -> ProviderError:
        # Groq's free plan refuses what exceeds a minute's tokens. A summary helps there too.
        if model and refusal.cause == "overflow" and "per minute" in str(refusal):
            return ContextOverflowError(
                f"{self._connection.name} failed: {str(refusal).rstrip('.')}. "
                "Send less, raise your plan's limit, or switch with /model."
            )
        if model and refusal.cause == "overflow":
            return ContextOverflowError(
                f"This does not fit the {model.window:,}-token window of {model.name}, and "
                f"nothing was cut. {self._hint(refusal)}"
            )
        words = str(refusal).rstrip(".") or f"status {refusal.status}"
        kind = ProviderError
        if refusal.cause == "key":
            kind = AuthenticationError
        elif (refusal.cause, refusal.status) == ("other", 429):
            kind = RateLimitError
        return kind(
            f"{self._connection.name} at {self._server.address} failed: {words}. "
            f"{self._hint(refusal)}",
            recoverable=refusal.recoverable,
            retry_after=refusal.retry_after,
        )

    def _hint(self, refusal: RefusalError) -> str:
        name = self._connection.name
        match refusal.cause:
            case "overflow":
                return (
                    "Send less, or start anew with /new. If the server's window is smaller, "
                    "set the model's context_window in providers.json."
                )
            case "key":
                variable = f"{name.upper()}_API_KEY"
                place = f"{variable} or in auth.json" if variable in KEY_ADDRESSES else "auth.json"
                if name == azure.NAME:
                    place = f"{azure.KEY_VARIABLE} or in auth.json"
                verb = "Check the" if self._connection.api_key else "Put a"
                return f"{verb} key for {name} in {place}."
            case "billing":
                return f"Check the credit and limits of your {name} account, or switch with /model."
            case "memory":
                return "Give the model a smaller window, or pick a smaller model."
        if 300 <= refusal.status < 400:
            return "It redirects, and a key is never sent on. Set base_url to the final address."
        if refusal.status in (404, 405):
            return "Check the model's name, the protocol and base_url, which often ends in /v1."
        if refusal.retry_after:
            return f"Try again in {refusal.retry_after:,.0f} s, or switch with /model."
        if refusal.recoverable:
            return "Try again, or switch with /model."
        return "Check the model's settings, or switch with /model."

    def _unreachable_hint(self) -> str:
        is_local = is_loopback(self._connection.base_url)
        first = "Start its server" if is_local else "Check the network"
        return f"{first}, or correct the base_url of {self._connection.name}."


def _joined(deltas: list[Words]) -> Iterator[Words]:
    """Yield each run of text, or of thinking, as one delta."""
    for kind, run in itertools.groupby(deltas, type):
        yield kind("".join([delta.text for delta in run]))


def _suspected_features(refusal: RefusalError) -> list[str]:
    """Return the optional features that a refusal may be about."""
    if refusal.status not in (400, 422) or refusal.cause != "other":
        return []
    words = str(refusal).lower()
    return [feature for feature, wording in OPTIONAL.items() if re.search(wording, words)]

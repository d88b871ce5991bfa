"""JSON over HTTP, with every failure turned into a message that a user can act on."""

import asyncio
import contextlib
import json
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from yoker.config.display import embedded_keys
from yoker.config.schema import is_loopback
from yoker.errors import NetworkError, ProviderError
from yoker.providers.encoded_history import body_to_json
from yoker.providers.framing import FrameTooLongError, Lines, arrivals
from yoker.providers.refusals import RefusalError
from yoker.secrets.masking import STARS, Masker

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 10
ASK_SECONDS = 20
LOADING_FACTOR = 10  # The first byte may take this many times the usual timeout.
MAX_ANSWER_BYTES = 100_000_000  # A reply of 128,000 tokens takes under 40 MB in any protocol.
MAX_MASKED_CHARACTERS = 100_000


class GarbledError(ProviderError):
    """The server answered, but not in the expected protocol."""


class Endpoint:
    """One server's address and key, with a pool of clients for it."""

    def __init__(
        self,
        base_url: str,
        key: str,
        silence_seconds: float,
        hint: str,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Set up an endpoint. `hint` tells the user what to do if it cannot be reached.

        The key is sent as a bearer token, unless `headers` carry it another way.
        """
        self._base_url = base_url
        self._key = key
        self._silence = silence_seconds
        self._hint = hint
        self._headers = bearer(key) if headers is None else headers
        parts = urlsplit(base_url)
        # Any password is left out.
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._idle: list[httpx.AsyncClient] = []  # Each serves one request at a time.

    def use_token(self, token: str) -> None:
        """Send this bearer token from now on."""
        self._key = token
        self._headers = {**self._headers, "authorization": f"Bearer {token}"}

    async def ask(self, path: str, body: Any = None) -> dict[str, Any]:
        """Send a request that the server answers at once, and return the JSON object."""
        return self.parse(await self.read(path, body))

    async def read(self, path: str, body: Any = None) -> bytes:
        async with self._response(path, body, ASK_SECONDS) as response:
            return await self._whole(response, ASK_SECONDS)

    async def frames(
        self, path: str, body: Any, framing: type[Lines] = Lines
    ) -> AsyncGenerator[list[bytes], None]:
        """Yield a streamed answer in batches. Each has all the frames that are whole by then."""
        frames = framing()
        async with (
            self._response(path, body, LOADING_FACTOR * self._silence) as response,
            contextlib.aclosing(arrivals(response.aiter_bytes(), self._silence)) as arrived,
        ):
            async for data in arrived:
                if batch := frames.feed(data):
                    yield batch
            if batch := frames.end():
                yield batch

    def parse(self, data: bytes) -> dict[str, Any]:
        value = _loaded(data)
        if not isinstance(value, dict):
            raise self.garbled()
        return value

    def garbled(self) -> GarbledError:
        return GarbledError(
            f"The answer from {self.address} is not in the expected protocol. Check base_url."
        )

    def masked(self, text: str) -> str:
        """Return a server's error text without keys. It may quote the request."""
        for key in (self._key, *embedded_keys(self._base_url)):
            if key:  # The masker would spare one that looks like a word.
                text = text.replace(key, STARS)
        return Masker().mask(text[:MAX_MASKED_CHARACTERS])

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    async def _whole(self, response: "httpx.Response", seconds: float) -> bytes:
        async with asyncio.timeout(seconds):
            return await response.aread()

    @contextlib.asynccontextmanager
    async def _response(
        self, path: str, body: Any, seconds: float
    ) -> AsyncIterator["httpx.Response"]:
        # The imports are slow.
        client = self._idle.pop() if self._idle else await asyncio.to_thread(self._connect)
        import httpx

        from yoker.network.bodies import BodyRefusedError
        from yoker.network.client import known_cause

        if query := urlsplit(self._base_url).query:  # httpx would put the path after it.
            path += f"{'&' if '?' in path else '?'}{query}"
        method = "GET" if body is None else "POST"
        content = None if body is None else body_to_json(body)
        timeout = httpx.Timeout(seconds, connect=CONNECT_SECONDS)
        client.headers.update(self._headers)  # The token may be newer than the client.
        try:
            async with client.stream(method, path, content=content, timeout=timeout) as reply:
                if not reply.is_success:
                    error_body = _loaded(await self._whole(reply, seconds))
                    raise RefusalError(reply.status_code, error_body, reply.headers, self.masked)
                yield reply
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            cause = known_cause(error)
            # Waiting fixes neither a certificate nor a local server that is not running.
            is_lasting = is_loopback(self._base_url) or (
                bool(cause) and not isinstance(error, httpx.ProxyError)
            )
            raise NetworkError(
                f"Cannot reach {self.address}. {cause or self._hint}", recoverable=not is_lasting
            ) from error
        except (TimeoutError, httpx.TimeoutException) as error:
            raise NetworkError(
                f"{self.address} stalled. Try again; if the model is just slow, "
                f"raise timeout_seconds from {self._silence:g}.",
                recoverable=True,
            ) from error
        except httpx.HTTPError as error:
            raise NetworkError(
                f"The connection to {self.address} broke. Check that it still runs, and try again.",
                recoverable=True,
            ) from error
        except BodyRefusedError as error:
            raise ProviderError(
                f"The answer from {self.address} {error}. Check the server, or switch with /model."
            ) from None
        except FrameTooLongError:
            raise self.garbled() from None
        except asyncio.CancelledError:
            await client.aclose()  # Otherwise its pool may count the connection as busy for good.
            raise
        finally:
            if not client.is_closed:
                self._idle.append(client)

    def _connect(self) -> "httpx.AsyncClient":
        from yoker.network.client import new_client

        if not (self._key.isascii() and self._key.isprintable()) or self._key != self._key.strip():
            raise ProviderError(
                f"The key for {self.address} holds a character that no key has. Copy it again."
            )
        return new_client(
            MAX_ANSWER_BYTES,
            {"content-type": "application/json"},
            base_url=self._base_url.partition("?")[0],
            follow_redirects=False,  # The key and the prompt are for this address alone.
        )


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _loaded(data: bytes) -> Any:
    """Return the JSON in `data`, or else its text."""
    text = data.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text

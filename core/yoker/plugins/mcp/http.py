"""MCP's two HTTP transports, on Yoker's proxies and certificates."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from yoker.config.schema import McpConfig
from yoker.network.bodies import ACCEPTED, BodyRefusedError, unpacked
from yoker.network.client import connection_options
from yoker.providers.framing import MAX_FRAME_BYTES


class HttpStatus:
    """How the latest request was refused. The SDK's errors leave that out."""

    code = 0
    _reason = ""
    _is_first = True

    async def note(self, response: httpx2.Response) -> None:
        # Many servers refuse the optional GET and DELETE. The old transport begins with a GET.
        if response.request.method == "POST" or self._is_first:
            self.code = response.status_code if response.is_error else 0
            self._reason = response.reason_phrase
        self._is_first = False

    def __str__(self) -> str:
        return f" (HTTP {f'{self.code} {self._reason}'.strip()})" if self.code else ""


class BoundedResponseStream(httpx2.AsyncByteStream):
    """Limits a response, which the SDK keeps whole in memory unless it is a stream of events."""

    def __init__(self, raw: httpx2.AsyncByteStream, encoding: str) -> None:
        self._raw = raw
        self._encoding = encoding

    @classmethod
    async def install(cls, response: httpx2.Response) -> None:
        is_events = response.headers.get("content-type", "").startswith("text/event-stream")
        if not (is_events and response.is_success and response.request.method != "DELETE"):
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = cls(response.stream, response.headers.pop("content-encoding", ""))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for piece in unpacked(self._raw, self._encoding, MAX_FRAME_BYTES):
                yield piece
        except BodyRefusedError as error:
            raise httpx2.StreamError(f"the answer {error}") from None

    async def aclose(self) -> None:
        await self._raw.aclose()


class PerHostTransport(httpx2.AsyncBaseTransport):
    """Chooses the proxy for each host, since signing in leads to others than the server's."""

    def __init__(self) -> None:
        self._transports: dict[tuple[str, bytes], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        route = (request.url.scheme, request.url.netloc)
        if route not in self._transports:
            options = await asyncio.to_thread(connection_options, str(request.url))
            self._transports.setdefault(route, httpx2.AsyncHTTPTransport(**options))
        return await self._transports[route].handle_async_request(request)

    async def aclose(self) -> None:
        while self._transports:
            await self._transports.popitem()[1].aclose()


def new_client(**options: Any) -> httpx2.AsyncClient:
    """Return a client of httpx2, since the SDK takes no other library's."""
    client = httpx2.AsyncClient(transport=PerHostTransport(), trust_env=False, **options)
    client.headers.update(ACCEPTED)
    client.event_hooks["response"].append(BoundedResponseStream.install)
    return client


async def open_transport(
    config: McpConfig,
    auth: httpx2.Auth | None,
    status: HttpStatus,
    stack: contextlib.AsyncExitStack,
) -> Transport:
    headers = {name: value.get_secret_value() for name, value in config.headers.items()}
    hooks = {"response": [status.note]}
    http = new_client(headers=headers, auth=auth, timeout=None, event_hooks=hooks)
    if config.transport == "sse":  # This one opens and closes the client itself.
        return sse_client(
            config.url,
            httpx_client_factory=lambda *_, **__: http,
            max_sse_event_size=MAX_FRAME_BYTES,
        )
    await stack.enter_async_context(http)
    return streamable_http_client(config.url, http_client=http, max_sse_event_size=MAX_FRAME_BYTES)

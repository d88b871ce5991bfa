"""Gets what a web address holds, with a check before each connection. It loads httpx."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable

import httpx

from yoker.config.schema import FetchConfig
from yoker.errors import NetworkError, ToolError
from yoker.network.bodies import BodyRefusedError
from yoker.network.client import RoutingTransport, known_cause, new_client, url_port, url_proxy
from yoker.network.hosts import canonical_host, look_up
from yoker.record import Record
from yoker.tools.timeouts import PausableTimeout

CONNECT_SECONDS = 8  # Then the next address is tried.
MAX_REDIRECTS = 10
HEADERS = {"User-Agent": "yoker", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}
BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")

RequireHost = Callable[[str, int], Awaitable[None]]


class WebResponse(Record):
    """A server's last answer. `body` is None if its type says that it is no text."""

    url: str
    status: int
    media_type: str
    charset: str
    body: bytes | None


async def download(address: str, require_host: RequireHost, config: FetchConfig) -> WebResponse:
    """Follow `address` to its content. `require_host` raises for a host that is not allowed."""
    url = web_url(address)
    async with explained(lambda: url.host, config.timeout_seconds) as limit:
        timeout = PausableTimeout(limit)

        async def require(host: str, port: int) -> None:
            with timeout.paused():
                await require_host(host, port)

        for _ in range(MAX_REDIRECTS + 1):
            addresses = await _allowed_addresses(url, require)
            answer = await _get(url, addresses, config.max_size_kb * 1000)
            if isinstance(answer, WebResponse):
                return answer
            url = web_url(answer, url)
    raise ToolError(f"{address} redirects more than {MAX_REDIRECTS} times.")


def web_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Return the address that a model or a redirect names, or raise if it is not the web's."""
    text = text.strip()
    try:
        url = base.join(text) if base else httpx.URL(text if "://" in text else f"https://{text}")
        url_host(url)
        is_web = url.scheme in ("http", "https") and 0 < url_port(url) < 2**16 and bool(url.host)
    except (httpx.InvalidURL, ValueError):
        is_web = False
    if not is_web:
        what = "The page redirects to" if base else "Give an http or https address, and not"
        raise ToolError(f"{what} {text[:200]!r}, which is no web address.")
    if url.userinfo:
        raise ToolError("The address holds a user name or a password, which fetch never sends.")
    return url.copy_with(fragment=None)


def url_host(url: httpx.URL) -> str:
    return canonical_host(url.raw_host.decode())


@contextlib.asynccontextmanager
async def explained(host: Callable[[], str], seconds: int) -> AsyncIterator[asyncio.Timeout]:
    """Hold the block's requests to a time, and turn each failure into words for the model."""
    try:
        async with asyncio.timeout(seconds) as limit:
            yield limit
    except TimeoutError:
        raise ToolError(f"{host()} gave no whole answer in {seconds} s.") from None
    except BodyRefusedError as error:
        raise ToolError(f"The answer from {host()} {error}.") from None
    except socket.gaierror:
        raise ToolError(f"The name {host()} was not found. Check it, and the network.") from None
    except NetworkError as error:
        raise ToolError(str(error)) from None
    except httpx.HTTPError as error:
        cause = known_cause(error) or _system_cause(error)
        raise ToolError(f"The connection to {host()} failed. {cause}".strip()) from None


def _system_cause(error: BaseException | None) -> str:
    while error and not (isinstance(error, ConnectionError) and error.errno):
        error = error.__cause__ or error.__context__
    return f"{os.strerror(error.errno or 0)}." if isinstance(error, OSError) else ""


async def _allowed_addresses(url: httpx.URL, require: RequireHost) -> list[str]:
    """Return where to connect, or nothing if that is up to the user's proxy."""
    host = url_host(url)
    await require(host, url_port(url))  # Even a look-up would tell the outside something.
    has_proxy = url_proxy(url) is not None
    try:
        addresses, private = await look_up(host)
    except socket.gaierror:
        if has_proxy:  # It may know names that this machine does not.
            return []
        raise
    if private:
        await require(private, url_port(url))
    return [] if has_proxy else addresses


async def _get(url: httpx.URL, addresses: list[str], max_bytes: int) -> WebResponse | str:
    """Return the content, or where it has moved to."""
    # Each request has a new client, so that no cookie is kept.
    timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
    transport = RoutingTransport(addresses)
    client = new_client(max_bytes, HEADERS, timeout=timeout, transport=transport)
    async with client, client.stream("GET", url) as reply:
        if reply.has_redirect_location:
            return reply.headers["location"]
        media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
        is_binary = media_type.startswith(BINARY_TYPES) and not media_type.endswith("+xml")
        body = None if is_binary else await reply.aread()
        return WebResponse(
            str(url), reply.status_code, media_type, reply.charset_encoding or "", body
        )

"""The HTTP proxy through which a command reaches other hosts: CONNECT, and plain requests."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import h11

from yoker.network.hosts import authority, canonical_host
from yoker.process.sandbox.routes import ProxyRefusal, Route
from yoker.process.sandbox.streams import Stream, cancel, relay
from yoker.process.sandbox.upstream import login_headers
from yoker.record import Record

OpenRoute = Callable[[str, str, int], Awaitable[Route]]  # It takes a scheme, a host and a port.

MAX_HEAD_BYTES = 1 << 16
MAX_LINGER_SECONDS = 2
# These concern one connection. h11 frames each body anew by the headers that are passed on.
HOP_HEADERS = frozenset(
    b"connection keep-alive proxy-connection proxy-authorization te upgrade".split()
)


class HttpPeer:
    """A connection that speaks HTTP/1.1, as a client or as a server."""

    def __init__(self, stream: Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.state = h11.Connection(role, MAX_HEAD_BYTES)

    async def receive(self) -> object:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            self.state.receive_data(await self.stream.receive())
        return event

    async def send(self, event: h11.Event) -> None:
        if data := self.state.send(event):
            await self.stream.send(data)


class Destination(Record):
    """Where a request goes. `host_header` and `path` are as the client spelled them."""

    host: str
    port: int
    host_header: str
    path: str


async def serve_proxy(open_route: OpenRoute, stream: Stream) -> None:
    """Answer a client's requests. Each is judged by itself, since each may name another host."""
    client = HttpPeer(stream, h11.SERVER)
    try:
        while isinstance(request := await client.receive(), h11.Request):
            await _answer(client, request, open_route)
            if set(client.state.states.values()) != {h11.DONE}:
                break
            client.state.start_next_cycle()
    except h11.RemoteProtocolError as error:
        text = "The sandbox's proxy got a request that is malformed or too long."
        await _refuse(client, ProxyRefusal(error.error_status_hint, text))
    except ProxyRefusal as refusal:
        await _refuse(client, refusal)
    await _linger(stream)


async def _answer(client: HttpPeer, request: h11.Request, open_route: OpenRoute) -> None:
    is_tunnel = request.method == b"CONNECT"
    destination = _destination(request.target.decode("ascii"), is_tunnel)
    route = await open_route("https" if is_tunnel else "http", destination.host, destination.port)
    with route.stream:
        if client.stream.reader.has_ended:
            return  # It gave up while the question waited, and may have sent the request again.
        try:
            if is_tunnel:
                await _tunnel(client, destination, route)
            else:
                await _forward(client, request, destination, route)
        except (h11.ProtocolError, OSError) as error:
            target = authority(destination.host, destination.port)
            raise ProxyRefusal(502, f"The sandbox got no valid reply from {target}.") from error


def _destination(target: str, is_tunnel: bool) -> Destination:
    url = f"http://{target}" if is_tunnel else target
    if found := re.fullmatch(r"(?i:http)://(?:[^/?#]*@)?([^/?#@]+)([^#]*)", url):
        with contextlib.suppress(ValueError):
            parts = urlsplit(f"//{found[1]}")
            port = 80 if parts.port is None and not is_tunnel else parts.port
            host = canonical_host(parts.hostname or "")
            # The Host header must say no more than the question does.
            if port and re.fullmatch(r"(\[[^]]*]|[^:\[\]]*)(:\d*)?", found[1]):
                return Destination(host, port, found[1], "/" + found[2].removeprefix("/"))
    raise ProxyRefusal(
        400, "The sandbox's proxy takes CONNECT HOST:PORT, or a request for a whole http:// URL."
    )


async def _tunnel(client: HttpPeer, destination: Destination, route: Route) -> None:
    early = b""
    if route.upstream:
        server = HttpPeer(route.stream, h11.CLIENT)
        target = authority(destination.host, destination.port).encode()
        headers = [(b"Host", target), *login_headers(route.upstream)]
        await server.send(h11.Request(method="CONNECT", target=target, headers=headers))
        await server.send(h11.EndOfMessage())
        while not isinstance(reply := await server.receive(), h11.Response):
            pass
        if reply.status_code >= 300:
            text = f"The user's proxy refused {target.decode()}, with status {reply.status_code}."
            raise ProxyRefusal(502, text)
        early = server.state.trailing_data[0]
    await client.send(h11.Response(status_code=200, reason="Connection established", headers=[]))
    await client.stream.send(early)
    await route.stream.send(client.state.trailing_data[0])
    await relay(client.stream, route.stream)


async def _forward(
    client: HttpPeer, request: h11.Request, destination: Destination, route: Route
) -> None:
    target = destination.path
    headers = [(b"Host", destination.host_header.encode()), *_passed_on(request)]
    if route.upstream:
        target = f"http://{destination.host_header}{target}"
        headers += login_headers(route.upstream)
    server = HttpPeer(route.stream, h11.CLIENT)
    await server.send(h11.Request(method=request.method, target=target, headers=headers))
    # The reply may come before the body has been sent, as "100 Continue" does.
    upload = asyncio.create_task(_upload(client, server))
    try:
        while isinstance(reply := await server.receive(), h11.InformationalResponse):
            if request.http_version != b"1.0":
                await client.send(reply)
        assert isinstance(reply, h11.Response)
        headers = _passed_on(reply)
        await client.send(
            h11.Response(status_code=reply.status_code, reason=reply.reason, headers=headers)
        )
        await _copy_body(server, client)
    finally:
        await cancel([upload])


async def _upload(client: HttpPeer, server: HttpPeer) -> None:
    try:
        await _copy_body(client, server)
    except h11.ProtocolError:
        server.stream.writer.transport.abort()  # It would wait for the rest of the body.


async def _copy_body(source: HttpPeer, target: HttpPeer) -> None:
    while isinstance(event := await source.receive(), h11.Data):
        await target.send(event)
    await target.send(h11.EndOfMessage())


def _passed_on(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    dropped = {b"host", *HOP_HEADERS}
    if any(name == b"transfer-encoding" for name, _ in message.headers):
        dropped.add(b"content-length")  # With both, the next reader might frame it otherwise.
    return [header for header in message.headers.raw_items() if header[0].lower() not in dropped]


async def _refuse(client: HttpPeer, refusal: ProxyRefusal) -> None:
    if client.state.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        return
    body = f"{refusal}\n".encode("ascii", "replace")
    headers = [
        ("Content-Type", "text/plain"),
        ("Content-Length", str(len(body))),
        ("Connection", "close"),
    ]
    # Most clients show only the status line of a refused CONNECT.
    reason = body.strip()
    await client.send(h11.Response(status_code=refusal.status, reason=reason, headers=headers))
    with contextlib.suppress(h11.LocalProtocolError):  # The reply to a HEAD has no body.
        await client.send(h11.Data(body))


async def _linger(stream: Stream) -> None:
    """Read what the client still sends. Closing on unread bytes could destroy the last reply."""
    stream.writer.write_eof()
    async with asyncio.timeout(MAX_LINGER_SECONDS):
        while await stream.receive():
            pass

"""Makes the connection that a command asks its proxy for, once the user allows it."""

import os
from http import HTTPStatus

from yoker.errors import NetworkError
from yoker.network.hosts import LOCALHOST, authority, look_up
from yoker.network.proxies import Proxy, proxy_for
from yoker.process.sandbox.hosts import HostQuestions
from yoker.process.sandbox.ports import PortBridge
from yoker.process.sandbox.streams import Stream, connect
from yoker.process.sandbox.upstream import connect_upstream
from yoker.record import Record


class ProxyRefusal(Exception):
    """The proxy answers a request itself, with this status and text."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = HTTPStatus(status)


class Route(Record):
    """A connection to a host, or to the user's HTTP proxy if there is one."""

    stream: Stream
    upstream: Proxy | None = None


async def open_route(
    scheme: str, host: str, port: int, questions: HostQuestions, bridge: PortBridge | None
) -> Route:
    """Ask about the host, and connect to it. No name is looked up before a yes."""
    target = authority(host, port)
    try:
        if host == LOCALHOST and bridge and bridge.is_served_inside(port):
            return Route(await bridge.connect_inside(port))
        if not await questions.allows(host, port):
            raise ProxyRefusal(403, f"The sandbox blocked {target}: the user has not allowed it.")
        if upstream := proxy_for(scheme, host, port):
            target = "the user's proxy"
            stream = await connect_upstream(upstream, host, port)
            return Route(stream, None if upstream.scheme == "socks5" else upstream)
        addresses = await _allowed_addresses(host, port, questions)
        return Route(await Stream.open(await connect(addresses, port)))
    except NetworkError as error:
        raise ProxyRefusal(502, f"The sandbox cannot use the user's proxy. {error}") from None
    except OSError as error:
        is_system_error = type(error).__module__ == "builtins" and error.errno
        cause = os.strerror(error.errno or 0) if is_system_error else str(error) or "Timed out"
        raise ProxyRefusal(502, f"The sandbox cannot reach {target}: {cause}.") from error


async def _allowed_addresses(host: str, port: int, questions: HostQuestions) -> list[str]:
    addresses, private = await look_up(host)
    if not private or await questions.allows(private, port):
        return addresses
    raise ProxyRefusal(
        403,
        f"The sandbox blocked {host}: it leads to the private address"
        f" {authority(private, port)}, which the user has not allowed.",
    )

"""Listens and connects on a loopback, and passes bytes between two connections."""

import asyncio
import contextlib
import errno
import resource
import socket
from collections.abc import Awaitable, Callable, Iterable

from yoker.network.hosts import LOOPBACKS
from yoker.process.sandbox.socket_table import MakeSocket
from yoker.record import Record

READ_BYTES = 1 << 16
ACCEPT_RETRY_SECONDS = 0.1
MAX_CONNECT_SECONDS = 8  # Then the next address is tried.
NO_IPV6 = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)


class Reader(asyncio.StreamReader):
    """A reader that can tell that its peer has finished while bytes are still unread."""

    has_ended = False

    def feed_eof(self) -> None:
        self.has_ended = True
        super().feed_eof()


class Stream(Record):
    """A connection. As a context manager it closes the connection."""

    reader: Reader
    writer: asyncio.StreamWriter

    @classmethod
    async def open(cls, connected: socket.socket, tls_name: str | None = None) -> "Stream":
        """Take over a connected socket. With `tls_name`, speak TLS to a server of that name."""
        loop = asyncio.get_running_loop()
        reader = Reader()
        transport, protocol = await loop.create_connection(
            lambda: asyncio.StreamReaderProtocol(reader),
            sock=connected,
            ssl=bool(tls_name),
            server_hostname=tls_name,
        )
        # With no buffer, all that was sent is with the kernel by the time that the stream closes.
        transport.set_write_buffer_limits(1 if tls_name else 0)
        return cls(reader, asyncio.StreamWriter(transport, protocol, reader, loop))

    async def receive(self) -> bytes:
        return await self.reader.read(READ_BYTES)

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        if self.writer.transport.get_write_buffer_size():
            self.writer.transport.abort()  # A peer that does not read must not hold it open.
        else:
            self.writer.close()


Handler = Callable[[Stream], Awaitable[None]]


async def relay(first: Stream, second: Stream) -> None:
    """Pass bytes both ways until both sides have finished, or one fails."""
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(_copy(first, second))
            group.create_task(_copy(second, first))
    except* OSError:
        pass  # The caller closes both, which is how the other side learns of it.


async def _copy(source: Stream, target: Stream) -> None:
    while data := await source.receive():
        try:
            await target.send(data)
        except ConnectionError:
            return  # What the target said before it closed may still be on its way back.
    if target.writer.can_write_eof():
        with contextlib.suppress(OSError):
            target.writer.write_eof()
    else:
        target.writer.close()


def _family(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


async def connect(
    addresses: Iterable[str], port: int, make_socket: MakeSocket = socket.socket
) -> socket.socket:
    """Return a socket that is connected to the first of these addresses that accepts."""
    errors = []
    for address in addresses:
        with contextlib.ExitStack() as cleanup:
            try:
                client = cleanup.enter_context(make_socket(_family(address)))
                client.setblocking(False)
                async with asyncio.timeout(MAX_CONNECT_SECONDS):
                    await asyncio.get_running_loop().sock_connect(client, (address, port))
            except OSError as error:
                errors.append(error)
            else:
                cleanup.pop_all()
                return client
    raise errors[0]


class Connections:
    """The connections being served. They may use only a part of the files that Yoker can open."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def serve(self, accepted: socket.socket, handler: Handler) -> None:
        open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if 0 < open_files <= 4 * len(_all_tasks):  # Each has two sockets.
            accepted.close()
            return
        task = asyncio.create_task(_serve(accepted, handler))
        for tasks in (self._tasks, _all_tasks):
            tasks.add(task)
            task.add_done_callback(tasks.discard)

    async def close(self) -> None:
        await cancel(self._tasks)


_all_tasks: set[asyncio.Task[None]] = set()


async def _serve(accepted: socket.socket, handler: Handler) -> None:
    with contextlib.suppress(OSError), await Stream.open(accepted) as stream:
        await handler(stream)


async def cancel(tasks: Iterable[asyncio.Task[object]]) -> None:
    """Cancel the tasks, and wait until they have ended."""
    pending = list(tasks)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)


class Listener:
    """A port on a loopback. Port 0 takes a free one. It raises OSError if the port is taken.

    Unlike asyncio's server it opens and closes at once, so no two updates of the ports overlap.
    """

    def __init__(
        self,
        make_socket: MakeSocket,
        port: int,
        handler: Handler,
        connections: Connections,
    ) -> None:
        self._handler = handler
        self._connections = connections
        self._loop = asyncio.get_running_loop()
        self._sockets: list[socket.socket] = []
        with contextlib.ExitStack() as cleanup:
            for address in LOOPBACKS if port else LOOPBACKS[:1]:
                try:
                    server = cleanup.enter_context(make_socket(_family(address)))
                    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    server.bind((address, port))
                    server.listen(socket.SOMAXCONN)
                except OSError as error:
                    if not self._sockets or error.errno not in NO_IPV6:
                        raise
                else:
                    self._sockets.append(server)
            self._cleanup = cleanup.pop_all()
        self.port: int = self._sockets[0].getsockname()[1]
        for server in self._sockets:
            server.setblocking(False)
            self._watch(server)

    def close(self) -> None:
        """Stop listening. The connections that it accepted go on."""
        while self._sockets:
            self._loop.remove_reader(self._sockets.pop())
        self._cleanup.close()

    def _watch(self, server: socket.socket) -> None:
        if server in self._sockets:
            self._loop.add_reader(server, self._accept, server)

    def _accept(self, server: socket.socket) -> None:
        try:
            accepted, _ = server.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        except OSError:  # No file can be opened, and the socket would stay readable meanwhile.
            self._loop.remove_reader(server)
            self._loop.call_later(ACCEPT_RETRY_SECONDS, self._watch, server)
        else:
            self._connections.serve(accepted, self._handler)

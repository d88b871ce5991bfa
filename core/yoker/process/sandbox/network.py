"""A session's own network. Its commands reach each other, and any other host is a question."""

import asyncio
import contextlib
import functools
import socket
from collections.abc import AsyncIterator
from pathlib import Path

from yoker.errors import ToolError
from yoker.network.hosts import LOCALHOST
from yoker.process.family import with_descendants
from yoker.process.sandbox.confinement import AskHost
from yoker.process.sandbox.hosts import HostQuestions
from yoker.process.sandbox.namespace import NetworkNamespace
from yoker.process.sandbox.ports import PortBridge
from yoker.process.sandbox.proxy import serve_proxy
from yoker.process.sandbox.routes import open_route
from yoker.process.sandbox.socket_owners import environment_of_owner, socket_inodes
from yoker.process.sandbox.streams import Connections, Listener

POLL_SECONDS = 0.1  # Linux has no event for a port that starts to listen.
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
DIRECT_HOSTS = "localhost,127.0.0.1,::1,0.0.0.0"


class SessionNetwork:
    """The network of one session's commands.

    Until `start` has made a namespace, as on macOS, it gives each command only a proxy on the
    user's own loopback.
    """

    def __init__(self) -> None:
        self._namespace: NetworkNamespace | None = None
        self._bridge: PortBridge | None = None
        self._starting: asyncio.Task[None] | None = None
        self._commands: dict[str, HostQuestions] = {}  # The key is the URL of a command's proxy.
        self._timer: asyncio.TimerHandle | None = None

    async def start(self, bwrap: str) -> None:
        """Make the namespace unless there is one, or raise ToolError."""
        if self._namespace:
            return
        if not self._starting or self._starting.done():
            self._starting = asyncio.create_task(self._start(bwrap))
        await asyncio.shield(self._starting)  # A thread cannot be stopped half way.

    @property
    def join_argv(self) -> list[str]:
        """The arguments that run what follows them inside the namespace."""
        return list(self._namespace.join_argv) if self._namespace else []

    @contextlib.asynccontextmanager
    async def attach(self, ask_host: AskHost) -> AsyncIterator[dict[str, str]]:
        """Serve one command while it runs. Yield the variables to start it with."""
        questions = HostQuestions(ask_host)
        connections = Connections()
        proxy = self._open_proxy(questions, connections)
        url = f"http://127.0.0.1:{proxy.port}"
        self._commands[url] = questions
        try:
            if self._bridge:
                self._bridge.proxy_ports.add(proxy.port)
                self._poll()
            yield self._variables(url)
        finally:
            del self._commands[url]
            proxy.close()
            if self._bridge:
                self._bridge.proxy_ports.discard(proxy.port)
            if self._bridge and not self._commands:
                self._stop_polling()
                await self._bridge.pause()
            await connections.close()
            await questions.close()

    def ports(self, pid: int) -> list[int]:
        """Return the TCP ports on which this process and its descendants listen."""
        if not self._bridge:
            return []
        inodes = socket_inodes(with_descendants(pid))
        return sorted(
            {each.port for each in self._bridge.inside.listeners() if each.inode in inodes}
        )

    def owns_socket(self, path: Path) -> bool:
        """Return whether this file leads to the session's own server, or to none.

        A server that ended leaves its file behind, and the next one must be able to remove it.
        """
        if not self._bridge:
            return False
        try:
            status = path.lstat()
            if (status.st_dev, status.st_ino & 0xFFFFFFFF) in self._bridge.inside.socket_files():
                return True
            # Connecting a datagram socket sends nothing, so no server notices.
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
                probe.connect(str(path))
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
        return False

    async def close(self) -> None:
        """End the holder, and free the user's ports."""
        if self._starting:
            await asyncio.gather(self._starting, return_exceptions=True)
        self._stop_polling()
        bridge = self._bridge
        namespace = self._namespace
        self._bridge = None
        self._namespace = None
        if bridge and namespace:
            await bridge.close()
            await asyncio.to_thread(namespace.close)

    async def _start(self, bwrap: str) -> None:
        self._namespace = await asyncio.to_thread(NetworkNamespace, bwrap)
        self._bridge = PortBridge(self._namespace.make_socket, self._may_connect)

    def _open_proxy(self, questions: HostQuestions, connections: Connections) -> Listener:
        make_socket = self._namespace.make_socket if self._namespace else socket.socket
        routes = functools.partial(open_route, questions=questions, bridge=self._bridge)
        try:
            return Listener(make_socket, 0, functools.partial(serve_proxy, routes), connections)
        except OSError as error:
            raise ToolError(
                f"The sandbox's proxy cannot be opened: {error}. Run `yoker doctor`."
            ) from error

    def _variables(self, url: str) -> dict[str, str]:
        variables = dict.fromkeys(PROXY_VARIABLES, url)
        # With no namespace, the proxy is also the only way to the user's own ports.
        variables["no_proxy"] = DIRECT_HOSTS if self._namespace else ""
        variables |= {name.upper(): value for name, value in variables.items()}
        return variables | {"NODE_USE_ENV_PROXY": "1"}

    def _poll(self) -> None:
        self._stop_polling()
        if self._bridge:
            self._timer = asyncio.get_running_loop().call_later(POLL_SECONDS, self._poll)
            self._bridge.update()

    def _stop_polling(self) -> None:
        if self._timer:
            self._timer.cancel()

    async def _may_connect(self, port: int, client_port: int) -> bool:
        """Ask about a direct connection, for the command that made it or else for the newest."""
        url = ""
        if self._bridge and len(self._commands) > 1:
            inodes = {
                each.inode
                for each in self._bridge.inside.connections()
                if each.port == client_port and each.peer_port == port
            }
            environment = await asyncio.to_thread(environment_of_owner, inodes)
            url = environment.get("http_proxy", "")
        questions = self._commands.get(url) or next(reversed(self._commands.values()), None)
        return questions is not None and await questions.allows(LOCALHOST, port)

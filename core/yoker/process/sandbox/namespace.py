"""A network namespace that has only a loopback, and Yoker's way of making sockets in it."""

import os
import socket
from pathlib import Path

from yoker.errors import ToolError
from yoker.process.program import DEVNULL, GRACE_SECONDS, Program, end, wait
from yoker.process.sandbox.probe import system_program
from yoker.process.sandbox.scripts import script_argv, script_environment

MAX_REPLY_SECONDS = 10


class Holder:
    """A running `holder.py`. `launcher` is the command that puts it in the namespace."""

    def __init__(self, launcher: list[str]) -> None:
        argv = [*launcher, *script_argv("holder.py")]
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.settimeout(MAX_REPLY_SECONDS)
        with theirs:
            program = Program(argv, script_environment(), Path("/"), theirs.fileno(), DEVNULL)
            self._child = program.start()
        try:
            self.namespaces = self._receive()
        except OSError as error:
            raise OSError(self.close() or str(error)) from error

    def make_socket(self, family: int, kind: int, protocol: int) -> socket.socket:
        self._channel.send(bytes([family, kind, protocol]))
        return socket.socket(family, kind, protocol, self._receive()[0])

    def close(self) -> str:
        """End the program, and return the last line of its errors."""
        self._channel.close()
        wait(self._child, GRACE_SECONDS)
        end(self._child)
        assert self._child.stderr
        with self._child.stderr as errors:
            os.set_blocking(errors.fileno(), False)
            return (errors.read() or b"").decode(errors="replace").strip().rpartition("\n")[2]

    def _receive(self) -> list[int]:
        status, descriptors, _, _ = socket.recv_fds(self._channel, 1, 2)
        if not status:
            raise ConnectionError("its holder has ended")
        if not descriptors:
            raise OSError(status[0], os.strerror(status[0]) if status[0] else "too many open files")
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        return descriptors


class NetworkNamespace:
    """A new network namespace, with the user namespace that owns it. Making one blocks.

    Yoker keeps both open. So they outlast a holder that is killed, and `join_argv` names no process
    whose id could be used again.
    """

    def __init__(self, bwrap: str) -> None:
        nsenter = system_program("nsenter")
        if not nsenter:
            raise ToolError("The sandbox needs nsenter. Install util-linux.")
        options = ["--unshare-user", "--unshare-net", "--cap-drop", "ALL", "--ro-bind", "/", "/"]
        try:
            self._holder = Holder([bwrap, *options])
        except OSError as error:
            raise ToolError(
                f"The sandbox's network cannot be made: {error}. Run `yoker doctor`."
            ) from error
        self._descriptors = self._holder.namespaces
        user, net = (f"/proc/{os.getpid()}/fd/{number}" for number in self._descriptors)
        self.join_argv = [nsenter, f"--user={user}", f"--net={net}", "--preserve-credentials", "--"]

    def make_socket(
        self, family: int, kind: int = socket.SOCK_STREAM, protocol: int = 0
    ) -> socket.socket:
        """Return a new socket inside the namespace."""
        try:
            return self._holder.make_socket(family, kind, protocol)
        except (ConnectionError, TimeoutError):
            self._replace_holder()
            return self._holder.make_socket(family, kind, protocol)

    def close(self) -> None:
        self._holder.close()
        for descriptor in self._descriptors:
            os.close(descriptor)

    def _replace_holder(self) -> None:
        holder = Holder(self.join_argv)
        for descriptor in holder.namespaces:
            os.close(descriptor)
        self._holder.close()
        self._holder = holder

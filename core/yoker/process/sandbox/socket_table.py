"""Reads a network namespace's sockets from Linux, as sock_diag(7) describes.

/proc/net/tcp, which psutil reads too, walks the whole table of connections. That takes about a
hundred times as long as asking for the listeners.
"""

import contextlib
import os
import socket
import struct
from collections.abc import Callable, Iterator

from yoker.record import Record

# It takes the arguments of `socket.socket`, and makes a socket in one namespace.
MakeSocket = Callable[..., socket.socket]

AF_NETLINK = 16
NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
DUMP_REQUEST = 0x301
TCP_LISTEN = 10
ALL_STATES = 0xFFFFFFFF
UDIAG_SHOW_VFS = 2
UNIX_DIAG_VFS = 1
MINOR_BITS = 20
MAX_MESSAGE_BYTES = 1 << 16

HEADER = struct.Struct("=IHHII")  # nlmsghdr
INET_REQUEST = struct.Struct("=BBxxI48x")  # inet_diag_req_v2
INET_ADDRESSES = struct.Struct("!4xHH16s")  # The start of inet_diag_msg, in network order.
INET_INODE = struct.Struct("=68xI")
UNIX_REQUEST = struct.Struct("=BxxxI4xI8x")  # unix_diag_req
UNIX_FILE = struct.Struct("=16xHHII")  # unix_diag_msg, and a first attribute with unix_diag_vfs.


class TcpSocket(Record):
    """One end of a connection, or a listener, whose `peer_port` is 0."""

    address: str
    port: int
    peer_port: int
    inode: int


class SocketTable:
    """The sockets of the namespace in which `make_socket` makes them.

    It is empty where the kernel has no sock_diag.
    """

    def __init__(self, make_socket: MakeSocket) -> None:
        self._netlink: socket.socket | None = None
        with contextlib.suppress(OSError):
            self._netlink = make_socket(AF_NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG)

    def listeners(self) -> list[TcpSocket]:
        return list(self._tcp(1 << TCP_LISTEN))

    def connections(self) -> list[TcpSocket]:
        return list(self._tcp(ALL_STATES ^ (1 << TCP_LISTEN)))

    def socket_files(self) -> set[tuple[int, int]]:
        """Return the device and the low 32 bits of the inode of each file with a Unix socket."""
        files = set()
        for message in self._dump(UNIX_REQUEST.pack(socket.AF_UNIX, ALL_STATES, UDIAG_SHOW_VFS)):
            if len(message) >= UNIX_FILE.size:
                _, attribute, inode, device = UNIX_FILE.unpack_from(message)
                if attribute == UNIX_DIAG_VFS:
                    files.add((os.makedev(*divmod(device, 1 << MINOR_BITS)), inode))
        return files

    def close(self) -> None:
        if self._netlink:
            self._netlink.close()

    def _tcp(self, states: int) -> Iterator[TcpSocket]:
        for family, size in ((socket.AF_INET, 4), (socket.AF_INET6, 16)):
            for message in self._dump(INET_REQUEST.pack(family, socket.IPPROTO_TCP, states)):
                port, peer_port, address = INET_ADDRESSES.unpack_from(message)
                (inode,) = INET_INODE.unpack_from(message)
                yield TcpSocket(socket.inet_ntop(family, address[:size]), port, peer_port, inode)

    def _dump(self, request: bytes) -> Iterator[bytes]:
        if not self._netlink:
            return
        header = HEADER.pack(HEADER.size + len(request), SOCK_DIAG_BY_FAMILY, DUMP_REQUEST, 0, 0)
        self._netlink.send(header + request)
        while data := self._netlink.recv(MAX_MESSAGE_BYTES):
            start = 0
            while start < len(data):
                length, kind, *_ = HEADER.unpack_from(data, start)
                if kind != SOCK_DIAG_BY_FAMILY:  # This is the end, or an error.
                    return
                yield data[start + HEADER.size : start + length]
                start += (length + 3) & ~3

"""Watches a started program: passes on its output, and ends it with all that it started."""

import asyncio
import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import IO, Any

from yoker.process.family import with_descendants
from yoker.process.program import GRACE_SECONDS, Child, signal_groups
from yoker.record import Record

# Each read takes a turn of the event loop, and a key needs dozens of turns to reach the screen.
READ_BYTES = 1 << 15
MAX_PAUSE_SECONDS = GRACE_SECONDS / 5  # What a program prints last must still be read.


class ProcessExit(Record):
    """How a supervised program ended.

    `status` is None if its time ran out. `ended_children` says that some of its children still
    held the output open after it had exited, and were ended.
    """

    status: int | None
    ended_children: bool = False

    @property
    def shell_status(self) -> int | None:
        """The status as a shell reports it, where death by signal N is 128 + N."""
        return 128 - self.status if self.status and self.status < 0 else self.status


async def supervise(
    child: Child,
    listeners: Mapping[IO[bytes], Callable[[bytes], None]],
    seconds: float | None,
    pause_after: Callable[[float], float] = lambda _: 0,
) -> ProcessExit:
    """Pass each pipe's output to its listener until `child` exits, then close the pipes.

    If that takes over `seconds`, or this is cancelled, the child and its descendants are ended.
    `pause_after` gets the seconds that a read took, and returns how long that pipe is to rest.
    """
    loop = asyncio.get_running_loop()
    exited = _wait_in_thread(child)
    closed = {pipe: loop.create_future() for pipe in listeners}
    awaited = [exited, *closed.values()]

    def listen(pipe: IO[bytes]) -> None:
        if not pipe.closed:
            loop.add_reader(pipe, relay, pipe)

    def relay(pipe: IO[bytes]) -> None:
        began = time.monotonic()
        if data := os.read(pipe.fileno(), READ_BYTES):
            listeners[pipe](data)
            if not exited.done() and (pause := pause_after(time.monotonic() - began)):
                loop.remove_reader(pipe)
                loop.call_later(min(pause, MAX_PAUSE_SECONDS), listen, pipe)
        else:
            loop.remove_reader(pipe)
            closed[pipe].set_result(None)

    for pipe in listeners:
        listen(pipe)
    try:
        await asyncio.wait([exited], timeout=seconds)
        if not exited.done():
            return ProcessExit(None)
        _, still_open = await asyncio.wait(awaited, timeout=GRACE_SECONDS)
        return ProcessExit(exited.result(), ended_children=bool(still_open))
    finally:
        try:
            if not all(future.done() for future in awaited):
                await _end_process_tree(child, awaited)
        finally:
            for pipe in listeners:
                loop.remove_reader(pipe)
                pipe.close()


def listening_ports(pid: int) -> set[int]:
    """Return the TCP ports on which a process or its descendants listen."""
    import psutil

    ports: set[int] = set()
    for member in with_descendants(pid):
        with contextlib.suppress(psutil.Error):
            sockets = psutil.Process(member).net_connections("tcp")
            ports.update(each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN)
    return ports


def _wait_in_thread(child: Child) -> asyncio.Future[int]:
    """Return the child's status to come."""
    # It gets a thread of its own, as a few long commands would use up the loop's pool.
    status: Future[int] = Future()
    threading.Thread(target=lambda: status.set_result(child.wait()), daemon=True).start()
    return asyncio.wrap_future(status)


async def _end_process_tree(child: Child, awaited: list[asyncio.Future[Any]]) -> None:
    groups = _process_groups(child)
    try:
        signal_groups(groups, signal.SIGTERM)  # This lets git remove its lock files.
        await asyncio.wait(awaited, timeout=GRACE_SECONDS)
    finally:
        signal_groups(groups | _process_groups(child), signal.SIGKILL)
    await asyncio.wait(awaited, timeout=GRACE_SECONDS)


def _process_groups(child: Child) -> set[int]:
    """Return the groups of its descendants, and those that `timeout` or `set -m` made."""
    import psutil

    groups = {child.pid}
    descendants = set()
    if child.returncode is None:  # After its exit, its id may belong to another process.
        with contextlib.suppress(psutil.Error):
            processes = psutil.Process(child.pid).children(recursive=True)
            descendants = {process.pid for process in processes}
    for pid in psutil.pids():
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if pid in descendants or os.getsid(pid) == child.pid:
                groups.add(os.getpgid(pid))
    return groups

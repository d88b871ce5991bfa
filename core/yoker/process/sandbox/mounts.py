"""Keeps the mount namespaces that bubblewrap has built, so that the next command can use them.

Starting a command in a copy of a finished namespace takes one mount. Bubblewrap reads the whole
mount table after each mount, which for a thousand takes seconds, so it leaves many hidden files to
`cover.py`.
"""

import asyncio
import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from yoker.process.program import PIPE, STDOUT, Program, input_file
from yoker.process.sandbox.bubblewrap import mount_options
from yoker.process.sandbox.scratch import Scratch
from yoker.process.sandbox.scripts import script_argv, script_environment
from yoker.process.sandbox.view import Mount, MountKind, View

MAX_KEPT = 4
MIN_COVERED = 50  # Bubblewrap hides fewer files in less time than Python takes to start.
MAX_COVER_SECONDS = 30
COVER = "/.hidden"
# The shell gives its id, and then waits until its input closes.
WAITING_SHELL = ("/bin/sh", "-c", "echo $$; read line")
OCTAL_ESCAPE = re.compile(rb"\\([0-7]{3})")


class MountNamespace:
    """A namespace with the mounts of `view`, and no process. Making one blocks.

    `launcher` is the command that starts bubblewrap in the session's network.
    """

    def __init__(self, view: View, launcher: Sequence[str], scratch: Scratch) -> None:
        self.view = view
        hiding = Mount(MountKind.READ, scratch.hidden_file)
        hidden = [path for path, mount in view.mounts.items() if mount == hiding]
        # In a folder that is not shown, bubblewrap has to make the mount point.
        covered = {path for path in hidden if view.shows(os.path.dirname(path))}
        if len(covered) < MIN_COVERED:
            covered.clear()
        built = View(view.mounts | {COVER: hiding}, view.links) if covered else view
        options = ["--unshare-user", "--cap-drop", "ALL"]
        options += mount_options(built, scratch.temp, left_out=covered)
        argv = [*launcher, *options, "--", *WAITING_SHELL]
        with Program(argv, {}, Path("/"), PIPE, PIPE, STDOUT).start() as child:
            assert child.stdout
            line = child.stdout.readline().strip()
            if not line.isdigit():
                raise OSError(line.decode(errors="replace") or "bubblewrap has ended")
            if covered:
                _cover(f"/proc/{int(line)}/ns/mnt", covered)
            self._table = open(f"/proc/{int(line)}/mountinfo", "rb", buffering=0)  # noqa: SIM115
            self._descriptor = os.open(f"/proc/{int(line)}/ns/mnt", os.O_RDONLY)
        self._first_table = self._table.readall()
        self._missing = view.mounts.keys() - _mount_points(self._first_table)

    def is_intact(self) -> bool:
        """Return whether all mounts are in place. One goes if its file is replaced outside."""
        self._table.seek(0)
        return not self._missing and self._table.readall() == self._first_table

    @contextlib.contextmanager
    def watch(self) -> Iterator[Callable[[], set[str]]]:
        """Yield a function that returns the paths that have lost their mounts.

        That outlasts `close`.
        """
        known = self._first_table
        lost = self._missing

        def lost_mounts() -> set[str]:
            nonlocal known, lost
            file.seek(0)
            if (table := file.readall()) != known:
                known = table
                lost = self.view.mounts.keys() - _mount_points(table)
            return lost

        with open(os.dup(self._table.fileno()), "rb", buffering=0) as file:
            yield lost_mounts

    @contextlib.contextmanager
    def join_option(self) -> Iterator[str]:
        """Yield the option with which nsenter joins it. That outlasts `close`."""
        descriptor = os.dup(self._descriptor)
        try:
            yield f"--mount=/proc/{os.getpid()}/fd/{descriptor}"
        finally:
            os.close(descriptor)

    def close(self) -> None:
        self._table.close()
        os.close(self._descriptor)


class MountNamespaces:
    """The namespaces that a session has used last."""

    def __init__(self) -> None:
        self._kept: list[MountNamespace] = []

    async def find(self, view: View, launcher: Sequence[str], scratch: Scratch) -> MountNamespace:
        """Return a namespace that has exactly this view."""
        for namespace in [each for each in self._kept if each.view == view]:
            self._kept.remove(namespace)
            if namespace.is_intact():
                self._kept.append(namespace)
                return namespace
            namespace.close()
        if len(self._kept) >= MAX_KEPT:
            self._kept.pop(0).close()
        building = asyncio.create_task(asyncio.to_thread(MountNamespace, view, launcher, scratch))
        try:
            self._kept.append(await asyncio.shield(building))
        except asyncio.CancelledError:  # A thread cannot be stopped half way.
            building.add_done_callback(_discard)
            raise
        return self._kept[-1]

    def close(self) -> None:
        while self._kept:
            self._kept.pop().close()


def _cover(namespace: str, paths: Iterable[str]) -> None:
    with input_file(os.fsencode("".join(f"{path}\0" for path in paths))) as listing:
        argv = [*script_argv("cover.py"), namespace, COVER]
        result = Program(argv, script_environment(), Path("/"), listing).run(MAX_COVER_SECONDS)
    if result.status != 0:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(cause or "its files could not be hidden")


def _discard(building: asyncio.Task[MountNamespace]) -> None:
    if not building.cancelled() and not building.exception():
        building.result().close()


def _mount_points(table: bytes) -> set[str]:
    escaped = (line.split(b" ")[4] for line in table.splitlines())
    return {
        os.fsdecode(OCTAL_ESCAPE.sub(lambda found: bytes([int(found[1], 8)]), point))
        for point in escaped
    }

"""Starts programs. Each leads a session of its own.

So a program has no terminal to draw on, Ctrl+C does not reach it, and it can be ended together
with all that it started.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from yoker.errors import ToolError
from yoker.process.search_path import trusted_program
from yoker.record import Record

if TYPE_CHECKING:
    import anyio.abc

PIPE = subprocess.PIPE
DEVNULL = subprocess.DEVNULL
STDOUT = subprocess.STDOUT
GRACE_SECONDS = 0.5  # A program has this long to print after its exit, or to obey SIGTERM.

Redirection: TypeAlias = int | IO[Any]
Child: TypeAlias = subprocess.Popen[bytes]
AsyncChild: TypeAlias = asyncio.subprocess.Process


class ProgramResult(Record):
    """How a program ended, and all that it printed. `status` is None if its time ran out."""

    status: int | None
    stdout: bytes = b""
    stderr: bytes = b""


class Program(Record):
    """A program to start. `environment` is all that it gets: nothing else is inherited."""

    argv: Sequence[str | Path]
    environment: Mapping[str, str]
    folder: Path | None = None
    stdin: Redirection = DEVNULL
    stdout: Redirection = PIPE
    stderr: Redirection = PIPE

    def start(self, *, is_buffered: bool = True) -> Child:
        """Start it, with pipes that are plain files. `supervise` can take over from here."""
        return subprocess.Popen(self.argv, bufsize=-1 if is_buffered else 0, **self._options())

    async def start_asyncio(self) -> AsyncChild:
        """Start it, with pipes that are asyncio's streams."""
        return await asyncio.create_subprocess_exec(*self.argv, **self._options())

    async def start_anyio(self) -> "anyio.abc.Process":
        """Start it, with pipes that are anyio's streams."""
        import anyio

        return await anyio.open_process(self.argv, **self._options())

    def run(self, seconds: float) -> ProgramResult:
        """Start it and block until it exits. It is ended if that takes over `seconds`."""
        with self.start() as child:
            try:
                stdout, stderr = child.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                return ProgramResult(None)
            finally:  # Ctrl+C does not reach it either.
                end(child)
        return ProgramResult(child.returncode, stdout, stderr)

    def _options(self) -> dict[str, Any]:
        return {
            "cwd": self.folder,
            "env": self.environment,
            "stdin": self.stdin,
            "stdout": self.stdout,
            "stderr": self.stderr,
            "start_new_session": True,
        }


@contextlib.contextmanager
def input_file(data: bytes) -> Iterator[Redirection]:
    """Yield a `stdin` that holds `data`. Unlike a pipe, it never makes the writer wait."""
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


def shell_argv(command: str) -> list[str]:
    """Return the arguments that run `command` in a new shell."""
    return [trusted_program("bash"), "-c", "--", command]


def require_program(name: str) -> None:
    """Raise if no program of this name is on the PATH."""
    if not shutil.which(name):
        raise ToolError(f"{name} is not installed. Ask the user to install it.")


def wait(child: Child, seconds: float) -> int | None:
    """Block until `child` exits and return its status, or None after `seconds`."""
    try:
        return child.wait(seconds)
    except subprocess.TimeoutExpired:
        return None


def end(child: Child) -> None:
    """End `child` and its process group, and block until it is gone."""
    if child.poll() is not None:
        return
    signal_groups([child.pid], signal.SIGTERM)  # This lets git remove its lock files.
    wait(child, GRACE_SECONDS)
    signal_groups([child.pid], signal.SIGKILL)
    child.wait()


def signal_groups(groups: Iterable[int], number: signal.Signals) -> None:
    """Send a signal to each of these process groups that still exists."""
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)

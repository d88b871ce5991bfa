"""What one command may reach."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from yoker.record import Record

# It gets a host and a port, and returns whether the command may connect. The command waits.
AskHost = Callable[[str, int], Awaitable[bool]]


class Confinement(Record):
    """The paths that a command sees besides the system and its tools. All are real and absolute.

    Where two overlap, the deeper one counts. For the same path, the later field does.
    """

    folder: Path  # The command starts here.
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()  # These lie inside the writable ones, or are a `.git`.
    hidden: tuple[Path, ...] = ()
    sockets: tuple[Path, ...] = ()  # Each is hidden, unless the session's own server made it.


class ConfinedCommand(NamedTuple):
    """The arguments and the environment with which a command runs confined."""

    argv: list[str]
    variables: dict[str, str]
    find_exposed: Callable[[], str]  # It returns a secret that has come into view since, or "".

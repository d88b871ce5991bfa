"""What a command is, and what it may ask of the front end that runs it."""

import difflib
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

from yoker.errors import ValidationError
from yoker.events import SettingsEvent
from yoker.hub.client import HubClient
from yoker.hub.commands import NewSession, ResumeSession, SessionInfo
from yoker.record import Record

COMMAND_LINE = re.compile(r"/([\w:-]+)(?:\s+(.*))?", re.DOTALL)
# These are other agents' names for our commands. A user's own command of such a name comes first.
OTHER_NAMES = {
    "exit": "quit",
    "clear": "new",
    "resume": "sessions",
    "models": "model",
    "connect": "setup",
    "themes": "theme",
}
Front = TypeVar("Front", contravariant=True)


class SlashCommand(Record, Generic[Front]):
    """A row of the table of commands. `run` gets the front end, and the text after the name."""

    name: str
    description: str
    run: Callable[[Front, str], Awaitable[None]]
    usage: str = ""
    key: str = ""
    # This returns the suggestions for the argument.
    choices: Callable[[Front], Awaitable[Sequence[str]]] | None = None
    needs_idle: bool = False
    # A command that is not typed is run only by its key.
    is_typed: bool = True
    aliases: tuple[str, ...] = ()  # These run it too, unless a command has that name.

    @property
    def synopsis(self) -> str:
        return f"/{self.name} {self.usage}".rstrip()


class Frontend(Protocol):
    """What a command may ask of the app and of batch mode alike."""

    hub: HubClient

    @property
    def session(self) -> SessionInfo: ...

    @property
    def settings(self) -> SettingsEvent: ...

    @property
    def commands(self) -> Sequence[SlashCommand[Any]]: ...

    def key_of(self, command: str) -> str: ...

    def say(self, text: str) -> None:
        """Show `text`. In a line with a tab, what comes before the tab is a term."""

    async def page(self, title: str, text: str) -> None:
        """Show a long `text`, in the form that `say` takes, until the user is done with it."""

    async def pick(self, title: str, options: Mapping[str, str], current: str) -> str | None:
        """Let the user choose a key of `options`, whose values describe them."""

    async def pick_model(self) -> str | None: ...

    async def revise(self, title: str, text: str) -> str | None: ...

    async def prompt(self, text: str) -> None: ...

    async def open(self, command: NewSession | ResumeSession) -> None: ...

    async def leave(self) -> None: ...


def fixed(choices: Iterable[str]) -> Callable[[object], Awaitable[Sequence[str]]]:
    """Return `choices` in the form that `SlashCommand.choices` takes."""

    async def offer(_: object) -> Sequence[str]:
        return list(choices)

    return offer


def one_of(choices: Iterable[str], argument: str) -> str:
    """Return `argument` in lower case, or raise if it is not among `choices`."""
    if argument.lower() not in list(choices):
        raise ValidationError(f"{argument!r} is not a choice. Use one of: {', '.join(choices)}.")
    return argument.lower()


def parse(
    line: str, commands: Sequence[SlashCommand[Front]], servers: Sequence[str] = ()
) -> tuple[SlashCommand[Front], str] | None:
    """Return the command in `line` and its argument, or None for a message, like `/etc/hosts?`."""
    match = COMMAND_LINE.fullmatch(line.rstrip())
    if not match:
        return None
    by_name = {command.name: command for command in commands if command.is_typed}
    by_name = {alias: one for one in by_name.values() for alias in one.aliases} | by_name
    others = {other: by_name[name] for other, name in OTHER_NAMES.items() if name in by_name}
    by_name = others | by_name
    if match[1].lower() not in by_name:
        if match[1].lower().rpartition(":")[0] in servers:
            return None  # That MCP server may still be starting, so the hub will know.
        near = difflib.get_close_matches(match[1].lower(), by_name, 1)
        hint = f"Did you mean /{near[0]}?" if near else "See /help."
        raise ValidationError(
            f"There is no command /{match[1]}. {hint} To send it as a message, put a space first."
        )
    return by_name[match[1].lower()], match[2] or ""

"""The list above the draft: commands after `/`, their arguments, and paths after `@`."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, Protocol

from textual.message import Message

from yoker.errors import YokerError
from yoker_tui.widgets.fuzzy import PathFinder
from yoker_tui.widgets.menu import Choice, Menu, narrowed

MAX_ROWS = 8
COMMAND = re.compile(r"/([\w:-]*)(?: +(\S*))?")
MENTION = re.compile(r'(?:^|(?<=[\s(]))@"?([^\s"]{0,200})$')


class SuggestionSource(Protocol):
    """Where the list gets its choices."""

    def command_choices(self) -> Sequence[Choice]: ...

    async def arguments_of(self, name: str) -> Sequence[str]: ...

    async def paths(self, *, top_only: bool = False) -> Sequence[str]: ...


class Suggestions(Menu):
    # The app sets this once it has its commands, which in turn need the widgets.
    source: SuggestionSource

    class Loaded(Message):
        """There is more to choose from than when it was last asked."""

    def __init__(self) -> None:
        super().__init__()
        self.kind: Literal["", "command", "argument", "path"] = ""
        # A choice replaces the text from this column on.
        self.start = 0
        self.was_steered = False
        self._asked = ("", False)
        # This names what has been fetched for the word that is being typed.
        self._loading = ""
        self._arguments: Sequence[str] = ()
        self._finder = PathFinder([])
        self._indexed: Sequence[str] | None = None

    def update(self, before_cursor: str, is_whole_draft: bool, *, again: bool = False) -> None:
        if (before_cursor, is_whole_draft) == self._asked and not again:
            return
        self._asked = (before_cursor, is_whole_draft)
        self.was_steered = False
        choices = self._choices(before_cursor, is_whole_draft)
        if choices or self.choices:
            self.offer(choices)
            self.styles.height = min(len(choices), MAX_ROWS)
            self.display = bool(choices)

    def _choices(self, text: str, is_whole_draft: bool) -> list[Choice]:
        if mention := MENTION.search(text[-250:]):
            self.kind = "path"
            self.start = len(text) - len(mention[0])
            self._load("@", self._load_paths)
            return [Choice(_mention(path), path) for path in self._finder.find(mention[1], 30)]
        command = COMMAND.fullmatch(text) if is_whole_draft else None
        if command and command[2] is not None:
            self.kind = "argument"
            self.start = command.start(2)
            self._load(command[1], lambda: self._load_arguments(command[1]))
            return narrowed([Choice(word, word) for word in self._arguments], command[2])
        self.kind = "command" if command else ""
        self.start = 0
        self._loading = ""
        if not command:
            return []
        named = [c for c in self.source.command_choices() if command[1].lower() in c.value]
        return sorted(narrowed(named, command[1]), key=lambda choice: choice.value != text)

    def _load(self, what: str, load: Callable[[], Awaitable[None]]) -> None:
        async def work() -> None:
            # Sending the line will say what is wrong.
            with contextlib.suppress(YokerError):
                await load()
                self.post_message(self.Loaded())

        if what != self._loading:
            self._loading = what
            self._arguments = ()
            self.run_worker(work, exclusive=True)  # type: ignore[arg-type]

    async def _load_paths(self) -> None:
        # The first list need not wait for a walk of the whole tree.
        if not self._finder.find(""):
            self._finder = PathFinder(await self.source.paths(top_only=True))
            self.post_message(self.Loaded())
        paths = await self.source.paths()
        if paths != self._indexed:
            self._finder = await asyncio.to_thread(PathFinder, paths)
            self._indexed = paths

    async def _load_arguments(self, command: str) -> None:
        self._arguments = await self.source.arguments_of(command)


def _mention(path: str) -> str:
    if " " in path:
        return f'@"{path}" '
    return f"@{path}" if path.endswith("/") else f"@{path} "

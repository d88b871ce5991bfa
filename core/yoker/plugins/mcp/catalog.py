"""What a server offers, as plain data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

from yoker.errors import ValidationError
from yoker.messages import Image
from yoker.providers.base import ToolSpec
from yoker.record import Record
from yoker.text import split_words


class Content(NamedTuple):
    """What a tool, a resource or a prompt answered with."""

    text: str
    images: tuple[Image, ...] = ()


class McpPrompt(Record):
    """A server's prompt, which the user runs as a slash command."""

    name: str
    description: str
    arguments: Mapping[str, bool]  # It says of each whether it is required.

    @property
    def usage(self) -> str:
        return " ".join(
            name.upper() if is_required else f"[{name}]"
            for name, is_required in self.arguments.items()
        )

    def values(self, command: str, typed: str) -> dict[str, str]:
        """Read `name=value` words, and others by position. The last takes all that is left."""
        values = {}
        loose = []
        for word in split_words(typed):
            name, equals, value = word.partition("=")
            if equals and name in self.arguments:
                values[name] = value
            else:
                loose.append(word)
        open_names = [name for name in self.arguments if name not in values]
        if len(open_names) == 1 and not values and len(loose) > 1:
            loose = [typed]  # Prose keeps its quotes and lines.
        values.update(zip(open_names, loose, strict=False))
        if open_names and len(loose) > len(open_names):
            values[open_names[-1]] = " ".join(loose[len(open_names) - 1 :])
        for name, is_required in self.arguments.items():
            if is_required and name not in values:
                raise ValidationError(f"/{command} needs {name}. Write: /{command} {self.usage}")
        return values


class McpCatalog(Record):
    """All that a server lists. `resources` are URIs."""

    instructions: str = ""
    tools: Sequence[ToolSpec] = ()
    prompts: Sequence[McpPrompt] = ()
    resources: Sequence[str] = ()
    problems: Sequence[str] = field(default=(), compare=False)  # Each says what was left out.


def command_word(name: str) -> str:
    """Return a server's or a prompt's name as it is typed."""
    return re.sub(r"[^\w-]", "_", name.lower())

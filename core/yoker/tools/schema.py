"""A tool is an annotated function: its schema and its argument checks come from the signature."""

import asyncio
import inspect
import pathlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from yoker.cards import CallCard, ChangedFile, OutputTail, default_card, one_line
from yoker.errors import ConfigurationError, ToolError
from yoker.messages import Image, Message
from yoker.permissions.addresses import check_url, public_only
from yoker.permissions.modes import Effect
from yoker.providers.base import ToolSpec
from yoker.providers.calls import UNPARSED
from yoker.record import Record
from yoker.tools.annotations import DescribeCall, Path, Query, Text, Url, WritePath
from yoker.tools.context import ToolContext
from yoker.tools.parameters import is_listed, schema_of, text_mark

if TYPE_CHECKING:
    from yoker.tools.argument_model import Model

MAX_QUERY_CHARACTERS = 500
CONTEXT_TYPES = (ToolContext, ToolContext | None)


class ToolResult(Record):
    """The answer of a tool that has more to say than a value. `summary` is for its card."""

    success: bool = True
    result: object = ""
    error: str = ""
    summary: str = ""
    transcript: tuple[Message, ...] = ()  # These are a subagent's messages.
    # It is the tool's own, and reaches neither the model nor the card.
    content_metadata: object = None
    output: str = ""  # This is what a command printed, without the words for the model.
    changed: tuple[ChangedFile, ...] = ()  # These files changed while a command ran.
    images: tuple[Image, ...] = ()  # Each has passed `prepare_image`.
    tail: OutputTail | None = None  # The card shows this, if set, in place of the end of `output`.


class CallCancelledError(asyncio.CancelledError):
    """The cancellation of a call, which carries what it had done until then."""

    def __init__(
        self, *, transcript: tuple[Message, ...] = (), changed: tuple[ChangedFile, ...] = ()
    ) -> None:
        super().__init__()
        self.transcript = transcript
        self.changed = changed


class Tool:
    """A function that the model can call, with its schema, argument checks and guards."""

    is_built_in = True  # Other agents' spellings lead only to these.
    describe_call: DescribeCall | None = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        own_name = getattr(function, "__name__", type(function).__name__)
        self.name: str = getattr(function, "__yoker_name__", "") or own_name
        self.effect: Effect = getattr(function, "__yoker_effect__", Effect.TRUSTED)
        self.describe_call = getattr(function, "__yoker_card__", None)
        first_paragraph = (inspect.getdoc(function) or "").partition("\n\n")[0].replace("\n", " ")
        self.description: str = getattr(function, "__yoker_description__", "") or first_paragraph
        if not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", self.name, re.ASCII) or not self.description:
            raise ConfigurationError(
                f"The tool {self.name} needs a plain name and a docstring. "
                "Write it with `def`, or use @tool(name=..., description=...)."
            )
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        self._context_names = [
            parameter.name for parameter in parameters if parameter.annotation in CONTEXT_TYPES
        ]
        self._parameters = [
            parameter
            for parameter in parameters
            if parameter.name not in self._context_names
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]

    @cached_property
    def spec(self) -> ToolSpec:
        listed = list(filter(is_listed, self._parameters))
        return ToolSpec(self.name, self.description, schema_of(listed))

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self._parameters]

    def card(self, arguments: dict[str, Any]) -> CallCard:
        """Say how a call with these unchecked arguments is shown."""
        if self.describe_call is None:
            return default_card(arguments)
        card = self.describe_call(arguments)
        return replace(card, subject=one_line(card.subject))

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the model's arguments as the function wants them, with the defaults filled in."""
        from yoker.tools.argument_model import checked_arguments

        if UNPARSED in arguments:
            raise ToolError(
                f"The arguments are not a JSON object: {str(arguments[UNPARSED])[:200]}. "
                "Send the call again."
            )
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return checked_arguments(self._model, given)
        except ValueError as error:
            names = ", ".join(self.spec.parameters["properties"])
            raise ToolError(f"{error}. Call {self.name}({names}).") from None

    def guard(self, arguments: dict[str, Any], context: ToolContext) -> list[pathlib.Path]:
        """Check each marked argument, put real paths into `arguments`, and return those paths."""
        paths = []

        def checked(value: Any, mark: Text | None) -> Any:
            if value is None or mark is None:
                return value
            if isinstance(value, list | tuple | set):
                return type(value)(checked(item, mark) for item in value)
            if isinstance(mark, Path):
                paths.append(context.workspace.resolve(str(value)))
                return type(value)(paths[-1])
            if isinstance(mark, Url):
                check_url(str(value))
            if isinstance(mark, Query) and not 0 < len(str(value).strip()) <= MAX_QUERY_CHARACTERS:
                raise ToolError(f"Give a query of 1 to {MAX_QUERY_CHARACTERS} characters.")
            return value

        for parameter in self._parameters:
            arguments[parameter.name] = checked(
                arguments[parameter.name], text_mark(parameter.annotation)
            )
        return paths

    def written_paths(self, arguments: dict[str, Any]) -> list[pathlib.Path]:
        """Return the values of the `WritePath` arguments, once they have passed `guard`."""
        marked = (
            one for one in self._parameters if isinstance(text_mark(one.annotation), WritePath)
        )
        return [pathlib.Path(text) for one in marked for text in _texts(arguments[one.name])]

    async def call(self, arguments: dict[str, Any], context: ToolContext) -> object:
        urls: list[str] = []
        ports: list[int] = []
        for parameter in self._parameters:
            if isinstance(mark := text_mark(parameter.annotation), Url):
                urls += _texts(arguments.get(parameter.name))
                ports += mark.allowed_ports
        arguments = arguments | dict.fromkeys(self._context_names, context)
        if not urls:
            return await self._run_function(arguments)
        async with public_only(urls, ports):
            return await self._run_function(arguments)

    async def _run_function(self, arguments: dict[str, Any]) -> object:
        if inspect.iscoroutinefunction(self._function):
            return await self._function(**arguments)
        result = await asyncio.to_thread(self._function, **arguments)
        return await result if inspect.isawaitable(result) else result

    @cached_property
    def _model(self) -> "Model":
        from yoker.tools.argument_model import model_of

        return model_of(self._parameters)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)

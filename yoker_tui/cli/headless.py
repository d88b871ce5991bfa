"""`-p` and batch mode: the hub, driven from a pipe."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TextIO

from yoker import events
from yoker.config.schema import UiConfig
from yoker.errors import YokerError
from yoker.hub.client import Delivery, HubClient
from yoker.hub.commands import (
    CloseSession,
    Configure,
    NewSession,
    Prompt,
    ResumeSession,
    SessionInfo,
    Stop,
)
from yoker.hub.options import SessionOptions
from yoker.messages import MAX_PROMPT_CHARACTERS, check_prompt
from yoker_tui.cli.printer import Printer
from yoker_tui.cli.text_frontend import TextFrontend
from yoker_tui.commands.command import Frontend, SlashCommand, parse
from yoker_tui.commands.jobs import list_jobs
from yoker_tui.commands.session import SESSION_COMMANDS, with_skills

SLOW_MODEL_SECONDS = 10
BATCH_COMMANDS = (*SESSION_COMMANDS, SlashCommand("jobs", "List the background jobs", list_jobs))
SESSION_STATE_EVENTS = (events.SessionStartEvent, events.SettingsEvent)


class Pipe(TextFrontend):
    """The front end for a pipe."""

    def __init__(self, hub: HubClient, inbox: asyncio.Queue[Delivery], printer: Printer) -> None:
        self.hub = hub
        self._inbox = inbox
        self.printer = printer
        self.session = SessionInfo("", "", "", False, None)
        self.settings = events.SettingsEvent("", "", "", 0)
        self.last_end = events.TurnEndEvent("", "error")
        self.last_error = ""
        self._last_event: events.Event = self.settings
        self.has_left = False
        self.has_failed = False

    @property
    def commands(self) -> Sequence[SlashCommand[Frontend]]:
        return with_skills(BATCH_COMMANDS, self.session)

    async def open(self, command: NewSession | ResumeSession) -> None:
        """Switch to a new or a saved session, and close the previous one."""
        previous_id = self.session.id
        self.session = await self.hub.send(command)
        is_history = False  # That is not new output. It lies between the start and the settings.
        while not self._inbox.empty():
            event = self._inbox.get_nowait().event
            if isinstance(event, SESSION_STATE_EVENTS):
                is_history = isinstance(event, events.SessionStartEvent)
                self._handle(event)
            elif isinstance(event, events.NoticeEvent) and not is_history:
                self._handle(event)
        if previous_id:
            await self.hub.send(CloseSession(previous_id))

    async def prompt(self, text: str, piped: str = "", *, attach: bool = False) -> None:
        """Run one turn, and print its events. If it is cancelled, the turn is stopped."""
        await self.hub.send(Configure(self.session.id))
        await self.hub.send(Prompt(self.session.id, text, attach, piped))
        try:
            while await self._next() != events.ActivityEvent(""):
                pass
        except asyncio.CancelledError:
            await self.hub.send(Stop(self.session.id))
            self._drain()
            raise
        if self.last_end.stop_reason != "stop":
            self.has_failed = True

    async def line(self, text: str) -> None:
        """Run one line of batch input: a slash command or a prompt."""
        try:
            found = parse(text, self.commands, self.session.servers)
            if found:
                command, argument = found
                await command.run(self, argument)
            else:
                await self.prompt(text)
        except YokerError as error:
            self._handle(events.ErrorEvent.of(error))
            self.has_failed = True
        self._drain()

    def say(self, text: str) -> None:
        self.printer.remark(text.expandtabs(22))

    async def revise(self, title: str, text: str) -> str:
        return text

    async def leave(self) -> None:
        self.has_left = True

    async def _next(self) -> events.Event:
        """Print and return the next event, with a remark if the model is slow to start."""
        if not isinstance(self._last_event, events.RequestEvent):
            return self._handle((await self._inbox.get()).event)
        slow = "yoker: Loading the model, or waiting for it."
        loop = asyncio.get_running_loop()
        remark = loop.call_later(SLOW_MODEL_SECONDS, self.printer.remark, slow)
        try:
            return self._handle((await self._inbox.get()).event)
        finally:
            remark.cancel()

    def _drain(self) -> None:
        while not self._inbox.empty():
            self._handle(self._inbox.get_nowait().event)

    def _handle(self, event: events.Event) -> events.Event:
        match event:
            case events.SettingsEvent():
                self.settings = event
            case events.TurnEndEvent():
                self.last_end = event
            case events.ErrorEvent():
                self.last_error = event.message
        self._last_event = event
        self.printer(event)
        return event


def end_on_signals() -> None:
    """Make SIGTERM and SIGHUP act as Ctrl+C does, so that the turn is stopped and saved."""

    def interrupt(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # A closing terminal sends its signal twice.
        signal.raise_signal(signal.SIGINT)

    # A job that a script starts with `&` begins with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # Under nohup it stays ignored.
        signal.signal(signal.SIGHUP, interrupt)


@contextlib.contextmanager
def running(hub: HubClient, printer: Printer) -> Iterator[tuple[asyncio.Runner, Pipe]]:
    """Yield an event loop and a front end for `hub`, and close the hub afterwards."""
    end_on_signals()
    with asyncio.Runner() as runner, hub.subscribe() as inbox:
        pipe = Pipe(hub, inbox, printer)
        try:
            yield runner, pipe
        finally:
            try:
                runner.run(hub.close())
            except YokerError as error:
                if str(error) != pipe.last_error:
                    raise


def run_oneshot(
    hub: HubClient, first: NewSession | ResumeSession, ui: UiConfig, prompt: str, output_format: str
) -> int:
    """Run `-p`: one turn, with any piped input. Return the exit status."""
    is_piped = sys.stdin and not sys.stdin.isatty()
    piped = _checked_text(_input().read(MAX_PROMPT_CHARACTERS + 1)) if is_piped else ""
    return run_turn(hub, first, ui, prompt, output_format, piped=piped, attach=True)


def run_turn(
    hub: HubClient,
    first: NewSession | ResumeSession,
    ui: UiConfig,
    prompt: str,
    output_format: str,
    *,
    piped: str = "",
    attach: bool = False,
) -> int:
    """Run one turn, print its result, and return the exit status."""
    with running(hub, Printer(output_format, ui)) as (runner, pipe):
        try:
            check_prompt(prompt + piped)
            runner.run(pipe.open(first))
            runner.run(pipe.prompt(prompt, piped, attach=attach))
            return int(pipe.has_failed)
        except YokerError as error:
            pipe.last_error = str(error)
            raise
        finally:
            print_result(pipe, output_format)


def run_batch(
    hub: HubClient, session_options: SessionOptions, first: NewSession | ResumeSession, ui: UiConfig
) -> int:
    """Run each line of standard input, and return the exit status."""
    lines = _input()
    with running(hub, Printer("text", ui, verbose=True)) as (runner, pipe):
        runner.run(pipe.open(first))
        if session_options.persist:
            pipe.say(f"[session {pipe.session.id}]")
        while not pipe.has_left:
            line = lines.readline(MAX_PROMPT_CHARACTERS + 2)
            if not line:
                break
            if line.strip():
                check_prompt(_checked_text(line))
                runner.run(pipe.line(line.rstrip()))
    return int(pipe.has_failed)


def _input() -> TextIO:
    return open(0, encoding="utf-8-sig", errors="replace", closefd=False)


def _checked_text(text: str) -> str:
    if "\0" in text:  # It is UTF-16, or no text at all.
        raise YokerError("The piped input is not UTF-8 text. Convert it, as with iconv.")
    return text


def print_result(pipe: Pipe, output_format: str) -> None:
    """Print the last turn's result, if the output is JSON."""
    usage = pipe.last_end.usage
    result = {
        "session_id": pipe.session.id,
        "model": pipe.settings.model,
        "result": pipe.last_end.response,
        "stop_reason": pipe.last_end.stop_reason,
        "cost_usd": None if usage.unpriced else usage.usd,
        "usage": asdict(usage),
    }
    if pipe.last_error:
        result["error"] = pipe.last_error
    if output_format != "text":
        pipe.printer.data(result if output_format == "json" else {"type": "result"} | result)

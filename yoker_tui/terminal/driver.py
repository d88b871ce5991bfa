"""Textual's terminal driver, made to give the terminal back however the app ends."""

import codecs
import contextlib
import os
import select
import signal
import sys
import termios
import threading
from typing import Any

from rich.console import COLOR_SYSTEMS
from textual import constants
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from yoker_tui.terminal.alerts import RESTORE_TITLE, SAVE_TITLE
from yoker_tui.terminal.keys import InputParser
from yoker_tui.terminal.kitty import ASK_FOR_BASE_KEYS
from yoker_tui.terminal.output import Output
from yoker_tui.terminal.suspending import SuspendRequested, is_in_foreground

STDOUT = 1
STDERR = 2
POLL_SECONDS = 0.1
MAX_WAITING_WRITES = 3
WRITE_WAIT_SECONDS = 0.005
ASCII_FALLBACKS = str.maketrans(
    "─│╭╮╰╯›▶▌✓✗●■⊘★•·…↑↓↳↵−±█░┃╏║",
    "-|++++>>|+x*#/**-~^v><-~#.|:|",
)


class SafeStdout:
    """Standard output that never fails, since Textual waits for ever on a dead writer."""

    def __init__(self) -> None:
        self.flushed = threading.Event()
        self._file = sys.stdout
        self._is_unicode = codecs.lookup(self._file.encoding).name == "utf-8"

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._file.write(text if self._is_unicode else text.translate(ASCII_FALLBACKS))

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._file.flush()
        self.flushed.set()


class TerminalDriver(LinuxDriver):
    """A driver that can be off, while a shell or an editor has the terminal and sessions go on."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self._is_on = False
        self._stdout = SafeStdout()
        self._file = self._stdout  # type: ignore[assignment]
        self._modes = termios.tcgetattr(self.fileno)
        colors = COLOR_SYSTEMS[app.console.color_system or "truecolor"]
        self.output = Output(
            self.write, self._is_blocked, self._await_writes, app._handle_exception, colors
        )
        # Textual would start a second time.
        signal.signal(signal.SIGCONT, signal.SIG_DFL)
        for number in (signal.SIGTERM, signal.SIGHUP):
            self._loop.add_signal_handler(number, app.exit)
        # While an editor runs, these signals are meant for it.
        for number in (signal.SIGINT, signal.SIGQUIT):
            self._loop.add_signal_handler(number, self._exit_if_on)

    @property
    def can_suspend(self) -> bool:
        return self._is_on

    def write(self, data: str) -> None:
        if self._is_on:
            self._stdout.flushed.clear()
            super().write(data)

    def send_message(self, message: Message) -> None:
        """Pass on an input. Textual would start a task for each."""
        self._loop.call_soon_threadsafe(self._app.post_message, message)

    def start_application_mode(self) -> None:
        self._is_on = True
        # An editor that crashed has left its own modes.
        self._restore_modes()
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.output.start()
        self.write(SAVE_TITLE)
        if not constants.DISABLE_KITTY_KEY:
            self.write(ASK_FOR_BASE_KEYS)
        self._loop.add_signal_handler(
            signal.SIGTSTP, lambda: self._app.post_message(SuspendRequested())
        )

    def disable_input(self) -> None:
        if self._is_on:
            self.output.stop()
            super().disable_input()

    def stop_application_mode(self) -> None:
        if self._is_on:
            self._loop.remove_signal_handler(signal.SIGTSTP)
            self.write(RESTORE_TITLE)
            super().stop_application_mode()
            self._is_on = False

    def close(self) -> None:
        super().close()
        self._writer_thread = None
        if is_in_foreground():
            self._restore_modes()
        elif not os.isatty(self.fileno):
            # The window is gone, so any more output would fail.
            for descriptor in (STDOUT, STDERR):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)

    def run_input_thread(self) -> None:
        """Read input. Textual's reader fails on invalid UTF-8, and spins once the tty closes."""
        parser = InputParser(
            alt_keys=getattr(self._app, "alt_keys", None), on_answer=self.output.on_answer
        )
        decoder = codecs.getincrementaldecoder(sys.stdin.encoding)("replace")
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], POLL_SECONDS)[0]:
                data = self._read()
                if not data:
                    # No answer will come, so none is to be waited for.
                    self.output.on_answer()
                    self._loop.call_soon_threadsafe(self._app.exit)
                    return
                for message in parser.feed(decoder.decode(data)):
                    self.process_message(message)
            for message in parser.tick():
                self.process_message(message)

    def _is_blocked(self) -> bool:
        """Return whether writes are piling up, as they do once the pty's buffer is full."""
        writer = self._writer_thread
        return writer is not None and writer._queue.qsize() > MAX_WAITING_WRITES

    def _await_writes(self) -> None:
        """Give the writer's thread the interpreter, which it would get only once we are idle."""
        self._stdout.flushed.wait(WRITE_WAIT_SECONDS)

    def _exit_if_on(self) -> None:
        if self._is_on:
            self._app.exit()

    def _read(self) -> bytes:
        with contextlib.suppress(OSError):
            return os.read(self.fileno, 1 << 16)
        return b""

    def _restore_modes(self) -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(self.fileno, termios.TCSANOW, self._modes)

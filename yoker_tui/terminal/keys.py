"""Corrections to how Textual reads a terminal."""

import re
import time
from collections.abc import Callable, Container, Iterable

from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.events import Key, Paste
from textual.keys import Keys
from textual.message import Message

from yoker_tui.terminal.kitty import simplify_reports

ESC = "\x1b"
UNFINISHED = re.compile(r"\x1b(\[[0-?]{0,4000})?\Z")
MOUSE_START = "\x1b[<"
# This is the terminal's answer to the question in link.py.
ANSWER = re.compile(r"\x1b\[\?[0-9;]*c")
HEADLESS_REPORT = re.compile(r"\[[<?][0-9;]*([Mmc]|\Z)")
# This matches an ESC before a character, unless the two start a function key's sequence.
ESCAPED_CHARACTER = re.compile(r"\x1b(?!\[|O[A-FHMP-S])(?=([ -~]))")
ESCAPE_SECONDS = 0.1
# Over a slow link, the rest of a sequence may be this late.
LATE_SECONDS = 1.0


class PasteSafeParser(XTermParser):
    """A parser that keeps a paste whole. Textual's turns what follows an ESC in it into keys."""

    _pasted: list[str] | None = None
    # This is the end of the paste so far, which may be the start of its closing mark.
    _held = ""
    # Esc and a quick letter come as Alt and that letter do. If this is set, only these mean Alt.
    alt_keys: Container[str] | None = None

    @property
    def is_pasting(self) -> bool:
        return self._pasted is not None

    def feed(self, data: str) -> Iterable[Message]:
        while data:
            if self._pasted is None:
                typed, began, data = data.partition(BRACKETED_PASTE_START)
                yield from self._feed_keys(typed)
                self._pasted = [] if began else None
                continue
            text, ended, data = (self._held + data).partition(BRACKETED_PASTE_END)
            cut = len(text) if ended else -len(BRACKETED_PASTE_END)
            self._pasted.append(text[:cut])
            self._held = text[cut:]
            if ended:
                yield Paste("".join(self._pasted))
                self._pasted = None

    def _feed_keys(self, typed: str) -> Iterable[Message]:
        start = 0
        for match in ESCAPED_CHARACTER.finditer(typed):
            if self.alt_keys is not None and f"alt+{match[1]}" not in self.alt_keys:
                yield from self._feed_sequences(typed[start : match.start()])
                yield Key("escape", ESC)
                start = match.end()
        yield from self._feed_sequences(typed[start:])

    def _feed_sequences(self, typed: str) -> Iterable[Message]:
        if typed := simplify_reports(typed):
            yield from super().feed(typed)

    def _parse_extended_key(self, sequence: str) -> list[Key] | None:  # type: ignore[override]
        # A report that was cut off runs into what follows, and Textual fails on the result.
        try:
            return super()._parse_extended_key(sequence)
        except (ValueError, OverflowError):
            return None


class InputParser:
    """Reads a terminal's input. It holds back an escape sequence until all of it has come."""

    def __init__(
        self,
        clock: Callable[[], float] = time.monotonic,
        alt_keys: Container[str] | None = None,
        on_answer: Callable[[], None] = lambda: None,
    ) -> None:
        self._parser = PasteSafeParser()
        self._parser.alt_keys = alt_keys
        self._clock = clock
        self._on_answer = on_answer
        self._unfinished = ""
        self._fed_at = 0.0
        self._mouse_at = float("-inf")
        self._escaped_at = float("-inf")

    def feed(self, data: str) -> Iterable[Message]:
        now = self._clock()
        is_late = now - self._fed_at > ESCAPE_SECONDS and not self._parser.is_pasting
        if self._unfinished == ESC and is_late and not data.startswith("["):
            yield from self._give_up()
        if now - self._escaped_at < LATE_SECONDS and HEADLESS_REPORT.match(data):
            data = ESC + data  # Its start was taken for the Esc key, but the rest is still no text.
        self._escaped_at = float("-inf")
        self._fed_at = now
        data = self._unfinished + data
        *answered, data = ANSWER.split(data)
        for typed in answered:
            self._on_answer()
            # An ESC right before an answer begins no sequence, so it is the key.
            is_escape = typed.endswith(ESC) and not self._parser.is_pasting
            yield from self._parser.feed(typed[:-1] if is_escape else typed)
            if is_escape:
                yield Key("escape", ESC)
        if MOUSE_START in data:
            self._mouse_at = now
        cut = match.start() if (match := UNFINISHED.search(data)) else len(data)
        self._unfinished = data[cut:]
        yield from self._parser.feed(data[:cut])

    def tick(self) -> Iterable[Message]:
        """Yield what has become certain since no more input came."""
        yield from self._parser.tick()
        # An ESC alone is the key, unless the mouse is moving.
        is_key = self._unfinished == ESC and self._fed_at - self._mouse_at > LATE_SECONDS
        waited = self._clock() - self._fed_at
        if not self._parser.is_pasting and waited > (
            ESCAPE_SECONDS if is_key else LATE_SECONDS / 2
        ):
            yield from self._give_up()

    def _give_up(self) -> Iterable[Message]:
        if self._unfinished == ESC:
            self._unfinished = ""
            self._escaped_at = self._clock()
            yield Key("escape", ESC)
        elif self._clock() - self._fed_at > LATE_SECONDS:
            self._unfinished = ""


def patch_terminal_input() -> None:
    # Without the kitty protocol, Esc+Enter would be a plain Enter, and send the draft.
    assert isinstance(ANSI_SEQUENCES_KEYS, dict)
    ANSI_SEQUENCES_KEYS["\x1b\r"] = (Keys.ControlJ,)

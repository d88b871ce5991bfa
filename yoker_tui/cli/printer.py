"""Events as output for a pipe: answers on stdout, everything else on stderr."""

import json
import sys
from typing import Any, TextIO

from yoker import events
from yoker.config.schema import UiConfig
from yoker.text import first_sentence
from yoker_tui.text import escape_controls
from yoker_tui.transcript.changed_files import changed_line
from yoker_tui.transcript.cost import money


class Printer:
    """Prints each event that it is called with, as text or as JSON."""

    def __init__(self, output_format: str, ui: UiConfig, *, verbose: bool = False) -> None:
        """`verbose` adds the thinking, and each turn's figures, to stderr."""
        self._format = output_format
        self._shows_calls = ui.show_tool_calls
        self._shows_thinking = verbose and ui.show_thinking
        self._shows_stats = verbose and ui.show_stats
        self._open_lines: set[TextIO] = set()
        self._subjects: dict[tuple[str, ...], str] = {}
        # A retry can take a reply back, and a pipe cannot; so a pipe gets each reply whole.
        self._streams = sys.stdout.isatty()
        self._buffer: list[str] = []

    def __call__(self, event: events.Event) -> None:
        if self._format == "stream-json":
            self.data(event.to_dict())
        match event:
            case events.ContentChunkEvent(text) if self._format == "text":
                if self._streams:
                    self._write(sys.stdout, text)
                else:
                    self._buffer.append(text)
            case events.ThinkingChunkEvent(text) if self._shows_thinking:
                self._write(sys.stderr, text)
            case events.ContentEndEvent() | events.ThinkingEndEvent():
                self._end_lines()
            case events.ReplyResetEvent():
                self._buffer.clear()
            case events.UsageEvent() | events.TurnEndEvent() | events.ErrorEvent() if self._buffer:
                self._write(sys.stdout, "".join(self._buffer))
                self._buffer.clear()
                self._end_lines()
        self._remark_on(event, ())

    def _remark_on(self, event: events.Event, within: tuple[str, ...]) -> None:
        """Print the event's line on stderr. `within` has the subagent calls that it comes from."""
        match event:
            case events.SubagentEvent(call_id, inner):
                self._remark_on(inner, (*within, call_id))
            case events.ToolCallEvent(call_id, name, subject=subject) if self._shows_calls:
                self._subjects[*within, call_id] = f"{name} {subject}".rstrip()
            case events.ToolResultEvent(call_id, name) if self._shows_calls:
                # In a session that was joined in mid-turn, the call itself has gone by.
                subject = self._subjects.pop((*within, call_id), name)
                indent = "  " * len(within)
                self.remark(f"{indent}[{subject}] {_outcome(event)}")
                if event.changed_count:
                    self.remark(f"{indent}  {changed_line(event)}")
                for finding in event.findings:
                    self.remark(f"{indent}  ! {finding}")
            case events.NoticeEvent(message) | events.ErrorEvent(_, message):
                self.remark(f"yoker: {message}")
            case events.RetryEvent(reason, attempt, attempts, wait):
                self._end_lines()
                cause = first_sentence(reason)
                self.remark(f"yoker: {cause}. Retry {attempt} of {attempts} in {wait:.0f} s.")
            case events.CompactionEvent():
                self.remark("yoker: Older messages were replaced by a summary.")
            case events.TurnEndEvent() if self._shows_stats and event.eval_count and not within:
                tokens = f"{event.prompt_eval_count:,} tokens in, {event.eval_count:,} out"
                facts = [tokens, f"{event.total_duration_ms / 1000:.1f} s", money(event.usage)]
                self.remark(f"[{', '.join(filter(None, facts))}]")

    def remark(self, text: str) -> None:
        """Print a line on stderr."""
        self._write(sys.stderr, text + "\n")

    def data(self, value: dict[str, Any]) -> None:
        """Print one line of JSON on stdout."""
        print(json.dumps(value), flush=True)

    def _write(self, stream: TextIO, text: str) -> None:
        stream.write(escape_controls(text.replace("\r", "")))
        stream.flush()
        if text.endswith("\n"):
            self._open_lines.discard(stream)
        else:
            self._open_lines.add(stream)

    def _end_lines(self) -> None:
        for stream in list(self._open_lines):
            self._write(stream, "\n")


def _outcome(event: events.ToolResultEvent) -> str:
    """Return how a call ended, in one line."""
    match event.status:
        case "done":
            return event.summary or "done"
        case "failed":
            return f"Error: {event.error}"
        case "denied":
            return f"Denied: {event.error}"
        case "cancelled":
            return "Cancelled: the turn was stopped."

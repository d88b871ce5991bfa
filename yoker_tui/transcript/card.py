"""A tool call's card: one line with what there is to see below it, or a box while it waits."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from yoker import events
from yoker.cards import ChangedFile, OutputTail, argument_text, one_line
from yoker.diffing import count_lines, diff_summary
from yoker.messages import CallStatus
from yoker.text import counted, shortened
from yoker_tui.text import DECIDES_WHAT_RUNS, duration
from yoker_tui.transcript.blocks import Block, plain_pieces
from yoker_tui.transcript.box import Box
from yoker_tui.transcript.changed_files import (
    MAX_NAMED_FILES,
    UNCERTAIN_HEADING,
    changed_summary,
    most_important,
)
from yoker_tui.transcript.findings import finding_lines
from yoker_tui.transcript.hunks import Hunks
from yoker_tui.transcript.output import output_pieces
from yoker_tui.transcript.pieces import RULE, Boxed, Code, Indented, Line, Piece, PlainText, Shaded
from yoker_tui.transcript.rows import Spans
from yoker_tui.transcript.splitter import GrowingText, PlainCutter

State = Literal["waiting", "running"] | CallStatus
# This gives each state's mark and colour.
STATE_STYLES: dict[State, tuple[str, str]] = {
    "waiting": ("?", "warning"),
    "running": ("●", "accent"),
    "done": ("✓", "success"),
    "failed": ("✗", "error"),
    "denied": ("⊘", "warning"),
    "cancelled": ("■", "muted"),
}
CHANGE_MARKS = {"created": ("+", "success"), "changed": ("±", "accent"), "removed": ("−", "error")}
SLOW_MS = 100  # Quicker calls do not show their time.
MAX_SUBAGENT_CALLS = 3  # A running subagent's card shows this many of its latest calls.
MAX_ERROR_CHARACTERS = 300
PLAIN_SUMMARIES = ("", "exit 0")  # The card's mark says as much.


class Card(Box):
    """A tool call, from its request for approval to its result."""

    is_foldable = True
    is_one_line = True
    takes_cursor = True

    def __init__(self, call: events.ToolCallEvent, via: str = "") -> None:
        super().__init__()
        self.call = call
        self.via = via  # This names the subagent that made the call.
        self.state: State = "running"
        self.question: events.ApprovalRequestEvent | None = None
        self.result: events.ToolResultEvent | None = None
        self.diff = ""
        self.path = ""
        self.preview = ""
        self.output = OutputTail()
        self.rewritten: str | None = None  # This is the user's own version of its text.
        self.inner: Sequence[Block] = ()  # These are the blocks of a subagent's transcript.
        self.has_started = False  # A question that comes after the start is about one step of it.
        self.is_wide = False  # Its diff has room for two sides.
        self._was_edited = False

    @cached_property
    def hunks(self) -> Hunks:
        return Hunks(self.diff, self.path)

    @property
    def request(self) -> events.ApprovalRequestEvent | None:
        return self.question if self.state == "waiting" else None

    @property
    def asks_at_end(self) -> bool:
        return self.has_started

    @property
    def has_body(self) -> bool:
        return bool(self.diff or (self.call.kind == "shell" and self.output.text))

    @property
    def source(self) -> str:
        result = self.result.result if self.result else self.output.text
        inner = (block.source for block in self.inner)
        return "\n".join(filter(None, (self.diff or self.preview or self.subject, *inner, result)))

    @property
    def name(self) -> str:
        return f"{self.via} › {self.call.tool_name}" if self.via else self.call.tool_name

    @property
    def subject(self) -> str:
        if self.diff:
            return self.path  # This is the file that really changes, which a link may hide.
        if self.call.kind == "shell" and self.preview:
            return one_line(self.rewritten or self.preview)
        return self.call.subject

    @property
    def is_running_command(self) -> bool:
        return self.call.kind == "shell" and self.has_started and self.state == "running"

    def apply(self, event: events.Event) -> None:
        match event:
            case events.ToolContentEvent(_, _, path, content, kind):
                self.path = path
                is_diff = kind == "text/x-diff"
                self.diff = content if is_diff else ""
                self.preview = "" if is_diff else content
                self._forget_hunks()
            case events.ApprovalRequestEvent():
                self.state = "waiting"
                self.question = event
            case events.ToolStartEvent():
                self.state = "running"
                self.has_started = True
                # The user's choices have been applied, and are no part of a later answer.
                self._forget_hunks()
                if self.rewritten is not None:
                    self.rewritten = None
                    self._was_edited = True
            case events.ToolProgressEvent(_, text, skipped_lines, colors):
                self.output = OutputTail(text, skipped_lines, colors)
            case events.ToolResultEvent():
                self.state = event.status
                self.result = event
                self.output = OutputTail(event.output, event.skipped_lines, event.colors)
        self.changed()

    def answer_keys(self) -> dict[str, str]:
        question = self.question
        assert question
        keys = {"y": "allow", "n": "deny"}
        is_proposal = not self.has_started
        if is_proposal and self.diff and question.place < question.count:
            keys["*"] = "allow all"
        if question.widths:
            keys["a"] = "always"
        if is_proposal and (self.diff or question.editable):
            keys["e"] = "edit"
        if is_proposal and self.hunks.all[1:]:
            keys |= {"↑↓": "hunk", "Space": "leave"}
        if is_proposal and self.diff:
            keys["Enter"] = "zoom"
        return keys

    def piece_of_current_hunk(self) -> int:
        """Return the index in `pieces` of the current hunk's heading."""
        heading = Boxed(self.hunks.current.heading(), self.edge_style)
        return self.pieces().index(heading) if heading in self.pieces() else 0

    def compose(self) -> list[Piece]:
        if self.state == "waiting":
            body = self._asking_body() if self.has_started else self._unfolded_body()
            return self.boxed(body)
        body = self._unfolded_body() if self.is_unfolded else self._folded_body()
        body = body or self._error_line()
        if self.result and self.result.changed_count:
            body += self._changed_files(self.result)
        if self.result and self.result.findings and not self.is_unfolded:
            body += finding_lines(self.result.findings)
        color = "muted" if self.state == "done" else STATE_STYLES[self.state][1]
        return [Line(self.title(), ((self.outcome(), color),)), *map(Indented, body)]

    def title(self) -> Spans:
        mark, color = STATE_STYLES[self.state]
        return ((f"{mark} ", color), (f"{self.name:<7} ", "bold"), (f"{self.subject} ", ""))

    def _forget_hunks(self) -> None:
        vars(self).pop("hunks", None)

    def outcome(self) -> str:
        parts: list[str] = [] if self.state == "done" else [self.state]
        question = self.question
        if self.state == "waiting" and question and question.count > 1 and not self.has_started:
            parts = [f"{question.place} of {question.count}"]
        if self.rewritten is not None or self._was_edited:
            parts.append("edited")
        if self.diff:
            parts.append(self.hunks.summary if self.state == "waiting" else diff_summary(self.diff))
        elif self.result and self.result.summary not in PLAIN_SUMMARIES:
            parts.append(self.result.summary)
        if self.result and self.result.changed_count:
            parts.append(changed_summary(self.result))
        if self.result and self.result.duration_ms >= SLOW_MS:
            parts.append(duration(self.result.duration_ms))
        return " · ".join(parts)

    def _asking_body(self) -> list[Piece]:
        """Return the call, its output so far, and last its question, which is next to the keys."""
        body = self._proposal() + output_pieces(self.output)
        reason = self.question.reason if self.question else ""
        return [*body, RULE, PlainText(reason, "warning bold")]

    def _unfolded_body(self) -> list[Piece]:
        body = self._proposal()
        body += (piece for block in self.inner for piece in block.pieces())
        if self.state == "waiting" and self.question and self.question.reason:
            body.append(PlainText(self.question.reason, "warning"))
        if not (self.inner and self.state == "done"):
            body += plain_pieces(self.result.result if self.result else self.output.text)
        return body or [PlainText("no arguments", "muted")]

    def _proposal(self) -> list[Piece]:
        """Return all that the call would do: its diff, its command or its arguments."""
        body: list[Piece] = []
        if self.diff:
            hunks = self.hunks.all
            first = hunks[0]
            needs_headings = len(hunks) > 1 or first.is_left or first.rewritten is not None
            for hunk in hunks:
                if needs_headings:
                    body.append(hunk.heading())
                body += hunk.card_body(is_wide=self.is_wide)
        elif self.preview:
            if self.rewritten is None:
                body += self._code(self.preview)
            elif self.question and self.question.editable_text:
                body += [*self._code(self.preview), PlainText("Your text instead:", "accent")]
                body += self._code(self.rewritten)
            else:
                body += self._code(self.rewritten)
        elif not self.inner:
            for name, value in self.call.arguments.items():
                body += plain_pieces(f"{name}: {argument_text(value)}", "muted")
        return body

    def _code(self, text: str) -> list[Piece]:
        return GrowingText(PlainCutter(lambda part, _: Code(part, self.path)), text).pieces()

    def _folded_body(self) -> list[Piece]:
        if self.diff and self.state in ("running", "done"):
            if len(files := self.hunks.by_file) > 1:
                return _patched_files(files)
            opening, shown = self.hunks.all[0].opening(is_wide=self.is_wide)
            if not shown:  # A file was only moved, or has no lines.
                return []
            hidden = sum(count_lines(self.diff)) - shown
            rest = PlainText(f"… {counted(hidden, 'more line')}", "muted")
            return [opening, rest] if hidden else [opening]
        if self.inner and self.state == "running":
            cards = [block for block in self.inner if isinstance(block, Card)]
            latest = cards[-MAX_SUBAGENT_CALLS:]
            labels = [f"{card.call.tool_name} {card.subject}" for card in latest]
            return [Line(((label, "muted"),)) for label in labels]
        if self.call.kind == "shell" and self.state in ("running", "done", "failed"):
            return list(map(Shaded, output_pieces(self.output)))
        return []

    def _changed_files(self, result: events.ToolResultEvent) -> list[Piece]:
        count = len(result.changed) if self.is_unfolded else MAX_NAMED_FILES
        named = most_important(result.changed, count)
        pieces: list[Piece] = [_file_line(file) for file in named if file.is_certain]
        if uncertain := [_file_line(file) for file in named if not file.is_certain]:
            pieces += [PlainText(UNCERTAIN_HEADING, "muted"), *uncertain]
        if rest := result.changed_count - len(named):
            pieces.append(PlainText(f"… {rest:,} more, which /review lists", "muted"))
        return pieces

    def _error_line(self) -> list[Piece]:
        if self.result is None or self.state not in ("failed", "denied"):
            return []
        return [PlainText(shortened(self.result.error, MAX_ERROR_CHARACTERS), "muted")]


def _patched_files(summaries: dict[str, str]) -> list[Piece]:
    named = list(summaries.items())[:MAX_NAMED_FILES]
    pieces: list[Piece] = [Line(((label, ""),), ((counts, "muted"),)) for label, counts in named]
    if rest := len(summaries) - len(named):
        pieces.append(PlainText(f"… {rest:,} more", "muted"))
    return pieces


def _file_line(file: ChangedFile) -> Line:
    mark, color = CHANGE_MARKS[file.change]
    name = (one_line(file.path), "warning bold" if file.decides_what_runs else "")
    remark = (f"  {DECIDES_WHAT_RUNS}" if file.decides_what_runs else "", "warning")
    return Line(((f"{mark} ", color), name, remark))

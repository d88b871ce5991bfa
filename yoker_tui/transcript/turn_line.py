"""The line that ends a turn: what changed, how the last command went, and what it took."""

from collections.abc import Sequence
from itertools import takewhile

from yoker.events import TurnEndEvent
from yoker.record import Record
from yoker.text import counted
from yoker_tui.text import compact_number, duration
from yoker_tui.transcript.blocks import Block, PromptBlock
from yoker_tui.transcript.card import Card
from yoker_tui.transcript.cost import money
from yoker_tui.transcript.file_lines import line_counts
from yoker_tui.transcript.pieces import GAP, Piece
from yoker_tui.transcript.rows import DOT, Row, Spans, fit, width_of, wrap


def turn_line(end: TurnEndEvent, blocks: Sequence[Block], *, shows_stats: bool) -> "TurnLine":
    """Return the line for a turn. `blocks` is the transcript up to its end."""
    outcome: Spans = ()
    if end.changed_files:
        outcome = change_counts(end.changed_files, end.added_lines, end.removed_lines)
        outcome += _last_command(blocks)
    stats = []
    if shows_stats and end.eval_count:
        stats.append(f"{compact_number(end.prompt_eval_count)} in")
        stats.append(f"{compact_number(end.eval_count)} out")
        stats.append(duration(end.total_duration_ms))
    if cost := money(end.usage):
        if outcome:
            outcome += (DOT, (cost, ""))
        elif shows_stats:
            stats.append(cost)
    return TurnLine(outcome, " · ".join(stats))


def change_counts(files: int, added: int, removed: int) -> Spans:
    """Return the number of files, and of the lines that were added and removed."""
    if not (added or removed):
        return ((counted(files, "file"), ""),)
    return ((f"{counted(files, 'file')},", ""), *line_counts(added, removed))


def _last_command(blocks: Sequence[Block]) -> Spans:
    """Say how the turn's last command ended, and whether it ran before the last edit."""
    is_stale = False
    for card in takewhile(lambda block: not isinstance(block, PromptBlock), reversed(blocks)):
        if not (isinstance(card, Card) and card.result and card.state in ("done", "failed")):
            continue
        if card.diff and card.state == "done":
            is_stale = True
        # A command that goes on as a job has not ended.
        elif card.call.tool_name == "bash" and not card.result.summary.startswith("job"):
            if card.state == "failed":
                return (DOT, ("last command failed", "error"))
            if is_stale:
                return (DOT, ("edited after the last command", "warning"))
            # The status of `pytest | tail` or `pytest || true` says nothing of the tests.
            command = str(card.call.arguments.get("command", ""))
            if "||" in command or ("|" in command and "pipefail" not in command):
                return ()
            return (DOT, ("last command passed", ""))
    return ()


class Sides(Record):
    """Text at the left and at the right of one row, or on rows of their own if that is too full."""

    left: Spans
    right: Spans

    @property
    def text(self) -> str:
        return Row(self.left + self.right).text

    def rows(self, width: int) -> list[Row]:
        if not self.left or width_of(self.left + self.right) + 2 <= width:
            return [fit(self.left, self.right, width)]
        return wrap(self.left, width) + ([fit((), self.right, width)] if self.right else [])


class TurnLine(Block):
    """A turn's outcome at the left, and its statistics at the right."""

    def __init__(self, outcome: Spans, stats: str) -> None:
        super().__init__()
        self.outcome = outcome
        self.stats = stats
        # Only the latest turn that changed files has this, since that is the one the key shows.
        self.review_key = ""
        self.is_hidden = False
        self.is_undone = False

    def pieces(self) -> Sequence[Piece]:
        if self.is_hidden:
            return []
        outcome = self.outcome
        if self.is_undone:
            outcome = ((Row(outcome).text, "muted"), DOT, ("undone", "warning"))
        if self.review_key:
            outcome += (DOT, (self.review_key, "accent"), (" review", "muted"))
        line = Sides(outcome, ((self.stats, "muted"),) if self.stats else ())
        return [GAP, line] if self.outcome else [line]

"""The conversation, with a cursor that moves block by block and hunk by hunk."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message

from yoker.events import ApprovalRequestEvent
from yoker_tui.state.keymap import Keymap
from yoker_tui.transcript.blocks import Block, Notice, PromptBlock, ReplyBlock
from yoker_tui.transcript.box import Box
from yoker_tui.transcript.card import Card
from yoker_tui.transcript.pieces import GAP
from yoker_tui.transcript.question import QuestionCard
from yoker_tui.transcript.rows import Row
from yoker_tui.transcript.selection import Point
from yoker_tui.transcript.transcript import Transcript
from yoker_tui.transcript.viewport import PlacedRow, Position, Viewport
from yoker_tui.widgets.bars import HintClicked
from yoker_tui.widgets.block_view import MARGIN, BlockView
from yoker_tui.widgets.start_screen import StartScreen

STEPS = {"up": -1, "down": 1}
ANSWER_KEYS = ("y", "n", "a", "e", "*")
NEXT_QUESTION_SECONDS = 2
# From this width on, each side of a card's diff holds 60 columns of code.
SIDE_BY_SIDE_FROM = 140
TURN_LINES_FROM = 6  # In fewer rows, the line that ends a turn would hide the reply.


class TranscriptView(BlockView, can_focus=True):
    # Typing after a click still goes to the draft.
    FOCUS_ON_CLICK = False

    @dataclass
    class Pressed(Message):
        """One of the keys that `keys` offers for the block."""

        block: Block
        key: str

    @dataclass
    class Left(Message):
        """The user is done here; `typed` belongs in the draft."""

        typed: str = ""

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self.transcript = Transcript()
        self.cursor: Block | None = None
        self.start = StartScreen(keymap, self.repaint)
        self._answered: ApprovalRequestEvent | None = None  # It is set while the next is awaited.

    def follow(self, transcript: Transcript, viewport: Viewport) -> None:
        if transcript is not self.transcript:
            self._put_cursor(None)
            self.transcript = transcript
            self.set_viewport(viewport)
        waiting = transcript.waiting
        if self._answered and waiting and waiting.question is not self._answered:
            self._put_cursor(waiting)
        if self.cursor and transcript.plan and self.cursor is transcript.plan.reply:
            self._put_cursor(transcript.plan)
        # A message that failed goes back into the draft, and a reply that is retried goes away.
        if self.cursor and self.cursor not in transcript.blocks:
            self._put_cursor(None)
            self.post_message(self.Left())
        self.repaint()

    def await_next_question(self, answered: ApprovalRequestEvent) -> None:
        """Keep the focus for a moment, and put the cursor on the next card that waits."""

        def give_up() -> None:
            if self._answered is answered:
                self.post_message(self.Left())

        self._answered = answered
        self.set_timer(NEXT_QUESTION_SECONDS, give_up)

    def shows_question(self, card: Box) -> bool:
        """Return whether what the waiting card asks is in sight. A running one asks at its end."""
        pieces = {at.piece for at, _ in self.placed if self.block_at(at) is card}
        return _question_piece(card) in pieces if card.asks_at_end else bool(pieces)

    def reveal_question(self, card: Box) -> None:
        self.reveal(card, _question_piece(card) if card.asks_at_end else 0)

    def reveal(self, block: Block, piece: int = 0) -> None:
        index = self.transcript.blocks.index(block)
        end = Position(index, piece + 2) if piece else Position(index + 1)
        self.viewport.reveal(Position(index, piece), end)
        if piece and self.viewport.top == Position(index, piece):
            self.viewport.scroll(-1)  # A waiting card's title covers the first row.
        self.moved()

    def enter(self) -> None:
        """Put the cursor on the waiting card, or else on the last block in sight."""
        in_sight = [self.block_at(position) for position, _ in self.placed]
        blocks = [block for block in in_sight or self.transcript.blocks if block.takes_cursor]
        target: Block | None = self.transcript.box
        if target is None:
            target = next(reversed(blocks or self._stops()), None)
        if target:
            self.screen.set_focus(self)
            self._put_cursor(target)

    def keys(self) -> dict[str, str]:
        """Return the keys that work on the block under the cursor, the most useful first."""
        match block := self.cursor:
            case Box() if block.request:
                return block.answer_keys()
            case Card() if block.diff:
                return {"Enter": "zoom", "Space": "unfold", "c": "copy"}
            case PromptBlock():
                return {"e": "edit in a fork", "r": "retry", "c": "copy"}
            case ReplyBlock():
                return {"c": "copy", "1-9": "copy code", "r": "retry"}
        return {"Enter": "unfold", "c": "copy"}

    def frame(self) -> list[PlacedRow]:
        """Return the rows on screen, with a waiting card's title and keys kept in sight."""
        placed = super().frame()
        card = self.transcript.box
        if card is None or len(placed) < 3:
            return placed
        top = 1 if card.pieces()[0] is GAP else 0
        bottom = len(card.pieces()) - 1
        for row, piece, edge in ((0, top, card.top_edge), (-1, bottom, card.bottom_edge)):
            position = placed[row][0]
            if self.block_at(position) is card and top < position.piece < bottom:
                [pinned] = edge(is_cut=True).rows(self.viewport.width)
                placed[row] = (Position(position.block, piece), pinned)
        return placed

    def rows(self) -> Sequence[Row]:
        self.transcript.set_wide(self.size.width >= SIDE_BY_SIDE_FROM)
        self.transcript.set_short(self.size.height < TURN_LINES_FROM)
        rows = super().rows()
        blocks = self.transcript.blocks
        if len(blocks) > 5 or not all(isinstance(block, Notice) for block in blocks):
            self.start.hide()
            return rows
        hints = self.start.rows(self.viewport.width, self.size.height - len(rows))
        return [*rows, *(row.after(MARGIN) for row in hints)]

    def margin(self, position: Position, row: Row) -> tuple[str, str]:
        is_marked = self.cursor and row.spans and self.block_at(position) is self.cursor
        return ("▌", "accent") if is_marked else MARGIN

    def clicked(self, point: Point) -> None:
        position, column = point
        block = self.block_at(position)
        box = self.transcript.box
        if box is None or block is not box:
            self._toggle_fold(block)
        elif position.piece == len(box.pieces()) - 1:
            self.post_message(HintClicked(box.hint_at(column)))
        elif isinstance(box, QuestionCard) and box.is_asking:
            index = position.piece - box.piece_of_choice(0)
            if index >= 0:
                self.post_message(HintClicked(str(index + 1) if box.choices[index:] else "type"))

    def on_key(self, event: events.Key) -> None:
        block = self.cursor
        typed = (event.character or "") if event.is_printable else ""
        key = typed.strip() or event.key
        offered = {name.lower(): does for name, does in self.keys().items()}
        if block is None or key in ("escape", "tab", "shift+tab"):
            self.post_message(self.Left(typed))
        elif self._answered and key in ANSWER_KEYS:
            pass  # It answers a question that has not been seen, and is no text for the draft.
        elif key in STEPS:
            self._move(block, STEPS[key])
        elif key in ("enter", "space") and offered.get(key, "unfold") == "unfold":
            self._toggle_fold(block)
        elif isinstance(block, QuestionCard) and block.is_asking and typed:
            is_answer = key in ("t", "s", *"123456789"[: len(block.choices)])
            self.post_message(self.Pressed(block, key) if is_answer else self.Left(typed))
        elif key in ("a", "e") and isinstance(block, Card) and block.state == "waiting":
            # Where the card does not offer the key, the user is told why.
            self.post_message(self.Pressed(block, key))
        elif key in offered or (key in "123456789" and "1-9" in offered):
            self.post_message(self.Pressed(block, key))
        elif typed:
            self.post_message(self.Left(typed))
        else:
            return
        event.stop()

    def on_blur(self) -> None:
        # The cursor stays if it is only the terminal that lost the focus.
        if self.screen.focused is not self:
            self._put_cursor(None)

    def _toggle_fold(self, block: Block) -> None:
        if block.is_foldable:
            self.viewport.hold()
            block.unfold(not block.is_unfolded)
            self.moved()

    def _stops(self) -> list[Block]:
        return [block for block in self.transcript.blocks if block.takes_cursor]

    def _move(self, block: Block, step: int) -> None:
        if isinstance(block, QuestionCard) and block.is_asking:
            block.point_at((block.pointed or 0) + step)
            self.reveal(block, block.piece_of_choice(block.pointed or 0))
            return
        if isinstance(block, Card) and _has_choices(block):
            hunks = block.hunks
            if 0 <= hunks.index + step < len(hunks.all):
                hunks.point_at(hunks.index + step)
                block.changed()
                self.reveal(block, block.piece_of_current_hunk())
                return
        stops = self._stops()
        if block in stops:
            index = stops.index(block) + step
            if 0 <= index < len(stops):
                self._put_cursor(stops[index])

    def _put_cursor(self, block: Block | None) -> None:
        self._answered = None
        for card in (self.cursor, block):
            if isinstance(card, QuestionCard):
                card.point_at(0 if card is block else None)
            if isinstance(card, Card) and _has_choices(card):
                card.hunks.point_at(card.hunks.index, marked=card is block)
                card.changed()
        self.cursor = block
        if isinstance(block, Card) and _has_choices(block) and block.hunks.index:
            self.reveal(block, block.piece_of_current_hunk())
        elif isinstance(block, Card) and block.state == "waiting":
            self.reveal_question(block)
        elif block:
            self.reveal(block)
        self.moved()


def _question_piece(card: Box) -> int:
    return len(card.pieces()) - 2  # Only the bottom edge follows it.


def _has_choices(card: Card) -> bool:
    return card.state == "waiting" and bool(card.diff)

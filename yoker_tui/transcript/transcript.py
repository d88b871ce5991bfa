"""Turns a session's events into blocks. Live and replayed events are handled alike."""

from collections.abc import Iterator

from yoker import events
from yoker.cards import PlanStep
from yoker_tui.text import duration
from yoker_tui.transcript.blocks import (
    Block,
    Listing,
    Notice,
    PromptBlock,
    ReplyBlock,
    Thought,
)
from yoker_tui.transcript.box import Box
from yoker_tui.transcript.card import Card
from yoker_tui.transcript.plan import PlanCard, is_plan
from yoker_tui.transcript.question import QuestionCard
from yoker_tui.transcript.todo import TodoCard, current_step
from yoker_tui.transcript.turn_line import TurnLine, turn_line


class Transcript:
    """The blocks of one session, or of one subagent."""

    def __init__(self, *, shows_stats: bool = True, speaker: str = "") -> None:
        """`speaker` names the subagent whose transcript this is."""
        self.blocks: list[Block] = []
        self.thought: Thought | None = None  # This is the latest one.
        self.live_thought: Thought | None = None  # It is behind what the model does now.
        self.is_wide = False
        self._is_short = False
        self.steps: tuple[PlanStep, ...] = ()  # These are the model's latest `todo` list.
        self.shows_details = False
        self._shows_stats = shows_stats
        self._speaker = speaker
        self._reply: ReplyBlock | None = None
        self._reply_blocks: list[Block] = []  # A retry of the current reply removes these.
        self._prompt: PromptBlock | None = None
        self._open_cards: dict[str, Card] = {}  # These cards have no result yet.
        self._subagents: dict[Card, Transcript] = {}
        self._asking: list[Card] = []
        self._plan: PlanCard | None = None
        self._turn = 0  # This is the index of the message that began the latest turn.
        self._changing_turns: dict[int, TurnLine] = {}  # These lines end turns that changed files.
        self._reviewable: TurnLine | None = None  # This is the latest of them that is not undone.

    @property
    def waiting(self) -> Card | None:
        """The card that has waited longest."""
        self._asking = [card for card in self._asking if card.state == "waiting"]
        return self._asking[0] if self._asking else None

    @property
    def plan(self) -> PlanCard | None:
        """The finished plan, until it is answered or the conversation goes on."""
        return self._plan if self._plan and self._plan.is_open else None

    @property
    def box(self) -> Box | None:
        """The block that the user is to answer: a waiting card, or the plan."""
        return self.waiting or self.plan

    @property
    def runs_command(self) -> bool:
        """Whether a command is running, perhaps a subagent's."""
        return any(
            card.is_running_command
            or (card in self._subagents and self._subagents[card].runs_command)
            for card in self._open_cards.values()
        )

    def cards(self) -> Iterator[Card]:
        """Yield every call's card. A subagent's cards follow the call that started it."""
        for card in self.blocks:
            if isinstance(card, Card) and card.via == self._speaker:
                yield card
                if card in self._subagents:
                    yield from self._subagents[card].cards()

    def prompts(self) -> list[PromptBlock]:
        return [block for block in self.blocks if isinstance(block, PromptBlock)]

    def apply(self, event: events.Event) -> Card | None:
        """Apply an event, and return the card that it was about, if any."""
        match event:
            case events.ContentChunkEvent() if self._reply:
                self._reply.append(event.text)
            case events.ThinkingChunkEvent() if self.thought:
                self.thought.append(event.text)
            case events.ContentStartEvent():
                self._drop_stale_thought()
                self._reply = ReplyBlock()
                self._reply_blocks.append(self._add(self._reply))
            case events.ThinkingStartEvent():
                self.thought = Thought()
                self.live_thought = self.thought
                self._reply_blocks.append(self._add(self.thought))
            case events.ThinkingEndEvent(_, took) if self.thought:
                self.thought.end(f"Thought for {duration(took)}" if took >= 1000 else "Thought")
            case events.TurnStartEvent(message, index, attached) | events.SteerEvent(
                message, index, attached
            ):
                if isinstance(event, events.TurnStartEvent):
                    self._turn = index
                if self._plan:
                    self._plan.set_open(False)
                if current_step(self.steps) is None:  # A finished list is not about this message.
                    self.steps = ()
                self._prompt = PromptBlock(message, index, attached)
                self._add(self._prompt)
            case events.ToolCallEvent(call_id, by_user=by_user):
                card = self._card_for(event)
                self._open_cards[call_id] = card
                self._add(card)
                if by_user:  # The user ran it to see its output.
                    card.is_unfolded = True
            case _:
                if open_card := self._open_cards.get(getattr(event, "call_id", "")):
                    return self._apply_to_card(open_card, event)
                self._apply_other(event)
        return None

    def offer_review(self, key: str) -> None:
        """Name the key that opens the review, at the end of the turn that it would show."""
        if self._reviewable:
            self._reviewable.review_key = key

    def offer_plan(self) -> None:
        """Make the last turn's final reply a card, if it is a plan."""
        reply = self._last_said()
        if type(reply) is ReplyBlock and is_plan(reply.source):
            self._plan = PlanCard(reply)
            self.blocks[self.blocks.index(reply)] = self._plan

    def set_wide(self, is_wide: bool) -> None:
        """Say whether there is room for the two sides of a diff beside each other."""
        if is_wide != self.is_wide:
            self.is_wide = is_wide
            for card in self.blocks:
                if isinstance(card, Card):
                    card.is_wide = is_wide
                    card.changed()

    def set_short(self, is_short: bool) -> None:
        """Say whether there are so few rows that a turn's last line would hide its reply."""
        if is_short != self._is_short:
            self._is_short = is_short
            for line in self.blocks:
                if isinstance(line, TurnLine):
                    line.is_hidden = is_short

    def show_details(self, shown: bool) -> None:
        self.shows_details = shown
        for block in self.blocks:
            if block.is_foldable:
                block.unfold(shown)

    def _card_for(self, call: events.ToolCallEvent) -> Card:
        if call.kind == "plan":
            return TodoCard(call, self._speaker, self.steps)
        return (QuestionCard if call.kind == "question" else Card)(call, self._speaker)

    def _drop_stale_thought(self) -> None:
        """Forget a thought of an earlier reply, now that this one has come without any."""
        if self.live_thought not in self._reply_blocks:
            self.live_thought = None

    def _apply_other(self, event: events.Event) -> None:
        match event:
            case events.UsageEvent():
                self._drop_stale_thought()
                self._reply_blocks = []
            case events.RequestEvent():
                self._reply_blocks = []
            case events.ReplyResetEvent():
                while self._reply_blocks:
                    self._remove(self._reply_blocks.pop())
                self.live_thought = None
            case events.TurnEndEvent():
                self._end_turn(event)
            case events.UndoneEvent(turns):
                self._mark_undone(set(turns))
            case events.CompactionEvent(summary):
                folded = Thought()
                folded.append(summary)
                folded.end("Compacted")
                self._add(folded)
            case events.NoticeEvent(message):
                self._add(Notice(message))
            case events.ErrorEvent(_, message):
                self._add(Notice(message, "✗", "error"))
            case events.CommandEvent(_, result):
                self._add(Listing(result))

    def _apply_to_card(self, card: Card, event: events.Event) -> Card | None:
        card.apply(event)
        if isinstance(event, events.ToolResultEvent):
            del self._open_cards[event.call_id]
            if event.plan is not None:
                self.steps = event.plan
        if isinstance(event, events.ApprovalRequestEvent):
            self._asking.append(card)
        if not isinstance(event, events.SubagentEvent):
            return card
        if card not in self._subagents:
            name = card.call.agent.rpartition("/")[2] or "agent"
            self._subagents[card] = Transcript(
                shows_stats=False, speaker=f"{self._speaker} › {name}".lstrip(" ›")
            )
            card.inner = self._subagents[card].blocks
        deepest = self._subagents[card].apply(event.event)
        # A subagent's question is shown in the user's own transcript too, so it is not missed.
        if deepest and not self._speaker and _is_question(event):
            if deepest in self.blocks:  # It has asked before.
                self._remove(deepest)
            self._asking.append(deepest)
            self._add(deepest).changed()
        return deepest

    def _end_turn(self, end: events.TurnEndEvent) -> None:
        self.live_thought = None
        if end.withdrawn and self._prompt:  # It goes back into the draft.
            self._remove(self._prompt)
            if self._plan and self._plan is self._last_said():
                self._plan.set_open(True)
            return
        is_stopped = end.stop_reason == "cancelled"
        if is_stopped:
            self._add(Notice("Stopped.", "■"))
        line = turn_line(end, self.blocks, shows_stats=self._shows_stats and not is_stopped)
        line.is_hidden = self._is_short
        if line.outcome:
            self.offer_review("")
            self._reviewable = line
            self._changing_turns[self._turn] = line
        if line.outcome or line.stats:
            self._add(line)

    def _mark_undone(self, turns: set[int]) -> None:
        self.offer_review("")
        self._reviewable = None
        for turn, line in self._changing_turns.items():
            line.is_undone = turn in turns
            if not line.is_undone:
                self._reviewable = line

    def _last_said(self) -> Block | None:
        said = (b for b in reversed(self.blocks) if isinstance(b, PromptBlock | ReplyBlock))
        return next(said, None)

    def _add(self, block: Block) -> Block:
        # In the user's own transcript, the first block has a gap between it and the header.
        header = None if self._speaker else Block()
        block.above = self.blocks[-1] if self.blocks else header
        block.is_unfolded = self.shows_details
        if isinstance(block, Card):
            block.is_wide = self.is_wide
        self.blocks.append(block)
        return block

    def _remove(self, block: Block) -> None:
        index = self.blocks.index(block)
        del self.blocks[index]
        if index < len(self.blocks):
            self.blocks[index].above = block.above
            self.blocks[index].changed()


def _is_question(event: events.Event) -> bool:
    while isinstance(event, events.SubagentEvent):
        event = event.event
    return isinstance(event, events.ApprovalRequestEvent)

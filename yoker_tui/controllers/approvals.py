"""Answering a waiting call, question or plan. Typing must never do so by accident."""

import time
from dataclasses import replace

from yoker.approvals import Decision
from yoker.cards import argument_text
from yoker.events import ApprovalRequestEvent
from yoker.hub.client import HubClient
from yoker.hub.commands import Decide, Stop
from yoker_tui.controllers.answers import PlanAnswers, choose_answer
from yoker_tui.screens.dialogs import Ask, Rewrite
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.screens.workbench import Workbench
from yoker_tui.terminal.kitty import BARE_MODIFIER
from yoker_tui.transcript.box import Box
from yoker_tui.transcript.card import Card
from yoker_tui.transcript.plan import PlanCard
from yoker_tui.transcript.question import QuestionCard

SETTLE_SECONDS = 0.4
# To scroll is to read, and no typing.
SCROLLING_KEYS = ("pageup", "pagedown", "ctrl+home", "ctrl+end")
ALLOWING_KEYS = ("y", "a", "*")
CLICKED_KEYS = {"allow": "y", "deny": "n", "allow all": "*", "always": "a", "edit": "e"}
CLICKED_KEYS |= {"accept": "y", "send back": "n", "confirm": "enter", "type": "t", "skip": "s"}
ENTERING_HINTS = ("more", "answer", "edit or send back")
FULL_SCREEN_KEYS = {"y": "allow", "space": "take/leave", "e": "edit", "n": "deny", "a": "always"}


class Approvals:
    def __init__(self, hub: HubClient, workbench: Workbench, ask: ShowDialog) -> None:
        self._hub = hub
        self._workbench = workbench
        self._ask = ask
        self._plans = PlanAnswers(hub, ask)
        self._request: object | None = None  # This is what the card in sight asks.
        self._shown_at = 0.0
        self._last_key_at = 0.0
        self._typed_at = 0.0  # This is when a key last went to the draft.
        self._pause_before_key = 0.0

    def note_key(self, key: str, came_at: float, *, is_text: bool) -> None:
        """Record when a key came, since a busy app may get to it much later."""
        if BARE_MODIFIER.search(key) or key in SCROLLING_KEYS:
            return
        self._pause_before_key = came_at - self._last_key_at
        self._last_key_at = came_at
        if is_text and self._workbench.focused is self._workbench.composer:
            self._typed_at = came_at

    def note_shown(self, card: Box | None) -> None:
        """Record the waiting card that is in sight now, if any. Each question settles anew."""
        request = card.request if card else None
        if request is not self._request:
            self._request = request
            self._shown_at = time.monotonic()

    def note_frame(self) -> None:
        """Record which waiting card the frame that was just painted shows."""
        workbench = self._workbench
        if not workbench.is_active:
            return
        card = workbench.tab.transcript.box
        if card and workbench.view.shows_question(card):
            self.note_shown(card)
        elif not (card and self._has_been_seen(card, time.monotonic())):
            self.note_shown(None)

    async def allow_from_the_draft(self) -> None:
        """Allow the waiting call or plan or, if it has not been seen, scroll to it."""
        view = self._workbench.view
        card = self._workbench.tab.transcript.box
        if card is None:
            return
        if isinstance(card, QuestionCard) and card.is_asking:
            view.enter()  # "Yes" is not an answer to it.
        elif not (view.shows_question(card) or card.request is self._request):
            view.reveal_question(card)
        elif self._counts(card, is_deliberate=self._pause_before_key >= SETTLE_SECONDS):
            await self._press(card, "y")

    async def answer(self, card: Box, key: str) -> None:
        """Act on a key that was pressed on the card."""
        if isinstance(card, QuestionCard) and card.is_asking:
            is_final = True  # Even after `t`, the rest of a sentence and its Enter would answer.
        elif isinstance(card, PlanCard):
            is_final = key != "e"
        else:
            is_final = key in ALLOWING_KEYS
        # A Tab in the middle of a word must not let the next letter allow the call.
        is_deliberate = self._last_key_at - self._typed_at >= SETTLE_SECONDS
        if not is_final or self._counts(card, is_deliberate=is_deliberate):
            await self._press(card, key)

    async def click(self, meaning: str, came_at: float) -> None:
        """Act on a click on one of the waiting card's hints, or on the digit of a choice."""
        tab = self._workbench.tab
        card = tab.transcript.box
        if card is None:
            return
        if meaning in ENTERING_HINTS:
            self._workbench.view.enter()
        elif meaning == "stop":
            await self._hub.send(Stop(tab.id))
        elif meaning == "zoom":
            await self._press(card, "enter")
        elif key := meaning if meaning.isdigit() else CLICKED_KEYS.get(meaning):
            if self._has_been_seen(card, came_at):
                await self._press(card, key)
            else:
                self._workbench.view.reveal_question(card)

    def _counts(self, card: Box, *, is_deliberate: bool) -> bool:
        """Return whether the last key may allow the call, and say so if it may not."""
        has_been_seen = self._has_been_seen(card, self._last_key_at)
        if not (is_deliberate and has_been_seen):
            self._workbench.status.flash("Too quick to count: pause, then press it again.")
        return is_deliberate and has_been_seen

    def _has_been_seen(self, card: Box, by: float) -> bool:
        return card.request is self._request and by - self._shown_at >= SETTLE_SECONDS

    async def _press(self, card: Box, key: str) -> None:
        match card:
            case PlanCard():
                await self._plans.press(self._workbench.tab, card, key)
                if not card.is_open:
                    self._workbench.leave_view()
            case QuestionCard(is_asking=True, question=ApprovalRequestEvent() as question):
                if decision := await choose_answer(card, key, self._ask):
                    await self._decide(question, decision)
            case Card() if key == "enter":
                await self._review(card)
            case Card():
                await self._act(card, key)

    async def _act(self, card: Card, key: str) -> bool:
        """Do what `key` means, and return whether the call has been decided."""
        # The card may ask something else by the time that a dialog closes.
        question = card.question
        assert question
        match key:
            case "y":
                return await self._decide(question, _allowing(card))
            case "*":
                decision = replace(_allowing(card), allows_later_edits=True)
                return await self._decide(question, decision)
            case "a":
                return await self._always(card, question)
            case "n":
                title = "Deny this request" if card.has_started else "Deny this call"
                reason = await self._ask(Ask(title, "Say why, or what to do instead (optional)"))
                if reason is None:
                    return False
                return await self._decide(question, Decision(False, reason))
            case "e":
                await self._edit(card)
            case "space" if card.diff:
                card.hunks.toggle()
        card.changed()
        self._workbench.paint_soon()
        return False

    async def _review(self, card: Card) -> None:
        from yoker_tui.screens.diff import DiffScreen

        question = card.question

        async def on_key(key: str) -> bool:
            if card.state != "waiting" or card.question is not question:
                return True
            if key in ALLOWING_KEYS and not self._has_been_seen(card, self._last_key_at):
                return False
            return await self._act(card, key)

        # This may be the first sight of the card.
        self.note_shown(card)
        await self._ask(DiffScreen(card.hunks, FULL_SCREEN_KEYS, on_key))
        # The screen does so too, but only after the card is laid out.
        card.hunks.split(False)
        card.changed()

    async def _edit(self, card: Card) -> None:
        question = card.question
        assert question
        if card.diff and not card.has_started:
            hunk = card.hunks.current
            dialog = Rewrite(f"This hunk of {hunk.path}, as it should be", hunk.new_side, hunk.path)
            text = await self._ask(dialog)
            if text is not None:
                is_open_ended = text and hunk.new_side.endswith("\n") and not text.endswith("\n")
                hunk.rewrite(text + "\n" if is_open_ended else text)
        elif question.editable:
            whole = argument_text(question.arguments.get(question.editable, ""))
            before = card.rewritten or question.editable_text or whole
            if question.editable_text:
                text = await self._ask(Rewrite("The message", before, "message.txt"))
            else:
                text = await self._ask(Rewrite("The command", before, "command.sh"))
            if text and text.strip():
                card.rewritten = text
        else:
            self._workbench.status.flash("This call cannot be edited: deny it and say why.")

    async def _always(self, card: Card, question: ApprovalRequestEvent) -> bool:
        from yoker_tui.screens.always import choose_rules

        if not question.widths or card.rewritten is not None:
            self._workbench.status.flash("No rule fits this call. Allow it once with y.")
            return False
        rules = await choose_rules(self._ask, question)
        if not rules:
            return False
        return await self._decide(question, replace(_allowing(card), always=True, rules=rules))

    async def _decide(self, question: ApprovalRequestEvent, decision: Decision) -> bool:
        workbench = self._workbench
        has_next = question.place < question.count and not decision.allows_later_edits
        if has_next and workbench.focused is workbench.view:
            workbench.view.await_next_question(question)
        else:
            workbench.leave_view()
        tab = workbench.tab
        # What follows from the answer is at the end.
        tab.viewport.top = None
        await self._hub.send(Decide(tab.id, question.id, decision))
        return True


def _allowing(card: Card) -> Decision:
    """Return the decision that allows the call as the user has left it."""
    return Decision(
        True,
        left_hunks=card.hunks.left,
        rewritten_hunks=card.hunks.rewritten,
        rewritten=card.rewritten,
    )

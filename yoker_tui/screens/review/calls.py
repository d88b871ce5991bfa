"""The review's other view: every call of the session, with its arguments and its result."""

from collections.abc import Sequence

from yoker.cards import argument_text
from yoker_tui.screens.diff import DiffScreen
from yoker_tui.screens.picker import SplitPicker
from yoker_tui.text import duration
from yoker_tui.transcript.blocks import Block, Listing, TextBlock
from yoker_tui.transcript.card import STATE_STYLES, Card
from yoker_tui.transcript.changed_files import changed_line
from yoker_tui.transcript.hunks import Hunks
from yoker_tui.transcript.viewport import Position
from yoker_tui.widgets.menu import Choice


class CallsScreen(SplitPicker):
    KEYS = "Tab files"

    def __init__(self, cards: Sequence[Card], start_at: Card | None = None) -> None:
        super().__init__("Calls")
        # A choice's value is searched too, so it holds the words to filter by.
        self._cards = {f"{card.state} #{number}": card for number, card in enumerate(cards, 1)}
        self.choices = [_choice(value, card) for value, card in self._cards.items()]
        self.field.placeholder = "Filter by tool, state or path: bash, failed, denied…"
        self.menu.if_empty = "Nothing matches." if cards else "This session has made no call yet."
        start = next((value for value, card in self._cards.items() if card is start_at), "")
        self.menu.offer(self.choices, start)

    def highlighted(self) -> None:
        card = self._current()
        self.preview.show(_details(card) if card else [], Position())
        opens = {"Enter": "full screen"} if card and card.diff else {}
        self.hints.show((), opens | {"↑↓": "choose", "PgUp PgDn": "scroll"})

    async def steer(self, key: str) -> None:
        card = self._current()
        if key in ("tab", "shift+tab"):
            self.close(None)
        elif key != "enter":
            await super().steer(key)
        elif card and card.diff:
            self.app.push_screen(DiffScreen(Hunks(card.diff, card.path)))

    def _current(self) -> Card | None:
        return self._cards[self.menu.current.value] if self.menu.current else None


def maker_of(path: str, lines: Sequence[str], cards: Sequence[Card]) -> Card | None:
    """Return the call that most likely wrote these lines of a diff, each with its sign.

    That is the edit whose own diff has most of them, or else the last call to change the file.
    """
    wanted = set(lines)

    def score(card: Card) -> tuple[int, bool]:
        is_command = not card.diff
        return len(wanted.intersection(card.diff.replace("\r\n", "\n").split("\n"))), is_command

    return max((card for card in reversed(cards) if _changed(card, path)), key=score, default=None)


def _changed(card: Card, path: str) -> bool:
    if card.result is None:
        return False
    if card.diff:
        # A patch names a file that it moves as "old → new".
        paths = (name for hunk in card.hunks.all for name in hunk.path.split(" → "))
        return card.state == "done" and path in paths
    is_list_cut = card.result.changed_count > len(card.result.changed)
    return is_list_cut or any(file.path == path for file in card.result.changed)


def _choice(value: str, card: Card) -> Choice:
    mark, color = STATE_STYLES[card.state]
    label = f"{mark} {card.call.tool_name} {card.subject}"
    return Choice(value, label, aside=card.via, style="" if card.state == "done" else color)


def _details(card: Card) -> list[Block]:
    result = card.result
    facts = {
        "tool": card.name,
        "state": card.state,
        "time": duration(result.duration_ms) if result and result.allowed_by else "",
        "allowed by": result.allowed_by if result else "",
    }
    arguments = "\n".join(f"{k}: {argument_text(v)}" for k, v in card.call.arguments.items())
    blocks: list[Block] = [Listing("\n".join(f"{k}\t{v}" for k, v in facts.items() if v))]
    sections: dict[str, list[Block]] = {
        "Arguments": [TextBlock(arguments)] if arguments else [],
        "Shown as": [] if card.preview in arguments else [TextBlock(card.preview)],
        "Change": [*Hunks(card.diff, card.path).all],
        "Files": [TextBlock(changed_line(result))] if result and result.changed_count else [],
        "Result": [TextBlock(result.result)] if result else [],
    }
    for title, content in sections.items():
        if content:
            heading = TextBlock(title, "accent bold")
            heading.above = blocks[0]
            blocks += [heading, *content]
    return blocks

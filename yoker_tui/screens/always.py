"""Choosing, or writing, the rules that "always" keeps."""

from textual import events

from yoker.events import ApprovalRequestEvent
from yoker_tui.screens.dialogs import Choose, Rewrite
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.text import escape_controls
from yoker_tui.transcript.blocks import TextBlock
from yoker_tui.transcript.viewport import Position
from yoker_tui.widgets.menu import Choice

Rules = tuple[str, ...]
EDIT = "edit"
SCOPE = "Kept for this workspace. /permissions removes a rule."
STAR = (
    "A * does not stand for a secret, a path outside, or an option that forces, writes or runs "
    "more."
)


class ChooseWidth(Choose):
    """Shows the highlighted rules in full, as the list may have to cut them."""

    def __init__(self, widths: dict[Rules, str], start_at: Rules) -> None:
        self._widths = list(widths)
        self.highlighted = start_at
        answers = [
            Choice(str(index), escape_controls("  ".join(rules)), aside=name)
            for index, (rules, name) in enumerate(widths.items())
        ]
        answers = [Choice("", "Cancel"), Choice(EDIT, "Edit the rule…"), *answers]
        # The dialog is sized for the longest of each.
        longest = max(map("\n".join, widths), key=len)
        text = f"{longest}\n\n{max(map(_notes, widths), key=len)}"
        super().__init__("Always allow?", text, answers, str(self._widths.index(start_at)))

    def on_menu_highlighted(self) -> None:
        if self._menu.current and self._menu.current.value.isdigit():
            self.highlighted = self._widths[int(self._menu.current.value)]
        rules = TextBlock("\n".join(self.highlighted), "bold")
        notes = TextBlock(_notes(self.highlighted), "muted")
        notes.above = rules
        self._view.show([rules, notes], Position())

    def on_key(self, event: events.Key) -> None:
        """Move to Cancel at a letter. Typing `add a test` and Enter at a card agrees to nothing."""
        if event.is_printable:
            self._menu.move(-len(self._menu.choices))


async def choose_rules(ask: ShowDialog, question: ApprovalRequestEvent) -> Rules:
    """Return the rules to keep, or none if the user backs out."""
    count = len(question.widths)
    names = ["exact", *["wider"] * (count - 2), "wide"] if count > 1 else [""]
    widths = dict(zip(question.widths, names, strict=True))
    current = question.rules or question.widths[0]

    def check(text: str) -> None:
        from yoker.permissions.rules import check_edited  # The first frame does without it.

        check_edited(_lines(text), question.widths[0])

    while True:
        dialog = ChooseWidth(widths, current)
        answer = await ask(dialog)
        if not answer:
            return ()
        if answer != EDIT:
            return dialog.highlighted
        editor = Rewrite("The rules, one to a line", "\n".join(current), "rules.txt", check)
        if text := await ask(editor):
            current = _lines(text)
            widths.setdefault(current, "yours")


def _notes(rules: Rules) -> str:
    return f"{SCOPE}\n{STAR}" if any("*" in rule for rule in rules) else SCOPE


def _lines(text: str) -> Rules:
    return tuple(line.strip() for line in text.split("\n") if line.strip())

"""/undo, /redo and /rewind."""

from yoker.errors import ValidationError
from yoker.hub import commands as hub
from yoker.hub.commands import Reversal
from yoker_tui.commands.command import Frontend
from yoker_tui.screens.dialogs import Choose
from yoker_tui.screens.picker import Picker, ShowDialog
from yoker_tui.state.session import SessionState
from yoker_tui.state.tabs import Tabs
from yoker_tui.text import nothing_to_reverse, opening_words, undo_title
from yoker_tui.transcript.blocks import PromptBlock
from yoker_tui.widgets.bars import Flash
from yoker_tui.widgets.menu import Choice

TAKE_BACK = "Take back the file changes since that message"


async def undo(ask: ShowDialog, front: Frontend, _: str) -> None:
    await reverse(ask, front, Reversal("undo"))


async def redo(ask: ShowDialog, front: Frontend, _: str) -> None:
    await reverse(ask, front, Reversal("redo"), "Take back the last undo")


async def rewind(tabs: Tabs, ask: ShowDialog, flash: Flash, front: Frontend, _: str) -> None:
    tab = tabs.current
    prompt = await pick_prompt(ask, tab, "Go back to just before")
    if prompt is None:
        return
    answers = [
        Choice("both", "The conversation and the files"),
        Choice("conversation", "The conversation alone"),
        Choice("files", "The files alone"),
    ]
    what = await ask(Choose("What goes back?", prompt.text[:300], answers))
    since = Reversal("since", prompt.index)
    if what in ("both", "files") and not await reverse(ask, front, since, TAKE_BACK):
        return
    if what in ("both", "conversation"):
        await front.hub.send(hub.Rewind(tab.id, prompt.index))
        tab.undelivered.append(prompt.text)
        flash("Rewound. The message is back in the draft.")


async def reverse(ask: ShowDialog, front: Frontend, reversal: Reversal, title: str = "") -> bool:
    """Show what would happen and, on Enter, do just that. Return False if the user backs out."""
    from yoker_tui.screens.preview import PreviewScreen

    session = front.session.id

    async def fetch(wanted: Reversal) -> hub.Preview:
        return await front.hub.send(hub.PreviewReversal(session, wanted))

    preview = await fetch(reversal)
    if not preview.files:
        front.say(nothing_to_reverse(reversal, preview))
        return True
    screen = PreviewScreen(title or undo_title(preview), reversal, preview, fetch)
    is_confirmed = await ask(screen)
    if is_confirmed:  # With no file chosen, the next undo goes on to the turn before.
        await front.hub.send(hub.Reverse(session, screen.reversal, screen.preview.digest))
    return is_confirmed


def prompts_of(tab: SessionState) -> list[PromptBlock]:
    """Return the user's messages, or raise if there are none."""
    if prompts := tab.transcript.prompts():
        return prompts
    raise ValidationError("This session has no message yet.")


async def pick_prompt(ask: ShowDialog, tab: SessionState, title: str) -> PromptBlock | None:
    prompts = {f"#{number}": prompt for number, prompt in enumerate(prompts_of(tab), 1)}
    choices = [
        Choice(number, opening_words(prompt.text), aside=number)
        for number, prompt in reversed(prompts.items())
    ]
    chosen = await ask(Picker(title, choices))
    return prompts[chosen] if chosen else None

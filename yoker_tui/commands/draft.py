"""Commands that put text into the draft."""

import asyncio
from collections.abc import Awaitable, Callable

from yoker.hub.commands import Withdraw
from yoker.images import prepare_image
from yoker_tui.commands.command import Frontend
from yoker_tui.screens.picker import Picker, ShowDialog
from yoker_tui.state.pasted_images import PastedImages
from yoker_tui.state.tabs import Tabs
from yoker_tui.terminal import clipboard
from yoker_tui.terminal.key_order import HoldKeys
from yoker_tui.text import opening_words
from yoker_tui.widgets.bars import Flash
from yoker_tui.widgets.composer import Composer
from yoker_tui.widgets.menu import Choice

EditOutside = Callable[[str], Awaitable[str]]


async def history(composer: Composer, ask: ShowDialog, front: Frontend, _: str) -> None:
    entries = dict.fromkeys(reversed(composer.sent.entries))
    choices = [Choice(entry, opening_words(entry)) for entry in entries]
    if entry := await ask(Picker("Earlier messages", choices)):
        composer.shelve()
        composer.restore(entry)


async def editor(
    composer: Composer, tabs: Tabs, edit_outside: EditOutside, front: Frontend, _: str
) -> None:
    before = composer.full_text
    edited = await edit_outside(before)
    # A message that failed meanwhile has come back into the draft.
    if returned := composer.full_text.removesuffix(before).removesuffix("\n"):
        tabs.current.undelivered.append(returned)
    composer.set_text(edited)


async def paste_image(
    composer: Composer,
    images: PastedImages,
    hold_keys: HoldKeys,
    flash: Flash,
    front: Frontend,
    _: str,
) -> None:
    # What is typed meanwhile belongs after the chip, and Enter must not go without it.
    with hold_keys():
        if data := await asyncio.to_thread(clipboard.read_image):
            image, description = await asyncio.to_thread(prepare_image, data)
            composer.add_chip(images.add(image, size=description.split()[0]))
        else:
            flash("The clipboard holds no image. Your terminal's own key pastes text.")


async def withdraw(composer: Composer, front: Frontend, _: str) -> None:
    """Take the last queued message back into the draft."""
    if text := await front.hub.send(Withdraw(front.session.id)):
        composer.restore(text)

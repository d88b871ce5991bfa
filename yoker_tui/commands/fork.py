"""/fork, /edit and /retry: going on in a copy of the session."""

from collections.abc import Sequence

from yoker.hub import commands as hub
from yoker.hub.saved import RenameSession
from yoker.text import list_names
from yoker_tui.commands.command import Frontend
from yoker_tui.commands.undo import TAKE_BACK, pick_prompt, prompts_of, reverse
from yoker_tui.controllers.tabs import TabController
from yoker_tui.screens.dialogs import Choose
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.state.tabs import Tabs
from yoker_tui.transcript.blocks import PromptBlock
from yoker_tui.transcript.changed_files import MAX_NAMED_FILES
from yoker_tui.widgets.menu import Choice

FORK_MARK = "↳"


class Forks:
    def __init__(self, tabs: Tabs, tab_controller: TabController, ask: ShowDialog) -> None:
        self._tabs = tabs
        self._tab_controller = tab_controller
        self._ask = ask

    async def fork(self, front: Frontend, _: str) -> None:
        await self._open(front, None, FORK_MARK)

    async def edit(self, front: Frontend, _: str) -> None:
        if prompt := await pick_prompt(self._ask, self._tabs.current, "Edit in a fork"):
            await self.edit_prompt(front, prompt)

    async def retry(self, front: Frontend, model: str) -> None:
        await self.retry_prompt(front, prompts_of(self._tabs.current)[-1], model)

    async def edit_prompt(self, front: Frontend, prompt: PromptBlock) -> None:
        if await self._fork_before(front, prompt, FORK_MARK):
            self._tabs.current.undelivered.append(prompt.text)

    async def retry_prompt(self, front: Frontend, prompt: PromptBlock, model: str = "") -> None:
        chosen = model or await front.pick_model()
        if not chosen:
            return
        # This raises for a wrong name, before anything is forked.
        await front.hub.send(hub.DescribeModel(front.session.id, chosen))
        if await self._fork_before(front, prompt, f"{FORK_MARK} {chosen.rpartition('/')[2]}:"):
            await front.hub.send(hub.Configure(front.session.id, model=chosen))
            await front.prompt(prompt.text)

    async def set_title(self, front: Frontend, original: str, mark: str = FORK_MARK) -> None:
        """Give the shown fork the original's title, behind a mark that tells them apart."""
        tab = self._tabs.current
        if title := original.removeprefix(f"{FORK_MARK} "):
            tab.own_title = f"{mark} {title}"
            if tab.info.is_saved:
                await front.hub.send(RenameSession(tab.id, tab.own_title))

    async def _open(self, front: Frontend, message: int | None, mark: str) -> None:
        title = self._tabs.current.title
        await self._tab_controller.open(hub.Fork(front.session.id, message))
        await self.set_title(front, title, mark)

    async def _fork_before(self, front: Frontend, prompt: PromptBlock, mark: str) -> bool:
        """Open a fork that ends just before `prompt`. Return False if the user backs out."""
        since = hub.Reversal("since", prompt.index)
        preview = await front.hub.send(hub.PreviewReversal(front.session.id, since))
        # Asking again on top of the first answer's edits would make them twice.
        if preview.files:
            text = _changes_since(preview.files)
            answers = [Choice("back", "Take those changes back first"), Choice("keep", "Keep them")]
            answer = await self._ask(Choose("And the files?", text, answers))
            if not answer:
                return False
            if answer == "back" and not await reverse(self._ask, front, since, TAKE_BACK):
                return False
        await self._open(front, prompt.index, mark)
        return True


def _changes_since(files: Sequence[hub.FileDiff]) -> str:
    sentences = []
    if certain := [file.path for file in files if file.is_certain]:
        sentences.append(
            f"Since that message, Yoker has changed {list_names(certain, MAX_NAMED_FILES)}."
        )
    if uncertain := [file.path for file in files if not file.is_certain]:
        sentences.append(f"A command may have changed {list_names(uncertain, MAX_NAMED_FILES)}.")
    return " ".join(sentences)

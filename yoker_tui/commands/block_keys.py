"""What the keys that `TranscriptView.keys` offers do to the block under the cursor."""

from yoker_tui.commands.command import Frontend
from yoker_tui.commands.copying import Copier
from yoker_tui.commands.fork import Forks
from yoker_tui.controllers.approvals import Approvals
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.state.tabs import Tabs
from yoker_tui.transcript.blocks import Block, PromptBlock
from yoker_tui.transcript.box import Box
from yoker_tui.transcript.card import Card
from yoker_tui.transcript.hunks import Hunks


class BlockKeys:
    def __init__(
        self, tabs: Tabs, approvals: Approvals, copier: Copier, forks: Forks, ask: ShowDialog
    ) -> None:
        self._tabs = tabs
        self._approvals = approvals
        self._copier = copier
        self._forks = forks
        self._ask = ask

    async def press(self, front: Frontend, block: Block, key: str) -> None:
        from yoker_tui.screens.diff import DiffScreen

        if key == "c":
            await self._copier.copy(block.source)
        elif isinstance(block, Box) and block.request:
            await self._approvals.answer(block, key)
        elif key.isdigit():
            await self._copier.copy_code(block, int(key) - 1)
        elif isinstance(block, Card):
            if key == "enter":
                await self._ask(DiffScreen(Hunks(block.diff, block.path)))
        elif prompt := self._prompt_of(block):
            if key == "e":
                await self._forks.edit_prompt(front, prompt)
            else:
                await self._forks.retry_prompt(front, prompt)

    def _prompt_of(self, block: Block) -> PromptBlock | None:
        """Return the user's message that `block` is, or answers."""
        blocks = self._tabs.current.transcript.blocks
        if block not in blocks:  # It has left since the key was pressed.
            return None
        earlier = reversed(blocks[: blocks.index(block) + 1])
        return next((other for other in earlier if isinstance(other, PromptBlock)), None)

"""The preview of a merge, or of taking one back."""

from textual.binding import Binding

from yoker.cards import one_line
from yoker.hub.commands import Preview
from yoker.text import counted
from yoker_tui.screens.diff import FileBlock, FileSummary, Proposal
from yoker_tui.transcript.blocks import Block, TextBlock

CLASH = "Nothing will be changed: your checkout has these changes, which clash with the worktree's."
LATER_EDITS = "Nothing will be changed: that would lose these later edits. Take them out first."


class MergeScreen(Proposal):
    """Closes with True to go ahead or, if it `has_clash`, to hand that to the agent."""

    BINDINGS = [Binding("enter", "confirm"), Binding("a", "hand_over")]

    def __init__(self, preview: Preview, *, takes_back: bool) -> None:
        clashes = [file for file in preview.files if file.is_clash]
        self.has_clash = bool(clashes)
        self._can_hand_over = self.has_clash and not takes_back
        blocks: list[Block] = []
        if clashes:
            blocks.append(TextBlock(LATER_EDITS if takes_back else CLASH, "error"))
        for path in preview.cannot_undo:
            left_out = f"{one_line(path)} is left out: it is a repository of its own."
            blocks.append(TextBlock(left_out, "warning"))
        files = clashes or sorted(preview.files, key=lambda file: not file.decides_what_runs)
        if len(files) > 1 and not clashes:
            blocks.append(FileSummary(files, blocks[-1] if blocks else None))
        for file in files:
            blocks.append(FileBlock(file, above=blocks[-1] if blocks else None))
        super().__init__(blocks)
        title = "Take the last merge back" if takes_back else "Merge into your checkout"
        count = counted(len(preview.files), "file")
        if clashes:
            count += f", {len(clashes)} with a clash"
        self.heading.show(((title, "bold"), (f"  {count}", "muted")))
        keys = {} if clashes else {"Enter": "take back" if takes_back else "merge"}
        if self._can_hand_over:
            keys = {"a": "have the agent resolve it"}
        self.hints.show((), keys | {"Esc": "cancel", "↑↓": "scroll"})

    def action_confirm(self) -> None:
        if not self.has_clash:
            self.close(True)

    def action_hand_over(self) -> None:
        if self._can_hand_over:
            self.close(True)

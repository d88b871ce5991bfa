"""The preview of an undo: what goes back, and the uncertain files that the user may add."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from textual.binding import Binding
from textual.widget import Widget
from textual.worker import Worker

from yoker.cards import one_line
from yoker.errors import YokerError
from yoker.hub.commands import FileDiff, Preview, Reversal
from yoker.text import counted
from yoker_tui.screens.diff import ARROW_ROWS, FileBlock, FileSummary, Proposal
from yoker_tui.text import later_turns_warning
from yoker_tui.transcript.blocks import Block, TextBlock
from yoker_tui.transcript.viewport import Position
from yoker_tui.widgets.bars import ShadedBar
from yoker_tui.widgets.menu import Choice, Menu

MAX_LIST_ROWS = 8
CLASH = (
    "Nothing will be changed: that would lose the later edits shown below. "
    "Take those out by hand first, or revert the other files one by one in /review."
)
UNCERTAIN = "These changed while a command ran, and may be your own work."
# These remarks would read as what has happened to a file, and not as what Enter does.
ANNOUNCED = {"new": "comes back", "deleted": "will be deleted"}


class PreviewScreen(Proposal):
    """What an undo would do. Enter confirms `reversal` and `preview`, unless there is a clash."""

    BINDINGS = [
        Binding("up", "step(-1)"),
        Binding("down", "step(1)"),
        Binding("space", "tick"),
        Binding("a", "tick_all"),
        Binding("enter", "confirm"),
    ]

    def __init__(
        self,
        title: str,
        reversal: Reversal,
        preview: Preview,
        fetch: Callable[[Reversal], Awaitable[Preview]],
    ) -> None:
        """`fetch` gets a new preview, once the user has ticked other files."""
        super().__init__([])
        self.reversal = reversal
        self.preview = preview
        self._title = title
        self._fetch = fetch
        # The ticks run ahead of `reversal` while their preview is being fetched.
        self._ticked = set(reversal.ticked)
        self._fetching: Worker[None] | None = None
        self._list_heading = ShadedBar()
        self._list = Menu()
        self._block_numbers: dict[str, int] = {}
        self._show()

    @property
    def chosen(self) -> list[FileDiff]:
        """The files that go back."""
        return [file for file in self.preview.files if self._goes_back(file)]

    def below_view(self) -> Sequence[Widget]:
        return (self._list_heading, self._list)

    def fit(self, width: int, height: int) -> None:
        room = max(1, self.app.size.height // 4)
        self._list.styles.height = min(len(self._list.choices), MAX_LIST_ROWS, room)

    def action_step(self, step: int) -> None:
        """Go to the next (1) or the previous (-1) uncertain file, or scroll if there is none."""
        before = self._list.current
        self._list.move(step)
        if self._list.current is before:
            self.view.scroll_rows(ARROW_ROWS * step)
        else:
            self._reveal_current()

    def action_tick(self) -> None:
        if self._list.current:
            self._ticked ^= {self._list.current.value}
            self._ticks_changed()
            self._reveal_current()

    def action_tick_all(self) -> None:
        if paths := {choice.value for choice in self._list.choices}:
            self._ticked = set() if paths <= self._ticked else paths
            self._ticks_changed()

    async def action_confirm(self) -> None:
        shown = self.chosen
        ticked = set(self._ticked)
        if self._fetching:
            await self._fetching.wait()
        # What arrived after the key was pressed has not been seen.
        is_as_shown = self.chosen == shown and self._ticked == ticked
        if is_as_shown and not any(file.is_clash for file in shown):
            self.close(True)

    def on_menu_chosen(self) -> None:
        self.action_tick()

    def on_menu_highlighted(self) -> None:
        self._show_list_heading()

    def on_menu_resized(self) -> None:
        self._show_list_heading()

    def _goes_back(self, file: FileDiff) -> bool:
        return file.is_certain or file.path in self._ticked

    def _announced(self, file: FileDiff) -> FileDiff:
        """Return `file` with a remark that says what Enter will do to it."""
        if not (self._goes_back(file) or file.is_clash):
            return replace(file, remark="stays as it is")
        first, comma, rest = file.remark.partition(", ")
        return replace(file, remark=ANNOUNCED.get(first, first) + comma + rest)

    def _reveal_current(self) -> None:
        if self._list.current:
            self.view.jump(Position(self._block_numbers[self._list.current.value]))

    def _ticks_changed(self) -> None:
        self._show()
        if self._fetching is None or self._fetching.is_finished:
            self._fetching = self.run_worker(self._catch_up())

    async def _catch_up(self) -> None:
        """Fetch previews until one is for the files that are ticked now."""
        try:
            while self._ticked != set(self.reversal.ticked):
                reversal = replace(self.reversal, ticked=tuple(sorted(self._ticked)))
                self.preview = await self._fetch(reversal)
                self.reversal = reversal
        except YokerError as error:
            self._ticked = set(self.reversal.ticked)
            self._show()
            self.heading.show(((str(error), "error"),))
        else:
            self._show()

    def _show(self) -> None:
        files = [self._announced(file) for file in self.preview.files]
        certain = [file for file in files if file.is_certain]
        certain.sort(key=lambda file: (not file.is_clash, not file.decides_what_runs))
        uncertain = [file for file in files if not file.is_certain]
        chosen = self.chosen
        has_clash = any(file.is_clash for file in chosen)
        self._show_diffs(certain, uncertain, has_clash)
        current = self._list.current
        self._list.offer(
            [self._choice(file) for file in uncertain], current.value if current else ""
        )
        self._list.display = bool(uncertain)
        self._list_heading.display = bool(uncertain)
        # A turn's line counts no folders, and the two numbers should agree.
        files_chosen = sum(not file.path.endswith("/") for file in chosen)
        is_plain = files_chosen or not chosen
        count = counted(files_chosen, "file") if is_plain else counted(len(chosen), "folder")
        self.heading.show(((self._title, "bold"), (f"  {count}", "muted")))
        keys = {"Enter": "confirm" if chosen else "keep all", "Esc": "cancel"}
        if has_clash:
            keys = {"Esc": "close"}
        if uncertain:
            keys |= {"Space": "tick", "a": "tick all", "↑↓": "file", "PgDn": "scroll"}
        self.hints.show((), keys if uncertain else keys | {"↑↓": "scroll"})

    def _show_diffs(
        self, certain: Sequence[FileDiff], uncertain: Sequence[FileDiff], has_clash: bool
    ) -> None:
        blocks: list[Block] = [TextBlock(CLASH, "error")] if has_clash else []
        blocks += (TextBlock(line, "warning") for line in later_turns_warning(self.preview))
        if self.preview.cannot_undo:
            commands = (f"  {' '.join(label.split())}" for label in self.preview.cannot_undo)
            blocks.append(TextBlock("\n".join(["This cannot be undone:", *commands]), "warning"))
        if len(certain) > 1 and not has_clash:
            blocks.append(FileSummary(certain, blocks[-1] if blocks else None))
        for file in (*certain, *uncertain):
            self._block_numbers[file.path] = len(blocks)
            note = "" if self._goes_back(file) else "tick it to make this change"
            blocks.append(FileBlock(file, note, blocks[-1] if blocks else None))
        self.view.viewport.blocks = blocks
        # The reason why Enter does nothing is at the top.
        if has_clash:
            self.view.viewport.top = Position()
        self.view.repaint()

    def _show_list_heading(self) -> None:
        place = {self._list.place: ""} if self._list.place else {}
        self._list_heading.show(((UNCERTAIN, "warning"),), place)

    def _choice(self, file: FileDiff) -> Choice:
        box = "[x]" if file.path in self._ticked else "[ ]"
        aside = "clash" if file.is_clash else file.remark
        return Choice(file.path, f"{box} {one_line(file.path)}", aside=aside)

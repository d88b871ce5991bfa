"""Diffs on the whole screen, hunk by hunk."""

from collections.abc import Awaitable, Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget

from yoker.cards import one_line
from yoker.hub.commands import FileDiff
from yoker_tui.screens.picker import Dialog
from yoker_tui.terminal.kitty import BARE_MODIFIER
from yoker_tui.text import DECIDES_WHAT_RUNS
from yoker_tui.transcript.blocks import Block, plain_pieces
from yoker_tui.transcript.file_lines import FileHeading, FileLine, diff_counts
from yoker_tui.transcript.hunks import Hunks
from yoker_tui.transcript.pieces import Piece
from yoker_tui.transcript.rows import Spans
from yoker_tui.transcript.viewport import Position
from yoker_tui.widgets.bars import ShadedBar
from yoker_tui.widgets.block_view import BlockView

SIDE_BY_SIDE_FROM = 120
ARROW_ROWS = 3
MAX_SUMMARY_FILES = 12
TYPED_OVER = "Typing does nothing here. Enter brings the keys back, and Esc cancels."


class Sheet(Dialog[bool]):
    """A heading, something that scrolls, and the keys that work."""

    BINDINGS = [
        Binding("up", f"scroll_rows({-ARROW_ROWS})"),
        Binding("down", f"scroll_rows({ARROW_ROWS})"),
        Binding("k", "scroll_rows(-1)"),
        Binding("j", "scroll_rows(1)"),
        Binding("pageup", "scroll_pages(-1)"),
        Binding("pagedown", "scroll_pages(1)"),
        Binding("home", "top"),
        Binding("end", "bottom"),
        Binding("escape,ctrl+c,shift+tab,q", "cancel"),
    ]

    def __init__(self, blocks: Sequence[Block]) -> None:
        super().__init__()
        self.heading = ShadedBar()
        self.view = BlockView()
        self.hints = ShadedBar()
        self.view.show(blocks, Position())

    def compose(self) -> ComposeResult:
        yield from (self.heading, self.view, *self.below_view(), self.hints)

    def below_view(self) -> Sequence[Widget]:
        return ()

    def action_scroll_rows(self, rows: int) -> None:
        self.view.scroll_rows(rows)
        self.scrolled()

    def action_scroll_pages(self, pages: int) -> None:
        self.view.scroll_pages(pages)
        self.scrolled()

    def action_top(self) -> None:
        self.view.jump(Position())
        self.scrolled()

    def action_bottom(self) -> None:
        self.view.jump(None)
        self.scrolled()

    def action_cancel(self) -> None:
        self.close(False)

    def scrolled(self) -> None:
        """Follow the view, which a key has scrolled."""


class Proposal(Sheet):
    """A sheet whose keys change files. It may open while the user is typing the next message.

    So after a letter that means nothing here, no letter counts, nor the Enter that ends them.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        super().__init__(blocks)
        self._typed_over = ShadedBar()
        self._typed_over.show(((TYPED_OVER, "warning"),))
        self._typed_over.display = False

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._typed_over

    def on_key(self, event: events.Key) -> None:
        if BARE_MODIFIER.search(event.key):
            return
        was_typed_over = self._typed_over.display
        is_stray = event.is_printable and (was_typed_over or event.key not in self.active_bindings)
        if is_stray or (was_typed_over and event.key == "enter"):
            event.stop()
            event.prevent_default()
        self._typed_over.display = is_stray
        self.hints.display = not is_stray


class DiffScreen(Sheet):
    """One file's diff. `act` gets each of `keys` that is pressed, and returns whether to close."""

    BINDINGS = [
        Binding("up", "step(-1)"),
        Binding("down", "step(1)"),
        Binding("s", "toggle_split"),
    ]

    def __init__(
        self,
        hunks: Hunks,
        keys: dict[str, str] | None = None,
        act: Callable[[str], Awaitable[bool]] | None = None,
    ) -> None:
        super().__init__(hunks.all)
        self._hunks = hunks
        self._keys = keys or {}
        self._act = act
        self._is_split = False
        self._is_acting = False

    def on_mount(self) -> None:
        self._hunks.point_at(self._hunks.index)
        self._split(self.app.size.width >= SIDE_BY_SIDE_FROM)
        self.view.jump(Position(self._hunks.index))

    def on_unmount(self) -> None:
        self._hunks.split(False)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._keys and not self._is_acting:
            self._is_acting = True
            self.run_worker(self._carry_out(event.key))

    def action_step(self, step: int) -> None:
        """Go to the next (1) or the previous (-1) hunk, or scroll on past the last."""
        hunks = self._hunks
        if 0 <= hunks.index + step < len(hunks.all):
            hunks.point_at(hunks.index + step)
            self.view.viewport.reveal(Position(hunks.index), Position(hunks.index + 1))
        else:
            self.view.scroll_rows(ARROW_ROWS * step)
        self._update()

    def action_toggle_split(self) -> None:
        self._split(not self._is_split)

    def scrolled(self) -> None:
        # Keys act on a hunk that can be seen.
        in_sight = [position.block for position, _ in self.view.placed]
        if in_sight and self._hunks.index not in in_sight:
            self._hunks.point_at(in_sight[0])
        self._update()

    async def _carry_out(self, key: str) -> None:
        is_done = self._act is not None and await self._act(key)
        self._is_acting = False
        if is_done:
            self.close(True)
        else:
            self._update()

    def _split(self, is_split: bool) -> None:
        self._is_split = is_split
        self._hunks.split(is_split)
        self._update()

    def _update(self) -> None:
        hunks = self._hunks
        self.heading.show(((hunks.path, "bold"), (f"  {hunks.summary}", "muted")))
        keys = {key.replace("space", "Space"): does for key, does in self._keys.items()}
        usual = {"↑↓": "hunk", "Esc": "back", "s": "stacked" if self._is_split else "side by side"}
        self.hints.show((), keys | usual | {"j k": "scroll"})
        self.view.repaint()


class FileBlock(Block):
    """A file's name and its hunks, which are not parsed until they come into sight."""

    def __init__(self, file: FileDiff, note: str = "", above: Block | None = None) -> None:
        super().__init__(file.diff)
        self.above = above
        self._file = file
        self._note = note

    def compose(self) -> list[Piece]:
        file = self._file
        if file.is_clash:  # Its remark is a sentence, too long to stand beside the name.
            pieces = plain_pieces(f"{one_line(file.path)}  {file.remark}".rstrip(), "error bold")
        else:
            pieces = [FileHeading(one_line(file.path), _aside(file))]
        notes = (DECIDES_WHAT_RUNS if file.decides_what_runs else "", self._note)
        pieces += plain_pieces(" · ".join(filter(None, notes)), "warning")
        hunks = Hunks(file.diff, file.path).all
        for hunk in hunks:
            pieces += hunk.pieces() if len(hunks) > 1 else hunk.body()
        return pieces


class FileSummary(Block):
    """The names of several files, above their diffs: the first diff may fill the screen."""

    def __init__(self, files: Sequence[FileDiff], above: Block | None = None) -> None:
        super().__init__()
        self.above = above
        self._files = files

    def compose(self) -> list[Piece]:
        pieces: list[Piece] = [
            FileLine(one_line(file.path), _aside(file), "warning" if file.decides_what_runs else "")
            for file in self._files[:MAX_SUMMARY_FILES]
        ]
        if rest := self._files[MAX_SUMMARY_FILES:]:
            pieces += plain_pieces(f"… {len(rest):,} more", "muted")
        return pieces


def _aside(file: FileDiff) -> Spans:
    remark = [(f" {file.remark}", "muted")] if file.remark else []
    return (*remark, *diff_counts(file.diff))

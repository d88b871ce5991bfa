"""A scrolling, selectable view over blocks."""

import re
from collections.abc import Sequence

from rich.cells import cell_len
from textual import events
from textual.message import Message

from yoker_tui.transcript.blocks import Block
from yoker_tui.transcript.rows import Row, count_fitting
from yoker_tui.transcript.selection import Point, Selection
from yoker_tui.transcript.viewport import PlacedRow, Position, Viewport
from yoker_tui.widgets.canvas import Canvas

MARGIN = (" ", "")
WHEEL_ROWS = 3
SCROLL_MARK = ("▐", "muted")


class BlockView(Canvas):
    class Navigated(Message):
        """The user has scrolled, selected or moved the cursor."""

    def __init__(self) -> None:
        super().__init__()
        self.viewport = Viewport([])
        self.selection: Selection | None = None
        self.placed: list[PlacedRow] = []
        # The matches of this search are highlighted.
        self.marked: re.Pattern[str] | None = None
        self._pressed: Point | None = None

    def show(self, blocks: Sequence[Block], top: Position | None = None) -> None:
        viewport = Viewport(blocks)
        viewport.top = top
        self.set_viewport(viewport)

    def set_viewport(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self.selection = None
        self.placed = []
        self.repaint()

    def rows(self) -> Sequence[Row]:
        width = max(self.size.width - 2, 8)
        if width != self.viewport.width:
            self.selection = None
        self.viewport.resize(width, self.size.height)
        self.placed = self.frame()
        rows = [self._decorated(position, row) for position, row in self.placed]
        # While the view follows the end there is no mark, so a streamed frame pays nothing for it.
        if self.viewport.top is not None and rows:
            size = max(1, len(rows) // 8)
            top = round((len(rows) - size) * self.viewport.share_above(self.placed))
            for y in range(top, top + size):
                rows[y] = rows[y].padded(width + 1, "", SCROLL_MARK)
        return rows

    def frame(self) -> list[PlacedRow]:
        return self.viewport.frame()

    def moved(self) -> None:
        self.repaint()
        self.post_message(self.Navigated())

    def margin(self, position: Position, row: Row) -> tuple[str, str]:
        return MARGIN

    def scroll_rows(self, rows: int) -> None:
        self.viewport.scroll(rows)
        self.moved()

    def scroll_pages(self, pages: int) -> None:
        self.scroll_rows(pages * max(1, self.size.height - 2))

    def jump(self, top: Position | None) -> None:
        self.viewport.top = top
        self.moved()

    def take_selected_text(self) -> str:
        text = self.selection.text(self.viewport) if self.selection else ""
        self.selection = None
        self.moved()
        return text

    def block_at(self, position: Position) -> Block:
        # A block may have left since the last frame, even the only one.
        blocks = self.viewport.blocks or [Block()]
        return blocks[min(position.block, len(blocks) - 1)]

    def clicked(self, point: Point) -> None:
        pass

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and self.placed:
            for view in self.screen.query(BlockView):
                view.selection = None
                view.repaint()
            self._pressed = self._point(event)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed and self.placed:
            if event.y < 0 or event.y >= self.size.height:
                self.scroll_rows(-1 if event.y < 0 else 1)
            head = self._point(event)
            if self.selection or head != self._pressed:
                self.selection = Selection(self._pressed, head)
                self.moved()

    def on_mouse_up(self) -> None:
        self._pressed = None
        self.release_mouse()

    def on_click(self, event: events.Click) -> None:
        if self.selection or not 0 <= event.y < len(self.placed):
            return
        position, character = self._point(event)
        if event.chain == 1:
            self.clicked(Point(position, character))
            return
        # A double click takes the word; a triple click, the row.
        pattern = r"[\w./-]+" if event.chain == 2 else ".+"
        for word in re.finditer(pattern, self.placed[event.y][1].text):
            if word.start() <= character < word.end():
                ends = Point(position, word.start()), Point(position, word.end() - 1)
                self.selection = Selection(*ends)
        self.moved()

    def _point(self, event: events.MouseEvent) -> Point:
        position, row = self.placed[max(0, min(event.y, len(self.placed) - 1))]
        text = row.text
        cells = event.x - 1
        if event.y >= len(self.placed):
            return Point(position, len(text))
        count = count_fitting(text, 0, cells) if cells > 0 else 0
        if cell_len(text[:count]) > cells > 0:
            count -= 1
        return Point(position, count)

    def _decorated(self, position: Position, row: Row) -> Row:
        if self.marked:
            for match in self.marked.finditer(row.text):
                row = row.styled(*match.span(), "text on-found")
        selected = self.selection.within(position, row) if self.selection else None
        if selected:
            row = row.styled(*selected, "reverse")
        return Row((self.margin(position, row), *row.spans))

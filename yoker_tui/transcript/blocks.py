"""The blocks that make up a transcript. A block holds its text, and lists its pieces."""

from collections.abc import Sequence

from yoker_tui.text import opening_words
from yoker_tui.transcript.markdown_cutter import MarkdownCutter
from yoker_tui.transcript.pieces import GAP, Definition, Line, Piece, PlainText
from yoker_tui.transcript.splitter import MAX_LINE, Cutter, GrowingText, PlainCutter

FOLDED_PROMPT_LINES = 20


class Block:
    """One item of a transcript, such as a prompt, a reply or a tool call."""

    is_foldable = False
    takes_cursor = False
    is_one_line = False  # No gap is left between two such blocks.

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.is_unfolded = False
        self.above: Block | None = None
        self._pieces: list[Piece] | None = None
        self._lowered: str | None = None
        self.unmatched_query = ""  # This is a search query that the block is known not to match.

    def pieces(self) -> Sequence[Piece]:
        """Return its pieces, with the gap above it. They are cached until it changes."""
        if self._pieces is None:
            above = self.above
            needs_gap = above and (above.has_body or not (above.is_one_line and self.is_one_line))
            self._pieces = [GAP, *self.compose()] if needs_gap else list(self.compose())
        return self._pieces

    def compose(self) -> Sequence[Piece]:
        """Build the pieces that show the block."""
        raise NotImplementedError

    @property
    def has_body(self) -> bool:
        """Whether a block of one line shows more below it even when folded, and so needs a gap."""
        return False

    @property
    def source(self) -> str:
        """The text behind it, for copying and finding."""
        return self.text

    @property
    def lowered(self) -> str:
        """`source` in lower case. It is cached, since a search reads every block at every key."""
        if self._lowered is None:
            self._lowered = self.source.lower()
        return self._lowered

    def changed(self) -> None:
        """Drop all that is cached."""
        self._pieces = None
        self._lowered = None
        self.unmatched_query = ""

    def unfold(self, is_unfolded: bool) -> None:
        self.is_unfolded = is_unfolded
        self._pieces = None


def plain_pieces(text: str, style: str = "") -> list[Piece]:
    return GrowingText(PlainCutter(lambda part, _: PlainText(part, style)), text).pieces()


class PromptBlock(Block):
    """A message from the user. A long one is folded."""

    takes_cursor = True

    def __init__(self, text: str, index: int, attachments: str) -> None:
        super().__init__(text)
        self.index = index
        self._attachments = attachments
        self.is_foldable = text.count("\n") > FOLDED_PROMPT_LINES

    def compose(self) -> list[Piece]:
        def piece(text: str, is_first: bool, style: str = "") -> Piece:
            mark = ("› " if is_first else "  ", "accent bold")
            return PlainText(text, style, mark, None, "on-surface")

        text = self.text
        remarks = [f"attached: {self._attachments}"] if self._attachments else []
        if self.is_foldable and not self.is_unfolded:
            *head, rest = text.split("\n", FOLDED_PROMPT_LINES // 2)
            text = "\n".join(head)
            remarks = [f"… {len(rest.splitlines()):,} more lines", *remarks]
        pieces = GrowingText(PlainCutter(piece), text).pieces()
        return [*pieces, *(piece(remark, False, "muted") for remark in remarks)]


class StreamedBlock(Block):
    """A block whose text arrives in chunks."""

    def __init__(self, cutter: Cutter) -> None:
        super().__init__()
        self._text = GrowingText(cutter)

    @property
    def source(self) -> str:
        return self._text.source

    def append(self, chunk: str) -> None:
        self._text.append(chunk)
        self.changed()

    def compose(self) -> list[Piece]:
        return self._text.pieces()


class ReplyBlock(StreamedBlock):
    """The model's reply, shown as Markdown."""

    takes_cursor = True

    def __init__(self) -> None:
        super().__init__(MarkdownCutter())


class Thought(Block):
    """The model's thinking, as one gray line that unfolds. The pane shows its `words` too."""

    is_foldable = True
    is_one_line = True
    takes_cursor = True

    def __init__(self, title: str = "Thinking…") -> None:
        super().__init__()
        self.words = StreamedBlock(PlainCutter(_thought_piece))
        self.title = title
        self._opening = ""

    @property
    def source(self) -> str:
        return self.words.source

    def append(self, chunk: str) -> None:
        self.words.append(chunk)
        self.changed()

    def end(self, title: str) -> None:
        self.title = title
        self._opening = opening_words(self.source)
        self.changed()

    def compose(self) -> list[Piece]:
        if self.is_unfolded:
            return [Line(((f"▾ {self.title}", "thinking"),)), *self.words.pieces()]
        return [Line(((f"▸ {self.title}  ", "thinking"), (self._opening, "thinking italic")))]


def _thought_piece(text: str, _: bool) -> Piece:
    return PlainText(text, "thinking", ("│ ", "border"), ("│ ", "border"))


class Notice(Block):
    """A message from Yoker itself, beside a mark."""

    def __init__(self, text: str, mark: str = "•", style: str = "muted") -> None:
        super().__init__(text)
        self._mark = mark
        self._style = style

    def compose(self) -> list[Piece]:
        def piece(text: str, is_first: bool) -> Piece:
            mark = self._mark if is_first else " "
            return PlainText(text, self._style, (f"{mark} ", self._style))

        return GrowingText(PlainCutter(piece), self.text).pieces()


class Listing(Block):
    """A command's answer. In a line with a tab, what comes before the tab is a term."""

    def compose(self) -> list[Piece]:
        lines = [line.rpartition("\t") for line in self.text.split("\n")]
        column = max(len(term) for term, _, _ in lines) + 2
        pieces: list[Piece] = []
        for term, _, text in lines:
            if term and len(text) <= MAX_LINE:
                pieces.append(Definition(term, column, text))
            else:
                line = f"{term} {text}" if term else text
                pieces += plain_pieces(line, "muted") or [PlainText("", "muted")]
        return pieces


class TextBlock(Block):
    """Plain text in one style."""

    def __init__(self, text: str, style: str = "") -> None:
        super().__init__(text)
        self._style = style

    def compose(self) -> list[Piece]:
        return plain_pieces(self.text, self._style)

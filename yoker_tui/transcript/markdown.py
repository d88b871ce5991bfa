"""Markdown's text as styled spans, and the pieces that only Markdown has."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from yoker.record import Record
from yoker_tui.transcript.pieces import Piece, Wrapper
from yoker_tui.transcript.rows import Row, Span, Spans, hang, wrap

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "a": "accent underline"}
HEADING_STYLES = {1: "accent bold underline", 2: "accent bold"}
MARKUP = re.compile(r"[\\`*_~<\n\r]|\]\(")
MIN_TEXT_WIDTH = 4  # This fits a wide character of code, and its margins.
INDENTED = re.compile(r"\n +")
# In a piece with more brackets, links show as typed, since each is slow to rule out.
MAX_BRACKETS = 64


class Container(NamedTuple):
    """A list's item or a quote."""

    indent: int  # This is the column of an item's text in the source.
    first: Span
    rest: Span


QUOTE = Container(0, ("▎ ", "border"), ("▎ ", "border"))


@lru_cache(maxsize=64)
def item(marker: str, indent: int) -> Container:
    """Return the container of a list item with this marker."""
    shown = "• " if marker in ("-", "*") else f"{marker} "  # A plus may mean an added line.
    return Container(indent, (shown, "accent"), (" " * len(shown), ""))


class Nested(Wrapper):
    """A piece in containers, of which the first `shown` have had their markers further up."""

    containers: tuple[Container, ...]
    shown: int

    @property
    def text(self) -> str:
        return "".join(new.first[0] for new in self.containers[self.shown :]) + self.inner.text

    def rows(self, width: int) -> list[Row]:
        gutters = []
        room = width
        for depth, container in reversed(list(enumerate(self.containers))):
            if room - len(container.rest[0]) < max(width // 3, MIN_TEXT_WIDTH):
                break  # The outer gutters are dropped, to leave room for the text.
            room -= len(container.rest[0])
            gutters.append((container, depth >= self.shown))
        rows = list(self.inner.rows(room))
        for container, is_new in gutters:
            rows = hang(rows, container.first if is_new else container.rest, container.rest)
            if is_new and container is not QUOTE:
                rows[0] = rows[0]._replace(lead=0)  # A copied list keeps its markers.
        return rows


class Prose(Record):
    """A paragraph or a heading, with inline markup."""

    text: str
    style: str = ""

    def rows(self, width: int) -> list[Row]:
        return wrap(inline(self.text.strip(), self.style), width)


def heading(text: str, level: int) -> Piece:
    return Prose(text, HEADING_STYLES.get(level, "bold"))


@cache
def parser(*without: str) -> "MarkdownIt":
    """Return the parser, with the named rules turned off."""
    from yoker_tui.transcript.inline_rules import InlineParser

    return InlineParser().disable(list(without))


def code_blocks(source: str) -> list[str]:
    """Return the text of each code block in a Markdown document."""
    tokens = parser("inline").parse(source)
    return [token.content for token in tokens if token.type in ("fence", "code_block")]


def inline(text: str, style: str = "") -> Spans:
    """Return a text's inline markup as styled spans."""
    if not MARKUP.search(text):
        return ((text, style),)
    may_link = "](" in text and text.count("[") <= MAX_BRACKETS
    reader = parser() if may_link else parser("link", "image")
    [line] = reader.parseInline(INDENTED.sub("\n", text))
    return tuple(_spans(line.children or [], style))


def _spans(tokens: list["Token"], style: str) -> list[Span]:
    """Turn tokens into spans. It is a loop, since emphasis can nest deeper than calls can."""
    spans: list[Span] = []
    # Each open token is kept with the index of its first span, and the style around it.
    opened: list[tuple[Token, int, str]] = []
    for token in tokens:
        if token.nesting > 0:
            opened.append((token, len(spans), style))
            if INLINE_STYLES[token.tag] not in style:
                style = f"{style} {INLINE_STYLES[token.tag]}".strip()
        elif token.nesting < 0:
            opener, start, style = opened.pop()
            if "target" in opener.meta:
                spans += _target(opener.meta["target"], spans[start:])
        elif token.type == "image":
            label = _spans(token.children or [], f"{style} {INLINE_STYLES['a']}")
            spans += (*label, *_target(token.meta["target"], label))
        elif token.type == "code_inline":
            spans.append((token.content, f"{style} type"))
        elif token.content or token.tag == "br":
            spans.append((token.content or "\n", style))
    return spans


def _target(target: str, label: list[Span]) -> Iterator[Span]:
    """Yield a link's target if it differs from the label, so that a label cannot disguise it."""
    if target.removeprefix("mailto:") != "".join(text for text, _ in label):
        yield f" ({target})", "muted"

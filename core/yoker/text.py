"""Text as Yoker handles it: UTF-8, with every other byte carried along unharmed."""

import re
from collections.abc import Sequence

from yoker.messages import well_formed

BOM = "\ufeff"
MAX_TITLE = 200
MAX_EDIT_BYTES = 5_000_000
COLOR = re.compile(r"\x1b\[[\d;]*m")
UNDECODED = re.compile("[\udc80-\udcff]")
# A quote counts only around a whole word, or around the value of `name=value`.
TYPED_WORD = re.compile(r"""([\w-]+=)?(?:"([^"]*)"|'([^']*)')(?!\S)|(\S+)""")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """Put one U+FFFD for each byte that is not UTF-8."""
    return UNDECODED.sub("\ufffd", text)


def without_colors(text: str) -> str:
    return COLOR.sub("", text)


def split_lines(text: str) -> list[str]:
    """Split into lines with their endings. Only LF ends a line, as in git and in editors."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def split_words(typed: str) -> list[str]:
    """Split a slash command's arguments. Unlike a shell, it keeps apostrophes and backslashes."""
    return ["".join(parts) for parts in TYPED_WORD.findall(typed)]


def with_endings_of(original: str, text: str) -> str:
    """Return `text` with the line ending that most of `original` uses."""
    text = text.replace("\r\n", "\n")
    is_mostly_crlf = original.count("\r\n") * 2 > original.count("\n")
    return text.replace("\n", "\r\n") if is_mostly_crlf else text


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Return how many items the two share at their start, and how many more at their end."""
    head = common_start(old, new)
    return head, common_start(old[head:][::-1], new[head:][::-1])


def common_start(old: Sequence[str], new: Sequence[str]) -> int:
    """Return how many items the two share at their start."""
    at = 0
    limit = min(len(old), len(new))
    for step in (1024, 32, 1):  # Slices are compared far faster than items.
        while at + step <= limit and old[at : at + step] == new[at : at + step]:
            at += step
    return at


def counted(number: int, one: str, many: str = "") -> str:
    """Return the number with its noun, as in "1 line" or "2,000 lines"."""
    plural = many or f"{one}s"
    return f"{number:,} {one if number == 1 else plural}"


def shortened(text: str, limit: int) -> str:
    """Return at most `limit` characters, with a mark if some are left out."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def list_names(names: Sequence[str], limit: int = 20) -> str:
    """Return the first names with commas between them, and the number of the others."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def first_sentence(text: str) -> str:
    """Return an error's cause, without its full stop and the advice that follows."""
    return text.partition(". ")[0].rstrip(".")


def fenced(text: str, language: str = "") -> str:
    """Return `text` as a Markdown code block, with a fence that nothing in it can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def title_of(first_message: str) -> str:
    """Return the start of a message on one line, as a session's title."""
    return well_formed(" ".join(first_message.lstrip()[:1000].split())[:MAX_TITLE])

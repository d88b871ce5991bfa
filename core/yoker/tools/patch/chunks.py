"""Finds each chunk of a patch in its file, and applies it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from yoker.errors import ToolError
from yoker.text import UNDECODED, readable, split_lines, with_endings_of
from yoker.tools.loose_match import nearest_lines
from yoker.tools.patch.parser import Chunk
from yoker.tools.text_files import lost_bytes_error

# Models write ASCII for typographic dashes, quotes and spaces.
PLAIN_PUNCTUATION = {
    **dict.fromkeys((*range(0x2010, 0x2016), 0x2212), "-"),
    **dict.fromkeys(range(0x2018, 0x201C), "'"),
    **dict.fromkeys(range(0x201C, 0x2020), '"'),
    **dict.fromkeys((0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000), " "),
}
Form = Callable[[str], str]
# Lines are compared in each of these forms in turn, from the strictest.
FORMS: tuple[Form, ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: line.translate(PLAIN_PUNCTUATION).strip(),
)


class LineFinder:
    """Finds runs of lines in one file, in time that grows with the file and not the run."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._count = len(lines)
        self._in_form = cache(lambda form: _joined(lines, form))

    def find(self, wanted: Sequence[str], start: int, *, at_end: bool = False) -> int | None:
        """Return the first line from `start` on at which `wanted` begins."""
        last = self._count - len(wanted)
        for first in (last, start) if at_end and last >= start else (start,):
            for form in FORMS:
                text, offsets = self._in_form(form)
                found = text.find(_joined(wanted, form)[0], offsets[first])
                if found >= 0:
                    return first + text.count("\n", offsets[first], found)
        return None

    def find_beginning(self, words: str, start: int) -> int | None:
        """Return the first line from `start` on that begins with `words`, after its indent."""
        text, offsets = self._in_form(str.strip)
        found = text.find(f"\n{words}", offsets[start])
        return start + text.count("\n", offsets[start], found) if found >= 0 else None


def _joined(lines: Sequence[str], form: Form) -> tuple[str, list[int]]:
    """Return the lines with a break around each, and the offset of each break."""
    formed = [form(line) for line in lines]
    offsets = [0]
    for line in formed:
        offsets.append(offsets[-1] + len(line) + 1)
    return "\n".join(["", *formed, ""]), offsets


def patched(text: str, chunks: Sequence[Chunk], name: str) -> str:
    """Return `text` with the chunks applied. Lines of context keep their own bytes."""
    newline = with_endings_of(text, "\n")
    is_open_ended = bool(text) and not text.endswith("\n")
    lines = split_lines(text + newline if is_open_ended else text)
    shown = [readable(line).removesuffix("\n").removesuffix("\r") for line in lines]
    finder = LineFinder(shown)
    result: list[str] = []
    done = 0
    for chunk in chunks:
        start, signed = _place(chunk, finder, shown, done, name)
        result += lines[done:start]
        done = start + len(_old_side(signed))
        result += _new_side(signed, lines[start:done], newline)
    edited = "".join([*result, *lines[done:]])
    return edited.removesuffix("\n").removesuffix("\r") if is_open_ended else edited


def _place(
    chunk: Chunk, finder: LineFinder, shown: Sequence[str], first: int, name: str
) -> tuple[int, list[str]]:
    """Return the line at which a chunk starts, and those of its lines that count."""
    start = first
    for anchor in chunk.anchors:
        found = finder.find([anchor], start)
        if found is not None:
            start = found + 1
        elif finder.find([anchor], 0) is None:  # Several chunks may lie under one anchor.
            start = _after_line_starting(anchor, finder, start, name)
    signed = chunk.lines
    if not _old_side(signed):
        return (start if chunk.anchors and not chunk.ends_file else len(shown)), signed
    # A blank last line may only set the chunk apart, and the first may repeat the anchor.
    for lines in (signed, signed[:-1]) if signed[-1] == " " else (signed,):
        old = _old_side(lines)
        repeats = start > first and old and old[0].strip() == shown[start - 1].strip()
        for begin in (start - 1, start) if repeats else (start,):
            found = finder.find(old, begin, at_end=chunk.ends_file) if old else None
            if found is not None:
                return found, lines
    old = _old_side(signed)
    if finder.find(old, 0) is not None:
        advice = "They are further up: put the chunks in the file's order, and do not overlap them."
    else:
        advice = nearest_lines("\n".join(shown), "\n".join(old))
    quoted = "\n".join(line[:200] for line in old[:8])
    raise ToolError(f"Nothing was changed, as {name} lacks these lines:\n{quoted}\n{advice}")


def _after_line_starting(anchor: str, finder: LineFinder, start: int, name: str) -> int:
    """Find an anchor that is only the start of its line, such as `class Shop`."""
    found = finder.find_beginning(anchor, start)
    if found is not None:
        return found + 1
    if finder.find_beginning(anchor, 0) is not None:
        return start
    raise ToolError(
        f"Nothing was changed, as {name} has no line {anchor[:200]!r}. "
        "After @@, put a line of the file, or nothing."
    )


def _old_side(signed: Sequence[str]) -> list[str]:
    return [line[1:] for line in signed if line[0] != "+"]


def _new_side(signed: Sequence[str], old: Sequence[str], newline: str) -> Iterator[str]:
    remaining = iter(old)
    for line in signed:
        if line[0] == " ":
            yield next(remaining)
        elif line[0] == "-":
            next(remaining)
        elif "\ufffd" in line and any(map(UNDECODED.search, old)):
            raise lost_bytes_error()
        else:
            yield line[1:] + newline

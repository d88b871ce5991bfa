"""Finds the lines of a text by offset. A line ends at its newline, or at the end of the text."""

from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of text. One of whole lines stops before its last newline."""

    start: int
    end: int
    is_lines: bool = False


def line_start(text: str, place: int) -> int:
    return text.rfind("\n", 0, place) + 1


def line_end(text: str, place: int) -> int:
    end = text.find("\n", place)
    return len(text) if end < 0 else end


def whole_lines(text: str, start: int, end: int) -> Span:
    return Span(line_start(text, start), line_end(text, end), is_lines=True)


def column_of(text: str, place: int) -> int:
    return place - line_start(text, place)


def indent_end(text: str, place: int) -> int:
    """Return where the blanks at the start of the line end."""
    end = line_end(text, place)
    return end - len(text[line_start(text, place) : end].lstrip(" \t"))


def on_character(text: str, place: int) -> int:
    """Return the nearest place where the cursor may rest in normal mode."""
    place = min(place, len(text))
    return max(line_start(text, place), min(place, line_end(text, place) - 1))


def first_nonblank(text: str, place: int) -> int:
    return on_character(text, indent_end(text, place))


def line_below(text: str, place: int, count: int) -> int | None:
    """Return the start of the line `count` below, or above, or None if the text ends right here."""
    here = line_start(text, place)
    start = here
    for _ in range(abs(count)):
        if count < 0 and start > 0:
            start = line_start(text, start - 1)
        elif count > 0 and (end := line_end(text, start)) < len(text):
            start = end + 1
        else:
            break
    return None if count and start == here else start

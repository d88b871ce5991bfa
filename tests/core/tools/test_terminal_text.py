"""A card gets a command's colours, and no other part of an escape sequence."""

from random import Random

import pytest

from support.commands import context_here
from support.mangling import SCALE
from yoker.tools.output import CommandOutput
from yoker.tools.terminal_text import color_spans


def tail_of(*chunks):
    output = CommandOutput(context_here())
    for chunk in chunks:
        output.add(chunk)
    return output.finish(), output.card_tail()


def colored_words(tail):
    lines = tail.text.split("\n")
    return {lines[span.line][span.start : span.end]: span.color for span in tail.colors}


@pytest.mark.parametrize(
    ("code", "color"),
    [
        ("01;32", "green"),
        ("91", "red"),
        ("38;5;220", "yellow"),
        ("38;2;0;0;255", "blue"),
        ("38:2::255:0:255", "magenta"),
        ("48;5;31", None),
        ("8;30", None),
        ("38;5;240", None),
    ],
)
def test_only_the_colour_of_the_text_is_taken(code, color):
    text, tail = tail_of(f"é \x1b[{code}mone\ntwo\x1b[m three\n".encode())
    assert text == tail.text == "é one\ntwo three"
    assert colored_words(tail) == ({"one": color, "two": color} if color else {})


def test_a_line_that_was_masked_has_no_colours():
    assert not color_spans(b"key \x1b[31mdummy\x1b[0m-secret\n", ["key [masked]"])


def test_all_the_lines_of_a_long_output_are_counted():
    _, tail = tail_of(b"line\n" * 100_000, b"last")
    assert tail.skipped_lines + len(tail.text.split("\n")) == 100_001


def test_any_bytes_give_plain_text_with_spans_inside_it():
    random = Random(1)
    parts = [b"\x1b[", b"\x1b", b"\x1b]0;", b"\x1b[31m", b"\x1b[38;", b"\x1b[38:2:", b"\x1b[2J"]
    parts += [*(bytes([code]) for code in b"m;:5209a \r\n\x07\xff\xc3"), "東".encode(), b"9" * 50]
    for _ in range(1500 * SCALE):
        data = b"".join(random.choices(parts, k=random.randrange(30)))
        cut = random.randint(0, len(data))
        text, tail = tail_of(data[:cut], data[cut:])
        assert "\x1b" not in text + tail.text
        lines = tail.text.split("\n")
        assert all(0 <= s.start < s.end <= len(lines[s.line]) for s in tail.colors)

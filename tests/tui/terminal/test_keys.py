"""Bytes from a terminal become the keys that the user pressed, and nothing else."""

from random import Random

import pytest
from textual import events

from support.mangling import SCALE
from yoker_tui.terminal.keys import InputParser

MOVE = "\x1b[<35;12;8M"


def heard(*steps):
    """Feed each text, and let each number of seconds pass. Return what was heard."""
    now = 0.0
    parser = InputParser(lambda: now)
    messages = []
    for step in steps:
        if isinstance(step, str):
            messages += parser.feed(step)
        else:
            now += step
        messages += parser.tick()
    return [m.key if isinstance(m, events.Key) else type(m).__name__ for m in messages]


@pytest.mark.parametrize(
    ("report", "key"),
    [
        ("1085;5u", "ctrl+y"),  # Russian, from a terminal that names no base key
        ("1089::99;5u", "ctrl+c"),
        ("965::121;69u", "ctrl+y"),  # Greek, with Caps Lock
        ("122::121;5u", "ctrl+z"),  # German: a Latin letter stays what its cap says
        ("1085:1053:121;2;1053u", "Н"),
        ("91;5u", "escape"),
        ("13;2u", "shift+enter"),
        ("1;5:1A", "ctrl+up"),
        ("6;5~", "ctrl+pagedown"),
    ],
)
def test_a_kitty_report_is_the_key_that_it_would_be_without_the_protocol(report, key):
    assert heard(f"\x1b[{report}") == [key]


def test_no_report_ends_the_parser():
    random = Random(1)
    parts = [*"::;;", "1", "5", "99", "1089", "57441", "55296", "99999999999"]
    for _ in range(2000 * SCALE):
        report = "".join(random.choices(parts, k=random.randrange(7))) + random.choice("uu~AR")
        assert heard(f"\x1b[{report}", 2, "\x1b[120u")[-1] == "x"


@pytest.mark.parametrize("between", ["\x1b[?62c", "\x1b[97;1:3u", "\x1b[200~a\x1b[201~"])
@pytest.mark.parametrize("start", ["48;97:", "9" * 20])
def test_a_report_that_is_cut_off_does_not_end_the_parser(start, between):
    assert heard(f"\x1b[{start}{between}u", 2, "\x1b[120u")[-1] == "x"


@pytest.mark.parametrize("cut", range(1, len(MOVE)))
def test_a_mouse_report_that_comes_in_two_parts_types_nothing(cut):
    assert heard(MOVE, 0.05, MOVE[:cut], 0.25, MOVE[cut:], "a") == ["MouseMove", "MouseMove", "a"]
    assert set(heard(MOVE[:cut], 0.25, MOVE[cut:])) <= {"escape", "MouseMove"}


def test_escape_stays_a_key():
    assert heard("\x1b", 0.15) == ["escape"]
    assert heard(MOVE, "\x1b", 0.6) == ["MouseMove", "escape"]
    assert heard(MOVE, "\x1b", 0.2, "a") == ["MouseMove", "escape", "a"]
    assert heard("\x1b[200~a\x1b", 2, "[201~") == ["Paste"]


def test_for_vim_esc_and_a_quick_key_are_two_keys_unless_alt_and_that_key_is_bound():
    parser = InputParser(alt_keys={"alt+v"})
    keys = [event.key for event in parser.feed("a\x1b0\x1bb\x1bOx\x1bOA\x1b[B")]
    assert keys == ["a", "escape", "0", "escape", "b", "escape", "O", "x", "up", "down"]
    assert "escape" not in [event.key for event in parser.feed("\x1bv")]


def test_the_terminals_answers_are_no_keys_and_hold_none_up():
    answer = "\x1b[?64;1;2;6;9;15;16;17;18;21;22;28c"
    assert heard(f"a{answer}b") == ["a", "b"]
    assert heard(answer[:9], 0.3, answer[9:], 2) == []
    assert heard("\x1b", 0.01, answer, "x") == ["escape", "x"]
    assert heard(f"\x1b[200~one{answer}two\x1b[201~") == ["Paste"]

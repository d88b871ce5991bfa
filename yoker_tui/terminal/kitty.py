"""Rewrites the kitty protocol's key reports into the few forms that Textual reads safely.

A report is `CSI key:shifted:base ; modifiers:event ; text u`, where all but the key may be left
out. The base is the key in that place on a US keyboard.
"""

import re
import sys

# This takes the place of Textual's flags, and adds 4, which asks for the base key.
ASK_FOR_BASE_KEYS = "\x1b[<u\x1b[>29u"
REPORT = re.compile(r"\x1b\[([0-9:;]{1,4000})([u~ABCDEFHPQRS])")
# The protocol reports Ctrl going down as a key of its own, just before Ctrl+Y.
BARE_MODIFIER = re.compile(r"(left|right)_(control|shift|alt|super|hyper|meta)$")
CTRL = 4
COMMAND_MODIFIERS = 0b111110  # These are Alt, Ctrl, Super, Hyper and Meta.
LOCKS = 0b11000000
RELEASE = 3
# These are for a terminal that reports no base key.
RUSSIAN_KEYS = dict(
    zip(map(ord, "йцукенгшщзхфывапролдячсмить"), b"qwertyuiop[asdfghjklzxcvbnm", strict=True)
)
# Without the protocol, Ctrl with [, M, I or H is Esc, Enter, Tab or Backspace.
CONTROL_KEYS = {ord("["): 27, ord("m"): 13, ord("i"): 9, ord("h"): 127}


def simplify_reports(data: str) -> str:
    return REPORT.sub(_simplified, data)


def _simplified(report: re.Match[str]) -> str:
    ending = report[2]
    given = f"{report[1]};;".split(";")
    keys = _numbers(given[0])
    state = _numbers(given[1])
    text = _numbers(given[2])
    key = keys[0]
    base = keys[2] if len(keys) > 2 else 0
    modifiers = max(state[0] - 1, 0) & 0xFF & ~LOCKS
    if state[1:2] == [RELEASE] or max(*keys, *text) > sys.maxunicode:
        return ""
    if ending != "u" and ":" not in report[1]:
        return report[0]
    if len(text) > 1:  # An input method sends a whole word.
        return "".join(filter(str.isprintable, map(chr, text)))
    if ending == "u" and modifiers & COMMAND_MODIFIERS and key > 127:
        key = base or RUSSIAN_KEYS.get(key, key)
    if ending == "u" and modifiers == CTRL and key in CONTROL_KEYS:
        key = CONTROL_KEYS[key]
        modifiers = 0
    fields = f"{key};{modifiers + 1 if modifiers else ''};{text[0] or ''}"
    return f"\x1b[{fields.rstrip(';')}{ending}"


def _numbers(field: str) -> list[int]:
    return [int(number or 0) for number in field.split(":")]

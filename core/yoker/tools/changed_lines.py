"""What the model is told of an edit: the lines as they now are, numbered as `read` numbers them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from yoker.text import shortened, split_lines

MAX_SHOWN_LINES = 40
MAX_COLUMNS = 200
CONTEXT_LINES = 2
HUNK_HEADING = re.compile(r"@@ -\S+ \+(\d+)")


class NumberedLine(NamedTuple):
    sign: str
    number: int  # It counts in the new file. A removed line has the number of the one after it.
    text: str


def diff_lines(diff: str) -> Iterator[NumberedLine]:
    number = 0
    for line in split_lines(diff):
        if heading := HUNK_HEADING.match(line):
            number = int(heading[1])
        elif line[0] in " +-":
            yield NumberedLine(line[0], number, line[1:].rstrip("\r\n"))
            number += line[0] != "-"


def changed_lines(diff: str) -> str:
    """Return the new lines and their neighbours. Of a long change, it is the first new lines."""
    lines = list(diff_lines(diff))
    changed = {line.number for line in lines if line.sign != " "}
    reach = range(-CONTEXT_LINES, CONTEXT_LINES + 1)
    near = {number + distance for number in changed for distance in reach}
    shown = [line for line in lines if line.sign != "-" and line.number in near]
    if len(shown) > MAX_SHOWN_LINES:
        shown = [line for line in shown if line.number in changed]
    rows = [
        f"{number}\t{shortened(text, MAX_COLUMNS)}" for _, number, text in shown[:MAX_SHOWN_LINES]
    ]
    if rest := shown[MAX_SHOWN_LINES:]:
        rows.append(f"[And {len(rest):,} more, up to line {rest[-1].number}.]")
    return "\n".join(rows)


def first_moved_line(diff: str) -> int | None:
    """Return the first line whose number no longer means what it did, if there is one."""
    start = 0
    growth = 0
    for sign, number, _ in diff_lines(diff):
        if sign != " ":
            start = start or number
            growth += 1 if sign == "+" else -1
        elif growth:
            break
        else:
            start = 0
    return start if growth else None

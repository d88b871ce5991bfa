"""Formats text for people. The app and the command line share it."""

import re

from yoker.events import JobInfo
from yoker.hub.commands import Preview, Reversal
from yoker.text import shortened

MAX_TURN_WIDTH = 38  # With it, an undo's title and its count of files fit in 80 columns.
MAX_OPENING_CHARACTERS = 300
DECIDES_WHAT_RUNS = "decides what runs"
NO_JOBS = "This session has started no background job."
# This matches control codes, marks that reorder or break text, and bytes that were not UTF-8.
UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Return the text with a visible symbol for each character that a terminal would obey.

    Each character is judged alone, so an escape that is split over two chunks is caught too.
    """
    return UNSAFE.sub(_control_symbol, text)


def _control_symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def duration(milliseconds: float) -> str:
    """Return a time span such as "250 ms" or "2 min 5 s"."""
    seconds = int(milliseconds // 1000)
    if seconds < 1:
        return f"{milliseconds:.0f} ms"
    return f"{seconds} s" if seconds < 60 else f"{seconds // 60} min {seconds % 60} s"


def compact_number(number: int) -> str:
    """Return a number in short, such as "1.2k" or "34M"."""
    for unit, size in (("M", 1_000_000), ("k", 1_000)):
        if number >= size:
            decimals = 1 if number < 10 * size else 0
            return f"{number / size:.{decimals}f}{unit}"
    return str(number)


def opening_words(text: str) -> str:
    """Return as much of a text's start as a row can hold, on one line."""
    return " ".join(text[:MAX_OPENING_CHARACTERS].split())


def job_state(job: JobInfo) -> str:
    """Return a job's status and ports, such as "running :3000"."""
    return " ".join([job.status, *(f":{port}" for port in job.ports)])


def meter(share: float, width: int = 20) -> str:
    """Return a bar of `width` cells that is filled to `share`."""
    filled = round(width * min(share, 1))
    return "█" * filled + "░" * (width - filled)


def age(seconds: float) -> str:
    """Return an age such as "3 h ago"."""
    for unit, size in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def undo_title(preview: Preview) -> str:
    words = preview.turn
    if not words:
        return "Undo these file changes"
    return f"Undo the file changes of “{shortened(words, MAX_TURN_WIDTH)}”"


def nothing_to_reverse(reversal: Reversal, preview: Preview) -> str:
    """Say that the preview has no file, and name the commands that cannot be undone."""
    missing = "undo to take back" if reversal.kind == "redo" else "file change to take back"
    lines = [f"There is no {missing}."]
    for command in preview.cannot_undo[-10:]:
        lines.append(f"cannot be undone\t{' '.join(command.split())}")
    return "\n".join(lines)


def later_turns_warning(preview: Preview) -> list[str]:
    """Return a warning if the undo reaches back past the last turn."""
    count = preview.later_turns
    if not count:
        return []
    later = "The turn after it has" if count == 1 else f"The {count} turns after it have"
    return [f"This is not the last turn. {later} no file change to take back."]

"""Words for people, shared by the app and the pipe."""

import json
import re
from typing import Any

# Control codes, marks that reorder or break text, and bytes that were not UTF-8.
UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Outside text with a visible stand-in for whatever a terminal would obey.

    Each character is judged alone, so an escape that is split over two chunks is caught too.
    """
    return UNSAFE.sub(_picture, text)


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def duration(milliseconds: float) -> str:
    seconds = int(milliseconds // 1000)
    if seconds < 1:
        return f"{milliseconds:.0f} ms"
    return f"{seconds} s" if seconds < 60 else f"{seconds // 60} min {seconds % 60} s"


def compact_number(number: int) -> str:
    for unit, size in (("M", 1_000_000), ("k", 1_000)):
        if number >= size:
            decimals = 1 if number < 10 * size else 0
            return f"{number / size:.{decimals}f}{unit}"
    return str(number)


def meter(share: float, width: int = 20) -> str:
    filled = round(width * min(share, 1))
    return "█" * filled + "░" * (width - filled)


def age(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def argument_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def call_subject(arguments: dict[str, Any]) -> str:
    """What a call is about, in one line."""
    path, pattern = arguments.get("path"), arguments.get("pattern")
    if "operation" in arguments and not path:
        subject = f"{arguments['operation']} {argument_text(arguments.get('args') or '')}"
    elif "agent_path" in arguments:
        subject = f"{arguments['agent_path']}: {arguments.get('prompt', '')}"
    elif pattern:
        subject = f'"{pattern}"' + (f" in {path}" if path and path != "." else "")
    else:
        first = next(iter(arguments.values()), "")
        subject = argument_text(path or arguments.get("command") or first)
    return subject[:500].replace("\n", "↵")

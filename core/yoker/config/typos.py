"""Guesses what a mistyped name meant."""

import difflib
from collections.abc import Iterable


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " (did you mean NAME?)" if `name` looks like a typo of a known name."""
    # A typo hardly changes a word's length.
    as_long = [other for other in known if abs(len(other) - len(name)) <= 2]
    near = difflib.get_close_matches(name, as_long, 1, 0.75)
    return f" (did you mean {near[0]}?)" if near else ""

"""Shortens the titles of tabs so that they can still be told apart."""

from collections.abc import Sequence

from rich.cells import cell_len

from yoker.text import common_start

MIN_DIFFERENCE = 3  # So many columns of what sets a title apart must be in sight.


def tab_names(titles: Sequence[str], room: int) -> list[str]:
    """Return the titles. Those that would read alike in `room` columns lose their shared start."""
    return [_name(title, titles, room) for title in titles]


def _name(title: str, titles: Sequence[str], room: int) -> str:
    starts = (title[: common_start(title, other)] for other in titles if other != title)
    shared = max(starts, key=len, default="")
    if cell_len(title) <= room or cell_len(shared) + MIN_DIFFERENCE < room:
        return title
    start = shared.rstrip().rfind(" ") + 1 if shared == title else shared.rfind(" ") + 1
    if cell_len(shared[start:]) + MIN_DIFFERENCE >= room:  # They differ deep inside a long word.
        start = max(0, len(shared) - 1)
    return f"…{title[start:]}" if start else title

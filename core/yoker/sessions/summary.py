"""A saved session as a list shows it."""

from yoker.record import Record

Snippet = tuple[tuple[str, bool], ...]  # These are the parts of a line, and whether each matches.


class SavedSession(Record):
    id: str
    title: str
    modified: float
    workspace: str
    pinned: bool
    snippet: Snippet = ()
    # This is the place of the snippet's message, or None for a title or an id.
    message: int | None = None

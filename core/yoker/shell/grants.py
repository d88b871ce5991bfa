"""What one command may reach."""

from pathlib import Path

from yoker.permissions.commands import Access
from yoker.record import Record


class Grants(Record):
    """A command's access, and the single paths that the user has opened to it."""

    access: Access
    readable: tuple[Path, ...] = ()  # These lie outside the workspace.
    writable: tuple[Path, ...] = ()  # These lie inside it, and are otherwise read-only.

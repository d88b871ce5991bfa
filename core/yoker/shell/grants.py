"""What one command may reach."""

from dataclasses import dataclass
from pathlib import Path

from yoker.permissions.commands import Access


@dataclass(frozen=True)
class Grants:
    """A command's access, and the single paths that the user has opened to it."""

    access: Access
    readable: tuple[Path, ...] = ()  # These lie outside the workspace.
    writable: tuple[Path, ...] = ()  # These lie inside it, and are otherwise read-only.

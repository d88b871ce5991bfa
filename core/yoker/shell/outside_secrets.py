"""Finds what to hide in the folders that a command may read besides the workspace."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from yoker.permissions.workspace import Workspace
from yoker.secrets.detector import NOT_SCANNED, secret_link_targets
from yoker.undo.scan import lasting_stamp, stamp_of

# A folder's status shows a new name in it, but not a key that is written into an old file.
LISTING_LIFE_SECONDS = 30


class FolderListing(NamedTuple):
    stamp: str
    made_at: float
    hidden: list[Path]
    folders: list[str]
    harmless: dict[str, str]  # This has the stamp of each file that is no secret, by its name.


class OutsideSecrets:
    """Lists again only the folders that have changed, and reads only the files that have."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._listings: dict[str, FolderListing] = {}

    def below(self, top: Path) -> Iterator[Path]:
        """Yield the secrets below `top`, and the sockets, which lead to other programs."""
        now = time.time()
        linked = secret_link_targets(top, self._workspace.root, Path.home())
        folders = [str(top)]
        while folders:
            with contextlib.suppress(OSError):
                listing = self._listing(folders.pop(), now, linked)
                folders += listing.folders
                yield from listing.hidden

    def _listing(self, folder: str, now: float, linked: set[str]) -> FolderListing:
        status = os.stat(folder)
        old = self._listings.get(folder)
        if old and old.stamp == stamp_of(status) and now - old.made_at < LISTING_LIFE_SECONDS:
            return old
        workspace = self._workspace
        listing = FolderListing(lasting_stamp(status, now), now, [], [], {})
        for entry in list(os.scandir(folder)):
            stamp = _file_stamp(entry, now)
            is_known = old and stamp and old.harmless.get(entry.name) == stamp
            if is_known and entry.path not in linked:
                listing.harmless[entry.name] = stamp
                continue
            path = Path(entry.path)
            is_folder = not stamp and os.path.isdir(path)
            if is_folder and entry.name == ".git":
                listing.hidden.append(path / "config")  # Its URLs may hold tokens.
            is_skipped = is_folder and (entry.name in NOT_SCANNED or path in workspace.folders)
            if is_skipped or entry.is_symlink():
                continue
            is_special = not (is_folder or entry.is_file())
            if (is_special and path.is_socket()) or workspace.is_secret_path(path):
                listing.hidden.append(path)
            elif is_folder:
                listing.folders.append(entry.path)
            else:
                listing.harmless[entry.name] = stamp
        self._listings[folder] = listing
        return listing


def _file_stamp(entry: os.DirEntry[str], now: float) -> str:
    """Return the lasting stamp of a plain file, or else ""."""
    with contextlib.suppress(OSError):
        if entry.is_file(follow_symlinks=False):
            return lasting_stamp(entry.stat(follow_symlinks=False), now)
    return ""

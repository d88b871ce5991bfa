"""The contents that git already has, which a snapshot need not copy. Git is only ever read."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from yoker.process.git import GitRunError, GitRunner

SHA1_DIGITS = 40
# A partial clone may lack some of a commit's blobs.
LIST_MISSING = ("rev-list", "--objects", "--missing=print", "--quiet", "HEAD:./", "--")


class Committed:
    """The files of the last commit in each of `tops`, by their absolute paths."""

    def __init__(self, tops: Iterable[str] = ()) -> None:
        self._tops = list(tops)
        self.blobs: dict[str, str] = {}
        for top in self._tops:
            with contextlib.suppress(GitRunError):  # There is no repository, or no commit yet.
                missing = set(GitRunner(Path(top)).run(*LIST_MISSING).decode().split())
                for path, (_, kind, blob) in _list_tree(top):
                    if kind == "blob" and f"?{blob}" not in missing:
                        self.blobs[path] = blob

    @cached_property
    def folders(self) -> set[str]:
        folders: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in self.blobs}:
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return folders

    def sizes(self) -> dict[str, int]:
        """Return the size of each path's blob. Git has to open them all for that."""
        sizes = {}
        for top in self._tops:
            with contextlib.suppress(GitRunError):
                for path, (*_, size) in _list_tree(top, "--long"):
                    if size.isdigit():
                        sizes[path] = int(size)
        return sizes

    def exact_blob(self, path: str, data: bytes) -> str:
        """Return the id of the path's blob if that has just these bytes, or else ""."""
        blob = self.blobs.get(path)
        if not blob:
            return ""
        new_digest = hashlib.sha1 if len(blob) == SHA1_DIGITS else hashlib.sha256
        digest = new_digest(b"blob %d\0" % len(data))
        digest.update(data)
        return blob if digest.hexdigest() == blob else ""


def _list_tree(top: str, *options: str) -> Iterator[tuple[str, list[str]]]:
    listing = GitRunner(Path(top)).run("ls-tree", "-r", "-z", *options, "HEAD")
    for line in os.fsdecode(listing).split("\0")[:-1]:
        fields, _, name = line.partition("\t")
        yield f"{top}/{name}", fields.split()

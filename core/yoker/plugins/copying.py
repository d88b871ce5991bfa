"""Copies a folder or a zip into a private folder, within limits.

Only that copy is hashed, shown and run, so nothing can change between the question and the run.
"""

import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path, PureWindowsPath
from typing import IO

from yoker.errors import ValidationError
from yoker.secrets.detector import SecretDetector, matcher

MAX_FILES = 10_000
MAX_BYTES = 100 * 2**20
IMAGE_FOLDER = "yoker-image"  # `yoker container` writes this.
CLUTTER_NAMES = (
    *(".git", ".venv", "venv", "node_modules", "__pycache__", "*.pyc", "*.egg-info", ".tox"),
    *(".*_cache", ".DS_Store", "__MACOSX", ".yoker", "yoker.toml"),
)
CLUTTER = matcher((*CLUTTER_NAMES, IMAGE_FOLDER))


def too_big(origin: str) -> ValidationError:
    """Return the error for a package that is over the limits."""
    return ValidationError(
        f"{origin} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB. "
        "Put the package in a folder of its own."
    )


def walk(folder: Path) -> Iterator[Path]:
    """Yield all but clutter and folders, in a fixed order. Links are not followed."""
    for top, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not CLUTTER.match(name))
        links = (name for name in folders if Path(top, name).is_symlink())
        yield from (Path(top, name) for name in sorted([*files, *links]) if not CLUTTER.match(name))


@dataclass
class PackageCopy:
    """A private copy of a package's files. Secrets, links and devices go in `left_out`."""

    origin: str
    folder: Path
    left_out: tuple[str, ...] = ()
    _count: int = 0
    _size: int = 0

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True)
        self._detector = SecretDetector(self.folder)

    def take_folder(self, source: Path) -> None:
        # Only in its own place can a file be known as a link to a secret.
        detector = SecretDetector(source)
        for path in walk(source):
            name = path.relative_to(source).as_posix()
            if detector.is_secret(name):
                self.left_out += (name,)
            else:
                status = path.lstat()
                self._take(name, status.st_mode, status.st_size, partial(FileIO, path))

    def take_zip(self, source: Path) -> None:
        if source.stat().st_size > MAX_BYTES:
            raise too_big(self.origin)
        try:
            with zipfile.ZipFile(source) as archive:
                entries = archive.infolist()
                if len(entries) > MAX_FILES or sum(e.file_size for e in entries) > MAX_BYTES:
                    raise too_big(self.origin)
                for entry in entries:
                    self._take_entry(archive, entry)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise ValidationError(
                f"{self.origin} is damaged, locked or not a zip. Zip it anew, with no password."
            ) from error

    def _take_entry(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> None:
        written = PureWindowsPath(entry.filename)  # This reads both kinds of slash.
        if written.anchor or ".." in written.parts:
            raise ValidationError(
                f"{self.origin} holds {entry.filename}, which leads outside it. Do not use it."
            )
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python unpacks the others with no regard for the size that they declare.
            raise ValidationError(f"{self.origin} is oddly compressed. Zip it the usual way.")
        if entry.filename.endswith(("/", "\\")) or any(map(CLUTTER.match, written.parts)):
            return
        mode = entry.external_attr >> 16
        if not stat.S_IFMT(mode):
            mode |= stat.S_IFREG
        name = written.as_posix()
        self._take(name, mode, entry.file_size, partial(archive.open, entry))

    def _take(self, name: str, mode: int, size: int, open_file: Callable[[], IO[bytes]]) -> None:
        self._count += 1
        self._size += size
        if self._count > MAX_FILES or self._size > MAX_BYTES:
            raise too_big(self.origin)
        if not stat.S_ISREG(mode) or self._detector.is_secret_by_name(name):
            self.left_out += (name,)
            return
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_file() as reading, path.open("xb") as writing:
            shutil.copyfileobj(reading, writing)
        path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        if self._detector.is_secret(name):  # A zip's entry shows its content only now.
            path.unlink()
            self.left_out += (name,)

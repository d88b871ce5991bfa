"""The bytes that a journal names: a file for each edit's, and a pack for each command's."""

import contextlib
import os
import shutil
import struct
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from yoker.errors import StorageError
from yoker.files import explained, make_private_folder, open_private, write_atomically
from yoker.undo.versions import HASH, content_name

PACK = ".pack"
HEADER = struct.Struct(">32sI")  # The SHA-256, and the length of the compressed bytes.


class Keep(Protocol):
    def __call__(self, content: bytes, name: str = "") -> None:
        """Store the content. Its `name`, if that is known, saves hashing it again."""


class PackedAt(NamedTuple):
    pack: Path
    offset: int
    length: int


class Contents:
    """Stores contents by their hash, in `folder`, or in memory without one."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._in_memory: dict[str, bytes] = {}
        self._written_bytes = 0

    def __contains__(self, name: object) -> bool:
        if self._folder is None:
            return name in self._in_memory
        return name in self._packed or os.path.isfile(f"{self._folder}/{name}")

    @property
    def packed_bytes(self) -> int:
        """The room that the contents of commands and undos take."""
        return self._earlier_bytes + self._written_bytes

    def keep(self, content: bytes | None) -> str:
        """Store the content, and return its name."""
        name = content_name(content)
        if content is None:
            return name
        if self._folder is None:
            self._in_memory[name] = zlib.compress(content, 1)
        elif not (self._folder / name).exists():
            with self._saving():
                make_private_folder(self._folder)
                write_atomically(self._folder / name, zlib.compress(content, 1), 0o600)
        return name

    @contextlib.contextmanager
    def packing(self) -> Iterator[Keep]:
        """Yield a function that puts all that it gets in one file."""
        folder = self._folder
        if folder is None:
            yield self._keep_in_memory
            return
        path = folder / f"{os.urandom(8).hex()}{PACK}"
        pack: BinaryIO | None = None
        added: list[str] = []
        used_bytes = self.packed_bytes

        def keep(content: bytes, name: str = "") -> None:
            nonlocal pack
            name = name or content_name(content)
            if name not in self._packed:
                if pack is None:
                    make_private_folder(folder)
                    pack = files.enter_context(open(path, "wb", opener=open_private))  # noqa: SIM115
                compressed = zlib.compress(content, 1)
                pack.write(HEADER.pack(bytes.fromhex(name), len(compressed)))
                place = PackedAt(path, pack.tell(), len(compressed))
                pack.write(compressed)
                pack.flush()  # An undo of a move reads it again before the pack is closed.
                self._packed[name] = place
                added.append(name)
                self._written_bytes += len(compressed)

        try:
            with self._saving(), contextlib.ExitStack() as files:
                yield keep
        except BaseException:
            for name in added:
                del self._packed[name]
            self._written_bytes = used_bytes - self._earlier_bytes
            with contextlib.suppress(OSError):
                path.unlink()
            raise

    def read(self, name: str) -> bytes:
        """Return the content that is stored under this name."""
        try:
            return zlib.decompress(self._compressed(name))
        except (OSError, KeyError, zlib.error) as error:
            raise StorageError(
                f"The checkpoint {Path(self._folder or '', name)} is lost or damaged, so nothing "
                "was changed. Restore it from a backup, or take the edit back by hand."
            ) from error

    def copy_from(self, other: "Contents") -> None:
        with self._saving():
            if self._folder and other._folder:
                for path in other._folder.iterdir():
                    if path.suffix == PACK or HASH.fullmatch(path.name):
                        shutil.copy(path, self._folder)
                self.read_again()
                return
            with self.packing() as keep:
                for name in other._names():
                    with contextlib.suppress(StorageError):  # Only its own undo is refused.
                        keep(other.read(name))

    def read_again(self) -> None:
        """Forget what is known of the packs, as another process may have added some."""
        vars(self).pop("_packed", None)
        vars(self).pop("_earlier_bytes", None)
        self._written_bytes = 0

    @cached_property
    def _packed(self) -> dict[str, PackedAt]:
        with explained(f"read the checkpoints in {self._folder}"):
            return {name: place for pack in self._packs() for name, place in _list_pack(pack)}

    @cached_property
    def _earlier_bytes(self) -> int:
        return sum(pack.stat().st_size for pack in self._packs())

    def _packs(self) -> list[Path]:
        return list(self._folder.glob(f"*{PACK}")) if self._folder else []

    def _names(self) -> list[str]:
        loose = os.listdir(self._folder) if self._folder else self._in_memory
        return [*filter(HASH.fullmatch, loose), *self._packed]

    def _keep_in_memory(self, content: bytes, name: str = "") -> None:
        if (name or content_name(content)) not in self._in_memory:
            self._written_bytes += len(self._in_memory[self.keep(content)])

    def _compressed(self, name: str) -> bytes:
        if self._folder is None:
            return self._in_memory[name]
        if name not in self._packed:
            return (self._folder / name).read_bytes()
        pack, offset, length = self._packed[name]
        with open(pack, "rb", buffering=0) as file:
            return os.pread(file.fileno(), length, offset)

    def _saving(self) -> contextlib.AbstractContextManager[None]:
        return explained(f"save a checkpoint in {self._folder}")


def _list_pack(pack: Path) -> Iterator[tuple[str, PackedAt]]:
    """Yield the contents in a pack, without the one that a kill has cut short."""
    size = pack.stat().st_size
    with open(pack, "rb") as file:
        while len(header := file.read(HEADER.size)) == HEADER.size:
            digest, length = HEADER.unpack(header)
            offset = file.tell()
            if file.seek(length, os.SEEK_CUR) <= size:
                yield digest.hex(), PackedAt(pack, offset, length)

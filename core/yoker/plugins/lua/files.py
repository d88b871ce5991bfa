"""`yuke.fs` and `yuke.glob`."""

import glob
import os
import shutil
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from yoker.errors import PermissionViolationError, ToolError
from yoker.files import making_parents, write_atomically
from yoker.plugins.lua.options import LuaOptions
from yoker.plugins.lua.vm import Primitives
from yoker.secrets.masking import MASK
from yoker.text import MAX_EDIT_BYTES, decode, encode, split_lines
from yoker.tools.changes import Change
from yoker.tools.extension import ExtensionHost

MAX_READ_BYTES = 50_000_000


class EditOptions(LuaOptions):
    replace_all: bool = False


class GlobOptions(LuaOptions):
    max_results: PositiveInt = 1000


class LuaFiles:
    """The file functions of a script. Relative paths start at the workspace.

    With `is_guarded`, no path leaves it, `deny` rules hold, and each change is recorded for undo.
    """

    def __init__(self, host: ExtensionHost, *, is_guarded: bool) -> None:
        self._host = host
        self._workspace = host.context.workspace
        self._is_guarded = is_guarded
        # Each file that is being appended to has the content that undo knows, and the real one.
        self._appended: dict[Path, tuple[bytes, bytearray]] = {}

    @property
    def primitives(self) -> Primitives:
        reading = (self.read, self.exists, self.stat, self.list)
        writing = (self.write, self.append, self.edit, self.delete, self.mkdir, self.rename)
        named = {f"fs.{method.__name__}": method for method in (*reading, *writing, self.copy)}
        return {**named, "glob": self.glob}

    def read(self, path: str, first: PositiveInt | None = None, last: int | None = None) -> str:
        text = decode(self._readable(path).read_bytes())
        if not first and not last:
            return text
        start = first - 1 if first else 0
        return "".join(split_lines(text)[start:last])

    def exists(self, path: str) -> bool:
        return self._path(path).exists()

    def stat(self, path: str) -> dict[str, Any] | None:
        found = self._path(path)
        if not found.exists():
            return None
        status = found.stat()
        kind = {"is_dir": found.is_dir(), "is_file": found.is_file()}
        return {"size": status.st_size, "modified": int(status.st_mtime), **kind}

    def glob(self, pattern: str, options: GlobOptions | None = None) -> list[str]:
        root = self._workspace.root
        pattern = os.path.expanduser(pattern)
        start = pattern.partition("*")[0]
        self._path(os.path.dirname(start) or ".")  # A folder outside is refused, not empty.
        found = sorted(glob.iglob(pattern, root_dir=root, recursive=True, include_hidden=True))
        limit = (options or GlobOptions()).max_results
        return [*islice(filter(self._is_visible, found), limit)]

    def list(self, path: str = ".") -> list[dict[str, Any]]:
        entries = (e for e in sorted(self._path(path).iterdir()) if self._is_visible(str(e)))
        return [{"name": entry.name, "is_dir": entry.is_dir()} for entry in entries]

    def write(self, path: str, text: str) -> None:
        file = self._writable(path)
        data = encode(self._unmasked(text, path))
        self._record_change("write", file, len(data), lambda _: data)
        with making_parents(file):
            write_atomically(file.resolve(), data)

    def append(self, path: str, text: str) -> None:
        """Append to a file.

        Of a series of appends, undo records only the first and the sum of the rest. Otherwise it
        would keep the whole file for each line.
        """
        file = self._writable(path)
        data = encode(self._unmasked(text, path))
        size = _size(file) + len(data)
        _, content = self._appended.get(file, (b"", None))
        if content is not None and len(content) == _size(file) and size <= MAX_EDIT_BYTES:
            content += data
        elif after := self._record_change("append", file, size, lambda old: old + data):
            self._appended[file] = after, bytearray(after)
        with making_parents(file), file.open("ab") as stream:
            stream.write(data)

    @property
    def is_appending(self) -> bool:
        return bool(self._appended)

    def finish(self) -> None:
        """Record the pending appends. Call this at the end of a tool call."""
        for file in list(self._appended):
            self._end_appending(file)

    def edit(self, path: str, old: str, new: str, options: EditOptions | None = None) -> int:
        text = self.read(path)
        old = self._unmasked(old, path)
        count = text.count(old) if old else 0
        if not count:
            raise ToolError(f"the text to replace is empty, or is not in {path}.")
        if count > 1 and not (options and options.replace_all):
            raise ToolError(f"the text is in {path} {count} times. Give more, or set replace_all.")
        self.write(path, text.replace(old, new))
        return count

    def delete(self, path: str) -> None:
        entry = self._entry(path)
        self._record_removal("delete", entry)
        entry.unlink()

    def mkdir(self, path: str) -> None:
        folder = self._writable(path)
        if self._is_guarded and not folder.exists():
            self._host.before_change(Change(folder, None, None))
        folder.mkdir(parents=True, exist_ok=True)

    def rename(self, old: str, new: str) -> None:
        source = self._entry(old)
        target = self._entry(new)
        if self._is_guarded and not source.is_symlink():
            for inner in source.rglob("*"):  # Under another name, no rule would cover it.
                self._writable(str(inner))
                self._writable(str(target / inner.relative_to(source)))
        if self._can_undo(source) and (self._can_undo(target) or not os.path.lexists(target)):
            if source != target:
                self._record_change("rename", target, _size(source), lambda _: source.read_bytes())
                self._record_removal("rename", source)
        else:
            self._record_irreversible("rename", source, target)
        source.replace(target)

    def copy(self, source: str, target: str) -> int:
        original = self._readable(source)
        size = original.stat().st_size
        copy = self._writable(target)
        self._record_change("copy", copy, size, lambda _: original.read_bytes())
        with making_parents(copy):
            shutil.copyfile(original, copy)
        return size

    def _unmasked(self, text: str, written: str) -> str:
        """Put back the secrets of a file, for which the model may have passed on the masks."""
        if not MASK.search(text):
            return text
        original = self.read(written) if self.exists(written) else ""
        text = self._host.context.masker.unmask(text, original)
        stray = set(MASK.findall(text)) - set(MASK.findall(original))
        if self._is_guarded and stray:
            raise ToolError(f"{min(stray)} stands for a secret that is not in {written}.")
        return text

    def _path(self, written: str) -> Path:
        if self._is_guarded:
            return self._workspace.resolve(written)
        return self._workspace.root / os.path.expanduser(written)

    def _is_visible(self, written: str) -> bool:
        try:
            return bool(self._path(written))
        except PermissionViolationError:
            return False

    def _readable(self, written: str) -> Path:
        path = self._path(written)
        if self._is_guarded and not self._workspace.may_show(self._workspace.relative(path)):
            raise ToolError(f"{written} is not of a type in tools.read.allowed_extensions.")
        if path.stat().st_size > MAX_READ_BYTES or not path.is_file():
            raise ToolError(f"{written} is not a regular file of up to 50 MB.")
        return path

    def _writable(self, written: str) -> Path:
        path = self._path(written)
        if self._is_guarded:
            name = self._workspace.relative(path)
            if ".git" in name.lower().split("/"):
                raise PermissionViolationError(f"{written} is inside .git, where no tool writes.")
            self._host.check_write(name)
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise ToolError(f"{written} is not a regular file.")
        return path

    def _record_change(
        self, verb: str, file: Path, size: int, changed: Callable[[bytes], bytes]
    ) -> bytes | None:
        """Record that `file` will become `changed(its content)`, of `size` bytes.

        Return the new content, or None if undo cannot keep it.
        """
        self._end_appending(file)
        if not self._is_guarded or max(size, _size(file)) > MAX_EDIT_BYTES:
            self._record_irreversible(verb, file)
            return None
        before = file.read_bytes() if file.exists() else None
        after = changed(before or b"")
        self._host.before_change(Change(file, before, after))
        return after

    def _record_removal(self, verb: str, file: Path) -> None:
        self._end_appending(file)
        if self._can_undo(file):
            self._host.before_change(Change(file, file.read_bytes(), None))
        else:
            self._record_irreversible(verb, file)

    def _can_undo(self, file: Path) -> bool:
        is_plain = file.is_file() and not file.is_symlink()
        return self._is_guarded and is_plain and _size(file) <= MAX_EDIT_BYTES

    def _end_appending(self, file: Path) -> None:
        known, content = self._appended.pop(file, (b"", b""))
        if content != known:
            self._host.before_change(Change(file, known, bytes(content)))

    def _record_irreversible(self, verb: str, *paths: Path) -> None:
        if self._is_guarded:
            names = " to ".join(map(self._workspace.relative, paths))
            self._host.before_command(f"yuke.fs.{verb}: {names}")

    def _entry(self, written: str) -> Path:
        """Return the path to move or delete: a link itself, and not what it points to."""
        self._writable(written)
        named = Path(written)
        return self._writable(str(named.parent)) / named.name


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0

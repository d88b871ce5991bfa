"""The one guard that every path passes."""

import contextlib
import copy
import os
import re
import tempfile
import unicodedata
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from yoker.errors import PermissionViolationError, ToolError
from yoker.permissions.outside import (
    SYSTEM_FOLDERS,
    OpenTempFolder,
    OutsidePaths,
    holder,
    is_within,
    name_in,
)
from yoker.secrets.detector import SecretDetector, is_secret_name, matcher

MAX_OUTPUT_FILES = 10


def path_matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Compile patterns for relative paths.

    A pattern also matches all that is below it. One without a slash matches at any depth.
    """
    globs = []
    for written in patterns:
        pattern = written.removeprefix("./").removeprefix("**/").removesuffix("/")
        globs += [pattern, f"{pattern}/*"]
        if "/" not in written or written.startswith("**/"):
            globs += [f"*/{pattern}", f"*/{pattern}/*"]
    return matcher({unicodedata.normalize(form, glob) for glob in globs for form in ("NFC", "NFD")})


def as_on_disk(path: Path) -> Path:
    """Return `path`, with each name that is not there replaced by the one that looks the same.

    A model cannot tell the two Unicode forms of an accent apart, nor the kinds of space.
    """
    if os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for name in path.relative_to(path.anchor).parts:
        alike = []
        if not os.path.lexists(found / name):
            with contextlib.suppress(OSError, ValueError):
                typed = _as_typed(name)
                alike = [other for other in os.listdir(found) if _as_typed(other) == typed]
        found /= alike[0] if len(alike) == 1 else name
    return found


def _as_typed(name: str) -> str:
    """Return the one spelling that all names which look like this one share."""
    return name if name.isascii() else re.sub(r"\s", " ", unicodedata.normalize("NFC", name))


class Workspace:
    """The folder that a session works in, and the judge of which paths its tools may touch.

    `hidden` has the patterns of `deny` rules on reading, and `private` has Yoker's own files.
    `extensions`, if any, are the only kinds of file whose content may be shown. `within`
    narrows the workspace to some of its folders.

    A path's name is relative to the root if it lies there, and absolute otherwise.
    """

    def __init__(
        self,
        root: Path,
        *,
        hidden: Iterable[str] = (),
        private: Iterable[Path] = (),
        extensions: Sequence[str] = (),
        within: Iterable[str] = (".",),
        open_temp: OpenTempFolder = lambda: None,
    ) -> None:
        self.root = root.resolve()
        private = tuple(private)
        self._outside = OutsidePaths(self.root, private, open_temp)
        self._reaches_outside = False
        self._allowed_prefixes = self._prefixes_of(within)
        self._hidden = path_matcher(hidden)
        self.secrets = SecretDetector(self.root, (*private, *SYSTEM_FOLDERS))
        self._extensions = tuple(extension.lower() for extension in extensions)
        # Each has the function that deletes it.
        self._outputs: dict[Path, Callable[[], object]] = {}

    @property
    def folders(self) -> tuple[Path, ...]:
        """The root, and then the folders that the user has added."""
        return (self.root, *self._outside.added)

    @property
    def readable_folders(self) -> tuple[Path, ...]:
        """The project's repository, its dependencies and the skills, which are read unasked."""
        return tuple(self._outside.readable)

    @property
    def skill_folders(self) -> tuple[Path, ...]:
        """The folders of the user's skills. Commands read them too."""
        return self._outside.skills

    @property
    def output_files(self) -> tuple[Path, ...]:
        """The files that `new_output_file` has created."""
        return tuple(self._outputs)

    def use_folders(self, folders: Iterable[str]) -> None:
        self._outside.added = tuple(map(Path, folders))

    def use_skill_folders(self, folders: Iterable[Path]) -> None:
        self._outside.skills = tuple(folders)
        self._outside.refresh()

    def for_call(self) -> "Workspace":
        """Return the guard for one call of a tool. It leaves outside paths to the policy."""
        self._outside.refresh()
        guard = copy.copy(self)
        guard._reaches_outside = True
        return guard

    def inside(self) -> "Workspace":
        """Return a guard that refuses outside paths, for those that no policy will see."""
        guard = copy.copy(self)
        guard._reaches_outside = False
        return guard

    def new_output_file(self) -> Path:
        """Create a private file for a command's long output. It is outside, yet may be read.

        It is deleted when newer ones push it out, or with the last copy of this object.
        """
        handle, name = tempfile.mkstemp(prefix="yoker-output-", suffix=".txt")
        os.close(handle)
        path = Path(name).resolve()
        self._outputs[path] = weakref.finalize(self._outside, path.unlink, missing_ok=True)
        if len(self._outputs) > MAX_OUTPUT_FILES:
            oldest = next(iter(self._outputs))
            remove = self._outputs.pop(oldest)
            remove()
        return path

    def remove_outputs(self) -> None:
        """Delete all the files that `new_output_file` has created."""
        while self._outputs:
            _, remove = self._outputs.popitem()
            remove()

    def require_root(self) -> Path:
        """Return the root, or raise if it has been deleted."""
        if not self.root.is_dir():
            raise ToolError(f"The workspace {self.root} is gone. Ask the user to restore it.")
        return self.root

    def resolve(self, written: str) -> Path:
        """Return the real path behind `written`, or raise if no tool may touch it."""
        if "\0" in written:
            raise PermissionViolationError("A path cannot hold a NUL character.")
        named = self.require_root() / os.path.expanduser(written.strip())
        if self._reaches_outside and named not in self._outputs:
            named = self._outside.behind(named)
        named = as_on_disk(named)
        path = Path(os.path.realpath(named))
        if path in self._outputs:
            return path
        if not (self._reaches_outside or holder(path, self.folders)):
            raise PermissionViolationError(
                f"{written} is outside the workspace. Use a path inside {self.root}."
            )
        if self.is_scratch(named) and not self.is_scratch(path):
            raise PermissionViolationError(f"{written} leads out of /tmp. Use the real path.")
        name = self._name(path)
        if not self._is_in_allowed_folder(name):
            raise PermissionViolationError(f"{written} is not in permissions.filesystem_paths.")
        # A link named `.env` is a secret, whatever its target is called.
        is_secret_link = named.is_symlink() and path.is_file() and is_secret_name(named.name)
        if is_secret_link or self.is_secret_path(path):
            raise PermissionViolationError(
                f"{written} may hold secrets, so no tool may touch it. Ask the user instead."
            )
        return path

    def likely_name(self, path: Path) -> str:
        """Return the longest end of `path` whose folder is one of the workspace's."""
        ends = (Path(*path.parts[start:]) for start in range(1, len(path.parts)))
        return next(
            (end.as_posix() for end in ends if (self.root / end.parent).is_dir()), path.name
        )

    def relative(self, path: Path) -> str:
        """Return the name that a tool shows. A file outside the root keeps its whole path."""
        if is_within(path, self.root):
            return name_in(self.root, path, is_folder=False)
        if self._reaches_outside:
            path = self._outside.as_commands_see(path)
        return path.as_posix()

    def path_of(self, name: str) -> Path:
        """Return the path that `relative` gave this name."""
        path = self.root / name
        return path if path in self._outputs else self._outside.behind(path)

    def is_scratch(self, path: Path) -> bool:
        """Return whether this real path lies in the sandbox's /tmp."""
        return self._outside.is_scratch(path)

    def holds(self, path: Path) -> bool:
        """Return whether this real path is the session's own: in its folders, /tmp or outputs."""
        return bool(holder(path, self.folders)) or self.is_scratch(path) or path in self._outputs

    def is_read_only(self, path: Path) -> bool:
        """Return whether this is a command's output, or a dependency among the home's dot files."""
        return path in self._outputs or (not self.holds(path) and self._outside.is_private(path))

    def is_private_folder(self, folder: Path) -> bool:
        """Return whether this real folder is one that can never be added to the workspace."""
        return not folder.is_relative_to(self.root) and self._outside.is_private(folder)

    def is_hidden(self, relative: str) -> bool:
        """Return whether listings leave this name out. A folder's name ends in a slash."""
        if relative.startswith("/"):
            path = self.path_of(relative)
            return self._is_refused(path, is_folder=relative.endswith("/"), by_name=True)
        return self.secrets.is_secret_by_name(relative) or self.is_excluded(relative)

    def is_secret(self, relative: str) -> bool:
        """Return whether no tool may touch this. Unlike `is_hidden`, it looks at the file too."""
        if relative.startswith("/"):
            return self.is_secret_path(self.path_of(relative))
        return self.is_excluded(relative) or self.secrets.is_secret(relative)

    def is_secret_path(self, path: Path) -> bool:
        """Return whether no tool may touch this real, absolute path, wherever it lies."""
        if path in self._outputs:
            return False
        return self._is_refused(path, is_folder=os.path.isdir(path), by_name=False)

    def may_show(self, relative: str) -> bool:
        """Return whether lines of this file may reach the model."""
        if relative.startswith("/") and Path(relative) in self._outputs:
            return True
        allowed = not self._extensions or relative.lower().endswith(self._extensions)
        return allowed and not self.is_secret(relative)

    def _name(self, path: Path) -> str:
        return self.relative(path) + ("/" if os.path.isdir(path) else "")

    def _is_refused(self, path: Path, *, is_folder: bool, by_name: bool) -> bool:
        """Judge an absolute path. A search from a folder above the root also finds those in it."""
        if is_within(path, self.root):
            name = name_in(self.root, path, is_folder=is_folder)
            return self.is_hidden(name) if by_name else self.is_secret(name)
        # A rule such as `read(data/*)` holds in each folder of the project.
        folder = holder(path, self.folders) or self._outside.folder_of(path)
        name = name_in(folder, path, is_folder=is_folder)
        return (
            self.is_excluded(self.relative(path) + ("/" if is_folder else ""))
            or (name != "./" and bool(self._hidden.match(name)))
            or self._outside.is_secret(path, is_folder=is_folder, by_name=by_name)
            # Only the root's judge knows the links to the root's secrets.
            or (not by_name and self.secrets.is_secret(str(path)))
        )

    def _prefixes_of(self, within: Iterable[str]) -> tuple[str, ...]:
        """Return what the relative paths in these folders start with."""
        folders = [(self.root / os.path.expanduser(folder)).resolve() for folder in within]
        if any(self.root.is_relative_to(folder) for folder in folders):
            return ("",)
        return tuple(f"{self.relative(folder)}/" for folder in folders)

    def is_excluded(self, relative: str) -> bool:
        """Return whether the user's config keeps the tools from this path."""
        is_denied = relative != "./" and bool(self._hidden.match(relative))
        return is_denied or not self._is_in_allowed_folder(relative)

    def _is_in_allowed_folder(self, relative: str) -> bool:
        prefixes = self._allowed_prefixes
        if f"{relative}/".startswith(prefixes) or relative == "./":
            return True
        if relative.startswith("/") and holder(Path(relative), self._outside.added):
            return True
        # The folders above an allowed one count too, so that it can be listed.
        return relative.endswith("/") and any(prefix.startswith(relative) for prefix in prefixes)

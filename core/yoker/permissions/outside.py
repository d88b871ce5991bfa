"""What a workspace knows of the paths beyond its root."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from yoker.files import repository_root
from yoker.permissions.dependencies import dependency_folders
from yoker.secrets.detector import HOME_KEY_FOLDERS, SecretDetector

SYSTEM_FOLDERS = (Path("/proc"), Path("/sys"), Path("/dev"), Path("/run/secrets"))
SETTINGS_FOLDER = Path("/etc").resolve()
SANDBOX_TEMP = Path("/tmp")

# It returns the real folder that commands see as /tmp, or None if they see the machine's own.
OpenTempFolder = Callable[[], Path | None]


class OutsidePaths:
    """The added folders, the rest of the project, and which paths anywhere are secrets.

    All paths here are absolute and real. `private` has Yoker's own files.
    """

    def __init__(self, root: Path, private: Sequence[Path], open_temp: OpenTempFolder) -> None:
        self.added: tuple[Path, ...] = ()
        self.skills: tuple[Path, ...] = ()  # These may lie even in Yoker's own folder.
        self._open_temp = open_temp
        self._temp_folder: Path | None = None  # It is known once a path has led there.
        self._root = root
        self._home = Path(os.path.realpath(os.path.expanduser("~")))
        key_folders = (self._home / name for name in HOME_KEY_FOLDERS)
        self._private = [Path(os.path.realpath(path)) for path in (*private, *key_folders)]
        self._detectors: dict[Path, SecretDetector] = {}
        self._readable: list[Path] | None = None

    @property
    def readable(self) -> list[Path]:
        """The project's repository, its dependencies and the skills, which are read unasked."""
        readable = self._readable
        if readable is None:
            top = repository_root(self._root)
            # A repository of dot files is no project.
            found = [] if self.is_private(top) else [top]
            found += dependency_folders(self._root)
            readable = [
                folder
                for folder in found
                if not (holds_home(folder) or holder(folder, self._private))
            ]
            readable += self.skills
            self._readable = readable
        return readable

    def refresh(self) -> None:
        """Look for the dependencies again when they are next needed."""
        self._readable = None

    def is_scratch(self, path: Path) -> bool:
        """Return whether `path` lies in the sandbox's /tmp."""
        return self._temp_folder is not None and path.is_relative_to(self._temp_folder)

    def as_commands_see(self, path: Path) -> Path:
        """Return the name that a real path has in the sandbox. This reverses `behind`."""
        if self._temp_folder and self.is_scratch(path):
            return SANDBOX_TEMP / path.relative_to(self._temp_folder)
        return path

    def behind(self, path: Path) -> Path:
        """Return the place in the sandbox's /tmp that `path` names, or else `path` itself.

        The machine's own /tmp is meant where more of the path exists there.
        """
        if not path.is_relative_to(SANDBOX_TEMP) or ".." in path.parts:
            return path
        if holder(path, (self._root, self._home, *self.added)) or holder(path, self.readable):
            return path
        folder = self._open_temp()
        if folder is None or path.is_relative_to(folder):
            return path
        self._temp_folder = folder
        scratch = folder / path.relative_to(SANDBOX_TEMP)
        return scratch if _missing_names(scratch) <= _missing_names(path) else path

    def is_private(self, path: Path) -> bool:
        """Return whether `path` is a secret by its names, even if it holds a dependency."""
        top = Path(path.anchor)
        return self._detector(top).is_secret_by_name(name_in(top, path, is_folder=path.is_dir()))

    def folder_of(self, path: Path) -> Path:
        """Return the folder from which the names of `path` are judged."""
        if self._temp_folder and self.is_scratch(path):
            return self._temp_folder
        return holder(path, (*self.readable, *self.added, self._home)) or Path(path.anchor)

    def is_secret(self, path: Path, *, is_folder: bool, by_name: bool) -> bool:
        folder = self.folder_of(path)
        detector = self._detector(folder)
        name = name_in(folder, path, is_folder=is_folder)
        if by_name:
            return detector.is_secret_by_name(name)
        return detector.is_secret(name) or _is_closed_system_file(path)

    def _detector(self, folder: Path) -> SecretDetector:
        if folder not in self._detectors:
            self._detectors[folder] = SecretDetector(folder, (*self._private, *SYSTEM_FOLDERS))
        return self._detectors[folder]


def is_within(path: Path, folder: Path) -> bool:
    """Do as `Path.is_relative_to` does, which is too slow for each file of a repository."""
    return f"{path}/".startswith(f"{folder}".removesuffix("/") + "/")


def holder(path: Path, folders: Iterable[Path]) -> Path | None:
    """Return the first of `folders` that is `path` or lies above it."""
    return next((folder for folder in folders if is_within(path, folder)), None)


def holds_home(folder: Path) -> bool:
    """Return whether this real folder is the user's home or lies above it, as `/` does."""
    return Path.home().resolve().is_relative_to(folder)


def name_in(folder: Path, path: Path, *, is_folder: bool) -> str:
    """Return `path` relative to `folder`, which holds it. A folder's name ends in a slash."""
    name = str(path).removeprefix(str(folder)).removeprefix("/") or "."
    return name + ("/" if is_folder else "")


def _missing_names(path: Path) -> int:
    return sum(not os.path.lexists(part) for part in (path, *path.parents))


def _is_closed_system_file(path: Path) -> bool:
    """Return whether this is in /etc and not for everyone, which would not stop root."""
    if not is_within(path, SETTINGS_FOLDER):
        return False
    present = filter(os.path.exists, (path, *path.parents))
    return any(not part.stat().st_mode & (stat.S_IROTH | stat.S_IXOTH) for part in present)

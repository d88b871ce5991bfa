"""The packages that `yoker install` has added. Each has a folder of its own in the user's home."""

import json
import re
import sys
from pathlib import Path

from yoker.config import Home
from yoker.record import Record

RECORD = "yoker-install.json"
VERSION = 1


class Installed(Record):
    """A distribution, in a folder that also holds its dependencies."""

    folder: Path
    version: str
    plugins: tuple[str, ...]  # These of its modules load in every session.

    @property
    def name(self) -> str:
        return self.folder.name

    def save(self) -> None:
        record = {"version": VERSION, "release": self.version, "plugins": self.plugins}
        (self.folder / RECORD).write_text(json.dumps(record), "utf-8")


def normalized(name: str) -> str:
    """Return a distribution's name as an index spells it."""
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def installed_packages(home: Home) -> list[Installed]:
    """Return what is installed. A folder whose record cannot be read holds no plugin."""
    return [_read(folder) for folder in sorted(home.plugins.glob("[!.]*/"))]


def installed_plugins(home: Home) -> list[str]:
    return [module for package in installed_packages(home) for module in package.plugins]


def make_importable(home: Home) -> None:
    """Put the installed packages on `sys.path`, last, so that none shadows a part of Yoker."""
    folders = [str(package.folder) for package in installed_packages(home)]
    sys.path += [folder for folder in folders if folder not in sys.path]


def _read(folder: Path) -> Installed:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["version"] == VERSION:
            return Installed(folder, str(record["release"]), tuple(map(str, record["plugins"])))
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return Installed(folder, "", ())

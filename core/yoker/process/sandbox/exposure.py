"""Finds a secret that a change from outside has put in view of a running command."""

import os
from collections.abc import Callable, Container, Iterable

from yoker.process.sandbox.credentials import without_credentials
from yoker.process.sandbox.settings_files import read_settings
from yoker.process.sandbox.view import View


class Exposure:
    """Git and many editors save by replacing a file, and the kernel then drops the mount on it.

    `lost_mounts` returns the paths of `view` to which that has happened.
    """

    def __init__(
        self, view: View, hidden: Iterable[str], lost_mounts: Callable[[], Container[str]]
    ) -> None:
        self._view = view
        self._lost_mounts = lost_mounts
        self._hidden = [path for path in hidden if path not in view.settings]
        self._clean: dict[str, tuple[int, ...]] = {}  # These versions of settings hold no secret.

    def find(self) -> str:
        """Return the path of a secret that the command can now read, or "" if there is none."""
        lost = self._lost_mounts()
        for path in self._hidden:
            if path in lost and os.path.lexists(path):
                return path
        for path in self._view.settings:
            if (path in lost or self._view.shows(path)) and self._has_credentials(path):
                return path
        return ""

    def _has_credentials(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except OSError:
            return False
        version = (status.st_ino, status.st_ctime_ns, status.st_size)
        if self._clean.get(path) != version:
            text = read_settings(path)
            if without_credentials(text) != text:
                return True
            self._clean[path] = version
        return False

"""The messages that the user has sent, for Up and Ctrl+R."""

import contextlib
import json
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from yoker.files import make_private_folder, open_private

RECENT_BYTES = 2_000_000


class History:
    def __init__(self, path: Path, warn: Callable[[str], None], *, saves: bool) -> None:
        self._path, self._warn, self._saves = path, warn, saves
        self._back = 0  # how many entries back the draft is
        self._edits: dict[int, str] = {}  # the draft as it was left at each step

    @cached_property
    def entries(self) -> list[str]:
        """The oldest first."""
        entries = []
        with contextlib.suppress(OSError), self._path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - RECENT_BYTES))
            for line in file.read(RECENT_BYTES).splitlines():
                with contextlib.suppress(ValueError, RecursionError):
                    entries.append(json.loads(line))
        return [entry for entry in entries if isinstance(entry, str)]

    @property
    def is_browsing(self) -> bool:
        return self._back > 0

    def add(self, text: str) -> None:
        unsent = self._edits.get(0, "") if self._back else ""
        self._back, self._edits = 0, {}
        for entry in (unsent, text):  # a draft that was left for an old entry is not lost
            if entry.strip() and self.entries[-1:] != [entry]:
                self.entries.append(entry)
                if self._saves:
                    self._save(entry)

    def step(self, step: int, draft: str) -> str | None:
        """The entry before (-1) or after (1) the present one; None at either end."""
        if not 0 <= self._back - step <= len(self.entries):
            return None
        self._edits[self._back] = draft
        self._back -= step
        return self._edits[self._back] if self._back in self._edits else self.entries[-self._back]

    def _save(self, entry: str) -> None:
        try:
            make_private_folder(self._path.parent)
            with open(self._path, "a", encoding="utf-8", opener=open_private) as file:
                file.write(json.dumps(entry) + "\n")
        except OSError as error:
            self._warn(f"Cannot add to {self._path}: {error.strerror}. Up works until you quit.")

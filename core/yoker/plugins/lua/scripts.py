"""The Lua files that a session runs, and those that they may `require`."""

import re
from collections.abc import Mapping
from pathlib import Path

from yoker.config.lua_scripts import ENTRY, PROJECT_FOLDER
from yoker.files import from_home, read_user_file
from yoker.plugins.lua.vm import LuaSource
from yoker.record import Record


class Scripts(Record):
    """The user's own Lua files, and the project's.

    `projects` holds the very text that the user trusted. Those files are never read again.
    """

    own_folder: Path
    own_entry: Path | None
    projects: Mapping[str, str]

    def entries(self) -> list[LuaSource]:
        """Return the scripts to run, the user's first."""
        own = [self._own(self.own_entry)] if self.own_entry else []
        return [*own, self._projects(ENTRY)] if self.projects else own

    def module(self, name: str) -> LuaSource | None:
        """Find a module. The user's folder comes first, so that a project cannot shadow it."""
        if not re.fullmatch(r"[\w-]+([./][\w-]+)*", name):
            return None
        stem = name.replace(".", "/")
        files = (f"{stem}.lua", f"{stem}/{ENTRY}")
        for file in files:
            if (self.own_folder / file).exists():
                return self._own(self.own_folder / file)
        for file in files:
            if file in self.projects:
                return self._projects(file)
        return None

    def _own(self, path: Path) -> LuaSource:
        return LuaSource(str(from_home(path)), read_user_file(path))

    def _projects(self, file: str) -> LuaSource:
        return LuaSource(f"{PROJECT_FOLDER}/{file}", self.projects[file])

"""Puts together what a command sees: the system, the user's tools, and its own confinement."""

import os
import time
from collections.abc import Mapping, Sequence

from yoker.process.sandbox.caches import Caches
from yoker.process.sandbox.confinement import Confinement
from yoker.process.sandbox.credentials import without_credentials
from yoker.process.sandbox.programs import Programs
from yoker.process.sandbox.scratch import Scratch
from yoker.process.sandbox.settings_files import (
    git_settings,
    read_settings,
    repository_folder,
    user_settings,
)
from yoker.process.sandbox.system import SYSTEM_FOLDERS, system_secrets
from yoker.process.sandbox.view import Mount, MountKind, View, links_to

LIFE_SECONDS = 30  # Then a program that the user has installed meanwhile is found.


class Layout:
    """What a session's commands have in common. Making one blocks.

    `workspace` has the folders that commands can write, or could in another mode.
    """

    def __init__(
        self,
        environment: Mapping[str, str],
        workspace: Sequence[str],
        caches: Caches,
        private: Sequence[str],
    ) -> None:
        self._made_at = time.monotonic()
        self._made_for = (dict(environment), workspace)
        self._caches = caches
        self._private = private
        written_home = home_of(environment)
        self._home = os.path.realpath(written_home)
        self._programs = Programs(environment, self._home, workspace)
        self._secrets = system_secrets()
        system = [folder for folder in SYSTEM_FOLDERS if os.path.exists(folder)]
        settings = user_settings(environment, self._home, workspace)
        self._system = sorted(set(map(os.path.realpath, system)))
        self._downloads = list(map(os.path.realpath, caches.downloads))
        self._settings = list(map(os.path.realpath, settings))
        self._links: dict[str, str] = {}
        for path in (*system, written_home, *caches.downloads, *settings):
            self._links |= links_to(path)

    def suits(self, environment: Mapping[str, str], workspace: Sequence[str]) -> bool:
        is_fresh = time.monotonic() - self._made_at < LIFE_SECONDS
        return is_fresh and self._made_for == (environment, workspace)

    def shows(self, path: str) -> bool:
        """Return whether every command sees this real path."""
        view = self._system_view()
        self._add_tools(view)
        return view.shows(path) or path in self._settings

    def view(self, confinement: Confinement, scratch: Scratch) -> View:
        """Return one command's view, from the disk as it is now."""
        view = self._system_view()
        for kind, paths in (
            (MountKind.READ, confinement.readable),
            (MountKind.WRITE, confinement.writable),
        ):
            view.mounts |= {str(path): Mount(kind) for path in paths if path.exists()}
        self._programs.add_environments_of(str(confinement.folder))
        self._add_tools(view)
        repositories = _add_repositories(view, confinement)
        for path in (*self._private, scratch.folder):
            view.hide(path, scratch.hidden_file)
        view.mounts[self._caches.folder] = Mount(MountKind.WRITE)
        configs = [path for folder in repositories for path in git_settings(folder)]
        hidden = {*map(str, confinement.hidden), *self._secrets, *self._programs.secrets}
        for path in sorted(hidden.difference(configs)):
            view.hide(path, scratch.hidden_file)
        for path in sorted(map(str, confinement.read_only)):
            view.protect(path)
        for path in self._settings:
            if path not in hidden:
                view.show(path)
        view.settings = [path for path in (*self._settings, *configs) if view.shows(path)]
        _hide_credentials(view, scratch)
        view.links = self._links | self._programs.links
        return view

    def _system_view(self) -> View:
        view = View()
        for folder in self._system:
            view.show(folder)
        if self._home != "/":
            view.mounts[self._home] = Mount(MountKind.EMPTY)
        return view

    def _add_tools(self, view: View) -> None:
        for path in sorted((*self._programs.paths, *self._downloads)):
            view.show(path)


def home_of(environment: Mapping[str, str]) -> str:
    return os.path.abspath(environment.get("HOME") or os.path.expanduser("~"))


def _add_repositories(view: View, confinement: Confinement) -> list[str]:
    """Make each `.git` read-only, and show the folder that it stands for. Return those."""
    tops = [f"{folder}/.git" for folder in (*confinement.readable, *confinement.writable)]
    nested = [str(path) for path in confinement.read_only if path.name == ".git"]
    folders = []
    for dot_git in filter(os.path.exists, dict.fromkeys([*tops, *nested])):
        if folder := repository_folder(dot_git):
            view.show(folder)
            folders.append(folder)
    for path in (*tops, *folders):
        view.protect(path)
    return folders


def _hide_credentials(view: View, scratch: Scratch) -> None:
    for path in view.settings:
        text = read_settings(path)
        if (cleaned := without_credentials(text)) != text:
            view.hide(path, scratch.stand_in(cleaned))

"""The settings that git and the package managers read, and git's folders outside the workspace."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from yoker.files import common_git_folder, git_folder
from yoker.process.sandbox.system import entries
from yoker.process.sandbox.view import is_inside, links_to, passes_through

MAX_FILE_CHARACTERS = 1 << 20
MAX_INCLUDED_FILES = 50
HOME_FILES = (".npmrc", ".pip/pip.conf", ".cargo/config.toml", ".condarc")
CONFIG_HOME_FILES = ("git/ignore", "git/attributes", "pip/pip.conf", "uv/uv.toml", "go/env")
SYSTEM_FILES = ("/etc/gitconfig", "/etc/pip.conf", "/etc/npmrc", "/etc/uv/uv.toml")
GIT_FILE_SETTING = re.compile(
    r"^\s*(?:path|excludesfile|attributesfile)\s*=\s*\"?([^\"#;\n]*[^\"#;\s])",
    re.IGNORECASE | re.MULTILINE,
)
WORK_TREE_SETTING = re.compile(r"^\s*worktree\s*=\s*(.*\S)", re.MULTILINE)


def read_settings(path: str) -> str:
    """Return a file's text, or "" if it is no plain file that can be read."""
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
                return file.read(MAX_FILE_CHARACTERS)
    except (OSError, ValueError):
        pass
    return ""


def config_home(environment: Mapping[str, str], home: str) -> str:
    return environment.get("XDG_CONFIG_HOME") or f"{home}/.config"


def user_settings(environment: Mapping[str, str], home: str, workspace: Sequence[str]) -> list[str]:
    """Return the files with git's identity, and those that name the user's package indexes.

    The `workspace` may be a repository of dot files. What a command can write there adds nothing.
    """
    config = config_home(environment, home)
    paths = [environment.get("GIT_CONFIG_GLOBAL", f"{home}/.gitconfig"), f"{config}/git/config"]
    for path in paths:  # The list grows by the files that git's settings name.
        if passes_through(path, workspace):
            continue
        for name in GIT_FILE_SETTING.findall(read_settings(path)):
            named = os.path.join(os.path.dirname(path), os.path.expanduser(name))
            if len(paths) < MAX_INCLUDED_FILES:
                paths.append(named)
    paths += [f"{home}/{name}" for name in HOME_FILES]
    paths += [f"{config}/{name}" for name in CONFIG_HOME_FILES]
    paths += SYSTEM_FILES
    files = [path for path in paths if os.path.isabs(path) and os.path.isfile(path)]
    return [path for path in files if not _is_led_out(path, workspace)]


def repository_folder(dot_git: str) -> str:
    """Return the folder that holds the repository of a `.git`, or "" if there is none.

    A command can write a `.git` file that names any repository, so that one must name it too.
    """
    if os.path.isdir(dot_git):
        return "" if os.path.islink(dot_git) else dot_git
    work_tree = os.path.dirname(dot_git)
    own = str(git_folder(Path(work_tree)))
    if is_inside(own, work_tree):
        return ""
    if _resolve(own, read_settings(f"{own}/gitdir")) == dot_git:
        common = os.path.dirname(os.path.dirname(own))
        return common if common_git_folder(Path(own)) == Path(common) else ""
    submodule = WORK_TREE_SETTING.search(read_settings(f"{own}/config"))
    return own if submodule and _resolve(own, submodule[1]) == work_tree else ""


def git_settings(folder: str) -> Iterator[str]:
    """Yield the config files in a repository's folder, with those of its submodules."""
    yield f"{folder}/config"
    yield f"{folder}/config.worktree"
    yield from glob.glob(f"{glob.escape(folder)}/worktrees/*/config.worktree")
    modules = [f"{folder}/modules"]
    while modules:
        for entry in entries(modules.pop()):
            if not entry.is_dir(follow_symlinks=False):
                continue
            if os.path.exists(f"{entry.path}/HEAD"):
                yield from git_settings(entry.path)
            else:  # A submodule's name may have slashes.
                modules.append(entry.path)


def _resolve(folder: str, written: str) -> str:
    return os.path.realpath(os.path.join(folder, written.strip().replace("\0", "")))


def _is_led_out(path: str, workspace: Sequence[str]) -> bool:
    """Return whether a link that a command could have made decides which file this is."""
    return any(is_inside(link, folder) for link in links_to(path) for folder in workspace)

"""Finds the edits and reads that ask even in a mode where their like run unasked."""

import os
from pathlib import Path
from typing import NamedTuple

from yoker.config.schema import Config
from yoker.files import repository_root
from yoker.permissions import autostart
from yoker.permissions.attempt import Attempt
from yoker.permissions.matching import local_pattern
from yoker.permissions.modes import Effect
from yoker.permissions.outside import holder, holds_home
from yoker.permissions.workspace import Workspace, path_matcher
from yoker.settings import Mode


class PathRisk(NamedTuple):
    """The reason why an edit or a read needs the user's approval."""

    reason: str
    # The file itself is the risk, so a rule for the files around it does not cover the edit.
    is_sensitive_file: bool = False
    is_outside: bool = False  # Only a rule with an absolute path covers the call.


def path_risk(
    attempt: Attempt, config: Config, workspace: Workspace, mode: Mode
) -> PathRisk | None:
    """Return the risk of a path outside the workspace, or of the proposed edit, if it has one."""
    risk = _change_risk(attempt, config, workspace, mode)
    outside = _outside_name(attempt, workspace)
    if not outside:
        return risk
    reason = f"{outside} is outside the workspace."
    if risk and risk.is_sensitive_file:
        return PathRisk(f"{reason} {risk.reason}", is_sensitive_file=True, is_outside=True)
    return PathRisk(reason, is_outside=True)


def _outside_name(attempt: Attempt, workspace: Workspace) -> str:
    """Return the first of the call's paths that lies where it may not work unasked, or ""."""
    for name in filter(os.path.isabs, attempt.paths):
        path = workspace.path_of(name)
        if workspace.holds(path):
            continue
        if attempt.effect is not Effect.READ or not holder(path, workspace.readable_folders):
            return name
    return ""


def _change_risk(
    attempt: Attempt, config: Config, workspace: Workspace, mode: Mode
) -> PathRisk | None:
    path = attempt.changed_path
    if path is None or workspace.is_scratch(path):
        return None
    # In `auto`, it is enough that the user can review a change and take it back.
    relies_on_undo = mode is Mode.AUTO and attempt.can_undo
    if reason := _sensitivity(path, config, workspace, with_builds=not relies_on_undo):
        return PathRisk(reason, is_sensitive_file=True)
    folder = holder(path, workspace.folders)
    if folder and holds_home(folder):
        return PathRisk("The workspace is your home or the root folder.")
    if attempt.is_blind and not (relies_on_undo or config.tools.write.allow_overwrite):
        return PathRisk("This replaces the whole file.")
    return None


def _sensitivity(path: Path, config: Config, workspace: Workspace, *, with_builds: bool) -> str:
    """Return why any change to this file asks, or "" if it is an ordinary file."""
    root = workspace.root
    if holder(path, _configured_paths(config, root)):
        return f"This file {autostart.IT_RUNS}."
    top = holder(path, workspace.folders) or repository_root(path.parent)
    if reason := autostart.reason_for(top, path, with_builds=with_builds):
        return f"This file {reason}."
    names = (path.relative_to(top).as_posix(), workspace.relative(path))
    if any(_is_protected(name, config, root) for name in names):
        return "This is one of your protected_files."
    return ""


def is_sensitive_name(name: str, config: Config, root: Path) -> bool:
    """Return whether a path or pattern names files that start by themselves, or are protected."""
    return bool(autostart.reason_by_name(name)) or _is_protected(name, config, root)


def _configured_paths(config: Config, root: Path) -> list[Path]:
    """Return the config files, and the programs that they have Yoker start."""
    paths = [os.path.realpath(file) for file in config.files]
    for server in config.mcp.values():
        for word in (server.command, *server.args):
            if "\0" not in word and os.path.isfile(path := os.path.realpath(root / word)):
                paths.append(path)
    return [Path(path) for path in paths]


def _is_protected(name: str, config: Config, root: Path) -> bool:
    patterns = [local_pattern(pattern, root) for pattern in config.permissions.protected_files]
    return bool(path_matcher(patterns).match(name))

"""What a confined command sees of the disk."""

import os
from collections.abc import Iterable
from pathlib import Path

from yoker.files import repository_root
from yoker.permissions.commands import Access
from yoker.permissions.outside import holds_home
from yoker.permissions.workspace import Workspace
from yoker.process.sandbox.confinement import Confinement
from yoker.shell.fixtures import Fixtures
from yoker.shell.grants import Grants
from yoker.shell.outside_secrets import OutsideSecrets
from yoker.undo.commands import Survey


class SandboxView:
    """Works out what a command sees of the workspace, its repository and the granted paths."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._fixtures = Fixtures(workspace)
        self._secrets = OutsideSecrets(workspace)

    def outside_paths(self, granted: Iterable[Path]) -> list[Path]:
        """Return what may be read besides the workspace's own folders."""
        workspace = self._workspace
        repository = repository_root(workspace.root)
        # A repository of the home's dot files is no reason to show the home.
        is_project = not holds_home(repository)
        paths = [repository] if is_project and repository != workspace.root else []
        wanted = (*workspace.skill_folders, *granted)
        paths += [path for path in wanted if not workspace.is_secret_path(path)]
        return [path for path in dict.fromkeys(paths) if path.exists()]

    def confinement(self, grants: Grants, survey: Survey, outside: list[Path]) -> Confinement:
        """This blocks while it looks for fixtures, and for secrets in the `outside` paths."""
        workspace = self._workspace
        may_write = grants.access is Access.WORKSPACE
        readable = [*outside, *filter(Path.exists, workspace.output_files)]
        read_only = [
            path
            for path in survey.read_only
            if not any(opened.is_relative_to(path) for opened in grants.writable)
        ]
        fixtures = self._fixtures.among(survey.hidden)
        hidden = [path for path in survey.hidden if path not in fixtures]
        read_only += sorted(fixtures)  # They are not in the snapshot.
        for path in outside:
            hidden += filter(os.path.lexists, self._secrets.below(path))
            if (path / ".git").exists():
                read_only.append(path / ".git")
        return Confinement(
            workspace.root,
            readable=(*readable, *(() if may_write else workspace.folders)),
            writable=workspace.folders if may_write else (),
            read_only=tuple(read_only),
            hidden=tuple(hidden),
            sockets=tuple(survey.sockets),
        )

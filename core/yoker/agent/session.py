"""The owner of a session's state."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from yoker.agent.extensions import Extensions
from yoker.agent.meter import Meter
from yoker.agents.instructions import Instructions
from yoker.agents.registry import DefinitionRegistry
from yoker.agents.sources import Sources
from yoker.config import Config
from yoker.config.catalog import key_variables
from yoker.config.chatgpt_account import current_tokens
from yoker.config.known_secrets import files_with_keys, known_secrets
from yoker.config.project import Project, Withheld
from yoker.config.trust import merge_withheld
from yoker.context import ContextManager
from yoker.errors import StorageError
from yoker.events import Emit
from yoker.permissions.bans import hidden_patterns
from yoker.permissions.hosts import HostGrants
from yoker.permissions.policy import Permissions
from yoker.permissions.rules import KeptRules
from yoker.permissions.workspace import Workspace
from yoker.process.sandbox.probe import missing_program
from yoker.providers import Provider
from yoker.secrets.env_files import env_file_secrets
from yoker.secrets.masking import Masker
from yoker.settings import Mode, SessionSettings
from yoker.tools import ToolContext
from yoker.tools.context import SeenFiles
from yoker.tools.extension import ExtensionHost
from yoker.undo.plans import Undo
from yoker.undo.recorder import Recorder
from yoker.undo.recovery import needs_recovery
from yoker.undo.running import announce
from yoker.undo.versions import FileEdit

if TYPE_CHECKING:
    from yoker.shell.shell import Shell
    from yoker.tools.checks.session_checks import SessionChecks
    from yoker.undo.commands import CommandRecorder


class Session:
    """Owns what lasts as long as a session: its log, settings, undo, permissions and extensions.

    The user's conversation and those of its subagents all work through one of these. With
    `profile` as None, no script runs, no MCP server starts, and the files that the user keeps
    for other agents are not read.
    """

    def __init__(
        self,
        project: Project,
        folder: Path,
        config: Config,
        context: ContextManager,
        provider: Provider,
        emit: Emit,
        *,
        default_mode: Mode,
        profile: str | None,
    ) -> None:
        home = project.home
        self._emit = emit
        self._commands: CommandRecorder | None = None
        self._shell: Shell | None = None
        self._checks: SessionChecks | None = None
        # Snapshots are of one folder's files, so a worktree has its own.
        self._snapshots = home.sessions(folder)
        self.project = project
        self.config = config
        self.context = context
        context.project_root = project.root
        self.provider = provider
        self.meter = Meter(context, home, config.max_cost, emit)
        self.workspace = Workspace(
            folder,
            hidden=hidden_patterns(config, folder),
            private=[home.folder, *files_with_keys(config, folder)],
            extensions=config.tools.read.allowed_extensions,
            within=config.permissions.filesystem_paths,
            open_temp=self._open_temp_folder,
        )
        env_secrets = [value for root in {folder, project.root} for value in env_file_secrets(root)]
        tokens = partial(current_tokens, home.chatgpt_file)
        self.masker = Masker([*known_secrets(config, home), *env_secrets], tokens)
        self.sources = Sources(self.workspace, project, with_other_agents=profile is not None)
        self.instructions = Instructions(self.sources, config.context.files, self.masker)
        self.definitions = DefinitionRegistry(self.sources, config, self.masker)
        self.workspace.use_skill_folders(self.definitions.skill_folders)
        # This is fixed now, so that a yes covers no more than the user was shown.
        self.withheld: Withheld | None = merge_withheld(config.withheld, self.sources.withheld)
        self._default_mode = config.permissions.mode or default_mode
        rules = KeptRules(project.rules_file)
        self.permissions = Permissions(self._default_mode, config, self.workspace, rules)
        self._hosts = HostGrants(self.permissions)
        self.tool_context = ToolContext(
            self.workspace,
            config.tools,
            withheld_variables=key_variables(config, home),
            masker=self.masker,
            shell=lambda: self.shell,
            hosts=self._hosts,
        )
        root = self.workspace.root
        self.recorder = Recorder(context.checkpoints, root, context.position, self._before_write)
        self.undo = Undo(context.checkpoints, root, self._before_write)
        host = ExtensionHost(
            self.tool_context,
            emit,
            lambda: context.messages,
            self.permissions.check_write,
            self.recorder.before_command,
            self.recorder.before_change,
        )
        self.extensions = Extensions.configured(host, config, home, profile)

    @property
    def settings(self) -> SessionSettings:
        return self.context.settings

    @property
    def is_in_worktree(self) -> bool:
        return self.workspace.root != self.project.root

    @property
    def mode(self) -> Mode:
        return self.permissions.mode

    @property
    def max_rounds(self) -> int:
        """The limit on the rounds of a turn: the session's, else the config's, else a script's."""
        if self.settings.max_rounds:
            return self.settings.max_rounds
        if "max_rounds" in self.config.given:
            return self.config.max_rounds
        return self.extensions.defaults.max_rounds or self.config.max_rounds

    @property
    def commands(self) -> "CommandRecorder":
        """The record of what commands change. Like the shell, it loads when first needed."""
        if self._commands is None:
            from yoker.undo.commands import CommandRecorder

            context = self.context
            self._commands = CommandRecorder(
                self.workspace,
                context.checkpoints,
                context.position,
                self._snapshots,
            )
        return self._commands

    @property
    def shell(self) -> "Shell":
        if self._shell is None:
            from yoker.process.sandbox.sandbox import Sandbox
            from yoker.shell.shell import Shell

            sandbox = Sandbox(self.project.storage, [self.project.home.folder])
            self._shell = Shell(
                self.permissions, self._hosts, sandbox, self.commands, self.recorder, self._emit
            )
        return self._shell

    @property
    def no_sandbox(self) -> str:
        """Why commands cannot be confined, as far as that is known yet; "" if they can."""
        return (self._shell and self._shell.no_sandbox) or missing_program()

    @property
    def has_jobs(self) -> bool:
        return self._shell is not None and self._shell.jobs.has_running_jobs

    def take_job_notes(self) -> list[str]:
        return self._shell.jobs.take_notes() if self._shell else []

    async def check_edits(self, originals: Mapping[Path, bytes | None]) -> list[str]:
        """Check the files that held `originals`, and return the new findings that are ready."""
        if originals and self._checks is None:
            from yoker.tools.checks.session_checks import SessionChecks

            context = self.tool_context
            self._checks = SessionChecks(
                context, lambda command, seconds: self.shell.run_check(command, context, seconds)
            )
        return await self._checks.after_edits(originals) if self._checks else []

    def prepare_for_commands(self) -> None:
        """Begin the first snapshot while the model is still looking around."""
        if self.mode in (Mode.AUTO, Mode.YOLO):
            self.commands.prepare()

    async def settle_commands(self) -> None:
        """Record what the running jobs have changed so far."""
        if self._commands:
            await self._commands.settle()

    def apply(self, settings: SessionSettings) -> None:
        """Put checked settings in force."""
        self.context.settings = settings
        self.workspace.use_folders(settings.folders)
        self.permissions.mode = Mode(settings.mode or self._default_mode)

    def subagent_tool_context(self) -> ToolContext:
        """Return a context for the tools of a subagent, which has read no file yet."""
        return replace(self.tool_context, seen=SeenFiles())

    async def open(self) -> list[str]:
        """Start the extensions and lock the log. Return notices of any damage that was found."""
        try:
            await self.extensions.start()
            notices = await asyncio.to_thread(self.context.open, self.workspace.root)
            if needs_recovery(self._snapshots):
                await self.commands.recover()
        except BaseException:
            await self.extensions.close()
            raise
        # A script's defaults fill only the settings that are still empty.
        defaults = self.extensions.defaults
        scripted = SessionSettings(model=defaults.model, reasoning=defaults.reasoning)
        self.apply(scripted.updated(self.settings))
        return notices

    async def close(self) -> None:
        """Release all that the session holds, even if its log cannot be saved."""
        try:
            if self._checks:
                await self._checks.close()
            if self._shell:
                await self._shell.close()
            if self._commands:
                await self._commands.close()
        finally:
            await self._release()

    def _open_temp_folder(self) -> Path | None:
        """Return the commands' /tmp, so that a script written there can be run, even at first."""
        if self.mode is Mode.YOLO or self.no_sandbox or not self.config.tools.bash.enabled:
            return None
        return self.shell.open_temp_folder()

    def _before_write(self, edits: Sequence[FileEdit]) -> None:
        """Keep an edit or an undo apart from the changes of the commands that are running."""
        if self._commands:
            with contextlib.suppress(StorageError):  # The announcement then keeps them apart.
                self._commands.settle_blocking()
        announce(self._snapshots, edits)

    async def _release(self) -> None:
        try:
            self.context.close()
        finally:
            self.workspace.remove_outputs()
            await asyncio.gather(self.extensions.close(), self.provider.close())

"""Routes commands to sessions, and their events to every subscriber."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from yoker.config.project import Project
from yoker.config.trust import distrust, trust
from yoker.context import BasicPersistenceContextManager, ContextManager
from yoker.context.log import bulk_loading
from yoker.context.unsaved import UnsavedContext
from yoker.errors import SessionLockedError, SessionNotFoundError, ValidationError, YokerError
from yoker.events import Event, RequestEvent
from yoker.hub import commands, worktrees
from yoker.hub.client import Delivery, Inboxes
from yoker.hub.commands import Answer, Command, SessionInfo
from yoker.hub.handlers import HANDLERS
from yoker.hub.handlers.archive import handle_saved
from yoker.hub.handlers.worktrees import start_setup
from yoker.hub.live_session import LiveSession
from yoker.hub.options import SessionOptions
from yoker.hub.saved import SavedCommand
from yoker.sessions.archive import Archive
from yoker.sessions.store import labels_of, latest_id, locate
from yoker.settings import SessionSettings


class Hub:
    """Holds the open sessions, and carries out the commands of a front end."""

    is_remote = False

    def __init__(self, options: SessionOptions, inboxes: Inboxes | None = None) -> None:
        self._options = options
        self._is_shared = False
        self._sessions: dict[str, LiveSession] = {}
        self._inboxes = inboxes or Inboxes()
        # Each is called as an event happens, but not for a replayed history.
        self.observers: list[Callable[[LiveSession, Event], None]] = []
        self._archive = Archive(options.home, options.workspace, self._open_log)

    @property
    def sessions(self) -> Mapping[str, LiveSession]:
        return self._sessions

    def for_client(self, options: SessionOptions) -> "Hub":
        """Return a hub for another client: the same sessions, with its own folder and flags.

        It joins a session that is already open, and closing it ends none.
        """
        shared = Hub(options, self._inboxes)
        shared._sessions = self._sessions
        shared.observers = self.observers
        shared._is_shared = True
        return shared

    def subscribe(self) -> AbstractContextManager[asyncio.Queue[Delivery]]:
        """Open an inbox for every event from now on. A reader that falls behind delays no turn."""
        return self._inboxes.open()

    async def send(self, command: Command[Answer]) -> Answer:
        """Carry out a command. One that cannot be carried out raises a `YokerError`."""
        return cast(Answer, await self._dispatch(command))

    async def close(self) -> None:
        """End every session, and then raise the first failure if there was one."""
        endings = []
        if not self._is_shared:
            endings = [_close(live) for live in self._sessions.values()]
            self._sessions.clear()
        endings.append(asyncio.to_thread(self._archive.close))
        for error in await asyncio.gather(*endings, return_exceptions=True):
            if error:
                raise error

    async def _dispatch(self, command: Command[Any]) -> object:
        match command:
            case commands.NewSession():
                return await self._create(command)
            case commands.ResumeSession():
                return await self._resume(command)
            case SavedCommand():
                return await asyncio.to_thread(handle_saved, command, self._archive)
            case commands.CloseSession(id):
                await _close(self._sessions.pop(self._live(id).id))
            case commands.Fork(id, message):
                return await self._fork(self._live(id), message)
            case commands.WarmUp(id):
                # A turn of any session may have its cache in the same server.
                if not any(live.is_busy for live in self._sessions.values()):
                    self._live(id).conversation.warm_up()
            case commands.Trust(id):
                return await self._trust(self._live(id))
            case commands.SessionCommand(id) if type(command) in HANDLERS:
                handler = HANDLERS[type(command)]
                return await handler(command, self._live(id))
            case _:
                raise ValidationError(f"{command!r} is not a command.")
        return None

    def _live(self, id: str) -> LiveSession:
        if id not in self._sessions:
            raise SessionNotFoundError("No session is open. Start one with /new.")
        return self._sessions[id]

    def _open_log(self, id: str) -> Path | None:
        """Return the log of the open session with this id, if there is one."""
        live = self._sessions.get(id)
        return _log_of(live.session.context) if live else None

    async def _create(self, command: commands.NewSession) -> SessionInfo:
        if self._is_shared and command.session in self._sessions:
            return await self._join(self._sessions[command.session])
        context = await asyncio.to_thread(self._new_context, command.session)
        project = Project(self._options.workspace, self._options.home)
        id = context.session_id
        if command.worktree and not project.worktree_record(id).is_dir():
            if context.messages or id in self._sessions:
                raise ValidationError(
                    f"Session {id} works in your checkout. Leave out --worktree, or use a new id."
                )
            await asyncio.to_thread(worktrees.create, self._options, project, id, command.topic)
            return await self._begin_in_new_worktree(context, project, command.settings)
        return await self._begin(context, project.root, command.settings)

    async def _resume(self, command: commands.ResumeSession) -> SessionInfo:
        workspace = self._options.workspace
        id = command.session or await asyncio.to_thread(latest_id, self._options.home, workspace)
        if self._is_shared and id in self._sessions and not command.fork:
            return await self._join(self._sessions[id])
        with bulk_loading():
            context = await asyncio.to_thread(self._saved_context, id, command.fork)
            folder = Path(context.workspace or workspace)
            if context.session_id != id:
                return await self._begin_copy(context, id, folder, command.settings)
            return await self._begin(context, folder, command.settings)

    def _new_context(self, id: str = "auto", workspace: Path | None = None) -> ContextManager:
        options = self._options
        folder = Project(workspace or options.workspace, options.home).storage
        if options.persist:
            return BasicPersistenceContextManager(folder, id)
        return UnsavedContext(folder, id) if options.keeps_checkpoints else ContextManager(id)

    def _saved_context(self, id: str, fork: bool) -> ContextManager:
        home = self._options.home
        workspace = self._options.workspace
        if not id:
            raise SessionNotFoundError("This folder has no saved session yet. Start a new one.")
        saved = BasicPersistenceContextManager(locate(home, workspace, id).parent, id)
        if self._options.persist and not fork:
            return saved
        if saved.workspace and Path(saved.workspace).is_dir():
            workspace = Path(saved.workspace)
        return self._copy_context(saved, workspace)

    def _copy_context(self, original: ContextManager, workspace: Path) -> ContextManager:
        copy = self._new_context(workspace=workspace)
        copy.open(workspace)
        copy.copy_from(original)
        return copy

    async def _fork(self, live: LiveSession, message: int | None) -> SessionInfo:
        session = live.session
        workspace = session.project.root
        async with live.prompt_lock:  # No turn starts while the copy is made.
            live.require_idle()
            if message is not None and not 0 <= message < len(session.context.messages):
                raise ValidationError("The session has no such message. Pick one from /edit.")
            copy = await asyncio.to_thread(self._copy_context, session.context, workspace)
        info = await self._begin_copy(copy, live.id, workspace, session.settings)
        if message is not None:
            await self.send(commands.Rewind(info.id, message))
        return info

    async def _begin_copy(
        self, copy: ContextManager, original: str, root: Path, settings: SessionSettings | None
    ) -> SessionInfo:
        project = Project(root, self._options.home)
        if await asyncio.to_thread(worktrees.copy, self._options, project, original, copy):
            return await self._begin_in_new_worktree(copy, project, settings)
        return await self._begin(copy, root, settings)

    async def _begin_in_new_worktree(
        self, context: ContextManager, project: Project, settings: SessionSettings | None
    ) -> SessionInfo:
        try:
            return await self._begin(context, project.root, settings, is_new_worktree=True)
        except YokerError:
            await asyncio.to_thread(worktrees.clean_up, project, context)
            raise

    async def _begin(
        self,
        context: ContextManager,
        root: Path,
        settings: SessionSettings | None,
        *,
        is_new_worktree: bool = False,
    ) -> SessionInfo:
        """Open a session. `settings` outrank the flags, which outrank what it has saved."""
        id = context.session_id
        title = await _title_of(context)
        project = Project(root, self._options.home)
        placement = await asyncio.to_thread(
            worktrees.place, self._options, project, id, is_new=is_new_worktree
        )
        if id in self._sessions:
            raise SessionLockedError(f"Session {id} is already open.")
        settings = self._options.resumed(context.settings).updated(settings or SessionSettings())
        live = LiveSession(self._options, context, placement, self._publish, title, settings)
        await live.begin()
        self._sessions[id] = live
        if placement.setup:
            start_setup(live, placement.setup)
        return live.info()

    async def _join(self, live: LiveSession) -> SessionInfo:
        live.title = await _title_of(live.session.context)
        return replace(live.info(), was_open=True)

    async def _trust(self, live: LiveSession) -> SessionInfo:
        """Trust the withheld settings, and open the session again with them."""
        live.require_idle()
        session = live.session
        workspace = session.project.root
        self._options.config(workspace)  # If the config is broken by now, nothing changes.
        withheld = session.withheld
        if withheld:
            trust(self._options.home, withheld)
        del self._sessions[live.id]
        await live.end()
        has_replied = any(message.role == "assistant" for message in session.context.messages)
        if not (live.has_chosen_model or has_replied):  # The trusted config may name a model.
            session.apply(replace(session.settings, model=""))
        settings = session.settings.without_yolo()
        try:
            return await self._begin(session.context, workspace, settings)
        except YokerError:  # What was trusted does not load, so the session goes on without it.
            if withheld:
                distrust(self._options.home, withheld)
            await self._begin(session.context, workspace, settings)
            raise

    def _publish(self, live: LiveSession, event: Event) -> None:
        self._inboxes.put(live.id, event)
        if isinstance(event, RequestEvent):
            for other in self._sessions.values():
                if other is not live:  # Its warm-up would hold up this request.
                    other.conversation.model_client.warm_up.cancel()
        if not live.is_replaying:
            for observer in self.observers:
                observer(live, event)


async def _close(live: LiveSession) -> None:
    await live.end()
    session = live.session
    if session.is_in_worktree:
        await asyncio.to_thread(worktrees.clean_up, session.project, session.context)


async def _title_of(context: ContextManager) -> str:
    log = _log_of(context)
    if log is None:
        return ""
    labels = await asyncio.to_thread(labels_of, log)
    return labels.title


def _log_of(context: ContextManager) -> Path | None:
    return context.path if isinstance(context, BasicPersistenceContextManager) else None

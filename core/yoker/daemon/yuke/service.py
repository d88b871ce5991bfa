"""Greets yuke clients, and carries out their requests."""

import asyncio
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from yoker import events
from yoker.context.log import SessionLog
from yoker.context.manager import checked_id
from yoker.daemon.host import DaemonHost, Subscriptions
from yoker.daemon.peer import Peer
from yoker.daemon.wire import replies, requests
from yoker.daemon.wire.shared import ClientInfo
from yoker.daemon.yuke import convert, machine
from yoker.daemon.yuke.directory import Directory
from yoker.daemon.yuke.session_commands import run_session_command
from yoker.daemon.yuke.translator import EventTranslator
from yoker.errors import SessionNotFoundError, ValidationError, YokerError
from yoker.hub import commands, saved
from yoker.hub.live_session import LiveSession
from yoker.hub.options import SessionOptions
from yoker.sessions.store import locate
from yoker.settings import Mode, SessionSettings

REQUESTS = TypeAdapter[requests.ClientMessage](requests.ClientMessage)


@dataclass(frozen=True)
class SuspendedSession:
    """A session that the daemon has closed to free memory. To a client it is still there."""

    options: SessionOptions
    settings: SessionSettings


class YukeClients:
    """Serves the clients that speak yuke's protocol."""

    def __init__(self, host: DaemonHost) -> None:
        self._host = host
        # These clients know neither `auto` nor the model's questions.
        self._options = replace(host.options, attended_mode=Mode.NORMAL, answers_questions=False)
        self._everyone: set[Peer] = set()
        self._subscribers = Subscriptions()
        self._directory = Directory(host.options.home, self._everyone)
        self._translators: dict[str, EventTranslator] = {}
        self._suspended: dict[str, SuspendedSession] = {}
        self._models: asyncio.Task[list[replies.WireModelInfo]] | None = None

    def observe(self, session: LiveSession, event: events.Event) -> None:
        id = session.id
        if isinstance(event, events.SessionStartEvent) and id not in self._translators:
            self._translators[id] = EventTranslator(session, self._everyone, self._subscribers)
            self._suspended.pop(id, None)
        elif isinstance(event, events.SessionEndEvent):
            del self._translators[id]
            self._suspend(session)
        elif translator := self._translators.get(id):
            translator.translate(event)
            is_first_request = isinstance(event, events.RequestEvent) and translator.rounds == 1
            if is_first_request or isinstance(event, events.SettingsEvent):
                self._directory.update(session)

    async def announce_changes(self) -> None:
        """Announce the saved sessions that have been renamed, deleted or restored."""
        if self._everyone:
            await self._scan()

    async def serve(self, peer: Peer) -> None:
        if self._models is None or self._models.done():  # Clients that come at once share it.
            self._models = asyncio.create_task(machine.models(self._host.options))
        models = await self._models
        await self._scan()
        hello = replies.Hello(
            workspaces=list(self._directory.workspaces.values()),
            sessions=list(self._directory.sessions.values()),
            models=models,
            profiles=machine.profiles(self._host.options.home),
        )
        peer.send(hello)
        for translator in self._translators.values():
            translator.send_approvals(peer)
        self._everyone.add(peer)
        try:
            await peer.serve(REQUESTS, partial(self._handle, peer))
        finally:
            self._everyone.remove(peer)
            self._subscribers.replace(peer, ())

    async def _handle(self, peer: Peer, request: requests.ClientMessage) -> None:
        match request:
            case requests.WireCommand():
                await run_session_command(self._host, await self._open(request), request.command)
            case requests.CreateSession(client=client):
                id = os.urandom(8).hex()
                self._subscribers.add(peer, id)
                await self._create(id, request, client)
            case requests.Subscribe(sessions=ids):
                for id in self._subscribers.replace(peer, ids):
                    if id in self._translators and self._translators[id].session.is_busy:
                        self._translators[id].catch_up(peer)
            case requests.GetHistory(session=id):
                await self._send_history(peer, id)
            case requests.ListProfiles():
                peer.send(replies.Profiles(profiles=machine.profiles(self._host.options.home)))
            case requests.ListDir(path=path):
                folder = machine.folder(path or "", Path.home())
                peer.send(await asyncio.to_thread(machine.listing, folder))
            case requests.Blob():
                raise ValidationError("There is no such blob. Images are inline, in History.")
            case requests.RemoveSession(session=id):
                await self._remove(id)
            case requests.RemoveWorkspace(workspace=id):
                await self._remove_workspace(id)

    async def _open(self, request: requests.WireCommand) -> EventTranslator:
        id = request.session
        command = request.command
        if request.init and not isinstance(command, requests.SendMessage):
            raise ValidationError("`init` goes only with a UserMessage. Leave it out.")
        if id in self._host.hub.sessions:
            return self._translators[id]
        async with self._host.opening:  # It may be closing just now.
            suspended = self._suspended.get(id)
        if suspended:
            await self._begin(suspended.options, commands.NewSession(id, suspended.settings))
        else:
            try:
                await self._begin(self._options, commands.ResumeSession(checked_id(id)))
            except SessionNotFoundError:
                if not (request.init and isinstance(command, requests.SendMessage)):
                    raise
                await convert.prompt_of(command.content)  # A refused message creates nothing.
                await self._create(id, request.init, command.client)
        return self._translators[id]

    async def _create(self, id: str, init: requests.SessionInit, client: ClientInfo) -> None:
        own = self._options
        config = init.config
        if id == "auto":  # To the hub, that means a random id.
            raise ValidationError("`auto` is not a session id. Use 16 hex digits.")
        options = replace(
            own,
            workspace=machine.folder(init.path, own.workspace),
            model=config.model or own.model,
            reasoning=config.reasoning or own.reasoning,
            system=config.system or own.system,
            profile=config.profile or own.profile,
            mode=Mode(config.permission) if config.permission else own.mode,
        )
        settings = SessionSettings(max_rounds=config.max_rounds or 0)
        self._directory.creators[id] = client
        try:
            await self._begin(options, commands.NewSession(id, settings))
        except YokerError:
            self._directory.creators.pop(id, None)
            raise
        # yuke's clients send a level whatever the model, and mean the nearest.
        self._translators[id].session.conversation.model_client.must_check_reasoning = False

    async def _begin(self, options: SessionOptions, command: commands.Command[Any]) -> None:
        await self._host.send(command, self._host.hub.for_client(options))

    def _suspend(self, live: LiveSession) -> None:
        session = live.session
        is_listed = session.context.messages or live.id in self._directory.creators
        if live.options.persist and is_listed:
            options = replace(live.options, workspace=session.project.root, attended=True)
            self._suspended[live.id] = SuspendedSession(options, session.settings)
        else:
            self._directory.remove(live.id)

    async def _scan(self) -> None:
        await self._directory.scan(self._translators, self._suspended)
        for id in self._suspended.keys() - self._directory.sessions.keys():
            del self._suspended[id]

    async def _send_history(self, peer: Peer, id: str) -> None:
        options = self._host.options
        if id in self._translators:
            self._translators[id].send_history(peer)
            return
        try:
            log = await asyncio.to_thread(locate, options.home, options.workspace, id)
        except SessionNotFoundError:
            if id not in self._suspended:
                raise
            peer.send(convert.history_of(id, (), ()))
        else:
            branch = await asyncio.to_thread(SessionLog(log).read)
            peer.send_large(partial(convert.history_of, id, branch.ids, branch.messages))

    async def _remove(self, id: str) -> None:
        if self._host.watchers.of(id):
            raise ValidationError(f"Session {id} is open in an attached app. Close it there first.")
        is_known = id in self._directory.sessions
        if id in self._translators:
            await self._host.send(commands.CloseSession(id))
        try:
            await self._host.send(saved.DeleteSession(id))
        except SessionNotFoundError:
            if not is_known:  # A blank one has no file.
                raise
        self._suspended.pop(id, None)
        self._directory.remove(id)

    async def _remove_workspace(self, id: str) -> None:
        if id not in self._directory.workspaces:
            raise ValidationError("There is no such workspace. Use an id from Hello.")
        logs = (self._host.options.home.workspaces / id).glob("*.jsonl")
        listed = [info.id for info in self._directory.sessions.values() if info.workspace == id]
        for session in dict.fromkeys([*listed, *(log.stem for log in logs)]):
            await self._remove(session)
        self._directory.remove_workspace(id)

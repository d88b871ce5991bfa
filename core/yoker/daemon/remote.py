"""A daemon's hub, for a front end in another process."""

import asyncio
import contextlib
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import cast

from yoker import events
from yoker.config.schema import is_loopback
from yoker.daemon import access
from yoker.daemon.link import DaemonError, DaemonLink
from yoker.daemon.wire.extension import Attach, Events
from yoker.errors import SessionNotFoundError, YokerError
from yoker.hub.client import Delivery, Inboxes
from yoker.hub.commands import (
    Answer,
    CloseSession,
    Command,
    Configure,
    NewSession,
    Prompt,
    ResumeSession,
    SessionInfo,
)
from yoker.hub.options import SessionOptions
from yoker.settings import SessionSettings

FIRST_PAUSE_SECONDS = 0.1
MAX_PAUSE_SECONDS = 2.0
CLOSING_SECONDS = 2


@dataclass
class Watched:
    """The last known state of a session, which a restarted daemon has lost."""

    settings: events.SettingsEvent | None = None
    queue: tuple[str, ...] = ()
    is_busy: bool = False
    # These messages began or joined turns.
    delivered: Counter[str] = field(default_factory=Counter)
    sent: set[str] = field(default_factory=set)  # This client sent these messages.

    def lost_since(self, before: "Watched") -> tuple[str, ...]:
        """Return this client's queued messages that have neither been delivered nor still wait."""
        kept = Counter(self.queue) + (self.delivered - before.delivered)
        return tuple(
            text for text in (Counter(before.queue) - kept).elements() if text in self.sent
        )


class RemoteHub:
    """A client of a daemon's hub.

    It connects at the first command. Closing it, or a session, leaves turns running.
    """

    is_remote = True

    def __init__(self, options: SessionOptions, address: str = "") -> None:
        self._options = options
        self._url = access.address(address)
        self._inboxes = Inboxes()
        self._watched: dict[str, Watched] = {}
        self._in_worktree: set[str] = set()  # A blank one must not come back in the checkout.
        self._link: DaemonLink | None = None
        self._connecting = asyncio.Lock()
        self._reconnector: asyncio.Task[None] | None = None
        self._outage = ""  # It says why the daemon is unreachable.

    def subscribe(self) -> contextlib.AbstractContextManager[asyncio.Queue[Delivery]]:
        return self._inboxes.open()

    async def send(self, command: Command[Answer]) -> Answer:
        if isinstance(command, CloseSession):
            self._watched.pop(command.session, None)
            if self._outage:
                return cast(Answer, None)
        async with self._connecting:
            if self._link is None:
                self._link = await self._connect()
                self._reconnector = asyncio.create_task(self._keep_connected(self._link))
        if self._outage:
            raise DaemonError(f"Not sent: the daemon is away. {self._outage}")
        if isinstance(command, Prompt) and command.session in self._watched:
            self._watched[command.session].sent.add(command.text)
        answer = await self._link.call(command)
        if isinstance(answer, SessionInfo) and answer.project:
            self._in_worktree.add(answer.id)
        # The flags apply to an open session too.
        if isinstance(answer, SessionInfo) and answer.was_open:
            await self._apply_flags(self._link, answer.id)
        return cast(Answer, answer)

    async def close(self) -> None:
        if self._reconnector:
            self._reconnector.cancel()
            await asyncio.wait([self._reconnector])
        if self._link:
            closing = (self._link.call(CloseSession(id)) for id in self._watched)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CLOSING_SECONDS):
                    await asyncio.gather(*closing, return_exceptions=True)
            await self._link.close()

    async def _apply_flags(self, link: DaemonLink, id: str) -> None:
        """Give an open session this client's flags, or leave it if they are refused."""
        flags = self._options.flags
        command = Configure(
            id,
            model=flags.model,
            mode=flags.mode,
            reasoning=flags.reasoning,
            agent=flags.agent,
            system=flags.system,
            folders=flags.folders,
            max_cost=flags.max_cost,
        )
        if command == Configure(id):
            return
        try:
            await link.call(command)
        except YokerError:
            await self.send(CloseSession(id))
            raise

    async def _connect(self) -> DaemonLink:
        options = self._options
        url = self._url
        token = access.given_token(access.token_in(url.query))
        if not token and is_loopback(url.geturl()):  # It is for this machine's daemon alone.
            token = await asyncio.to_thread(access.saved_token, options.home)
        fields = {name: getattr(options, name) for name in Attach.model_fields}
        attach = Attach.model_validate(fields | {"workspace": str(options.workspace)})
        return await DaemonLink.open(url, token, attach, self._deliver)

    async def _keep_connected(self, link: DaemonLink) -> None:
        while True:
            await asyncio.wait([link.reading])
            if not self._options.attended:
                self._give_up(link.loss_reason)
                return
            self._outage = "Yoker keeps trying to reconnect."
            self._emit_to_all(
                events.NoticeEvent(f"{link.loss_reason} Reconnecting; your draft is kept.")
            )
            for id, watched in self._watched.items():
                if watched.is_busy:  # Whether it still works is not known.
                    self._inboxes.put(id, events.ActivityEvent("reconnecting"))
            link = await self._reconnect()
            self._outage = ""

    def _give_up(self, lost: str) -> None:
        """End each turn with an error. A pipe cannot take back its output to start afresh."""
        self._outage = "To see what became of the turn, use `yoker --attach --continue`."
        self._emit_to_all(events.ErrorEvent.of(DaemonError(f"{lost} {self._outage}")))
        self._emit_to_all(events.TurnEndEvent("", "error"))
        self._emit_to_all(events.ActivityEvent(""))

    async def _reconnect(self) -> DaemonLink:
        pause = FIRST_PAUSE_SECONDS
        while True:
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_PAUSE_SECONDS)
            try:
                link = await self._connect()
                self._link = link
                for id in list(self._watched):
                    await self._rejoin(link, id)
                return link
            except YokerError as error:
                self._outage = str(error)

    async def _rejoin(self, link: DaemonLink, id: str) -> None:
        before = self._watched.get(id)
        if before is None:  # It has been closed meanwhile.
            return
        try:
            # A blank or unsaved session has no log, so only its clients know its settings.
            was = before.settings or events.SettingsEvent("", "", "", 0)
            settings = SessionSettings(was.model, was.mode, was.thinking, was.reasoning)
            settings = replace(settings.without_yolo(), max_cost=self._options.max_cost)
            try:
                await link.call(ResumeSession(id, settings=settings))
            except SessionNotFoundError:
                settings = replace(settings, agent=self._options.agent_name or was.agent)
                await link.call(NewSession(id, settings, worktree=id in self._in_worktree))
            now = self._watched.get(id, before)
            if lost := now.lost_since(before):
                self._inboxes.put(id, events.QueueEvent(now.queue, returned=lost))
            for text in lost:
                self._inboxes.put(id, events.NoticeEvent(f"This was queued, and not sent: {text}"))
            self._inboxes.put(id, events.NoticeEvent("Connected again."))
        except DaemonError:
            raise
        except YokerError as error:
            self._inboxes.put(id, events.ErrorEvent.of(error))
            if before.is_busy and self._watched.get(id) is before:  # No event will report its end.
                self._inboxes.put(id, events.TurnEndEvent("", "error"))
                self._inboxes.put(id, events.ActivityEvent(""))

    def _deliver(self, frame: Events) -> None:
        id = frame.session
        for event in frame.events:
            if isinstance(event, events.SessionStartEvent):
                self._watched[id] = Watched(sent=self._watched.get(id, Watched()).sent)
            watched = self._watched.get(id) or Watched()
            match event:
                case events.SettingsEvent():
                    watched.settings = event
                case events.QueueEvent(waiting):
                    watched.queue = waiting
                case events.TurnStartEvent(message) | events.SteerEvent(message):
                    watched.delivered[message] += 1
                case events.ActivityEvent(activity):
                    watched.is_busy = bool(activity)
            self._inboxes.put(id, event)
            if isinstance(event, events.ApprovalRequestEvent) and not self._options.attended:
                waits = f"{event.tool_name} waits for an answer: yoker --attach --resume {id}"
                self._inboxes.put(id, events.NoticeEvent(waits))

    def _emit_to_all(self, event: events.Event) -> None:
        for id in self._watched:
            self._inboxes.put(id, event)

"""One live session: its Agent, what it is busy with, its queue and its open questions."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from yoker import events
from yoker.approvals import Decision, ModeChangedError
from yoker.context import ContextManager
from yoker.errors import ConfigurationError, StorageError, ValidationError, YokerError
from yoker.files import current_branch
from yoker.hub import turn_changes
from yoker.hub.commands import SessionInfo
from yoker.hub.options import SessionOptions
from yoker.hub.worktrees import Placement
from yoker.messages import Message, note
from yoker.review.scopes import count_changes, edits_of_turn
from yoker.review.state import ChangeCount
from yoker.settings import DEFAULT_AGENT, Mode, SessionSettings
from yoker.undo.checkpoints import Step
from yoker.undo.diffs import DiffCache

logger = logging.getLogger("yoker")
Result = TypeVar("Result")


class LiveSession:
    """An open session of the hub. It does one piece of work at a time, and queues messages."""

    def __init__(
        self,
        options: SessionOptions,
        context: ContextManager,
        placement: Placement,
        publish: Callable[["LiveSession", events.Event], None],
        title: str,
        settings: SessionSettings,
    ) -> None:
        self._notices = [options.notice] if options.notice else []
        self._notices += placement.notices
        make_agent = partial(
            options.agent,
            context=context,
            workspace=placement.workspace,
            project_root=placement.project.root,
            approver=self._ask,
            steering=self._take_queue,
        )
        saved = context.settings
        try:
            self.agent = make_agent(settings)
        except ConfigurationError as error:
            # A definition that has gone since must not keep its session from opening.
            if not settings.agent or settings.agent == options.agent_name:
                raise
            self.agent = make_agent(replace(settings, agent=DEFAULT_AGENT))
            self._notices.append(f"This session goes on as the default agent. {error}")
        mode = self.agent.permission
        if saved.mode not in ("", mode):
            self._notices.append(f"This session was in {saved.mode} mode, and is now in {mode}.")
        self.session = self.agent.session
        self.conversation = self.agent.conversation
        self.options = options
        self.publish = partial(publish, self)
        self.id = context.session_id
        self.title = title
        self.has_chosen_model = bool(settings.model)  # Otherwise the model is only a default.
        self.is_replaying = False
        self.diffs: DiffCache = {}  # A turn's count leaves these ready for its review.
        self.queue: list[Message] = []
        self.holds_queue = False  # After a stop or a failure, the queue waits for the user.
        self.typed = ""  # This message began the latest turn, before any hook rewrote it.
        self.answers: dict[str, asyncio.Future[Decision]] = {}
        # This keeps the order of messages while the attachments of one are read.
        self.prompt_lock = asyncio.Lock()
        self._work: asyncio.Task[object] | None = None
        self._working_mode = context.working_mode
        self._can_stop = True
        self._has_ended = False
        self._opening_events: list[events.Event] = []

    async def begin(self) -> None:
        """Open the session, and publish its history and its notices."""
        agent = self.agent
        agent.add_event_handler(self._opening_events.append)
        await agent.begin_session()
        agent.remove_event_handler(self._opening_events.append)
        agent.add_event_handler(self._relay)
        for server in self.session.extensions.servers:
            server.on_new_prompts = self.publish_prompts
        self.publish_history()
        # Notices come after the history, where the reader is looking.
        for notice in self._notices:
            self.publish(events.NoticeEvent(notice))
        for event in self._opening_events[1:]:
            self.publish(event)

    def info(self) -> SessionInfo:
        session = self.session
        definitions = session.definitions
        typed = {name: skill for name, skill in definitions.skills.items() if skill.is_for_user}
        return SessionInfo(
            self.id,
            str(session.workspace.root),
            current_branch(session.workspace.root),
            session.context.is_saved,
            session.withheld,
            {name: definition.description for name, definition in definitions.agents.items()},
            {name: skill.description for name, skill in typed.items() if not skill.is_command},
            self.title,
            project=str(session.project.root) if session.is_in_worktree else "",
            prompts={name: skill.description for name, skill in typed.items() if skill.is_command},
            hints={name: skill.hint for name, skill in typed.items() if skill.hint},
            servers=tuple(server.word for server in session.extensions.servers),
            aliases=definitions.skill_aliases(),
        )

    async def configure(self, changes: SessionSettings) -> None:
        """Apply `changes`, or check the model if there are none. Then publish the settings."""
        try:
            if changes == SessionSettings():
                await self.conversation.describe_model()
            await self.agent.configure(changes)
            if changes.model:
                self.has_chosen_model = True
            for answer in self.answers.values():
                if changes.mode and not answer.done():
                    answer.set_exception(ModeChangedError())
        finally:
            self.publish_settings()

    async def end(self) -> None:
        """Stop the work, and close the session."""
        self._has_ended = True
        await self.stop()
        await self.agent.end_session()

    def publish_history(self) -> None:
        """Publish the whole session anew. Its `SessionStartEvent` has subscribers start afresh."""
        self.publish(self._opening_events[0])
        self.is_replaying = True
        context = self.session.context
        turn = context.position().turn
        # A turn that a kill cut short has not been counted.
        if turn not in turn_changes.stored_counts(context) and (steps := self._edits_of(turn)):
            with contextlib.suppress(StorageError):  # The review says what is damaged.
                turn_changes.store_count(context, turn, self._count(steps))
        for event in turn_changes.replay_with_counts(context):
            self.publish(event)
        self.is_replaying = False
        if (undone := turn_changes.undone_event(context)).turns:
            self.publish(undone)
        self.publish_settings()
        if context.usage.costs_money:
            self.publish(events.CostEvent(context.usage))
        if self.queue:
            self.publish_queue()
        if any(server.catalog.prompts for server in self.session.extensions.servers):
            self.publish_prompts()
        if self.has_jobs:
            self.publish(self.session.shell.jobs.event())

    def publish_settings(self) -> None:
        client = self.conversation.model_client
        definition = self.conversation.definition
        settings = events.SettingsEvent(
            model=client.name,
            mode=self.session.mode.value,
            thinking=client.thinking.value,
            window=client.info.window if client.info else 0,
            reasoning=client.reasoning,
            agent=definition.name if definition else "",
            context_tokens=client.tokens_used() if self.conversation.messages else 0,
            no_sandbox=self.session.no_sandbox,
            mode_after_plan=self._mode_after_plan(),
        )
        self.publish(settings)

    def tell(self, text: str, summary: str) -> None:
        """Tell the model of something that the user has done, and show the user `summary`."""
        # It has happened either way, and the log keeps the note for its next write.
        with contextlib.suppress(StorageError):
            self.session.context.add(note(text, summary))
        self.publish(events.NoticeEvent(summary))

    def publish_prompts(self) -> None:
        from yoker.agent.mcp_messages import prompts_event

        self.publish(prompts_event(self.session.extensions.servers))

    def publish_queue(self) -> None:
        self.publish(events.QueueEvent(tuple(message.content for message in self.queue)))

    @property
    def is_busy(self) -> bool:
        return self._work is not None

    @property
    def has_jobs(self) -> bool:
        return self.session.has_jobs

    def require_idle(self) -> None:
        """Raise if the session is busy, or was closed while a command was on its way."""
        if self._has_ended:
            raise ValidationError("This session has been closed. Resume it to go on.")
        if self.is_busy:
            raise ValidationError("This session is busy. Wait for it, or stop it first.")

    def start(
        self, activity: str, work: Callable[[], Awaitable[Result]], *, can_stop: bool = True
    ) -> asyncio.Task[Result]:
        """Start `work` as the session's one task. If it succeeds, the queue is sent after it."""

        def finished(task: asyncio.Task[Result]) -> None:
            self._work = None
            error = None if task.cancelled() else task.exception()
            if error and not isinstance(error, YokerError):  # The user has seen a `YokerError`.
                logger.error("A session's work failed", exc_info=error)
            self.publish_settings()
            if task.cancelled() or error:
                self.holds_queue = True
            if self.queue and not (self.holds_queue or self._has_ended):
                self.send_queue()
            else:
                self.publish(events.ActivityEvent(""))

        self.require_idle()
        self.publish(events.ActivityEvent(activity))
        task = asyncio.ensure_future(work())
        self._work = task
        self._can_stop = can_stop
        task.add_done_callback(finished)
        return task

    def send_queue(self) -> None:
        """Start a turn with the first message; the others join it at its next round."""
        self.require_idle()
        message = self.queue.pop(0)
        self.typed = message.content
        self.publish_queue()
        self.start("working", lambda: self.agent.process(message))

    async def stop(self) -> None:
        """Cancel the work if it can be stopped, and wait for its end."""
        work = self._work
        can_stop = self._can_stop
        if work is None:
            return
        self.holds_queue = True  # This holds even if the work ends by itself just now.
        await asyncio.sleep(0)  # A turn cancelled before its first step would leave no trace.
        if can_stop and not work.cancelling():
            work.cancel()
        await asyncio.wait([work])

    def _mode_after_plan(self) -> str:
        """Return the mode before plan mode, or else the default. Outside plan mode it is ""."""
        session = self.session
        if session.mode is not Mode.PLAN:
            self._working_mode = session.mode
            return ""
        modes = (self._working_mode, session.config.permissions.mode, self.options.attended_mode)
        mode = next((mode for mode in modes if mode in tuple(Mode) and mode != Mode.PLAN), "auto")
        return self.options.within_ceiling(Mode(mode)).value

    def _relay(self, event: events.Event) -> Awaitable[None] | None:
        if isinstance(event, events.TurnEndEvent) and not event.withdrawn:
            turn = self.session.context.position().turn
            if steps := self._edits_of(turn):
                return self._publish_end(event, turn, steps)
        self.publish(event)
        return None

    async def _publish_end(self, end: events.TurnEndEvent, turn: int, steps: list[Step]) -> None:
        try:
            with contextlib.suppress(StorageError):  # The review says what is damaged.
                count = await asyncio.to_thread(self._count, steps)
                turn_changes.store_count(self.session.context, turn, count)
                end = turn_changes.with_count(end, count)
        finally:  # A stop during the count must not swallow the turn's end.
            self.publish(end)

    def _edits_of(self, turn: int) -> list[Step]:
        try:
            return edits_of_turn(self.session.context.checkpoints, turn)
        except StorageError:  # The conversation goes on without its journal, and /undo says why.
            return []

    def _count(self, steps: list[Step]) -> ChangeCount:
        return count_changes(steps, self.session.undo, self.session.masker, self.diffs)

    async def _take_queue(self) -> list[Message]:
        taken = self.queue
        self.queue = []
        if taken:
            self.publish_queue()
        return taken

    async def _ask(self, request: events.ApprovalRequestEvent) -> Decision:
        self.answers[request.id] = asyncio.get_running_loop().create_future()
        try:
            return await self.answers[request.id]
        finally:
            del self.answers[request.id]

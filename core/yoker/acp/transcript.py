"""Turns a session's events into the updates that the editor draws."""

import asyncio
import contextlib
import logging
from collections.abc import Iterable
from pathlib import Path

from acp import schema

from yoker import events
from yoker.acp.calls import EditorCall, certain_files
from yoker.acp.content import plain, text_block
from yoker.acp.editor import EditorClient
from yoker.acp.questions import decide
from yoker.approvals import Decision
from yoker.cards import ChangedFile, PlanStep, StepStatus
from yoker.errors import SessionNotFoundError, StorageError
from yoker.hub.client import HubClient
from yoker.hub.commands import Decide, FileTexts, ReadChanges
from yoker.text import first_sentence

logger = logging.getLogger("yoker")

# This has the model's ids of the subagent calls that lead to a call, and then its own.
CallPath = tuple[str, ...]
STEP_STATUSES: dict[StepStatus, schema.PlanEntryStatus] = {
    "pending": "pending",
    "active": "in_progress",
    "done": "completed",
}


class EditorTranscript:
    """Shows text, calls and the plan, live or replayed, and has the calls' questions answered."""

    def __init__(self, editor: EditorClient, hub: HubClient, root: Path) -> None:
        self._editor = editor
        self._hub = hub
        self._root = root
        self._calls: dict[CallPath, EditorCall] = {}
        self._questions: dict[asyncio.Task[None], CallPath] = {}
        # Editors join adjacent chunks, so a new message needs a gap before it.
        self._is_after_text = False

    async def replay(self, history: Iterable[events.Event]) -> None:
        """Show a saved conversation. Only here are the user's own messages sent."""
        for event in history:
            if isinstance(event, events.TurnStartEvent | events.SteerEvent):
                self._is_after_text = False
                await self._editor.update(
                    schema.UserMessageChunk(content=text_block(event.message))
                )
            else:
                await self.show(event)
        self._is_after_text = False

    async def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStartEvent() | events.TurnEndEvent():
                self._is_after_text = False
            case events.ContentStartEvent() if self._is_after_text:
                await self._write("\n\n")
            case events.ContentChunkEvent(text):
                await self._write(text)
            case events.ThinkingChunkEvent(text):
                await self._editor.update(schema.AgentThoughtChunk(content=text_block(text)))
            case events.CommandEvent(_, markdown):
                await self._remark(markdown)
            case events.NoticeEvent(message):
                await self._remark(plain(message))
            case events.RetryEvent(reason, attempt, attempts, wait):
                cause = first_sentence(reason)
                await self._remark(
                    plain(f"{cause}. Retry {attempt} of {attempts} in {wait:.0f} s.")
                )
            case events.ReplyResetEvent():  # The protocol cannot take a chunk back.
                await self._remark("The reply above was cut off, and starts again.")
            case events.CompactionEvent():
                await self._remark("Older messages were replaced by a summary.")
            case _:
                await self._show_call(event, ())

    def withdraw_questions(self, path: CallPath | None = None) -> None:
        """Take back the open questions of one call, or else all."""
        for question, asker in self._questions.items():
            if path in (None, asker):
                question.cancel()

    async def _show_call(self, event: events.Event, within: CallPath) -> None:
        update = self._editor.update
        match event:
            case events.SubagentEvent(id, inner):
                await self._show_call(inner, (*within, id))
            case events.ToolCallEvent(id):
                agent = self._calls[within].event.agent or "agent" if within else ""
                call = EditorCall(event, self._root, agent)
                self._calls[*within, id] = call
                self._is_after_text = False
                await update(call.announced())
            case events.ToolContentEvent(id):
                texts = await self._read(event.files)
                await update(self._calls[*within, id].proposed(event, texts))
            case events.ApprovalRequestEvent(_, id):
                question = asyncio.create_task(self._ask(self._calls[*within, id], event))
                self._questions[question] = (*within, id)
                question.add_done_callback(self._questions.pop)
            case events.ToolStartEvent(id):
                await update(self._calls[*within, id].started())
            case events.ToolProgressEvent(id):
                await update(self._calls[*within, id].progressed(event))
            case events.ToolResultEvent(id):
                self.withdraw_questions((*within, id))
                texts = await self._read(certain_files(event))
                await update(self._calls.pop((*within, id)).ended(event, texts))
                if event.plan is not None and not within:
                    await update(schema.AgentPlanUpdate(entries=list(map(_entry, event.plan))))

    async def _ask(self, call: EditorCall, request: events.ApprovalRequestEvent) -> None:
        decision = Decision(False, "The editor could not show the question.")
        try:
            decision = await decide(self._editor, call, request)
        except Exception:  # A call must never wait for an answer that cannot come.
            logger.exception("A question could not be put")
        with contextlib.suppress(SessionNotFoundError):
            await self._hub.send(Decide(self._editor.session_id, request.id, decision))

    async def _read(self, files: tuple[ChangedFile, ...]) -> list[FileTexts]:
        if files:
            with contextlib.suppress(StorageError):  # The call is shown without its diffs.
                return await self._hub.send(ReadChanges(self._editor.session_id, files))
        return []

    async def _remark(self, markdown: str) -> None:
        gap = "\n\n" if self._is_after_text else ""
        await self._write(f"{gap}{markdown}\n\n")
        self._is_after_text = False

    async def _write(self, text: str) -> None:
        self._is_after_text = True
        await self._editor.update(schema.AgentMessageChunk(content=text_block(text)))


def _entry(step: PlanStep) -> schema.PlanEntry:
    return schema.PlanEntry(content=step.text, priority="medium", status=STEP_STATUSES[step.status])

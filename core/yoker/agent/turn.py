"""One turn: ask the model, run its calls, and repeat until it has answered."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from yoker import events
from yoker.agent.calls import SaveResult
from yoker.agent.loop_guard import LoopGuard, is_empty
from yoker.agent.model_client import ModelClient
from yoker.context import ContextManager
from yoker.context.replay import turn_end
from yoker.errors import StorageError
from yoker.messages import Message, StopReason, ToolCall
from yoker.tools.spellings import Respelled
from yoker.tools.spellings.plans import with_plan_as_text

STOP_NOTICES = {
    "length": "The reply was cut off by the model's window or output limit. Ask it to go on.",
    "refusal": "The provider declined to finish this reply. Try other words, or another model.",
    "max_rounds": "Stopped at the limit on rounds of tool calls. Say `go on`, or raise max_rounds.",
    "max_cost": "Stopped by the limit on a turn's cost. Say `go on`, or change --max-cost.",
    "loop": "Stopped: the model kept making the same call. Give it a hint, or try another model.",
}
CALL_UNRUN = "The reply ends in what looks like a tool call. It was taken as text, and did not run."


@dataclass
class Turn:
    """One message of the user's, and all the rounds that it takes to answer it."""

    model_client: ModelClient
    context: ContextManager
    respell: Callable[[ToolCall], Respelled]
    run_calls: Callable[[Sequence[Respelled], SaveResult], Awaitable[list[Message]]]
    emit: events.Emit
    before_round: Callable[[], Awaitable[None]]
    max_rounds: int
    _started: float = field(default_factory=time.monotonic)

    async def run(self, notes: list[Message], prompt: Message) -> events.TurnEndEvent:
        """Run the turn. However it ends, it emits a `TurnEndEvent` and leaves a valid history."""
        length_before = len(self.context.messages)
        stop_reason: StopReason = "error"
        try:
            index = length_before + len(notes)
            await self.emit(events.TurnStartEvent(prompt.content, index, prompt.summary))
            self.context.add(*notes, prompt)
            stop_reason = await self._loop()
            await asyncio.to_thread(self.context.sync)
            if stop_reason in STOP_NOTICES:
                await self.emit(events.NoticeEvent(STOP_NOTICES[stop_reason]))
        except asyncio.CancelledError:
            stop_reason = "cancelled"
            raise
        except Exception as error:
            stop_reason = "error"
            await self.emit(events.ErrorEvent.of(error))
            raise
        finally:
            end = await self._end(length_before, stop_reason)
        return end

    async def _loop(self) -> StopReason:
        guard = LoopGuard()
        for _ in range(self.max_rounds):
            if self.model_client.meter.must_stop:
                return "max_cost"
            await self.before_round()
            reply = await self._with_plan(await self.model_client.reply(self._keep_partial))
            # The log gets our spelling, so the model's history agrees with the tools it is offered.
            calls = [self.respell(call) for call in reply.tool_calls]
            reply = replace(reply, tool_calls=tuple(respelled.call for respelled in calls))
            if not is_empty(reply):
                self._keep(reply)
            usage = events.UsageEvent(reply.input_tokens, reply.output_tokens, reply.duration_ms)
            await self.emit(usage)
            results = await self.run_calls(calls, self.context.add)
            client = self.model_client
            is_full = client.has_filled_its_window()
            verdict = guard.review(reply, results, client.offered_tools, is_full)
            if guard.left_call_unrun:
                await self.emit(events.NoticeEvent(CALL_UNRUN))
            if isinstance(verdict, str):
                return verdict
            self.context.add(*verdict)
        return "max_rounds"

    async def _with_plan(self, reply: Message) -> Message:
        """Return the reply with a plan that came in a call as its text, and show that text."""
        offered = [tool.name for tool in self.model_client.offered_tools]
        reply, plan = with_plan_as_text(reply, offered)
        if plan:
            await self.emit(events.ContentStartEvent())
            await self.emit(events.ContentChunkEvent(plan))
            await self.emit(events.ContentEndEvent(len(plan)))
        return reply

    async def _end(self, length_before: int, stop_reason: StopReason) -> events.TurnEndEvent:
        messages = self.context.messages[length_before:]
        is_answered = any(message.steers or message.role == "assistant" for message in messages)
        # If an unanswered message stayed, a retry would send it twice.
        # One that is too big would fail every later turn.
        withdrawn = stop_reason == "error" and not is_answered
        if withdrawn:
            with contextlib.suppress(StorageError):
                self.context.rewind(length_before)
        end = turn_end(messages, stop_reason)
        end = replace(end, total_duration_ms=self._elapsed_ms(), withdrawn=withdrawn)
        await self.emit(end)
        return end

    def _keep(self, reply: Message) -> None:
        self.context.add(replace(reply, turn_ms=self._elapsed_ms()))

    def _keep_partial(self, reply: Message) -> None:
        """Save what the user saw of an interrupted reply."""
        if reply.content or (reply.thinking and reply.stop_reason == "cancelled"):
            with contextlib.suppress(StorageError):
                self._keep(reply)

    def _elapsed_ms(self) -> int:
        return round((time.monotonic() - self._started) * 1000)

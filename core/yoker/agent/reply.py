"""One reply of the model: streamed out as events, and gathered into a message."""

import contextlib
import os
from dataclasses import replace

from yoker.agent.emitters import ReplyEmitter
from yoker.agent.text_calls import TextCalls
from yoker.agent.think_tags import ThinkTags
from yoker.errors import NetworkError
from yoker.messages import Message, StopReason, ToolCall
from yoker.providers import Finish, Provider, Request, TextDelta, ThinkingDelta


class ReplyBuilder:
    """Gathers one attempt at a reply."""

    def __init__(self, request: Request, reply_emitter: ReplyEmitter) -> None:
        self._request = request
        self._reply_emitter = reply_emitter
        self._tags = ThinkTags()
        self._text_calls = TextCalls(request.tools)
        self._thinking: list[str] = []
        self._calls: list[ToolCall] = []
        self._finish: Finish | None = None

    async def receive(self, provider: Provider) -> None:
        """Send the request, and read the stream to its end."""
        async with contextlib.aclosing(provider.stream(self._request)) as deltas:
            async for delta in deltas:
                if isinstance(delta, TextDelta):
                    for part in self._tags.feed(delta.text):
                        await self._add(part)
                elif isinstance(delta, ThinkingDelta):
                    await self._add(delta)
                elif isinstance(delta, ToolCall):
                    self._add_call(delta)
                else:
                    self._finish = delta
        if self._finish is None:
            raise NetworkError(
                "The reply broke off before its end. Check the server, and try again.",
                recoverable=True,
            )
        for part in self._tags.finish():
            await self._add(part)
        may_call = self._finish.reason == "stop" and not self._calls
        for held in self._text_calls.finish(may_call=may_call):
            if isinstance(held, ToolCall):
                self._add_call(held)
                # The provider's own record of this reply has text where we now have a call.
                self._finish = self._finish._replace(replay="")
            else:
                await self._reply_emitter.add(held)
        await self._reply_emitter.finish()

    def message(self, interrupted: StopReason | None = None) -> Message:
        """Return what has arrived. The calls of a reply that was cut short never run."""
        finish = self._finish or Finish()
        stop_reason = interrupted or finish.reason
        return Message(
            "assistant",
            self._reply_emitter.text,
            thinking="".join(self._thinking),
            thinking_ms=self._reply_emitter.thinking_ms,
            tool_calls=tuple(self._calls) if stop_reason == "stop" else (),
            model=self._request.model.name,
            replay=finish.replay if stop_reason == "stop" else "",
            stop_reason=stop_reason,
            input_tokens=finish.input_tokens,
            output_tokens=finish.output_tokens,
            cached_tokens=finish.cached_tokens,
            cache_write_tokens=finish.cache_write_tokens,
            usd=finish.usd,
            unpriced=finish.unpriced,
            duration_ms=finish.duration_ms,
        )

    async def _add(self, delta: TextDelta | ThinkingDelta) -> None:
        if isinstance(delta, ThinkingDelta):
            self._thinking.append(delta.text)
        else:
            shown = self._text_calls.feed(delta.text)
            if shown != delta.text:
                delta = TextDelta(shown)
        await self._reply_emitter.add(delta)

    def _add_call(self, call: ToolCall) -> None:
        if not call.id or any(call.id == other.id for other in self._calls):
            call = replace(call, id=f"call_{os.urandom(6).hex()}")
        self._calls.append(call)

"""Converts our messages and values to yuke's, and back."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from yoker.agent.attachments import with_images
from yoker.daemon.wire import replies
from yoker.daemon.wire.shared import Content, ImagePart, InlineSource, PermissionMode, TextPart
from yoker.messages import Image, Message, check_prompt, well_formed

MODES: dict[str, PermissionMode] = {
    "plan": "strict",
    "strict": "strict",
    "normal": "normal",
    "edits": "normal",
    "auto": "normal",
    "yolo": "yolo",
}
STOP_REASONS: dict[str, replies.StopReason] = {
    "stop": "stop",
    "length": "length",
    "refusal": "content_filter",
}
ERROR_CODES: dict[str, replies.ErrorCode] = {
    "NetworkError": "network",
    "AuthenticationError": "auth",
    "RateLimitError": "rate_limited",
    "NoModelError": "unknown_model",
    "NoServerError": "unknown_model",
    "NotDownloadedError": "unknown_model",
    "ProviderError": "provider",
    "ContextOverflowError": "provider",
}


async def prompt_of(content: Content) -> Message:
    parts = [TextPart(type="text", text=content)] if isinstance(content, str) else content
    text = "\n\n".join(part.text for part in parts if isinstance(part, TextPart))
    check_prompt(text)
    sources = (part.source for part in parts if isinstance(part, ImagePart))
    images = tuple(Image(source.mime, source.data) for source in sources)
    return await with_images(Message("user", well_formed(text)), images)


def message_id(entry: int) -> str:
    return f"m{entry}"


def message_of(id: str, message: Message) -> replies.WireMessage:
    return replies.WireMessage(
        id=id,
        role=message.role,
        content=_content(message),
        reasoning_content=message.thinking,
        tool_calls=[call_of(call.id, call.name, call.arguments) for call in message.tool_calls],
        tool_call_id=message.call_id or None,
        meta=None if message.role == "user" else _meta(message),
    )


def history_of(
    session: str, ids: Sequence[int], messages: Sequence[Message]
) -> replies.WireHistory:
    """Return a session's history, without the notes that Yoker wrote for the model."""
    stored = zip(ids, messages, strict=True)
    shown = [message_of(message_id(id), message) for id, message in stored if not message.note]
    return replies.WireHistory(session=session, messages=shown, seq=ids[-1] if ids else 0)


def call_of(id: str, name: str, arguments: dict[str, Any]) -> replies.WireToolCall:
    return replies.WireToolCall(id=id, name=name, arguments=json.dumps(arguments))


def span_to(end: datetime, duration_ms: int) -> replies.TimeSpan:
    ended = round(end.timestamp() * 1000)
    return replies.TimeSpan(started_at_ms=ended - duration_ms, ended_at_ms=ended)


def _content(message: Message) -> Content:
    if not message.images:
        return message.content
    sources = (
        InlineSource.model_validate({"kind": "base64", "data": i.data, "mime": i.media_type})
        for i in message.images
    )
    images = (ImagePart(type="image", source=source) for source in sources)
    return [TextPart(type="text", text=message.content), *images]


def _meta(message: Message) -> replies.Meta:
    input_tokens = message.input_tokens
    output_tokens = message.output_tokens
    stop = STOP_REASONS.get(message.stop_reason, "unknown")
    return replies.Meta(
        model=message.model,
        stop="tool_calls" if message.tool_calls else stop,
        usage=replies.WireUsage(
            input=input_tokens, output=output_tokens, total=input_tokens + output_tokens
        ),
        interrupted="cancelled" in (message.stop_reason, message.status),
    )

"""The one stream that every front end and recorder subscribes to.

A turn is `TurnStartEvent`; for each reply `RequestEvent`, its thinking, its content and
`UsageEvent`; for each call `ToolCallEvent`, then as they apply `ToolContentEvent`,
`ApprovalRequestEvent` and `ToolStartEvent`, then `ToolResultEvent`; and `TurnEndEvent`, always.
"""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from functools import partial
from typing import Any, ClassVar

from yoker.cards import CardKind, ChangedFile, ColorSpan, PlanStep
from yoker.messages import CallStatus, StopReason
from yoker.record import Record
from yoker.usage import NO_USAGE, Usage


class EventType(StrEnum):
    SESSION_START = auto()
    SESSION_END = auto()
    SETTINGS = auto()
    TURN_START = auto()
    TURN_END = auto()
    THINKING_START = auto()
    THINKING_CHUNK = auto()
    THINKING_END = auto()
    CONTENT_START = auto()
    CONTENT_CHUNK = auto()
    CONTENT_END = auto()
    USAGE = auto()
    COST = auto()
    TOOL_CALL = auto()
    TOOL_CONTENT = auto()
    APPROVAL_REQUEST = auto()
    TOOL_START = auto()
    TOOL_PROGRESS = auto()
    TOOL_RESULT = auto()
    SUBAGENT = auto()
    REQUEST = auto()
    RETRY = auto()
    REPLY_RESET = auto()
    STEER = auto()
    COMPACTION = auto()
    ACTIVITY = auto()
    PROGRESS = auto()
    QUEUE = auto()
    PROMPTS = auto()
    JOBS = auto()
    UNDONE = auto()
    COMMAND = auto()
    NOTICE = auto()
    ERROR = auto()


class Event(Record):
    """Something that has happened in a session."""

    type: ClassVar[EventType]
    timestamp: datetime = field(
        default_factory=partial(datetime.now, UTC), kw_only=True, compare=False, repr=False
    )

    def to_dict(self) -> dict[str, Any]:
        """Return the event as JSON-ready data."""
        return {"type": self.type.value, **asdict(self), "timestamp": self.timestamp.isoformat()}


Handler = Callable[[Event], Awaitable[None] | None]
Emit = Callable[[Event], Awaitable[None]]


class SessionStartEvent(Event):
    type = EventType.SESSION_START
    session_id: str
    model: str
    thinking_enabled: bool
    config_summary: dict[str, str]


class SessionEndEvent(Event):
    type = EventType.SESSION_END
    reason: str


class SettingsEvent(Event):
    """The settings that a session now runs with. `window` is 0 until the server reports it."""

    type = EventType.SETTINGS
    model: str
    mode: str
    thinking: str
    window: int
    reasoning: str = ""
    agent: str = ""
    context_tokens: int = 0
    no_sandbox: str = ""  # This says why commands cannot be confined, if they cannot.
    mode_after_plan: str = ""  # In plan mode, an accepted plan is carried out in this one.


class TurnStartEvent(Event):
    """A message of the user's starts a turn."""

    type = EventType.TURN_START
    message: str
    index: int = 0  # This is its place among the session's messages.
    attachments: str = ""  # These are the names of the attached files.


class SteerEvent(Event):
    """A queued message joins the running turn."""

    type = EventType.STEER
    message: str
    index: int = 0
    attachments: str = ""


class RequestEvent(Event):
    """The model is being asked. Until its first chunk it is loading, or reading the prompt."""

    type = EventType.REQUEST
    model: str
    context_tokens: int
    for_summary: bool = False


class RetryEvent(Event):
    """A request has failed, and is sent again after a wait."""

    type = EventType.RETRY
    reason: str
    attempt: int
    attempts: int
    wait_seconds: float


class ReplyResetEvent(Event):
    """A retry says something else: drop the chunks of this reply that have come so far."""

    type = EventType.REPLY_RESET


class CompactionEvent(Event):
    """From here on the model gets `summary` in place of the older messages."""

    type = EventType.COMPACTION
    summary: str


class TurnEndEvent(Event):
    """A turn has ended. `prompt_eval_count` and `eval_count` are its tokens read and written."""

    type = EventType.TURN_END
    response: str
    stop_reason: StopReason = "stop"
    tool_calls_count: int = 0
    prompt_eval_count: int = 0
    eval_count: int = 0
    total_duration_ms: int = 0
    model: str = ""
    withdrawn: bool = False  # It failed before any reply, so its message left the history.
    usage: Usage = NO_USAGE  # Its subagents and summaries are included.
    # The hub counts the turn's net change.
    changed_files: int = 0
    added_lines: int = 0
    removed_lines: int = 0

    @property
    def input_tokens(self) -> int:
        return self.prompt_eval_count

    @property
    def output_tokens(self) -> int:
        return self.eval_count


class ThinkingStartEvent(Event):
    type = EventType.THINKING_START


class ThinkingChunkEvent(Event):
    type = EventType.THINKING_CHUNK
    text: str


class ThinkingEndEvent(Event):
    type = EventType.THINKING_END
    total_length: int
    duration_ms: int = 0


class ContentStartEvent(Event):
    type = EventType.CONTENT_START


class ContentChunkEvent(Event):
    type = EventType.CONTENT_CHUNK
    text: str


class ContentEndEvent(Event):
    type = EventType.CONTENT_END
    total_length: int


class UsageEvent(Event):
    """The size of one request and its reply, and the time spent writing that reply."""

    type = EventType.USAGE
    input_tokens: int
    output_tokens: int
    duration_ms: int


class CostEvent(Event):
    """What the session has taken so far. A session that costs no money has no such event."""

    type = EventType.COST
    session: Usage


class ToolCallEvent(Event):
    """A tool has been called. The call has not been checked or approved yet."""

    type = EventType.TOOL_CALL
    call_id: str
    tool_name: str
    arguments: dict[str, Any]
    by_user: bool = False  # It is a `!command`, and not the model's call.
    kind: CardKind = "other"
    subject: str = ""  # This says in one line what the call is about.
    agent: str = ""  # This names the subagent that the call starts.


class ToolContentEvent(Event):
    """Exactly what a call would do: the hunks of a unified diff, or a command as plain text."""

    type = EventType.TOOL_CONTENT
    call_id: str
    tool_name: str
    path: str
    content: str
    content_type: str = "text/x-diff"
    # These are the files of a diff. Logs of version 1.1.0 and earlier do not name them.
    files: tuple[ChangedFile, ...] = field(default=(), compare=False)


class ApprovalRequestEvent(Event):
    """A call waits for the user's decision."""

    type = EventType.APPROVAL_REQUEST
    id: str  # This identifies the request, since a subagent's call may share its id with another.
    call_id: str
    tool_name: str
    arguments: dict[str, Any]
    reason: str = ""  # This says why it asks, where the mode alone does not explain it.
    rules: tuple[str, ...] = ()  # "Always" would allow these from now on.
    editable: str = ""  # The user may rewrite this argument.
    widths: tuple[tuple[str, ...], ...] = ()  # These are `rules` and its alternatives, exact first.
    editable_text: str = ""  # If set, the user rewrites this part of `editable`, not all of it.
    place: int = 1  # The call is this one of the `count` calls of its kind in the model's reply.
    count: int = 1
    question: str = ""  # If the model has put a question, the decision's `answer` replies to it.
    choices: tuple[str, ...] = ()  # The model suggests these answers.


class ToolStartEvent(Event):
    """A call has been allowed, and starts to run."""

    type = EventType.TOOL_START
    call_id: str


class ToolProgressEvent(Event):
    """The last lines that a running call has printed. Each replaces the one before."""

    type = EventType.TOOL_PROGRESS
    call_id: str
    text: str
    skipped_lines: int = 0  # This many lines came before `text`.
    colors: tuple[ColorSpan, ...] = ()


class ToolResultEvent(Event):
    """A call has ended. `result` is the text that the model gets."""

    type = EventType.TOOL_RESULT
    call_id: str
    tool_name: str
    result: str
    status: CallStatus
    summary: str = ""
    duration_ms: int = 0
    allowed_by: str = ""
    output: str = ""  # These are the last lines that a command printed.
    error: str = ""  # This says in one line why the call failed, or was denied.
    changed: tuple[ChangedFile, ...] = ()  # These are the first files that a command changed.
    changed_count: int = 0  # This counts them all.
    skipped_lines: int = 0  # This many lines came before `output`.
    colors: tuple[ColorSpan, ...] = ()  # These are the colours of `output`.
    plan: tuple[PlanStep, ...] | None = None  # The call has made this the model's whole plan.
    findings: tuple[str, ...] = ()  # The checks of the edits so far have newly found these.

    @property
    def success(self) -> bool:
        return self.status == "done"


class QueueEvent(Event):
    """The messages that wait to be sent."""

    type = EventType.QUEUE
    waiting: tuple[str, ...]
    returned: tuple[str, ...] = ()  # A restarted daemon lost these, so their sender has them back.


class PromptsEvent(Event):
    """The MCP servers' prompts, in the form that `SessionInfo` has for those of files."""

    type = EventType.PROMPTS
    prompts: dict[str, str]
    hints: dict[str, str]


class JobInfo(Record):
    """A command that runs in the background, or has ended there."""

    id: int
    command: str
    status: str  # This is "running", "stopped", or how it ended, such as "exit 1".
    ports: tuple[int, ...] = ()


class JobsEvent(Event):
    """A background job has started or ended. `jobs` has all that still run."""

    type = EventType.JOBS
    jobs: tuple[JobInfo, ...]


class UndoneEvent(Event):
    """`turns` has all whose file changes are undone, by the `index` of their `TurnStartEvent`."""

    type = EventType.UNDONE
    turns: tuple[int, ...]


class ActivityEvent(Event):
    """What a session of the hub is busy with; "" once it is idle."""

    type = EventType.ACTIVITY
    activity: str


class ProgressEvent(Event):
    """How far a model's download has come, in bytes. `total` is 0 while it is unknown."""

    type = EventType.PROGRESS
    status: str
    done: int
    total: int


class SubagentEvent(Event):
    """An event of the subagent that a call has started."""

    type = EventType.SUBAGENT
    call_id: str
    event: Event

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"event": self.event.to_dict()}


class CommandEvent(Event):
    """What a slash command answered."""

    type = EventType.COMMAND
    command: str
    result: str


class NoticeEvent(Event):
    """A message for the user that is not part of the conversation."""

    type = EventType.NOTICE
    message: str


class ErrorEvent(Event):
    type = EventType.ERROR
    error_type: str
    message: str

    @staticmethod
    def of(error: Exception) -> "ErrorEvent":
        """Return the event that reports `error`."""
        return ErrorEvent(error.__class__.__name__, str(error))

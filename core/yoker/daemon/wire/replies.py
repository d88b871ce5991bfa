"""The frames that a yuke client gets."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, RootModel

from yoker.daemon.wire.shared import ClientInfo, Content, PermissionMode
from yoker.daemon.wire.variants import OneOf

StopReason = Literal["stop", "length", "content_filter", "tool_calls", "unknown"]
ErrorCode = Literal[
    "network", "auth", "rate_limited", "unknown_model", "max_rounds", "provider", "internal"
]


class TimeSpan(BaseModel):
    started_at_ms: int
    ended_at_ms: int


class WireToolCall(BaseModel):
    """`arguments` is a string of JSON. As an event, it says that the call now runs."""

    id: str
    name: str
    arguments: str


class WireUsage(BaseModel):
    input: int
    output: int
    total: int


class Meta(BaseModel):
    model: str
    stop: StopReason
    usage: WireUsage
    interrupted: bool


class WireMessage(BaseModel):
    id: str
    role: Literal["system", "user", "assistant", "tool"]
    content: Content
    reasoning_content: str = ""
    tool_calls: list[WireToolCall] = []
    tool_call_id: str | None = None
    meta: Meta | None = None


class WireTextDelta(BaseModel):
    """`id` is that of the message being written."""

    id: str
    delta: str


class ReasoningDelta(WireTextDelta):
    pass


class ReasoningDone(BaseModel):
    id: str
    span: TimeSpan


class AssistantMessage(RootModel[WireMessage]):
    """The whole message, which takes the place of its deltas."""


class WireToolResult(BaseModel):
    name: str
    message: WireMessage


class Done(BaseModel):
    stop_reason: StopReason
    rounds: int


AgentEvent = Annotated[
    WireTextDelta
    | ReasoningDelta
    | ReasoningDone
    | AssistantMessage
    | WireToolCall
    | WireToolResult
    | Done,
    OneOf,
]


class WireAgent(RootModel[AgentEvent]):
    root: AgentEvent


class UserMessage(BaseModel):
    client: ClientInfo
    message: WireMessage


class RequestPermission(RootModel[WireToolCall]):
    """Settled by the `ToolCall` or `ToolResult` with this id."""


class ModelChanged(RootModel[str]):
    pass


class ReasoningChanged(RootModel[str]):
    pass


class PermissionModeChanged(RootModel[PermissionMode]):
    pass


class MaxRoundsChanged(RootModel[int | None]):
    pass


class Queued(BaseModel):
    id: str
    position: int


class QueueCanceled(BaseModel):
    id: str


class Canceled(BaseModel):
    timing: TimeSpan


class Error(BaseModel):
    code: ErrorCode
    message: str
    timing: TimeSpan


class Ok(BaseModel):
    value: Any
    output: str


class Err(BaseModel):
    message: str


class EvalResult(BaseModel):
    id: str
    outcome: Annotated[Ok | Err, OneOf]


SessionEvent = Annotated[
    UserMessage
    | WireAgent
    | RequestPermission
    | ModelChanged
    | ReasoningChanged
    | PermissionModeChanged
    | MaxRoundsChanged
    | Queued
    | QueueCanceled
    | Canceled
    | Error
    | EvalResult,
    OneOf,
]


class WireSession(BaseModel):
    """`seq` rises with each stored message, so the deltas of one reply share it."""

    id: str
    seq: int
    event: SessionEvent


class WorkspaceInfo(BaseModel):
    id: str
    root: str
    title: str


class WireSessionInfo(BaseModel):
    id: str
    workspace: str
    title: str
    model: str
    reasoning: str
    permission: PermissionMode
    message_count: int
    created_by: ClientInfo


class WorkspaceCreated(RootModel[WorkspaceInfo]):
    pass


class WorkspaceRemoved(RootModel[str]):
    pass


class SessionCreated(RootModel[WireSessionInfo]):
    pass


class SessionUpdated(RootModel[WireSessionInfo]):
    pass


class SessionRemoved(RootModel[str]):
    pass


DaemonEvent = Annotated[
    WorkspaceCreated
    | WorkspaceRemoved
    | SessionCreated
    | SessionUpdated
    | SessionRemoved
    | WireSession,
    OneOf,
]


class WireEvent(BaseModel):
    event: DaemonEvent


class WireModelInfo(BaseModel):
    name: str
    protocol: str
    reasoning_levels: list[str]


class Hello(BaseModel):
    workspaces: list[WorkspaceInfo]
    sessions: list[WireSessionInfo]
    models: list[WireModelInfo]
    profiles: list[str]


class WireHistory(BaseModel):
    session: str
    messages: list[WireMessage]
    seq: int


class Profiles(BaseModel):
    profiles: list[str]


class Folder(BaseModel):
    name: str
    path: str
    is_git_repo: bool


class DirListing(BaseModel):
    path: str
    parent: str | None
    entries: list[Folder]


class Fault(BaseModel):
    """A frame could not be read or carried out. The connection goes on."""

    message: str
    session: str | None = None


ServerMessage = Annotated[Hello | WireHistory | WireEvent | Profiles | DirListing | Fault, OneOf]

"""What a front end can ask of the hub. Commands and their answers are plain data."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from yoker.agent import Decision
from yoker.config.settings import Withheld
from yoker.providers import ModelInfo

Answer = TypeVar("Answer")


class Command(Generic[Answer]):
    pass


@dataclass(frozen=True)
class SessionInfo:
    id: str
    workspace: str
    branch: str
    is_saved: bool
    withheld: Withheld | None
    agents: dict[str, str] = field(default_factory=dict)  # names and descriptions
    skills: dict[str, str] = field(default_factory=dict)
    title: str = ""  # the user's own, if any
    was_open: bool = False  # for another front end, which it is now shared with


@dataclass(frozen=True)
class ToolInfo:
    name: str
    description: str
    access: (
        str  # "runs", "asks" or "refused", in the present mode; a server is "starting" or "failed"
    )


@dataclass(frozen=True)
class NewSession(Command[SessionInfo]):
    """With the id of a saved session of this workspace, this goes on with it."""

    session: str = "auto"


@dataclass(frozen=True)
class ResumeSession(Command[SessionInfo]):
    """Its history arrives as events. No id means the latest; `fork` goes on in a copy."""

    session: str = ""
    fork: bool = False


@dataclass(frozen=True)
class SessionCommand(Command[Answer]):
    """A command for one open session."""

    session: str


@dataclass(frozen=True)
class CloseSession(SessionCommand[None]):
    pass


@dataclass(frozen=True)
class Prompt(SessionCommand[None]):
    """Starts a turn, or queues for the next round of the one that runs.

    With no text, it sends what is queued. With `attach`, `@path` brings that file along.
    `piped` follows the text, and attaches nothing: it may be anybody's.
    """

    text: str
    attach: bool = False
    piped: str = ""


@dataclass(frozen=True)
class Withdraw(SessionCommand[str]):
    """Takes the last message out of the queue, and answers with its text."""


@dataclass(frozen=True)
class RunShell(SessionCommand[None]):
    """The user's own command. The model hears of it with the next message."""

    command: str


@dataclass(frozen=True)
class Evaluate(SessionCommand[tuple[Any, str]]):
    """Runs Lua in the session's VM, if its script allows that. Answers with value and output."""

    code: str


@dataclass(frozen=True)
class Stop(SessionCommand[None]):
    pass


@dataclass(frozen=True)
class Decide(SessionCommand[None]):
    """Answers an `ApprovalRequestEvent`. The first answer counts."""

    question: str
    decision: Decision


@dataclass(frozen=True)
class Configure(SessionCommand[None]):
    """Changes the settings that are given. With none, it asks the server about the model."""

    model: str = ""
    mode: str = ""
    thinking: str = ""
    reasoning: str = ""
    agent: str = ""  # "default" is the one without a definition


@dataclass(frozen=True)
class ListModels(SessionCommand[list[str]]):
    pass


@dataclass(frozen=True)
class DescribeModel(SessionCommand[ModelInfo]):
    model: str


@dataclass(frozen=True)
class ListTools(SessionCommand[list[ToolInfo]]):
    pass


@dataclass(frozen=True)
class Trust(SessionCommand[SessionInfo]):
    """Says yes to the session's `withheld` settings, and starts it again with them."""


@dataclass(frozen=True)
class ListFiles(SessionCommand[list[str]]):
    """The workspace's files that are neither ignored nor secret."""


@dataclass(frozen=True)
class DescribeContext(SessionCommand[dict[str, int]]):
    """The tokens that each kind of content takes of the window."""


@dataclass(frozen=True)
class DraftSummary(SessionCommand[str]):
    """Has the model write a summary, and changes nothing. "" if it was stopped."""


@dataclass(frozen=True)
class Compact(SessionCommand[None]):
    summary: str


@dataclass(frozen=True)
class ListRules(SessionCommand[dict[str, str]]):
    """Each rule in force, and its kind: "kept" by "always", or the config's "allow" or "deny"."""


@dataclass(frozen=True)
class RemoveRule(SessionCommand[None]):
    rule: str


@dataclass(frozen=True)
class FileDiff:
    path: str
    diff: str
    remark: str = ""
    is_clash: bool = False


@dataclass(frozen=True)
class Reversal:
    """What to take back: the last turn's edits, the last undo, all since a message, or a file."""

    kind: Literal["undo", "redo", "since", "file"]
    message: int = 0
    path: str = ""
    hunks: tuple[int, ...] | None = None  # of its net diff; None is all


@dataclass(frozen=True)
class Preview:
    files: list[FileDiff]
    cannot_undo: list[str]
    digest: str


@dataclass(frozen=True)
class PreviewReversal(SessionCommand[Preview]):
    reversal: Reversal


@dataclass(frozen=True)
class Reverse(SessionCommand[None]):
    """Does what the preview with this digest showed, or else nothing."""

    reversal: Reversal
    digest: str


@dataclass(frozen=True)
class NetChanges(SessionCommand[list[FileDiff]]):
    """What the session has done to each file, all in all."""


@dataclass(frozen=True)
class Rewind(SessionCommand[None]):
    """Takes the conversation back to just before a message. The history is sent anew."""

    message: int


@dataclass(frozen=True)
class Fork(SessionCommand[SessionInfo]):
    """Opens a copy of the session, up to just before a message or else whole."""

    message: int | None = None


@dataclass(frozen=True)
class DescribeConfig(SessionCommand[str]):
    """The settings that differ from the defaults, a line each, with keys masked."""


@dataclass(frozen=True)
class SaveKey(SessionCommand[None]):
    """Tries a key and, if it works, keeps it for new sessions."""

    provider: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class DownloadSize(SessionCommand[tuple[str, int]]):
    """The file that a model of the built-in engine needs, and its bytes."""

    model: str


@dataclass(frozen=True)
class FetchModel(SessionCommand[None]):
    """Pulls `ollama/NAME` or downloads `local/NAME`, then switches to it. `Stop` pauses it."""

    model: str

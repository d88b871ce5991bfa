"""What a front end can ask of the hub. Commands and their answers are plain data."""

from dataclasses import field
from typing import Any, ClassVar, Generic, Literal, TypeVar

from yoker.approvals import Decision
from yoker.cards import ChangedFile
from yoker.config.project import Withheld
from yoker.events import JobInfo
from yoker.hub.rights import Right
from yoker.messages import Image
from yoker.model_info import ModelInfo
from yoker.record import Record
from yoker.settings import SessionSettings
from yoker.usage import Usage

Answer = TypeVar("Answer")


class Command(Record, Generic[Answer]):
    """A request to the hub. A subclass declares its `right`, or is refused under a ceiling."""

    right: ClassVar[Right | None] = None

    def needed_right(self) -> Right | None:
        """Return the right that this command needs. Its arguments may call for a higher one."""
        return self.right


class SessionInfo(Record):
    """Describes a session that has just been opened."""

    id: str
    workspace: str
    branch: str
    is_saved: bool
    withheld: Withheld | None
    # These two map names to descriptions.
    agents: dict[str, str] = field(default_factory=dict)
    skills: dict[str, str] = field(default_factory=dict)
    title: str = ""  # This is empty unless the user has named the session.
    was_open: bool = False  # Another front end had it open, and now shares it.
    project: str = ""  # If the workspace is a worktree, this is the user's own folder.
    # These map the names of prompt commands to descriptions, and any name to its arguments.
    prompts: dict[str, str] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    servers: tuple[str, ...] = ()  # A `Prompt` of `/server:name` runs that MCP server's prompt.
    aliases: dict[str, str] = field(default_factory=dict)  # A skill may have a second name.


class ToolInfo(Record):
    """Describes a tool, or an MCP server that has no tools yet."""

    name: str
    description: str
    # A tool "runs", "asks" or is "refused" in this mode. A server is "starting" or "failed".
    access: str


class NewSession(Command[SessionInfo]):
    """Opens a new session, or the saved session of this workspace that has this id.

    `settings` outrank the flags, and those that were saved. With `worktree`, a new session works
    in a git worktree of its own, which is named after the first words of `topic`.
    """

    right = Right.CONVERSE

    session: str = "auto"
    settings: SessionSettings | None = None
    worktree: bool = False
    topic: str = ""

    def needed_right(self) -> Right | None:
        return Right.WRITE if self.worktree else self.right


class ResumeSession(Command[SessionInfo]):
    """Opens a saved session, whose history arrives as events.

    No id means the latest. With `fork`, the session goes on in a copy.
    """

    right = Right.CONVERSE

    session: str = ""
    fork: bool = False
    settings: SessionSettings | None = None


class SessionCommand(Command[Answer]):
    """A command for one open session."""

    session: str


class CloseSession(SessionCommand[None]):
    """Stops the session's work, and closes it."""

    right = Right.CONVERSE


class Prompt(SessionCommand[None]):
    """Starts a turn, or queues for the next round of the one that runs.

    With no text, it sends what is queued. With `attach`, `@path` brings that file along.
    `piped` follows the text, and attaches nothing: it may be anybody's.
    `images` go with the text; the hub checks and scales them, whatever type they claim.
    """

    right = Right.CONVERSE

    text: str
    attach: bool = False
    piped: str = ""
    images: tuple[Image, ...] = ()
    files: tuple[tuple[str, str], ...] = ()  # Each is the name and the text of a file to attach.


class Withdraw(SessionCommand[str]):
    """Takes the last message out of the queue, and answers with its text."""

    right = Right.CONVERSE


class RunShell(SessionCommand[None]):
    """Runs the user's own command. The model gets its result with the next message."""

    right = Right.UNRESTRICTED

    command: str


class Evaluate(SessionCommand[tuple[Any, str]]):
    """Runs Lua in the session's VM, if its script allows that. Answers with value and output."""

    right = Right.UNRESTRICTED

    code: str


class WarmUp(SessionCommand[None]):
    """Says that a `Prompt` is being written, so that a local model and the snapshot get ready."""

    right = Right.CONVERSE


class Stop(SessionCommand[None]):
    """Stops what the session is busy with. Queued messages wait for the next `Prompt`."""

    right = Right.CONVERSE


class Decide(SessionCommand[None]):
    """Answers an `ApprovalRequestEvent`. The first answer counts."""

    right = Right.CONVERSE

    question: str
    decision: Decision


class Configure(SessionCommand[None]):
    """Changes all the settings that are given, or none. Without any, it checks the model."""

    right = Right.CONVERSE

    model: str = ""
    mode: str = ""
    thinking: str = ""
    reasoning: str = ""
    agent: str = ""  # "default" is the agent without a definition.
    system: str = ""
    max_rounds: int = 0
    max_cost: float = 0
    folders: tuple[str, ...] = ()  # These are added to the folders that the tools may work in.


class ListModels(SessionCommand[list[str]]):
    """Lists the names of the models that can be chosen."""

    right = Right.CONVERSE


class DescribeModel(SessionCommand[ModelInfo]):
    """Describes a model, without switching to it."""

    right = Right.CONVERSE

    model: str


class ListTools(SessionCommand[list[ToolInfo]]):
    """Lists the tools that the next turn will be offered."""

    right = Right.CONVERSE


class Trust(SessionCommand[SessionInfo]):
    """Trusts the session's `withheld` settings, and starts it again with them."""

    right = Right.UNRESTRICTED


class ListFiles(SessionCommand[list[str]]):
    """Lists the workspace's files that are neither ignored nor secret, and MCP resources."""

    right = Right.CONVERSE

    top_only: bool = False  # This gives only files and folders at the top, and is far quicker.


class DescribeContext(SessionCommand[dict[str, int]]):
    """Counts the tokens that each kind of content takes of the window."""

    right = Right.CONVERSE


class CostReport(Record):
    """What a session's last turn and the session have taken, and all sessions on recent days."""

    turn: Usage
    session: Usage
    days: dict[str, Usage]  # The keys are ISO dates, today's first.
    limit: float | None


class DescribeCost(SessionCommand[CostReport]):
    """Answers with the tokens and the money that have been spent."""

    right = Right.CONVERSE


class LoadedFiles(Record):
    """Lists what a session has taken from the files that users write, and what it has not."""

    instructions: list[str]
    # These three map each folder to the names that came from it.
    skills: dict[str, list[str]]
    agents: dict[str, list[str]]
    commands: dict[str, list[str]]
    remarks: list[str]


class ListLoadedFiles(SessionCommand[LoadedFiles]):
    """Lists the instructions, skills, agents and prompt commands in force."""

    right = Right.CONVERSE


class DraftSummary(SessionCommand[str]):
    """Has the model write a summary, and changes nothing. The answer is empty if stopped."""

    right = Right.CONVERSE


class Compact(SessionCommand[None]):
    """Gives the model `summary` in place of the conversation so far."""

    right = Right.CONVERSE

    summary: str


class ListRules(SessionCommand[dict[str, str]]):
    """Lists each rule with its kind: "kept" by "always", or the config's "allow" or "deny"."""

    right = Right.CONVERSE


class RemoveRule(SessionCommand[None]):
    """Removes a rule that "always" has kept."""

    right = Right.CONVERSE

    rule: str


class ListJobs(SessionCommand[list[JobInfo]]):
    """Lists the session's background jobs, those that have ended too."""

    right = Right.CONVERSE


class ReadJob(SessionCommand[str]):
    """Answers with the last of a job's output."""

    right = Right.CONVERSE

    job: int


class StopJob(SessionCommand[None]):
    """Ends a job, and all that it started."""

    right = Right.CONVERSE

    job: int


class Background(SessionCommand[bool]):
    """Makes the command that runs now a background job. Answers whether there was one."""

    right = Right.CONVERSE


class FileDiff(Record):
    """The change to one file. If `is_clash`, `remark` says why it cannot be made."""

    path: str
    diff: str
    remark: str = ""
    is_clash: bool = False
    is_certain: bool = True  # If not, it changed while a command ran, perhaps by another hand.
    decides_what_runs: bool = False  # It is a file such as a Makefile.


class Reversal(Record):
    """What to take back: the last turn's edits, the last undo, all since a message, or a file."""

    kind: Literal["undo", "redo", "since", "file"]
    message: int = 0
    path: str = ""
    hunks: tuple[int, ...] | None = None  # These are hunks of the file's net diff, or None for all.
    ticked: tuple[str, ...] = ()  # These uncertain files are taken back too.


class Preview(Record):
    """What a reversal would do. `Reverse` takes its `digest`."""

    files: list[FileDiff]
    cannot_undo: list[str]
    digest: str
    turn: str = ""  # These are the first words of the turn that an undo takes back.
    later_turns: int = 0  # This counts the turns after that one, which changed nothing.


class PreviewReversal(SessionCommand[Preview]):
    """Shows what a reversal would do, and changes nothing."""

    right = Right.CONVERSE

    reversal: Reversal


class Reverse(SessionCommand[str]):
    """Does what the preview with this digest showed, or else nothing. Returns a warning, or ""."""

    right = Right.WRITE

    reversal: Reversal
    digest: str


class NetChanges(SessionCommand[list[FileDiff]]):
    """Lists the net change that the session has made to each file."""

    right = Right.CONVERSE


class PreviewMerge(SessionCommand[Preview]):
    """Shows what merging the worktree, or taking the last merge back, would do to the checkout.

    The answer's `cannot_undo` has the inner repositories, which a merge leaves out.
    """

    right = Right.CONVERSE

    takes_back: bool = False


class Merge(SessionCommand[None]):
    """Does all that the `PreviewMerge` with this digest showed, or else nothing."""

    right = Right.WRITE

    digest: str
    takes_back: bool = False


class HandOverClashes(SessionCommand[str]):
    """Puts a merge's clashes into the worktree's files. Answers with a prompt to resolve them."""

    right = Right.WRITE

    digest: str


class IsMergeLast(SessionCommand[bool]):
    """Answers whether the session has merged, and has edited nothing since."""

    right = Right.CONVERSE


class FileTexts(Record):
    """Both sides of a change, whole and with secrets masked. None stands for no file."""

    path: str
    before: str | None
    after: str | None


class ReadChanges(SessionCommand[list[FileTexts]]):
    """Reads the files that an event names. It leaves out what is binary, too big or not stored."""

    right = Right.CONVERSE

    files: tuple[ChangedFile, ...]


class Rewind(SessionCommand[None]):
    """Takes the conversation back to just before a message. The history is sent anew."""

    right = Right.CONVERSE

    message: int


class Fork(SessionCommand[SessionInfo]):
    """Opens a copy of the session, up to just before a message or else whole."""

    right = Right.CONVERSE

    message: int | None = None


class DescribeConfig(SessionCommand[str]):
    """Lists the settings that differ from the defaults, a line each, with keys masked."""

    right = Right.CONVERSE


class SaveKey(SessionCommand[None]):
    """Tries a key and, if it works, keeps it for new sessions."""

    right = Right.WRITE

    provider: str
    key: str = field(repr=False)


class DownloadSize(SessionCommand[tuple[str, int]]):
    """Names the file that a model of the built-in engine needs, and its size in bytes."""

    right = Right.CONVERSE

    model: str


class FetchModel(SessionCommand[None]):
    """Pulls `ollama/NAME` or downloads `local/NAME`, then switches to it. `Stop` pauses it."""

    right = Right.WRITE

    model: str

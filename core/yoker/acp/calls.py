"""A tool call as the editor shows it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from acp import schema

from yoker import events
from yoker.acp.content import plain, text_block
from yoker.cards import CardKind, ChangedFile, OutputTail
from yoker.hub.commands import FileTexts
from yoker.messages import well_formed
from yoker.text import common_ends, counted, fenced, shortened, split_lines

Content = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)
KINDS: dict[CardKind, schema.ToolKind] = {
    "read": "read",
    "search": "search",
    "edit": "edit",
    "shell": "execute",
    "git": "execute",
    "agent": "think",
    "plan": "think",
}
MAX_SHOWN_CHARACTERS = 4_000
MAX_LINE = 2**32 - 1  # The protocol takes no higher number.


def new_call_id() -> str:
    """Return an id for a call. A model's own ids repeat, and the protocol's must not."""
    return os.urandom(8).hex()


def shown(markdown: str) -> Content:
    return schema.ContentToolCallContent(content=text_block(markdown))


@dataclass
class EditorCall:
    """Builds the updates of one call. Each has all its content, since it replaces the last."""

    event: events.ToolCallEvent
    root: Path
    within: str = ""  # This names the subagent that made the call.
    id: str = field(default_factory=new_call_id)
    proposal: list[Content] = field(default_factory=list)
    output: list[Content] = field(default_factory=list)  # It has printed this so far.

    @property
    def content(self) -> list[Content]:
        return [*self.proposal, *self.output]

    @property
    def title(self) -> str:
        event = self.event
        title = event.subject if event.kind == "shell" else f"{event.tool_name} {event.subject}"
        title = title.strip() or event.tool_name
        return well_formed(f"{self.within}: {title}" if self.within else title)

    @property
    def kind(self) -> schema.ToolKind:
        return "fetch" if self.event.tool_name == "fetch" else KINDS.get(self.event.kind, "other")

    def announced(self) -> schema.ToolCallStart:
        return schema.ToolCallStart(
            tool_call_id=self.id,
            title=self.title,
            name=self.event.tool_name,
            kind=self.kind,
            status="pending",
            locations=self._named_place(),
            raw_input=self.event.arguments,
        )

    def proposed(
        self, event: events.ToolContentEvent, texts: Sequence[FileTexts]
    ) -> schema.ToolCallProgress:
        """Show what the call would do. If a file's whole text is missing, show the hunks."""
        if event.content_type != "text/x-diff":
            self.proposal = [shown(fenced(event.content))]
        elif texts and len(texts) == len(event.files):
            self.proposal = self._diffs(texts)
        else:
            self.proposal = [shown(fenced(event.content, "diff"))]
        return schema.ToolCallProgress(
            tool_call_id=self.id, content=self.proposal, locations=self._places(texts)
        )

    def asking(self, why: str) -> schema.ToolCallUpdate:
        """Describe the call for a question, which some editors show apart from the call."""
        return schema.ToolCallUpdate(
            tool_call_id=self.id,
            title=self.title,
            kind=self.kind,
            content=[shown(plain(why)), *self.content] if why else self.content,
            raw_input=self.event.arguments,
        )

    def started(self) -> schema.ToolCallProgress:
        return schema.ToolCallProgress(
            tool_call_id=self.id, status="in_progress", content=self.content
        )

    def progressed(self, event: events.ToolProgressEvent) -> schema.ToolCallProgress:
        self.output = _output(OutputTail(event.text, event.skipped_lines))
        return schema.ToolCallProgress(tool_call_id=self.id, content=self.content)

    def ended(
        self, result: events.ToolResultEvent, texts: Sequence[FileTexts]
    ) -> schema.ToolCallProgress:
        """Show the outcome. `texts` has the files that a command changed."""
        is_unmade_edit = self.event.kind == "edit" and not result.success
        content = [] if is_unmade_edit else [*self.proposal]
        if result.output:
            content += _output(OutputTail(result.output, result.skipped_lines))
        elif result.status == "cancelled":
            content += self.output
        elif result.success and not self.proposal and result.plan is None:
            content.append(shown(fenced(shortened(result.result, MAX_SHOWN_CHARACTERS))))
        remarks = [_failure(result), *result.findings, *_other_files(result, texts)]
        if text := "\n".join(filter(None, remarks)):
            content.append(shown(plain(text)))
        return schema.ToolCallProgress(
            tool_call_id=self.id,
            status="completed" if result.success else "failed",
            content=[*content, *self._diffs(texts)],
            locations=self._places(texts),
        )

    def _named_place(self) -> list[schema.ToolCallLocation]:
        path = self.event.arguments.get("path")
        if self.event.kind not in ("read", "edit") or not isinstance(path, str):
            return []
        offset = self.event.arguments.get("offset")
        line = offset if type(offset) is int and 0 < offset <= MAX_LINE else None
        return [schema.ToolCallLocation(path=self._absolute(os.path.expanduser(path)), line=line)]

    def _places(self, texts: Sequence[FileTexts]) -> list[schema.ToolCallLocation] | None:
        places = [
            schema.ToolCallLocation(path=self._absolute(file.path), line=_first_changed_line(file))
            for file in texts
            if file.after is not None
        ]
        return places or None

    def _diffs(self, texts: Sequence[FileTexts]) -> list[Content]:
        return [
            schema.FileEditToolCallContent(
                path=self._absolute(file.path), old_text=file.before, new_text=file.after or ""
            )
            for file in texts
        ]

    def _absolute(self, path: str) -> str:
        return well_formed(os.path.normpath(self.root / path))


def certain_files(result: events.ToolResultEvent) -> tuple[ChangedFile, ...]:
    """Return the files that the command itself is known to have changed."""
    return tuple(file for file in result.changed if file.is_certain)


def _output(tail: OutputTail) -> list[Content]:
    skipped = f"… {counted(tail.skipped_lines, 'line')}\n" if tail.skipped_lines else ""
    return [shown(fenced(skipped + tail.text))] if tail.text else []


def _failure(result: events.ToolResultEvent) -> str:
    return "The turn was stopped." if result.status == "cancelled" else result.error


def _other_files(result: events.ToolResultEvent, texts: Sequence[FileTexts]) -> list[str]:
    """Return a line for each changed file that gets no diff."""
    with_diff = {file.path for file in texts}
    lines = [
        f"{file.path}: {file.change}" + ("" if file.is_certain else ", perhaps not by the command")
        for file in result.changed
        if file.path not in with_diff
    ]
    if rest := result.changed_count - len(result.changed):
        lines.append(f"And {counted(rest, 'more file')}.")
    return lines


def _first_changed_line(file: FileTexts) -> int:
    same_lines, _ = common_ends(split_lines(file.before or ""), split_lines(file.after or ""))
    return same_lines + 1

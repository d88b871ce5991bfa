"""What the model and the card are told of a command."""

import re
from collections.abc import Sequence
from dataclasses import replace

from yoker.cards import ChangedFile, one_line
from yoker.events import JobInfo
from yoker.permissions.commands import Access
from yoker.shell.job import Job
from yoker.text import list_names
from yoker.tools import ToolResult
from yoker.tools.bash import exit_result

MAX_NAMED_FILES = 10
LEAVES_A_PROCESS = re.compile(r"(?<![&>|])&[ \t]*(?:\n|$|disown)")


def ended_result(job: Job) -> ToolResult:
    """Return the result of a command that has exited, or has been stopped."""
    job.is_reported = True
    output = job.take_output()
    if job.access is not Access.UNCONFINED and LEAVES_A_PROCESS.search(job.command):
        job.notes.append("What `&` starts ends with the command. To keep it, use background=true.")
    if job.stop_cause:
        error = f"Stopped: {job.stop_cause}\n{output}".rstrip()
        result = ToolResult(False, error=error, summary="stopped", output=output)
    elif job.exit:
        result = exit_result(job.exit, output)
    else:
        result = ToolResult(
            result=f"{output}\n[Stopped.]".lstrip(), summary="stopped", output=output
        )
    result = replace(result, changed=tuple(job.changed), tail=job.card_tail)
    return with_notes(result, [*_take_notes(job), *_changed_note(job.changed)])


def running_result(job: Job, info: JobInfo, opening: str = "") -> ToolResult:
    """Return the result of a call whose command goes on in the background."""
    output = job.take_output()
    notes = _take_notes(job)
    state = f"{opening}It runs as job {job.id}{_ports(info)}."
    if hosts := job.unanswered_hosts:
        state += f" It waits to reach {', '.join(hosts)}: call jobs with its id to ask the user."
    notes.append(f"{state} Use jobs to read on, wait or stop it. You are told when it ends.")
    result = ToolResult(result=output or "[No new output.]", summary=f"job {job.id}", output=output)
    return with_notes(replace(result, tail=job.card_tail), notes)


def list_result(infos: Sequence[JobInfo]) -> ToolResult:
    lines = [f"{info.id}: {info.status}{_ports(info)}: {one_line(info.command)}" for info in infos]
    text = "\n".join(lines)
    return ToolResult(result=text or "There are no jobs.", output=text)


def with_notes(result: ToolResult, notes: Sequence[str]) -> ToolResult:
    """Return `result` with these notes for the model below its text."""
    text = "".join(f"\n[{note}]" for note in notes)
    if result.success:
        return replace(result, result=f"{result.result}{text}")
    return replace(result, error=f"{result.error}{text}")


def _take_notes(job: Job) -> list[str]:
    notes = job.notes
    job.notes = []
    return notes


def _changed_note(changed: Sequence[ChangedFile]) -> list[str]:
    if not changed:
        return []
    names = [f"{file.path} ({file.change})" for file in changed]
    return [f"Files that changed while it ran: {one_line(list_names(names, MAX_NAMED_FILES))}"]


def _ports(info: JobInfo) -> str:
    return f", listening on {', '.join(map(str, info.ports))}" if info.ports else ""

"""Reads a patch into one section for each file."""

import re
from dataclasses import dataclass, field

from yoker.errors import ToolError

BEGIN = "*** Begin Patch"
END = "*** End Patch"
END_OF_FILE = "*** End of File"
HEADER = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to):(.*)")
# This is a here-document or a code fence around the patch.
WRAPPER = re.compile(r"(?:apply_?patch\s*)?<<.*|```\w*")
LINE_NUMBERS = re.compile(r"-\d+(?:,\d+)? \+\d+(?:,\d+)? @@")
EXAMPLE = f"{BEGIN}\n*** Update File: a.py\n@@\n kept line\n-old line\n+new line\n{END}"


@dataclass
class Chunk:
    """Adjacent lines, each after its sign: " " for context, "-" or "+"."""

    anchors: list[str] = field(default_factory=list)  # These lines come somewhere above it.
    lines: list[str] = field(default_factory=list)
    ends_file: bool = False


@dataclass
class PatchSection:
    """What a patch does to one file."""

    action: str  # This is "Add", "Delete" or "Update".
    path: str
    move_to: str = ""
    added: list[str] = field(default_factory=list)  # These are the lines of a new file.
    chunks: list[Chunk] = field(default_factory=list)


def parse(patch: str) -> list[PatchSection]:
    """Return the sections of `patch`, or raise `ToolError` with the line that is wrong."""
    groups: list[tuple[PatchSection, list[str]]] = []
    for line in _body(patch):
        # Within an update, an indented header is a line of context.
        in_update = bool(groups) and groups[-1][0].action == "Update"
        header = HEADER.fullmatch(line if in_update else line.lstrip())
        if header is None:
            if line.rstrip() in (BEGIN, END):  # Two patches were sent as one.
                continue
            if groups:
                groups[-1][1].append(line)
            elif line.strip():
                raise _malformed(line, "is not under a file's header")
        elif not header[2].strip():
            raise _malformed(line, "names no file")
        elif header[1] != "Move to":
            groups.append((PatchSection(header[1].removesuffix(" File"), header[2].strip()), []))
        elif in_update and not groups[-1][0].move_to:
            groups[-1][0].move_to = header[2].strip()
        else:
            raise _malformed(line, "must follow an Update File line")
    if not groups:
        raise ToolError(f"The patch names no file. Write it like this:\n{EXAMPLE}")
    for section, lines in groups:
        _fill(section, lines)
    return [section for section, _ in groups]


def named_paths(patch: str) -> list[str]:
    """Return each path in the headers of a patch that may be malformed, once."""
    headers = filter(None, map(HEADER.fullmatch, patch.split("\n")))
    return list(dict.fromkeys(header[2].strip() for header in headers))


def _body(patch: str) -> list[str]:
    """Return the lines between the two markers."""
    lines = patch.replace("\r\n", "\n").strip().split("\n")
    if WRAPPER.fullmatch(lines[0].strip()):
        lines = "\n".join(lines[1:-1]).strip().split("\n")
    if lines[0].strip() != BEGIN:
        raise ToolError(f"A patch starts with the line {BEGIN}. Write it like this:\n{EXAMPLE}")
    # Without its end, a patch may have been cut off. Models do add a sign to that line.
    if lines[-1].strip().removeprefix("+") != END:
        raise ToolError(f"A patch ends with the line {END}. Send all of it again.")
    return lines[1:-1]


def _fill(section: PatchSection, lines: list[str]) -> None:
    while lines and not lines[-1]:
        lines.pop()
    if section.action == "Update":
        section.chunks = _chunks(lines)
        if not (section.chunks or section.move_to):
            raise ToolError(f"The update of {section.path} has no lines. An example:\n{EXAMPLE}")
    elif section.action == "Add":
        for line in lines:
            if line.startswith("+") or not line:
                section.added.append(line[1:])
            elif line.strip() not in (END_OF_FILE, "@@"):
                raise _malformed(line, "is in a new file, so it must start with +")
    elif stray := [line for line in lines if line.strip() and line[0] not in "-@"]:
        raise _malformed(stray[0], "follows Delete File, which takes no lines")


def _chunks(lines: list[str]) -> list[Chunk]:
    chunks = [Chunk()]
    for line in lines:
        if line.startswith("@@"):
            if chunks[-1].lines:
                chunks.append(Chunk())
            anchor = line[2:].strip()
            # What follows the numbers of a unified diff is often cut short, so it is no anchor.
            if anchor.strip("@ ") and not LINE_NUMBERS.match(anchor):
                chunks[-1].anchors.append(anchor.removesuffix(" @@"))
        elif line.rstrip() == END_OF_FILE:
            chunks[-1].ends_file = True
            chunks.append(Chunk())
        elif line.startswith((" ", "-", "+")):
            chunks[-1].lines.append(line)
        elif not line:
            if chunks[-1].lines:
                chunks[-1].lines.append(" ")
        elif not line.startswith("\\ No newline"):
            raise _malformed(line, "must start with a space, - or +")
    return [chunk for chunk in chunks if chunk.lines]


def _malformed(line: str, problem: str) -> ToolError:
    return ToolError(f"The line {line[:200]!r} {problem}. Nothing was changed. Send it again.")

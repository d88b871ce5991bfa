"""Keeps secrets out of git's output. Each version of a file is judged by what it held then."""

import asyncio
import re
from collections.abc import Iterable

from yoker.secrets.detector import is_key
from yoker.secrets.masking import Masker
from yoker.text import decode, encode, split_lines
from yoker.tools.excerpts import masker_for_data, masker_for_file
from yoker.tools.git.repository import Repository

MAX_JUDGED_BYTES = 1_000_000  # No larger file is a key as a whole.
MAX_TITLE_BYTES = 80  # Git cuts the line that it quotes after `@@` here.
FILE_HEADER = re.compile(r'diff (?:--git "?a/(.*?)"? "?b/\1"?|--(?:cc|combined) "?(.*?)"?)\n')
BLOBS = re.compile(r"^index ([0-9a-f,]+)\.\.([0-9a-f]+)", re.MULTILINE)


async def judge_blobs(repository: Repository, names: Iterable[str]) -> tuple[set[str], Masker]:
    """Return the blobs that are keys as a whole, and a masker for the keys within the others."""
    keys = set()
    masker = repository.context.masker

    def judge(blobs: dict[str, bytes]) -> None:
        nonlocal masker
        for name, data in blobs.items():
            if is_key(data):
                keys.add(name)
            masker = masker_for_data(masker, data)

    async for blobs in repository.read_blobs(names, MAX_JUDGED_BYTES):
        await asyncio.to_thread(judge, blobs)
    return keys, masker


async def without_secrets(repository: Repository, patch: str) -> str:
    """Return `patch` without the hunks of files that may not be shown, and with keys masked."""
    named = (name for header in BLOBS.finditer(patch) for name in _blobs(header))
    keys, masker = await judge_blobs(repository, named)
    return await asyncio.to_thread(_filtered, repository, patch, keys, masker)


def _blobs(header: re.Match[str]) -> list[str]:
    return [*header[1].split(","), header[2]]


def _filtered(repository: Repository, patch: str, keys: set[str], masker: Masker) -> str:
    workspace = repository.context.workspace
    names = {line: _name_in(repository, line) for line in re.findall(r"(?m)^diff --.*\n", patch)}
    shown = {name for name in set(names.values()) if name and workspace.may_show(name)}
    for name in shown:  # The work tree's side of a diff is no blob yet.
        masker = masker_for_file(masker, workspace.root / name)
    kept = []
    may_show = False
    is_dropping = False
    for line in split_lines(patch):
        if line.startswith("diff --"):
            may_show = names.get(line) in shown
        elif (header := BLOBS.match(line)) and keys.intersection(_blobs(header)):
            may_show = False
        if not line.startswith(("@", "+", "-", " ", "\\")):
            is_dropping = False
        elif line.startswith("@@") and not may_show and not is_dropping:
            is_dropping = True
            kept.append("[This file's lines may not be shown.]\n")
        if not is_dropping:
            kept.append(_without_cut_title(line) if line.startswith("@@") else line)
    return masker.mask("".join(kept))


def _without_cut_title(line: str) -> str:
    """Drop the last word of a hunk's title if git has cut it. Half a key cannot be recognised."""
    title = line.partition("@@ ")[2].partition("@@ ")[2]
    if len(encode(title)) < MAX_TITLE_BYTES:
        return line
    return line.rpartition(" ")[0] + "\n"


def _name_in(repository: Repository, header: str) -> str:
    if not (found := FILE_HEADER.fullmatch(header)):
        return ""
    # The header of a merge names its file from the top of the repository.
    quoted = found[1] or found[2].removeprefix(repository.prefix)
    return decode(encode(quoted).decode("unicode_escape").encode("latin-1"))

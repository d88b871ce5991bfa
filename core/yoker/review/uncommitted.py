"""Compares the workspace with git's last commit, whoever made the changes."""

import asyncio
import os
from dataclasses import replace
from typing import NamedTuple

from yoker.errors import ValidationError
from yoker.files import repository_root
from yoker.secrets.detector import is_key
from yoker.text import MAX_EDIT_BYTES
from yoker.tools.context import ToolContext
from yoker.tools.git.repository import Repository
from yoker.undo.diffs import MAX_DIFF_BYTES
from yoker.undo.file_plans import Disk, FilePlan
from yoker.undo.versions import LINK, UNSAVED, Version, content_name

SUBMODULE = "160000"
SYMLINK = "120000"
ABSENT = "000000"
EXECUTABLE = "100755"


class Changed(NamedTuple):
    """A file that may differ from the last commit, with its mode and its blob there."""

    mode: str = ABSENT
    blob: str = ""


class Uncommitted(NamedTuple):
    files: dict[str, Changed]
    left_out: list[str]  # These are secrets, and other repositories.
    untracked: set[str]


async def open_repository(context: ToolContext) -> Repository:
    root = context.workspace.root
    if not (repository_root(root) / ".git").exists():
        raise ValidationError("This folder is not in a git repository. Run `git init` to make one.")
    return await Repository.open(context)


async def list_uncommitted(repository: Repository) -> Uncommitted:
    """List the workspace's changed and new files. The user's index is only read."""
    head = await repository.run("rev-parse", "--verify", "--quiet", "HEAD")
    base = head.out.strip() or await repository.ask("hash-object", "-t", "tree", "--stdin")
    async with repository.index_copy() as variables:
        reply = await repository.run(
            *("diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--relative"),
            *("--ignore-submodules=all", base, "--"),
            variables=variables,
        )
    if reply.is_cut or not reply.succeeded:
        cause = reply.errors.strip() or "There are too many."
        raise ValidationError(f"git cannot list the changed files. {cause}")
    listed = reply.out.split("\0")[:-1]
    untracked = await repository.names("ls-files", "-z", "--others", "--exclude-standard")
    files = dict.fromkeys(untracked, Changed())
    for entry, path in zip(listed[::2], listed[1::2], strict=True):
        mode, _, blob, *_ = entry.removeprefix(":").split()
        files[path] = Changed(mode, "" if mode == ABSENT else blob)
    is_secret = repository.context.workspace.is_secret

    def is_left_out(path: str) -> bool:
        return path.endswith("/") or files[path].mode == SUBMODULE or is_secret(path)

    left_out = await asyncio.to_thread(lambda: set(filter(is_left_out, files)))
    kept = {path: files[path] for path in sorted(files.keys() - left_out)}
    return Uncommitted(kept, sorted(left_out), set(untracked))


async def uncommitted_changes(repository: Repository) -> tuple[list[FilePlan], list[str]]:
    """Return the plans that would bring back the last commit, and the paths that are left out."""
    files, left_out, _ = await list_uncommitted(repository)
    filtered = await _filtered(repository, list(files))
    blobs: dict[str, bytes] = {}
    keys = set()
    room = MAX_DIFF_BYTES
    names = (file.blob for file in files.values() if file.blob)
    async for batch in repository.read_blobs(names, MAX_EDIT_BYTES):
        for name, data in batch.items():
            if is_key(data):
                keys.add(name)
            elif len(data) <= room:
                blobs[name] = data
                room -= len(data)
    left_out += [path for path, file in files.items() if file.blob in keys]
    files = {path: file for path, file in files.items() if file.blob not in keys}
    disk = Disk(repository.context.workspace.root)

    def plan_all() -> list[FilePlan]:
        plans = (
            _plan(path, file, None if path in filtered else blobs.get(file.blob), disk)
            for path, file in files.items()
        )
        return [plan for plan in plans if plan.clash or plan.now != plan.then]

    return await asyncio.to_thread(plan_all), left_out


def _plan(path: str, file: Changed, old: bytes | None, disk: Disk) -> FilePlan:
    try:
        now, data = disk.read(path)
    except OSError as error:
        return FilePlan(path, Version(), Version(), clash=f"It cannot be read: {error.strerror}.")
    plan = FilePlan(path, now, Version())
    if not file.blob:
        return plan
    if old is None:
        return replace(plan, then=Version(UNSAVED + file.blob))
    if file.mode == SYMLINK:
        return replace(plan, then=Version(LINK + os.fsdecode(old)))
    # Git may check a file out with CRLF, and store it without.
    is_all_crlf = data and data.count(b"\r\n") == data.count(b"\n") > 0
    if is_all_crlf and b"\r" not in old and b"\0" not in old:
        converted = old.replace(b"\n", b"\r\n")
        old = old if converted == data else converted
    # Git knows no more of a mode than whether the file is executable.
    mode = now.mode if now.is_file else 0o644
    if bool(mode & 0o100) != (file.mode == EXECUTABLE):
        mode = mode | (mode & 0o444) >> 2 if file.mode == EXECUTABLE else mode & ~0o111
    return replace(plan, then=Version(content_name(old), mode), merged=old)


async def _filtered(repository: Repository, paths: list[str]) -> set[str]:
    """Return the paths whose blobs do not hold the file itself, as with git-lfs."""
    names = "".join(f"{path}\0" for path in paths)
    reply = await repository.run("check-attr", "-z", "--stdin", "filter", stdin=names)
    fields = reply.out.split("\0")
    answers = zip(fields[::3], fields[2::3], strict=False)
    return {path for path, value in answers if value not in ("unspecified", "unset")}

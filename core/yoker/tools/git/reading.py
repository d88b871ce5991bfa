"""The git operations that only read, and return no line of a file that the guard hides."""

import asyncio
import os
import re
from dataclasses import replace

from yoker.errors import PermissionViolationError, ToolError
from yoker.text import counted, list_names
from yoker.tools.context import ToolContext
from yoker.tools.git.arguments import GitArguments
from yoker.tools.git.paths import name_of, pathspec
from yoker.tools.git.repository import GitReply, Repository
from yoker.tools.git.secrets import judge_blobs, without_secrets
from yoker.tools.schema import ToolResult

MAX_NAMED_FILES = 5
# With these a patch starts no program, and names one file in each header, in a known way.
PLAIN_PATCH = (
    *("--submodule=short", "--no-ext-diff", "--no-textconv", "--no-color"),
    *("--no-renames", "--relative", "--src-prefix=a/", "--dst-prefix=b/"),
)
NAMED_FORMATS = ("", "oneline", "short", "medium", "full", "fuller", "reference", "raw")


async def run_reading(context: ToolContext, arguments: GitArguments) -> ToolResult:
    """Run an operation that only reads, and return its output with any notes."""
    repository = await Repository.open(context)
    notes = []
    sees_files = arguments.operation in ("status", "diff")
    if sees_files and not await repository.skip_submodule_filters():
        arguments = replace(arguments, options=["--ignore-submodules=dirty", *arguments.options])
        notes.append("[Edits inside submodules are left out: one is not set up as usual.]")
    reply = await _read(repository, arguments)
    if not reply.succeeded and not reply.is_cut:
        return ToolResult(False, error=repository.for_model(reply.errors or reply.out))
    if sees_files and reply.out:
        notes += await _note_on_filters(repository)
    if reply.is_cut:
        notes.append("[Stopped after 10 MB. Ask for less.]")
    text = "\n".join([reply.out, *notes])
    shown = await asyncio.to_thread(repository.for_model, text)
    return ToolResult(result=shown or "[No output.]", summary=counted(text.count("\n"), "line"))


async def _note_on_filters(repository: Repository) -> list[str]:
    """Return a note on the files that may only seem changed, since their filter was not run."""
    if not repository.skipped_filters:
        return []
    changed = await repository.run("ls-files", "--modified", "-z")
    reply = await repository.run("check-attr", "--stdin", "-z", "filter", stdin=changed.out)
    fields = reply.out.split("\0")
    pairs = zip(fields[::3], fields[2::3], strict=False)
    names = [name for name, used in pairs if used in repository.skipped_filters]
    if not names:
        return []
    listed = list_names(names, MAX_NAMED_FILES)
    return [
        f"[These may be unchanged: {listed}. A read runs no filter that the repository's "
        "config names. To be sure, run git with bash.]"
    ]


async def _read(repository: Repository, arguments: GitArguments) -> GitReply:
    operation = arguments.operation
    options = arguments.options
    words = arguments.words
    if operation == "branch":
        if words and "--list" not in options:
            raise ToolError("branch only lists. To make or change a branch, use bash.")
        listing = [] if "--show-current" in options else ["--list"]
        return await repository.run("branch", *listing, *options, *words)
    if operation == "status":
        paths = await _pathspecs(repository, words + arguments.paths)
        return await repository.run("status", *options, "--", *paths)
    if operation == "show" and len(words) == 1 and re.match(r"[^:{]*(\{.*\})?:(?!/)", words[0]):
        return await _show_file(repository, words[0])
    return await _read_history(repository, arguments)


async def _show_file(repository: Repository, written: str) -> GitReply:
    revision, _, name = written.rpartition(":")
    path = await name_of(repository, name)
    refusal = PermissionViolationError(f"{name} may not be shown. Ask the user instead.")
    if not repository.context.workspace.may_show(path):
        raise refusal
    if revision:  # Without one, it is the staged file.
        revision = await repository.ask("rev-parse", "--verify", f"{revision}^{{commit}}")
    blob = await repository.ask("rev-parse", f"{revision}:./{path}")
    keys, _ = await judge_blobs(repository, [blob])
    if keys:
        raise refusal
    return await repository.run("cat-file", "blob", blob)


async def _read_history(repository: Repository, arguments: GitArguments) -> GitReply:
    options = list(map(_with_whole_lines, arguments.options))
    if "--graph" in options and ("--patch" in options or arguments.values("--unified")):
        raise ToolError("Use --graph or --patch, but not both.")
    revisions = [word for word in arguments.words if await _is_revision(repository, word)]
    paths = [word for word in arguments.words if word not in revisions]
    for word in paths:
        path = repository.context.workspace.root / await name_of(repository, word)
        if not (os.path.lexists(path) or "*" in word):
            raise ToolError(f"{word} is no commit and no file. Put a deleted file after `--`.")
    paths = await _pathspecs(repository, paths + arguments.paths)
    command = (arguments.operation, *PLAIN_PATCH, *options, *revisions, "--", *paths)
    if arguments.operation == "diff":
        async with repository.index_copy() as variables:
            reply = await repository.run(*command, variables=variables)
    else:
        reply = await repository.run(*command)
    return replace(reply, out=await without_secrets(repository, reply.out))


async def _pathspecs(repository: Repository, paths: list[str]) -> list[str]:
    specs = [await pathspec(repository, path) for path in paths]
    if not specs and repository.prefix:
        return ["."]
    return specs


async def _is_revision(repository: Repository, word: str) -> bool:
    """Return whether `word` names commits.

    Raise for a blob or a tree, which comes without the path that the guard judges.
    """
    found = (await repository.run("rev-parse", "--revs-only", word)).out.split()
    commits = [f"{name.lstrip('^')}^{{commit}}" for name in found]
    if commits and not (await repository.run("rev-parse", *commits)).succeeded:
        raise PermissionViolationError(f"{word} is not a commit. For a file, show COMMIT:path.")
    return bool(commits)


def _with_whole_lines(option: str) -> str:
    """Make a format end its line, or a file's header could be taken for a part of it."""
    name, _, value = option.partition("=")
    if name not in ("--format", "--pretty") or value in NAMED_FORMATS:
        return option
    return f"--format=tformat:{re.sub('^t?format:', '', value)}"

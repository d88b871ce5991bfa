"""Add, commit and push. Each is planned for its preview, and runs only if that plan still holds."""

import asyncio
import os
import re
import shlex
from dataclasses import field

from yoker.errors import PermissionViolationError, ToolError
from yoker.permissions.attempt import CommandScope
from yoker.permissions.modes import Effect
from yoker.process.pinentry import away_from_terminal
from yoker.record import Record
from yoker.text import counted, decode, readable
from yoker.tools.actions import Action
from yoker.tools.context import ToolContext
from yoker.tools.git import refspecs
from yoker.tools.git.arguments import GitArguments
from yoker.tools.git.paths import pathspec
from yoker.tools.git.repository import Repository
from yoker.tools.git.secrets import judge_blobs
from yoker.tools.schema import ToolResult

MAX_LISTED_COMMITS = 200
# By these settings a repository makes an operation run a program.
PROGRAM_SETTINGS = {
    "add": r"filter\..*\.(clean|process)|lfs\.extension\..*",
    "commit": r"filter\..*\.(clean|process)|core\.(fsmonitor|hookspath)|gpg\..*(program|command)",
    "push": r"core\.(sshcommand|gitproxy|hookspath)|credential\..*helper|remote\..*\.receivepack",
}
# When git needed an answer from a terminal, its error decides the next step.
HINTS = {
    r"failed to sign|failed to write commit object": (
        "If the signing key is locked: no passphrase can be typed here. Ask the user to unlock it "
        "in another terminal (`echo | gpg --clearsign`, or `ssh-add` for an SSH key), then try "
        "again. Do not turn signing off."
    ),
    r"terminal prompts disabled|Permission denied \(|Host key verification failed": (
        "No password or answer can be typed here. Ask the user to push in another terminal, or "
        "to set up a credential helper or `ssh-add`."
    ),
}


class GitPlan(Record):
    """What an operation will do: stage `files`, and then run `command`.

    `extra_permission` names what a rule for the plain operation does not allow. `state` is what
    must not change before it runs, beyond what the preview shows.
    """

    preview: list[str]
    summary: str
    files: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    extra_permission: str = ""
    state: object = None
    message: str = ""


async def propose(context: ToolContext, arguments: GitArguments) -> Action:
    """Plan an operation, and return the action that runs it if the plan still holds."""
    operation = arguments.operation

    async def make_plan() -> tuple[Repository, GitPlan, list[str]]:
        repository = await Repository.open(context)
        plan = await PLANNERS[operation](repository, arguments)
        programs = [
            f"{key} = {value}"
            for key, value in repository.settings.own.items()
            if re.fullmatch(PROGRAM_SETTINGS[operation], key, re.DOTALL)
        ]
        return repository, plan, programs

    async def check_plan() -> Repository:
        repository, plan_now, programs_now = await make_plan()
        if plan_now != plan or programs_now != programs:
            raise ToolError(
                f"The repository changed after this {operation} was proposed, so nothing was "
                "done. Check the status, then try again."
            )
        return repository

    async def run() -> ToolResult:
        return await _execute(await check_plan(), plan)

    async def with_message(message: str) -> str:
        # The rewritten call is planned afresh, and must not take in files that were not shown.
        await check_plan()
        flags = [option for option in arguments.options if not option.startswith("--message")]
        return shlex.join([*flags, f"--message={message}"])

    repository, plan, programs = await make_plan()
    is_edit = operation == "add" and not programs
    # `git(add)` is a rule about staging, and vouches for no program.
    is_complete = is_edit or operation != "add"
    masked_programs = [repository.masked(program) for program in programs]
    preview = plan.preview + _section("This repository's config may run", masked_programs)
    return Action(
        run,
        preview=readable("\n".join(preview)),
        effect=Effect.EDIT if is_edit else Effect.COMMAND,
        scope=CommandScope(
            parts=(operation, plan.extra_permission) if plan.extra_permission else (operation,),
            is_complete=is_complete,
            narrow_patterns=(operation,) if is_complete and not plan.extra_permission else (),
        ),
        editable="args" if plan.message else "",
        editable_text=plan.message,
        with_text=with_message,
    )


async def _execute(repository: Repository, plan: GitPlan) -> ToolResult:
    if plan.files:
        # Unlike `git add`, this takes exactly these files and runs nothing in a submodule.
        reply = await repository.run(
            *("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
            variables=repository.safe_variables(filters=True),
            stdin="".join(f"{name}\0" for name in plan.files),
        )
        if not reply.succeeded:
            return ToolResult(False, error=repository.for_model(reply.errors))
    if not plan.command:
        text = repository.for_model("\n".join(["Done.", *plan.preview]))
        return ToolResult(result=text, summary=plan.summary)
    async with away_from_terminal():
        reply = await repository.run(*plan.command, variables={})
    text = repository.for_model(repository.masked(reply.out) + reply.errors)
    if not reply.succeeded:
        hints = [hint for pattern, hint in HINTS.items() if re.search(pattern, reply.errors)]
        return ToolResult(False, error="\n".join([text, *hints]))
    return ToolResult(result=text, summary=plan.summary)


async def _plan_add(repository: Repository, arguments: GitArguments) -> GitPlan:
    paths = [await pathspec(repository, path) for path in arguments.words + arguments.paths]
    if not paths and not arguments.options:
        raise ToolError("Name the files to add, or pass --all.")
    new = [] if "--update" in arguments.options else ["--others", "--exclude-standard"]
    await repository.ask("ls-files", "--error-unmatch", "--cached", *new, "--", *paths)
    files, left_out = await _unstaged(repository, *new, "--", *paths)
    preview = _section("Stage", files) or ["There is nothing new to stage."]
    return GitPlan(preview + left_out, counted(len(files), "file"), files)


async def _unstaged(repository: Repository, *selection: str) -> tuple[list[str], list[str]]:
    """Return the changed files that may be staged, and a note about the others."""
    names = sorted(set(await repository.names("ls-files", "-z", "--modified", *selection)))
    is_secret = repository.context.workspace.is_secret
    excluded = await asyncio.to_thread(set, (n for n in names if n.endswith("/") or is_secret(n)))
    note = _section("Left out, as secrets or other repositories", sorted(excluded))
    return [name for name in names if name not in excluded], note


async def _plan_commit(repository: Repository, arguments: GitArguments) -> GitPlan:
    options = arguments.options
    workspace = repository.context.workspace
    if arguments.words or arguments.paths:
        raise ToolError("commit takes no paths: add them first. Quote the message: -m 'Fix it'.")
    is_amend = "--amend" in options
    message = "\n\n".join(arguments.values("--message")).strip()
    if is_amend and not message:
        message = (await repository.ask("log", "-1", "--format=%B")).strip()
    message = message or await _prepared_message(repository)
    if not message:
        raise ToolError("A commit needs a message: -m 'Fix it'.")
    listed = await repository.names(
        *("diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames"),
        "--ignore-submodules=dirty",
    )
    keys, _ = await judge_blobs(repository, map(_new_blob, listed[::2]))
    staged = await asyncio.to_thread(_staged, repository, listed, keys)
    files, left_out = await _unstaged(repository) if "--all" in options else ([], [])
    stamps = await asyncio.to_thread(lambda: [_stamp(workspace.root / name) for name in files])
    for name, stamp in zip(files, stamps, strict=True):
        staged[name] = staged.get(name, "M") if stamp else "D"
    is_merge = (await repository.run("rev-parse", "--verify", "MERGE_HEAD")).succeeded
    if not (staged or is_amend or is_merge or "--allow-empty" in options):
        raise ToolError("Nothing is staged. Use add first.")
    head = (await repository.run("log", "-1", "--format=%h %s")).out.strip()
    branch = await repository.ask("branch", "--show-current") or "a detached HEAD"
    flags = [option for option in options if not option.startswith("--message")]
    preview = [
        " ".join([f"Commit on {branch}", *flags]),
        *_section("Replaces", [head] if is_amend else []),
        *_section("Message", message.split("\n")),
        *_section("Files", [f"{kind} {name}" for name, kind in sorted(staged.items())]),
        *left_out,
    ]
    # `--all` is done by staging `files`, as git's own would take secrets and outside files too.
    flags = [flag for flag in flags if flag != "--all"]
    command = ["commit", *flags, "--cleanup=whitespace", f"--message={message}"]
    extra_permission = "amend" if is_amend else ""
    state = (head, listed, stamps)
    summary = counted(len(staged), "file")
    return GitPlan(preview, summary, files, command, extra_permission, state, message)


async def _prepared_message(repository: Repository) -> str:
    """Return what a merge, a squash, a revert or a cherry-pick left for its commit."""
    parts = []
    for name in ("SQUASH_MSG", "MERGE_MSG"):
        relative = await repository.ask("rev-parse", "--git-path", name)
        path = repository.context.workspace.root / relative
        if path.is_file():
            parts.append(decode(path.read_bytes()))
    return "".join(parts).strip()


def _new_blob(entry: str) -> str:
    return entry.split()[3]


def _staged(repository: Repository, listed: list[str], keys: set[str]) -> dict[str, str]:
    """Return the status letter of each file in a raw diff. `keys` are the secret blobs."""
    staged = {}
    for entry, path in zip(listed[::2], listed[1::2], strict=True):
        name = path.removeprefix(repository.prefix)
        if not path.startswith(repository.prefix):
            raise PermissionViolationError("Files outside the workspace are staged. Ask the user.")
        is_secret = _new_blob(entry) in keys or repository.context.workspace.is_secret(name)
        if is_secret and not entry.endswith("D"):
            raise PermissionViolationError(f"{name} is staged and may hold secrets. Ask the user.")
        staged[name] = entry[-1]
    return staged


def _stamp(path: os.PathLike[str]) -> tuple[int, int] | None:
    if not os.path.lexists(path):
        return None
    status = os.lstat(path)
    return status.st_ctime_ns, status.st_size


async def _plan_push(repository: Repository, arguments: GitArguments) -> GitPlan:
    options = arguments.options
    words = arguments.words + arguments.paths
    remote = words[0] if words else await refspecs.default_remote(repository)
    remotes = (await repository.ask("remote")).split()
    if remote not in remotes:
        known = ", ".join(remotes) or "none"
        raise ToolError(
            f"There is no remote {repository.masked(remote)}. This repository has: {known}."
        )
    # With both ends spelled out, no setting can add to what is pushed.
    refs = await refspecs.refspecs(repository, remote, words[1:], options)
    if not refs:
        raise ToolError("There is nothing to push.")
    settings = repository.settings
    is_bare = not words[1:] and not {"--all", "--tags", "--set-upstream"} & set(options)
    may_set_upstream = is_bare and settings.is_on("push.autosetupremote")
    if may_set_upstream and await refspecs.lacks_upstream(repository):
        options = [*options, "--set-upstream"]
    sources = [refspec.lstrip("+").partition(":")[0] for refspec in refs]
    new = (*sources, "--not", f"--remotes={remote}", "--")
    count = int(await repository.ask("rev-list", "--count", *new))
    commits = await repository.ask("log", f"-{MAX_LISTED_COMMITS}", "--format=%h %s", *new)
    urls = await repository.ask("remote", "get-url", "--push", "--all", "--", remote)
    is_forced = bool(arguments.values("--force")) or any(r.startswith("+") for r in refs)
    tags = await _following_tags(repository, sources)
    preview = [
        " ".join([f"{'FORCE-push' if is_forced else 'Push'} to {remote}", *options]),
        *_section("Address", repository.masked(urls).splitlines()),
        *_section("Refs", [refspec.replace(":", " → ") for refspec in refs]),
        *_section(f"{counted(count, 'commit')} not known to be there", commits.splitlines()),
        *_section("Tags, if they are not there", tags),
    ]
    flags = [option for option in options if option not in ("--all", "--tags")]
    flags.append("--follow-tags" if tags else "--no-follow-tags")
    # No submodule is pushed unseen. Where git would push one, it refuses to go on without it.
    needs_submodules = settings.is_on("push.recursesubmodules") or (
        settings.is_on("submodule.recurse") and "push.recursesubmodules" not in settings.values
    )
    flags.append(f"--recurse-submodules={'check' if needs_submodules else 'no'}")
    command = ["push", *flags, "--", remote]
    return GitPlan(
        preview,
        counted(count, "commit"),
        command=command + refs,
        extra_permission="force-push" if is_forced else "",
        state=await repository.ask("rev-parse", *sources, *tags),
    )


async def _following_tags(repository: Repository, sources: list[str]) -> list[str]:
    """Return the annotated tags that `push.followTags` may send along."""
    if not repository.settings.is_on("push.followtags"):
        return []
    form = "--format=%(if:equals=tag)%(objecttype)%(then)%(refname)%(end)"
    merged = (f"--merged={source}" for source in sources)
    return (await repository.ask("for-each-ref", form, *merged, "refs/tags")).split()


def _section(title: str, lines: list[str]) -> list[str]:
    """Return a titled list. A line break in an item, as in a file's name, is escaped."""
    return [f"{title}:", *("  " + line.replace("\n", "\\n") for line in lines)] if lines else []


PLANNERS = {"add": _plan_add, "commit": _plan_commit, "push": _plan_push}

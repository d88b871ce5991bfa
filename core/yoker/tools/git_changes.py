"""Add, commit and push. Each is planned for its preview, and runs only if that plan still holds."""

import asyncio
import os
import re
from dataclasses import dataclass, field

from yoker.errors import PermissionViolationError, ToolError
from yoker.tools.actions import Action
from yoker.tools.annotations import Effect
from yoker.tools.context import ToolContext
from yoker.tools.git_arguments import Arguments
from yoker.tools.git_repository import Repository, redacted
from yoker.tools.schema import ToolResult
from yoker.tools.text import counted, readable

MAX_LISTED_COMMITS = 200
# For each operation, the settings by which a repository makes it run a program.
PROGRAMS = {
    "add": r"filter\..*\.(clean|process)|lfs\.extension\..*",
    "commit": r"filter\..*\.(clean|process)|core\.(fsmonitor|hookspath)|gpg\..*(program|command)",
    "push": r"core\.(sshcommand|gitproxy|hookspath)|credential\..*helper|remote\..*\.receivepack",
}


@dataclass(frozen=True)
class Plan:
    preview: list[str]
    summary: str
    files: list[str] = field(default_factory=list)  # to stage
    command: list[str] = field(default_factory=list)  # to run after that
    further_part: str = ""  # what a rule for the plain operation does not allow
    basis: object = None  # what must not change meanwhile, beyond what the preview shows


async def propose(context: ToolContext, arguments: Arguments) -> Action:
    operation = arguments.operation

    async def look() -> tuple[Repository, Plan, list[str]]:
        repository = await Repository.open(context)
        plan = await PLANNERS[operation](repository, arguments)
        own = repository.own_settings.items()
        programs = [f"{k} = {v}" for k, v in own if re.fullmatch(PROGRAMS[operation], k, re.S)]
        return repository, plan, programs

    async def run() -> ToolResult:
        repository, *now = await look()
        if now != [plan, programs]:
            raise ToolError(
                f"The repository changed after this {operation} was proposed, so nothing was "
                "done. Check the status, then try again."
            )
        return await _carry_out(repository, plan)

    _, plan, programs = await look()
    is_edit = operation == "add" and not programs
    # `git(add)` is a rule about staging, and vouches for no program.
    is_complete = is_edit or operation != "add"
    preview = plan.preview + _section(
        "This repository's config may run", [*map(redacted, programs)]
    )
    return Action(
        run,
        preview=readable("\n".join(preview)),
        effect=Effect.EDIT if is_edit else Effect.COMMAND,
        parts=(operation, plan.further_part) if plan.further_part else (operation,),
        parts_are_complete=is_complete,
        narrow_patterns=(operation,) if is_complete and not plan.further_part else (),
    )


async def _carry_out(repository: Repository, plan: Plan) -> ToolResult:
    if plan.files:
        # Unlike `git add`, this takes exactly these files and runs nothing in a submodule.
        reply = await repository.run(
            *("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
            variables=repository.inert(filters=True),
            stdin="".join(f"{name}\0" for name in plan.files),
        )
        if not reply.succeeded:
            return ToolResult(False, error=repository.for_model(reply.errors))
    if not plan.command:
        text = repository.for_model("\n".join(["Done.", *plan.preview]))
        return ToolResult(result=text, summary=plan.summary)
    reply = await repository.run(*plan.command, variables={})
    text = repository.for_model(redacted(reply.out) + reply.errors)
    if not reply.succeeded:
        return ToolResult(False, error=text)
    return ToolResult(result=text, summary=plan.summary)


async def _plan_add(repository: Repository, arguments: Arguments) -> Plan:
    paths = [repository.pathspec(path) for path in arguments.words + arguments.paths]
    if not paths and not arguments.options:
        raise ToolError("Name the files to add, or pass --all.")
    new = [] if "--update" in arguments.options else ["--others", "--exclude-standard"]
    await repository.ask("ls-files", "--error-unmatch", "--cached", *new, "--", *paths)
    files, left_out = await _unstaged(repository, *new, "--", *paths)
    preview = _section("Stage", files) or ["There is nothing new to stage."]
    return Plan(preview + left_out, counted(len(files), "file"), files)


async def _unstaged(repository: Repository, *selection: str) -> tuple[list[str], list[str]]:
    """The changed files that may be staged, and a note about the others."""
    names = sorted(set(await repository.names("ls-files", "-z", "--modified", *selection)))
    is_secret = repository.context.workspace.is_secret
    barred = await asyncio.to_thread(set, (n for n in names if n.endswith("/") or is_secret(n)))
    note = _section("Left out, as secrets or other repositories", sorted(barred))
    return [name for name in names if name not in barred], note


async def _plan_commit(repository: Repository, arguments: Arguments) -> Plan:
    options, workspace = arguments.options, repository.context.workspace
    if arguments.words or arguments.paths:
        raise ToolError("commit takes no paths: add them first. Quote the message: -m 'Fix it'.")
    is_amend = "--amend" in options
    message = "\n\n".join(arguments.values("--message")).strip()
    if is_amend and not message:
        message = (await repository.ask("log", "-1", "--format=%B")).strip()
    if not message:
        raise ToolError("A commit needs a message: -m 'Fix it'.")
    listed = await repository.names(
        *("diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames"),
        "--ignore-submodules=dirty",
    )
    staged = await asyncio.to_thread(_staged, repository, listed)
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
    further = "amend" if is_amend else ""
    basis = (head, listed, stamps)
    return Plan(preview, counted(len(staged), "file"), files, command, further, basis)


def _staged(repository: Repository, listed: list[str]) -> dict[str, str]:
    """The status letter of each file in a raw diff."""
    staged = {}
    for entry, path in zip(listed[::2], listed[1::2], strict=True):
        name = path.removeprefix(repository.prefix)
        if not path.startswith(repository.prefix):
            raise PermissionViolationError("Files outside the workspace are staged. Ask the user.")
        if repository.context.workspace.is_secret(name) and not entry.endswith("D"):
            raise PermissionViolationError(f"{name} is staged and may hold secrets. Ask the user.")
        staged[name] = entry[-1]
    return staged


def _stamp(path: os.PathLike[str]) -> tuple[int, int] | None:
    if not os.path.lexists(path):
        return None
    status = os.lstat(path)
    return status.st_ctime_ns, status.st_size


async def _plan_push(repository: Repository, arguments: Arguments) -> Plan:
    options, words = arguments.options, arguments.words + arguments.paths
    remote = words[0] if words else await _default_remote(repository)
    remotes = (await repository.ask("remote")).split()
    if remote not in remotes:
        known = ", ".join(remotes) or "none"
        raise ToolError(f"There is no remote {redacted(remote)}. This repository has: {known}.")
    kinds = [kind for flag, kind in (("--all", "heads"), ("--tags", "tags")) if flag in options]
    wanted = words[1:] or ([] if kinds else ["HEAD"])
    for kind in kinds:
        wanted += (
            await repository.ask("for-each-ref", "--format=%(refname)", f"refs/{kind}")
        ).split()
    if not wanted:
        raise ToolError("There is nothing to push.")
    # With both ends spelled out, no setting can add to what is pushed.
    refspecs = [await _refspec(repository, written) for written in wanted]
    sources = [refspec.lstrip("+").partition(":")[0] for refspec in refspecs]
    new = (*sources, "--not", f"--remotes={remote}", "--")
    count = int(await repository.ask("rev-list", "--count", *new))
    commits = await repository.ask("log", f"-{MAX_LISTED_COMMITS}", "--format=%h %s", *new)
    urls = await repository.ask("remote", "get-url", "--push", "--all", "--", remote)
    is_forced = bool(arguments.values("--force")) or any(r.startswith("+") for r in refspecs)
    preview = [
        " ".join([f"{'FORCE-push' if is_forced else 'Push'} to {remote}", *options]),
        *_section("Address", redacted(urls).splitlines()),
        *_section("Refs", [refspec.replace(":", " → ") for refspec in refspecs]),
        *_section(f"{counted(count, 'commit')} not known to be there", commits.splitlines()),
    ]
    flags = [option for option in options if option not in ("--all", "--tags")]
    command = ["push", "--no-follow-tags", "--recurse-submodules=no", *flags, "--", remote]
    return Plan(
        preview,
        counted(count, "commit"),
        command=command + refspecs,
        further_part="force-push" if is_forced else "",
        basis=await repository.ask("rev-parse", *sources),
    )


async def _default_remote(repository: Repository) -> str:
    branch = await repository.ask("branch", "--show-current")
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    return next(filter(None, map(repository.settings.get, keys)), "origin")


async def _refspec(repository: Repository, written: str) -> str:
    name, _, target = written.removeprefix("+").partition(":")
    source = ""
    if name and not name.startswith("-"):
        reply = await repository.run("rev-parse", "--verify", "--symbolic-full-name", name)
        source = reply.out.strip()
    if not (found := re.match(r"refs/(heads|tags)/", source)):
        raise ToolError(f"{written} names no local branch or tag. Push one of those.")
    if target and not target.startswith("refs/"):
        target = found[0] + target
    return f"{'+' * written.startswith('+')}{source}:{target or source}"


def _section(title: str, lines: list[str]) -> list[str]:
    """A line break inside one of `lines`, as in a file's name, cannot pose as another line."""
    return [f"{title}:", *("  " + line.replace("\n", "\\n") for line in lines)] if lines else []


PLANNERS = {"add": _plan_add, "commit": _plan_commit, "push": _plan_push}

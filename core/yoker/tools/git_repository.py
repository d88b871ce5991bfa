"""Runs git in the workspace. Unless the user said yes, it starts no program that a config names."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from yoker.errors import PermissionViolationError, ToolError
from yoker.tools.context import ToolContext
from yoker.tools.output import Output
from yoker.tools.process import UNATTENDED, supervise, withheld_names
from yoker.tools.text import decode, encode

if TYPE_CHECKING:
    from git import Git

MAX_BYTES = 10_000_000
OLDEST_GIT = (2, 31)  # the first to take settings from GIT_CONFIG_COUNT
# These would point git at other files, or outrank the settings below.
REDIRECTING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|CONFIG|CONFIG_PARAMETERS|DIFF_OPTS|\w+_PATHSPECS)"
)
INERT_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
INERT_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "diff.relative": "false",
    "diff.suppressBlankEmpty": "false",
    "format.pretty": "medium",
    "log.follow": "false",
    "log.showSignature": "false",
    "status.submoduleSummary": "false",
    **{f"gpg.{kind}program": os.devnull for kind in ("", "openpgp.", "x509.", "ssh.")},
}
FILTER = re.compile(r"filter\.(.*)\.(clean|smudge|process)", re.DOTALL)
URL_SECRET = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=token=)[\w.%-]{12,}")


@dataclass(frozen=True)
class Reply:
    succeeded: bool
    out: str
    errors: str
    is_cut: bool


@dataclass
class Repository:
    context: ToolContext
    _git: "Git"
    prefix: str = ""  # the workspace within the repository: "" or "some/folder/"
    settings: dict[str, str] = field(default_factory=dict)
    own_settings: dict[str, str] = field(default_factory=dict)  # those not from the user's files

    @classmethod
    async def open(cls, context: ToolContext) -> "Repository":
        root = context.workspace.require_root()
        repository = cls(context, (await asyncio.to_thread(_git_class))(root))
        top = Path(await repository.ask("rev-parse", "--show-toplevel"))
        if not root.is_relative_to(top):
            raise ToolError("This repository's files are outside the workspace. Ask the user.")
        repository.prefix = "".join(f"{part}/" for part in root.relative_to(top).parts)
        listed = await repository.names("config", "-z", "--list", "--show-scope")
        for scope, entry in zip(listed[::2], listed[1::2], strict=True):
            key, _, value = entry.partition("\n")
            repository.settings[key] = value
            if scope in ("local", "worktree"):
                repository.own_settings[key] = value
        return repository

    def inert(self, *, filters: bool = False) -> dict[str, str]:
        """The variables under which git runs no other program, but for `filters` if wanted."""
        settings = dict(INERT_SETTINGS)
        for found in () if filters else filter(None, map(FILTER.fullmatch, self.settings)):
            settings |= {found[0]: "", f"filter.{found[1]}.required": "false"}
        # Any that the user set this way, such as `safe.directory`, stay in front.
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = INERT_VARIABLES | {"GIT_CONFIG_COUNT": str(first + len(settings))}
        for index, (key, value) in enumerate(settings.items(), first):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return variables

    @contextlib.asynccontextmanager
    async def spare_index(self) -> AsyncIterator[dict[str, str]]:
        """Inert variables with a copy of the index, which `git diff` insists on refreshing."""
        index = self.context.workspace.root / await self.ask("rev-parse", "--git-path", "index")
        with tempfile.TemporaryDirectory(prefix="yoker-index-") as folder:
            if index.is_file():
                await asyncio.to_thread(shutil.copy2, index, f"{folder}/index")
            yield self.inert() | {"GIT_INDEX_FILE": f"{folder}/index"}

    def pathspec(self, written: str) -> str:
        """`written` once the guard has passed it, in a form that git cannot take for magic."""
        workspace = self.context.workspace
        real = workspace.resolve(written)
        named = Path(os.path.normpath(workspace.root / written))  # git follows no links
        path = named if named.is_relative_to(workspace.root) else real
        if not path.is_relative_to(workspace.root):
            raise PermissionViolationError(f"{written} is outside the workspace.")
        return f"./{workspace.relative(path)}"

    async def ask(self, *words: str) -> str:
        """The whole output of an inert command that must succeed."""
        reply = await self.run(*words)
        if reply.is_cut:
            raise ToolError(f"git {words[0]} printed over 10 MB. Name fewer paths.")
        if not reply.succeeded:
            raise ToolError(self.for_model(reply.errors))
        return reply.out.removesuffix("\n")

    async def names(self, *words: str) -> list[str]:
        return (await self.ask(*words)).split("\0")[:-1]

    async def run(
        self, *words: str, variables: Mapping[str, str] | None = None, stdin: str = ""
    ) -> Reply:
        """Inert, unless other `variables` are given."""
        added = UNATTENDED | dict(self.inert() if variables is None else variables)
        unset = withheld_names(self.context) | set(filter(REDIRECTING.fullmatch, os.environ))
        # GitPython can add variables but not remove any, so `env` does that.
        command = ["env", *(f"-u{name}" for name in unset - added.keys())]
        with tempfile.TemporaryFile() as file:
            file.write(encode(stdin))
            file.seek(0)
            handle = self._git.execute(
                [*command, self._git.GIT_PYTHON_GIT_EXECUTABLE, "--no-pager", *words],
                istream=file,
                as_process=True,
                env=added,
                start_new_session=True,
            )
        process, out, errors = handle.proc, bytearray(), bytearray()
        assert process and process.stdout and process.stderr

        def collect(kept: bytearray, data: bytes) -> None:
            if len(kept) <= MAX_BYTES:
                kept += data
            elif variables != {}:  # a commit or a push is left to finish
                process.send_signal(signal.SIGTERM)

        listeners = {
            process.stdout: lambda data: collect(out, data),
            process.stderr: lambda data: collect(errors, data),
        }
        seconds = self.context.config.git.timeout_seconds
        ending = await supervise(process, listeners, seconds)
        said = redacted(decode(bytes(errors)))
        if ending.status is None:
            said = self.for_model(said)
            raise ToolError(f"git {words[0]} was stopped after {seconds} s.\n{said}".strip())
        is_cut = len(out) > MAX_BYTES
        return Reply(ending.status == 0, decode(bytes(out)), said, is_cut)

    def for_model(self, text: str) -> str:
        output = Output(self.context)
        output.add(encode(text))
        return output.finish()


def redacted(text: str) -> str:
    return URL_SECRET.sub("***", text)


@cache
def _git_class() -> type["Git"]:
    try:
        from git import Git
    except ImportError:  # how GitPython says that it found no git
        raise ToolError("git is not installed. Ask the user to install it.") from None
    if Git().version_info < OLDEST_GIT:
        raise ToolError("This tool needs git 2.31 or later. Ask the user to update it.")
    return Git

"""Runs git in the workspace. Unless the user said yes, it starts no program of a repository's."""

import asyncio
import contextlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from yoker.errors import ToolError
from yoker.process.git import GitRunner
from yoker.process.git_settings import LIST_SETTINGS, GitSettings, safe_variables
from yoker.process.gitpython import load_gitpython, run_git
from yoker.process.program import input_file
from yoker.record import Record
from yoker.text import decode, encode
from yoker.tools.context import ToolContext
from yoker.tools.output import CommandOutput

MAX_BYTES = 10_000_000
MAX_INDEX_BYTES = 1_000_000_000
SUBMODULE = re.compile(r"\x00160000 \w+ \d\t([^\x00]*)")
URL = re.compile(r"://\S+")


class GitReply(Record):
    """What a git command printed. `is_cut` says that this went over the limit."""

    succeeded: bool
    out: str
    errors: str
    is_cut: bool


@dataclass
class Repository:
    """The git repository of the workspace.

    `prefix` is the place of the workspace within it: "" or "some/folder/".
    """

    context: ToolContext
    prefix: str = ""
    settings: GitSettings = field(default_factory=GitSettings)
    skipped_filters: set[str] = field(default_factory=set)

    @classmethod
    async def open(cls, context: ToolContext) -> "Repository":
        """Find the repository and read its settings."""
        root = context.workspace.require_root()
        await load_gitpython()
        repository = cls(context)
        top = Path(await repository.ask("rev-parse", "--show-toplevel"))
        if not root.is_relative_to(top):
            raise ToolError("This repository's files are outside the workspace. Ask the user.")
        repository.prefix = "".join(f"{part}/" for part in root.relative_to(top).parts)
        repository.settings = GitSettings.parse(await repository.names(*LIST_SETTINGS), root)
        repository.skipped_filters = repository.settings.own_filters()
        return repository

    def safe_variables(self, *, filters: bool = False) -> dict[str, str]:
        """Return the variables under which git runs no program of the repository's.

        With `filters`, it does run the repository's filters.
        """
        return safe_variables(set() if filters else self.skipped_filters)

    async def skip_submodule_filters(self, folder: Path | None = None) -> bool:
        """Skip the filters of every submodule too. Return False if one cannot be read."""
        root = self.context.workspace.root
        place = ("-C", str(folder), "--git-dir=.git") if folder else ()
        if folder:
            top = await self.run(*place, "rev-parse", "--show-toplevel")
            if top.out != f"{folder}\n":
                return False
            listed = await self.names(*place, *LIST_SETTINGS)
            self.skipped_filters |= GitSettings.parse(listed, root).own_filters()
        index = await self.run(*place, "ls-files", "--stage", "-z", max_bytes=MAX_INDEX_BYTES)
        for name in set(SUBMODULE.findall(f"\0{index.out}")):
            inner = (folder or root) / name
            if os.path.lexists(inner / ".git") and not await self.skip_submodule_filters(inner):
                return False
        return index.succeeded

    @contextlib.asynccontextmanager
    async def index_copy(self) -> AsyncIterator[dict[str, str]]:
        """Yield safe variables with a copy of the index, since `git diff` always refreshes it."""
        index = self.context.workspace.root / await self.ask("rev-parse", "--git-path", "index")
        with tempfile.TemporaryDirectory(prefix="yoker-index-") as folder:
            if index.is_file():
                await asyncio.to_thread(shutil.copy2, index, f"{folder}/index")
            yield self.safe_variables() | {"GIT_INDEX_FILE": f"{folder}/index"}

    async def read_blobs(
        self, names: Iterable[str], max_size: int
    ) -> AsyncIterator[dict[str, bytes]]:
        """Yield the blobs among `names` that have up to `max_size` bytes, some MB at a time."""
        asked = sorted(set(names))
        reply = await self.run("cat-file", "--batch-check", "--buffer", stdin=_as_lines(asked))
        batches: list[dict[str, int]] = []
        room = 0
        for name, line in zip(asked, reply.out.splitlines(), strict=False):
            found = re.fullmatch(r"\w+ blob (\d+)", line)
            if not found or (size := int(found[1])) > max_size:
                continue
            if room < size + 2:
                batches.append({})
                room = MAX_BYTES
            batches[-1][name] = size
            room -= size + 2
        for sizes in batches:
            reply = await self.run("cat-file", "--batch=", "--buffer", stdin=_as_lines(sizes))
            if not reply.succeeded:
                raise ToolError(f"git cannot read its objects. {self.for_model(reply.errors)}")
            # With no header to print, each blob comes between two line breaks.
            stream = io.BytesIO(encode(reply.out))
            yield {name: stream.read(size + 2)[1:-1] for name, size in sizes.items()}

    async def ask(self, *words: str) -> str:
        """Return the whole output of a command that must succeed, run with the safe variables."""
        reply = await self.run(*words)
        if reply.is_cut:
            raise ToolError(f"git {words[0]} printed over 10 MB. Name fewer paths.")
        if not reply.succeeded:
            raise ToolError(self.for_model(reply.errors))
        return reply.out.removesuffix("\n")

    async def names(self, *words: str) -> list[str]:
        """Return the NUL-terminated items that a command prints."""
        return (await self.ask(*words)).split("\0")[:-1]

    async def run(
        self,
        *words: str,
        variables: Mapping[str, str] | None = None,
        stdin: str = "",
        max_bytes: int = MAX_BYTES,
    ) -> GitReply:
        """Run git with the safe variables, or with `variables` in their place."""
        if variables is None:
            variables = self.safe_variables()
        runner = GitRunner(self.context.workspace.root, variables, self.context.withheld_variables)
        seconds = self.context.config.git.timeout_seconds
        must_finish = not variables  # Only an approved commit or push runs without any.
        with input_file(encode(stdin)) as file:
            program = runner.program(*words, stdin=file)
            result = await run_git(program, seconds, max_bytes, must_finish=must_finish)
        errors = self.masked(decode(result.stderr))
        if result.status is None:
            errors = self.for_model(errors)
            raise ToolError(f"git {words[0]} was stopped after {seconds} s.\n{errors}".strip())
        is_cut = len(result.stdout) > max_bytes
        return GitReply(result.status == 0, decode(result.stdout), errors, is_cut)

    def for_model(self, text: str) -> str:
        """Mask a text and cut it to the model's limit."""
        output = CommandOutput(self.context)
        output.add(encode(self.context.masker.mask(text)))
        return output.finish()

    def masked(self, text: str) -> str:
        """Mask a text. In an address, even a plain word is taken for a password."""
        masker = self.context.masker
        return masker.mask(URL.sub(lambda url: masker.mask_prose(url[0]), text))


def _as_lines(names: Iterable[str]) -> str:
    return "".join(f"{name}\n" for name in names)

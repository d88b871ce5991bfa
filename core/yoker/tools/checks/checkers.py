"""The checkers that a project's own config calls for, and how their output reads."""

import contextlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from yoker.record import Record
from yoker.text import without_colors
from yoker.tools.checks.findings import Finding

FILES = "{files}"
PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
# This reads `a.py:3:1: message`, and tsc's `a.ts(3,1): message`.
PLACED = re.compile(r"(?:vet: )?(\S.*?)(?::(\d{1,9})(?::\d+)?:|\((\d{1,9}),\d+\):) +(.+)")
MAX_LINE_CHARACTERS = 1000

Row = tuple[str, int, str]  # This is a file's name, a line and a message.


def _placed_lines(output: str) -> Iterator[Row]:
    for line in without_colors(output).splitlines():
        if match := PLACED.match(line[:MAX_LINE_CHARACTERS]):
            yield match[1], int(match[2] or match[3]), match[4].replace(" [*] ", " ")


def _eslint_report(output: str) -> Iterator[Row]:
    for line in output.split("\n"):
        with contextlib.suppress(ValueError, LookupError, TypeError):  # It is not the report.
            for file in json.loads(line):
                # A message without a line only says that the file is ignored.
                for one in (one for one in file["messages"] if one.get("line")):
                    rule = f"{one['ruleId']}: " if one.get("ruleId") else ""
                    yield str(file["filePath"]), int(one["line"]), f"{rule}{one['message']}"


class Checker(Record):
    name: str
    command: str
    suffixes: tuple[str, ...] = ("",)
    configs: tuple[str, ...] = ()  # These are globs. One of them in a folder switches it on.
    pyproject_table: str = ""
    rows: Callable[[str], Iterator[Row]] = _placed_lines

    @property
    def is_per_file(self) -> bool:
        return FILES in self.command

    def is_configured_in(self, folder: Path) -> bool:
        if any(any(folder.glob(config)) for config in self.configs):
            return True
        pyproject = folder / "pyproject.toml"
        if not (self.pyproject_table and pyproject.is_file()):
            return False
        return f"[{self.pyproject_table}".encode() in pyproject.read_bytes()


# The workspace is read-only to them, so what they keep goes to the sandbox's own cache.
CHECKERS = (
    Checker(
        "ruff",
        f"ruff check --no-cache --no-fix --force-exclude --output-format concise {FILES}",
        (".py", ".pyi"),
        ("ruff.toml", ".ruff.toml"),
        "tool.ruff",
    ),
    Checker(
        "tsc",
        'tsc --noEmit --pretty false --incremental --tsBuildInfoFile "$XDG_CACHE_HOME/tsc$PWD/i"',
        (".ts", ".tsx", ".mts", ".cts"),
        ("tsconfig.json",),
    ),
    Checker(
        "eslint",
        f"eslint --format json {FILES}",
        (*SCRIPTS, ".vue", ".svelte"),
        ("eslint.config.*", ".eslintrc*"),
        rows=_eslint_report,
    ),
    Checker("go vet", "go vet ./...", (".go",), ("go.mod",)),
    Checker(
        "cargo check",
        'cargo check --frozen --message-format short --target-dir "$XDG_CACHE_HOME/cargo-check"',
        (".rs",),
        ("Cargo.toml",),
    ),
)


class ProjectChecker(Record):
    """A checker, the folder that it runs in, and the command that starts it there."""

    checker: Checker
    folder: Path
    command: str

    def command_for(self, paths: Iterable[Path]) -> str:
        names = (f"./{path.relative_to(self.folder)}" for path in paths)
        command = self.command.replace(FILES, shlex.join(names))
        return f"cd {shlex.quote(str(self.folder))} && {command}"

    def findings(self, output: str) -> list[Finding]:
        """Return the findings in `output` that name a file which exists."""
        found = []
        for name, line, message in self.checker.rows(output):
            # Cargo names a file from the top of its workspace.
            paths = (folder / name for folder in (self.folder, *self.folder.parents))
            if path := next(filter(os.path.isfile, paths), None):
                found.append(Finding(Path(os.path.realpath(path)), line, message))
        return list(dict.fromkeys(found))


def checkers_for(path: Path, top: Path, own_command: str) -> Iterator[ProjectChecker]:
    """Yield the checkers for a file below `top`. The user's own replaces all others."""
    if own_command.strip():
        name = os.path.basename(own_command.split()[0])
        yield ProjectChecker(Checker(name, own_command), top, own_command)
        return
    folders = [folder for folder in path.parents if folder.is_relative_to(top)]
    for checker in CHECKERS:
        if not path.name.endswith(checker.suffixes):
            continue
        name, _, arguments = checker.command.partition(" ")
        folder = next(filter(checker.is_configured_in, folders), None)
        own = os.pathsep.join(str(above / below) for above in folders for below in PROGRAM_FOLDERS)
        if folder and (program := shutil.which(name, path=own) or (shutil.which(name) and name)):
            yield ProjectChecker(checker, folder, f"{shlex.quote(program)} {arguments}")

"""The options that each git operation may be given. Any other is refused."""

import getopt
import re
import shlex

from yoker.errors import ToolError
from yoker.record import Record

# `n:max-count=` is `--max-count`, which takes a value, and `-n` for short.
PATCH = "p:patch s:no-patch U:unified= w:ignore-all-space stat shortstat numstat summary "
PATCH += "name-only name-status diff-filter= no-color "
COMMITS = PATCH + "oneline format= pretty= date= decorate abbrev-commit n:max-count= "
OPTIONS = {
    "status": "s:short b:branch porcelain ignored u:untracked-files=",
    "log": COMMITS + "skip= since= after= until= before= author= grep= i:regexp-ignore-case "
    "all graph reverse merges no-merges first-parent",
    "diff": PATCH + "cached staged merge-base",
    "show": COMMITS,
    "branch": "l:list a:all r:remotes v:verbose show-current contains= merged= no-merged= sort=",
    "add": "A:all u:update",
    "commit": "m:message= a:all s:signoff amend no-edit allow-empty",
    "push": "u:set-upstream f:force force-with-lease all tags",
}
POSITIONAL_KEYS = ("remote", "branch", "ref", "path", "files")


class GitArguments(Record):
    """A parsed command line.

    Each of `options` is `--name` or `--name=value`. None of `words` starts with a dash. `paths`
    are what came after `--`.
    """

    operation: str
    options: list[str]
    words: list[str]
    paths: list[str]

    def values(self, name: str) -> list[str]:
        """Return the value of each use of an option."""
        return [option.partition("=")[2] for option in self.options if option.startswith(name)]


def as_command_line(args: object) -> str:
    """Return `args` as a command line.

    Models also send a list of words, or an object such as `{"n": 3, "oneline": true}`.
    """
    if isinstance(args, dict):
        words = []
        for key, value in args.items():
            option = "--max-count" if key == "n" else f"--{key}".replace("_", "-")
            if key not in POSITIONAL_KEYS and value is not False and value is not None:
                words.append(option if value is True else f"{option}={value}")
        for key in POSITIONAL_KEYS:
            if value := args.get(key):
                words += value if isinstance(value, list) else [value]
        args = words
    return shlex.join(map(str, args)) if isinstance(args, list) else str(args)


def parse_arguments(operation: str, args: str) -> GitArguments:
    """Parse a command line, and raise for an option that `operation` may not be given."""
    letters = ""
    long_names = []
    long_name_of = {}
    for spec in OPTIONS[operation].split():
        short, _, long = spec.rpartition(":")
        long_names.append(long)
        long_name_of[f"--{long}".rstrip("=")] = long
        if short:
            long_name_of[f"-{short}"] = long
            letters += f"{short}:" if long.endswith("=") else short
    try:
        if "\0" in args:
            raise ValueError("it holds a NUL character")
        given = [re.sub(r"^-(\d+)$", r"-n\1", word) for word in shlex.split(args)]
        end = given.index("--") if "--" in given else len(given)
        found, words = getopt.gnu_getopt(given[:end], letters, long_names)
        if stray := [word for word in words if word.startswith("-")]:
            raise ValueError(f"{stray[0]} is out of place")
    except (ValueError, getopt.GetoptError) as error:
        known = " ".join(f"--{long}" for long in long_names)
        raise ToolError(f"Bad args: {error}. Here git {operation} takes: {known}") from None
    options = [f"--{long_name_of[name]}{value}" for name, value in found]
    return GitArguments(operation, options, words, given[end + 1 :])

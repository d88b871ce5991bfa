"""What the words of well-known programs mean: which run a command, write a file, or do more."""

import re
import shlex
from collections.abc import Iterator
from itertools import takewhile

from yoker.permissions.attempt import Harm
from yoker.rule import Rule

# These programs run their arguments. Each has those of its options that take a value.
WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "coproc"), ""),
    "sudo": "-u -g -C -D -h -p -R -T -U --user --group",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "timeout": "-k -s --signal --kill-after",
    "watch": "-n",
    "xargs": "-a -d -E -I -L -n -P -s",
}
GIT_OPTIONS = "-C -c --git-dir --work-tree"
SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "su"}
# What these do is all in their arguments, so allowing one call says nothing about the next.
EXACT_ONLY = re.compile(
    r"(python|pypy|node|ruby|perl|php|lua|luajit)[\d.]*|deno|bun|java|Rscript|osascript|[gm]?awk"
    r"|sed|eval|source|\.|npx|bunx|uvx|pipx|ssh|scp|rsync|curl|wget|nc|find|tar|sqlite3|psql|mysql"
    r"|rm|rmdir|mv|cp|ln|dd|tee|shred|truncate|chmod|chown|chgrp|kill|pkill|killall|mkfs.*"
)
HAS_SUBCOMMANDS = re.compile(
    r"git|gh|npm|pnpm|yarn|cargo|go|uv|pip3?|poetry|docker|podman|kubectl|make|just|ruff|apt"
    r"|apt-get|brew|systemctl|dotnet|mvn|gradlew?|bundle|terraform|helm|aws|gcloud|conda"
)
HAS_SECOND_SUBCOMMAND = re.compile(r"\S+ run|gh \S+|aws \S+|uv (pip|tool)|docker compose|git stash")
RISKY_SUBCOMMANDS = {
    *("push", "reset", "clean", "checkout", "restore", "rebase", "branch", "config", "drop"),
    *("clear", "rm", "rmi", "delete", "destroy", "exec", "dlx", "x", "publish", "api"),
}
SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")
INTERPRETER = re.compile(r"(python|pypy|node|ruby|perl|php|lua|luajit)[\d.]*|(ba|da|z)?sh|Rscript")
LAUNCHES = re.compile(r"(uv|poetry|pipx|pdm|hatch) run|(bundle|npm|pnpm) exec|python[\d.]* -m")
# These variables choose what runs, which settings it reads, or whom it talks to.
SENSITIVE_VARIABLE = re.compile(
    r"(LD|DYLD|GIT|GH|SSH|SSL|XDG|NPM|YARN|PIP|UV|DOCKER|AWS|CARGO|BUNDLE|GEM|LUA|PHP|SUDO)_.*"
    r"|(BASH|PERL|RUBY|LESS|MAKE|RUSTC|RUSTUP|GLIBC|GCONV|PG).*"
    r"|PYTHON(?!UNBUFFERED|DONTWRITE|HASHSEED|UTF8|IOENCODING|DEVMODE|FAULTHANDLER).*"
    r"|ENV|IFS|PS\d|CC|CXX|CPP|LD|AR|AS|RM|GOENV|GOTOOLCHAIN|VIRTUAL_ENV|POSIXLY_CORRECT|GLOBIGNORE"
    r"|.*(PATH|CONFIG|PROXY|PRELOAD|PLUGIN|ASKPASS).*"
    r"|.*(HOME|SHELL|OPTS?|OPTIONS|ARGS|FLAGS|PAGER|EDITOR|VISUAL|BROWSER|RC|CMD|COMMAND|PROGRAM"
    r"|WRAPPER|RUNNER|EXEC|EXECUTABLE|BIN|LIBS?|MODULE|HOOKS?|INIT|STARTUP|DIR|FILE|ROOT|PREFIX"
    r"|URL|URI|DSN|HOST|ENDPOINT|REGISTRY|INDEX|PROFILE|CONTEXT)",
    re.IGNORECASE,
)
WRITES = "writes files"
RUNS = "can run another program"
DESTROYS = "forces, deletes or skips a check"
# These options are harmful in any program.
COMMON_OPTIONS = {
    WRITES: "--output --out --outfile --out-file --output-file --outdir --out-dir --outDir "
    "--output-dir --output-directory --log-file --write --fix --in-place --global --system",
    RUNS: "--exec --eval --command --config --config-file --plugin --require --import --loader "
    "--shell --script-shell --editor --pager --registry --index-url --extra-index-url",
    DESTROYS: "--force --delete --remove --prune --purge --hard --overwrite --no-verify "
    "--privileged",
}
# These are harmful in one program, or in one of its subcommands.
OWN_OPTIONS = {
    "git": {
        WRITES: "--output",
        RUNS: "--exec --upload-pack --receive-pack --ext-diff --extcmd --open-files-in-pager",
        DESTROYS: "--force --force-with-lease --force-create --discard-changes --delete --hard "
        "--prune --mirror --amend --no-verify --abort --unsafe-paths",
    },
    "git switch": {DESTROYS: "-f -C"},
    "git checkout": {DESTROYS: "-f -B"},
    "git commit": {DESTROYS: "-n"},
    "git add": {DESTROYS: "-f"},
    "git mv": {DESTROYS: "-f"},
    "git push": {DESTROYS: "-f -d"},
    "git fetch": {DESTROYS: "-f -p -P"},
    "git pull": {DESTROYS: "-f -p"},
    "git tag": {DESTROYS: "-f -d"},
    "git branch": {DESTROYS: "-f -d -D -M -C"},
    "git worktree": {DESTROYS: "-f -B"},
    "git grep": {RUNS: "-O", DESTROYS: "--no-index --untracked"},
    "git clone": {RUNS: "-u -c --template"},
    "git rebase": {RUNS: "-x"},
    "git difftool": {RUNS: "-x -t --tool"},
    "git archive": {WRITES: "-o"},
    "git format-patch": {WRITES: "-o"},
    "sort": {WRITES: "-o --output", RUNS: "--compress-program"},
    "find": {WRITES: "-fprint -fprint0 -fprintf -fls", DESTROYS: "-delete"},
    "fd": {RUNS: "-x -X --exec-batch"},
    "rg": {RUNS: "--pre --hostname-bin"},
    "man": {RUNS: "-P -H --html"},
    "date": {WRITES: "-s --set"},
    "pytest": {RUNS: "-p -c -o --override-ini", WRITES: "--junitxml", DESTROYS: "--basetemp"},
    "ruff": {WRITES: "-o --fix-only --unsafe-fixes --add-noqa"},
    "make": {RUNS: "-f -C -E --file --makefile --directory --eval"},
    "just": {RUNS: "-f -c --justfile"},
    "go": {WRITES: "-o", RUNS: "-exec -toolexec -vettool -ldflags --toolexec"},
    "docker": {DESTROYS: "-v --volume --volumes --mount --rmi"},
    **{name: {WRITES: "-g"} for name in ("npm", "pnpm")},
    **{name: {WRITES: "-o"} for name in ("tree", "less", "shuf", "base64", "iconv", "unzip")},
    **{name: {WRITES: "-o", RUNS: "-wrapper -B"} for name in ("cc", "gcc", "g++", "clang")},
    **{name: {WRITES: "-w"} for name in ("gofmt", "prettier", "shfmt")},
    **{name: {WRITES: "-i --in-place --inplace"} for name in ("sed", "perl", "yq", "clang-format")},
}
# After a subcommand, these words start another one, which does more than its siblings.
RISKY_VERBS = {"remove", "delete", "destroy", "prune", "expire", "drop", "clear", "deinit", "rm"}
RISKY_VERBS |= {"foreach", "run", "exec", "set", "set-url", "add", "rename", "edit", "purge"}
HAS_VERBS = re.compile(
    r"git (remote|worktree|submodule|bisect|reflog|notes|stash|lfs|sparse-checkout)"
    r"|(docker|podman) (container|image|volume|network|system|compose)|\S+ (cache|env|state)"
)
INSTALLS = re.compile(r"(?!git )\S+ ((pip|tool) )?(install|i|add|get|uninstall|remove)( |$)")
CHANGES_EVERY_OPERAND = {
    *("rm", "rmdir", "unlink", "mv", "tee", "touch", "truncate", "shred", "mkdir", "patch"),
    *("chmod", "chown", "chgrp", "gzip", "gunzip", "xz", "bzip2"),
    *("git rm", "git mv", "git restore", "git checkout", "git clean"),
}
COPIES = {"cp", "ln", "install", "rsync", "mv"}
WRITES_SECOND_OPERAND = {"uniq", "xxd"}
SEARCHES = {"grep", "egrep", "fgrep", "rg", "ag", "git grep"}
# With these options a program reads all that is in a folder. Those with none always do.
READS_FOLDERS = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), "-r -R -d --recursive --dereference-recursive"),
    **dict.fromkeys(("rg", "ag", "diff", "tar", "zip", "cp", "rsync", "scp"), ""),
    "git diff": "--no-index",
}
SHOWS_IGNORED = "-u -. -g -L --hidden --unrestricted --no-ignore --no-ignore-vcs --glob --iglob"


class Invocation:
    """A program, without its folder, and the words that follow it."""

    def __init__(self, words: list[str]) -> None:
        self.name = words[0].rpartition("/")[2]
        self.arguments = words[1:]
        is_git = self.name == "git"
        self._rest = _after_options(self.arguments, GIT_OPTIONS) if is_git else self.arguments
        self.operands = [word for word in self._rest if not word.startswith("-")]
        has_subcommand = HAS_SUBCOMMANDS.fullmatch(self.name) and self.operands
        self.title = f"{self.name} {self.operands[0]}" if has_subcommand else self.name

    def inner_commands(self) -> Iterator[list[str]]:
        """Yield the commands that a wrapper, or `find -exec`, runs."""
        if self.name in WRAPPERS:
            yield _after_options(self.arguments, WRAPPERS[self.name])
        elif self.name == "find":
            rest = iter(self.arguments)
            for word in rest:
                if word in ("-exec", "-execdir", "-ok", "-okdir"):
                    yield list(takewhile(lambda inner: inner not in (";", "+"), rest))

    def inner_script(self) -> str:
        """Return the script that `eval` or a shell's `-c` runs, or else ""."""
        if self.name == "eval":
            return " ".join(self.arguments)
        if self.name in SHELLS:
            for index, word in enumerate(self.arguments):
                if re.fullmatch(r"-[a-z]*c[a-z]*", word):
                    return next((a for a in self.arguments[index:] if not a.startswith("-")), "")
        return ""

    def launched(self) -> "Invocation | None":
        """Return the program behind `uv run` or `python -m`. It needs no rule of its own."""
        start = " ".join([self.name, *self.arguments[:1]])
        words = _after_options(self.arguments[1:], "--with --python --project --group --extra")
        return Invocation(words) if words and LAUNCHES.fullmatch(start) else None

    def harms(self) -> Iterator[Harm]:
        """Yield the harms that the words show, without a look at any file."""
        if _is_open_ended(self.name):
            yield Harm(self.name, "can do anything")
        for reason, names in COMMON_OPTIONS.items():
            common = (word for word in self.arguments if word.partition("=")[0] in names.split())
            yield from (Harm(word, reason) for word in common)
        for key in {self.name, self.title}:
            for reason, names in OWN_OPTIONS.get(key, {}).items():
                yield from (Harm(word, reason) for word in self.options(names))
        if self.name in WRITES_SECOND_OPERAND:
            yield from (Harm(word, "is overwritten") for word in self.operands[1:])
        if self.title != self.name:
            yield from self._subcommand_harms()

    def options(self, names: str) -> list[str]:
        """Return the words that set one of these options: in full, shortened or combined."""
        dashed = (word for word in self._rest if word.startswith("-"))
        return [word for word in dashed if any(_sets_option(word, name) for name in names.split())]

    def named_files(self) -> list[str]:
        """Return the words that may name a file: all but text to print, search for or commit."""
        if self.name in ("echo", "printf"):
            return []
        words = list(self.arguments)
        if self.title in SEARCHES and (pattern := self._search_pattern()):
            words.remove(pattern)
        if self.title in ("git commit", "git tag", "git stash"):
            pairs = zip(["", *words], words, strict=False)
            return [word for before, word in pairs if not re.fullmatch(r"-a?m|--message", before)]
        return words

    def written_files(self) -> list[str]:
        """Return the words that may name a file that the command writes."""
        operands = self.operands[1:] if self.title != self.name else self.operands
        own = OWN_OPTIONS.get(self.title) or OWN_OPTIONS.get(self.name, {})
        options = self.options(f"{COMMON_OPTIONS[WRITES]} {own.get(WRITES, '')}")
        is_in_place = any(re.match(r"-[a-z]*[iw]|--(fix|write|in-?place)", o) for o in options)
        files = [word.partition("=")[2] for word in options if "=" in word]
        pairs = zip(self.arguments, self.arguments[1:], strict=False)
        files += [word for before, word in pairs if before in options and "=" not in before]
        if self.title in CHANGES_EVERY_OPERAND or is_in_place:
            files += operands
        if self.name in COPIES and operands:
            *sources, target = operands
            files += [target, *(f"{target}/{source.rpartition('/')[2]}" for source in sources)]
        if self.name in WRITES_SECOND_OPERAND:
            files += operands[1:]
        if self.name == "dd":
            files += [word.removeprefix("of=") for word in operands if word.startswith("of=")]
        return files

    @property
    def reads_folders(self) -> bool:
        names = READS_FOLDERS.get(self.title)
        return names is not None and (not names or bool(self.options(names)))

    @property
    def skips_ignored(self) -> bool:
        return self.name in ("rg", "ag") and not self.options(SHOWS_IGNORED)

    def spellings(self) -> Iterator[Rule]:
        """Yield this command in other words, as calls of `bash` and of the `git` tool."""
        yield Rule("bash", shlex.join([self.name, *self.arguments]))
        if self.name != "git" or not self._rest:
            return
        operation = self._rest[0]
        forms = [self._rest, [operation, *self.operands[1:]]]
        is_forced = self.options("-f --force --force-with-lease --mirror")
        if operation == "push" and (is_forced or any(w.startswith("+") for w in self.operands)):
            yield Rule("git", "force-push")
            forms += [[operation, flag, *self.operands[1:]] for flag in ("--force", "-f")]
        if operation == "commit" and self.options("--amend"):
            yield Rule("git", "amend")
        # A rule names an option where its writer would put it: just after the operation.
        forms += [[operation, word] for word in self._rest if word.startswith("-")]
        yield Rule("git", operation)
        for form in forms:
            yield Rule("git", shlex.join(form))
            yield Rule("bash", shlex.join(["git", *form]))

    def usual_length(self) -> int:
        """Return how many words the usual rule has before its `*`, or 0 if it must be exact."""
        if _is_open_ended(self.name):
            return 0
        if not HAS_SUBCOMMANDS.fullmatch(self.name):
            return 1
        start = " ".join([self.name, *self.arguments[:1]])
        count = 2 if HAS_SECOND_SUBCOMMAND.fullmatch(start) else 1
        subcommands = [
            word
            for word in self.arguments[:count]
            if SUBCOMMAND.fullmatch(word)
            and word not in RISKY_SUBCOMMANDS
            and not _is_open_ended(word)
        ]
        return 1 + count if len(subcommands) == count else 0

    def closer_length(self) -> int:
        """Return that number for a rule that adds leading options, or an interpreter's script."""
        if usual := self.usual_length():
            rest = self.arguments[usual - 1 :]
            return usual + len(list(takewhile(lambda word: word.startswith("-"), rest)))
        if INTERPRETER.fullmatch(self.name) and self.operands:
            flags = self.arguments[: self.arguments.index(self.operands[0])]
            if set(flags) <= {"-m", "-B", "-u"}:
                return len(flags) + 2
        return 0

    def _search_pattern(self) -> str:
        operands = self.operands[1:] if self.name == "git" else self.operands
        has_other_source = self.options("-e -f --regexp --file --files")
        return operands[0] if operands and not has_other_source else ""

    def _subcommand_harms(self) -> Iterator[Harm]:
        subcommand, *others = self.operands
        if subcommand in RISKY_SUBCOMMANDS:
            yield Harm(subcommand, "can lose or publish work")
        own_options = self.arguments[: len(self.arguments) - len(self._rest)]
        yield from (Harm(word, RUNS) for word in own_options if word.startswith("-c"))
        if HAS_VERBS.fullmatch(self.title) and others and others[0] in RISKY_VERBS:
            yield Harm(others[0], "does more than the rest of this command")
        if self.title in ("git push", "git fetch", "git pull"):
            yield from (Harm(word, DESTROYS) for word in others if word.startswith(("+", ":")))
        if self.name == "git" and subcommand in ("push", "fetch", "pull", "clone", "ls-remote"):
            yield from (Harm(word, "is an address") for word in others if re.search("://|@", word))
        if INSTALLS.match(" ".join([self.name, *self.operands])):
            yield from (Harm(word, "names a package") for word in others)
        if self.name == "make":
            goals = (
                word for word in others if not word.isdigit() and not is_harmless_variable(word)
            )
            yield from (Harm(word, RUNS) for word in goals)


def is_harmless_variable(word: str) -> bool:
    """Return whether this is a `NAME=value` that does not change what the command does."""
    name, equals, value = word.partition("=")
    is_simple = name.isidentifier() and not re.search(r"[$`;&|<>]", value)
    return bool(equals) and is_simple and not SENSITIVE_VARIABLE.fullmatch(name)


def _sets_option(word: str, option: str) -> bool:
    name = word.partition("=")[0]
    if option.startswith("--"):
        return len(name) > len("--") and option.startswith(name)
    if len(option) > len("-x"):
        return name == option
    letters = re.match(r"-[\w.]+", word)
    return letters is not None and option[1] in letters[0]


def _after_options(arguments: list[str], options_with_value: str) -> list[str]:
    """Return what follows the options, variables (`env A=1`) and numbers (`timeout 5s`)."""
    index = 0
    while index < len(arguments) and re.match(r"-|\w+=|[\d.]+[smhd]?$", arguments[index]):
        index += 2 if arguments[index] in options_with_value.split() else 1
    return arguments[index:]


def _is_open_ended(name: str) -> bool:
    return name in WRAPPERS or name in SHELLS or bool(EXACT_ONLY.fullmatch(name))

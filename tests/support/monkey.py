"""Random use of the app, as the bytes that a terminal sends, and the limits that it runs in."""

import contextlib
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support.fake_model import Reply, markdown
from support.gasp import git

ESC = "\x1b[27u"
ENTER = "\r"
TAB = "\t"
CTRL_K = "\x0b"
CTRL_S = "\x13"
CTRL_Y = "\x19"
# These two are not keys, but a glance at the screen and a longer look at a card.
LOOK = "look"
PAUSE = "pause"
UP = "\x1b[A"
DOWN = "\x1b[B"
SELECT_ALL = "\x1b[18~"
MOVES = [f"\x1b[{code}" for code in (*"ABCDHFZ", "3~", "5~", "6~", "18~")]
MOVES += [f"\x1b[{code}" for code in ("5;5~", "6;5~", "1;5H", "1;5F", "1;2D")]
CONTROLS = [chr(code) for code in range(32) if chr(code) not in "\x04\x11\x1a\x1b\x1c\x19"]
LETTERS = [*"bcdejknqrsRx123 /@-", "é", "東", "😀", "\x7f", "\udcff"]
ODD = ["\x1b[I", "\x1b[O", "\x1b[57442;5u", "\x1b\r", "\x1b[99;99x", "\x1b[3;3R", "\x1bb"]
PASTES = ["", "yes\r\ny\r", "[b]x[/i] \x1b[2J\0", "line\n" * 40, "東" * 900, "@README.md", "!true"]
ON_A_CARD = [[], [TAB], [TAB, ENTER], [TAB, "e"], [TAB, "n"], [TAB, " "]]
ON_A_CARD += [[TAB, "2"], [TAB, DOWN, ENTER], [TAB, "t", "x", ENTER]]
ON_A_PREVIEW = [[" "], [DOWN, " "], [" ", " ", UP]]
# Only the last two of these ask for a revert or a commit.
IN_A_REVIEW = [
    *([key] for key in "jjnnpm []vvwsl1234oeuSd?\t"),
    *(["c", *"fix", ENTER], ["v", DOWN, "c", "x", ENTER], [*"error", ENTER], ["C", LOOK, ENTER]),
    *(["r", LOOK, DOWN, ENTER], ["C", LOOK, "x", CTRL_S]),
]
ARGUMENTS = ["", "", "", "", " x", " light", " plan", " normal", " auto", " off", " code", " fake"]
SIZES = [(1, 1), (20, 5), (7, 3), (2, 40), (130, 2), (80, 24), (80, 24), (120, 40), (180, 40)]
NOTES = "".join(f"line {number}\n" for number in range(40))


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


class Monkey:
    """A random user. `approving` are the gestures with which it may allow a call."""

    def __init__(self, random, commands, approving):
        self.random = random
        self.size = (80, 24)
        self.approving = approving
        self.commands = itertools.cycle(random.sample(commands, len(commands)))

    def gesture(self):
        """Return a new size, or the inputs of one gesture."""
        pick = self.random.choice
        weighted = [
            (20, lambda: [pick(LETTERS)]),
            (14, lambda: [pick(MOVES)]),
            (10, lambda: [pick(CONTROLS)]),
            (10, lambda: [pick([ENTER, TAB, ESC, UP, DOWN])]),
            (6, lambda: [TAB, *[UP] * pick([0, 0, 1, 3]), pick([ENTER, *"necr 1"])]),
            (4, lambda: pick(self.approving)),
            (2, lambda: [pick(ODD)]),
            (3, lambda: [paste(pick(PASTES))]),
            (1, lambda: self.line("/mode normal")),
            (1, lambda: [*self.line("/mode plan"), *self.line("plan"), LOOK, *pick(ON_A_CARD)]),
            (1, lambda: [*self.line(pick(["/undo", "/review", "/setup"])), LOOK, DOWN, ENTER]),
            (1, lambda: [*self.line("/undo"), LOOK, *pick(ON_A_PREVIEW), ENTER]),
            (2, self.review),
            (1, lambda: [*self.line("/jobs"), LOOK, pick([DOWN, UP, ENTER]), CTRL_K]),
            (6, lambda: [ESC, *self.line("go on"), LOOK, *pick(ON_A_CARD + self.approving)]),
            (6, lambda: self.line(f"/{next(self.commands)}{pick(ARGUMENTS)}")),
            (6, lambda: self.mouse(0, "m") * pick([1, 1, 2, 3])),
            (
                3,
                lambda: [self.mouse(0)[0], *self.mouse(32), *self.mouse(32), self.mouse(0, "m")[1]],
            ),
            (5, lambda: self.mouse(pick([64, 65, 66, 35, 2, 0]))),
            (2, self.resize),
            (0.02, lambda: [pick("\x04\x11\x1a")]),
        ]
        return self._one_of(weighted)

    def fumble(self, gestures):
        """Return one of a screen's own `gestures`, or any single input."""
        pick = self.random.choice
        weighted = [
            (10, lambda: pick(gestures)),
            (3, lambda: [pick(LETTERS)]),
            (3, lambda: [pick(MOVES)]),
            (1, lambda: [pick(CONTROLS + ODD)]),
            (1, lambda: [paste(pick(PASTES))]),
            (2, lambda: self.mouse(0, "m")),
            (1, lambda: self.mouse(pick([64, 65]))),
            (2, self.resize),
        ]
        return self._one_of(weighted)

    def _one_of(self, weighted):
        weights, gestures = zip(*weighted, strict=True)
        return self.random.choices(gestures, weights)[0]()

    def review(self):
        steps = self.random.choices(IN_A_REVIEW, k=4)
        return [*self.line("/review"), LOOK, *itertools.chain(*steps)]

    def line(self, text):
        return [*[ESC] * self.random.choice([0, 0, 1, 2]), SELECT_ALL, paste(text), ENTER]

    def mouse(self, button, release=""):
        x, y = (self.random.randint(1, limit + 1) for limit in self.size)
        return [f"\x1b[<{button};{x};{y}{end}" for end in f"M{release}"]

    def resize(self):
        self.size = self.random.choice(SIZES)
        return self.size


class Replies:
    """An endless script for `FakeModel`. Every call that would change something has a number."""

    def __init__(self, random):
        self.random = random
        self.numbers = itertools.count()

    def pop(self, _):
        pick = self.random.choice
        number = next(self.numbers)
        line = f"line {self.random.randrange(40)}\n"
        calls = [
            ("read", {"path": "notes.txt"}),
            ("bash", {"command": f"make-it {number}"}),
            ("write", {"path": f"made/{number}.py", "content": "x = 1\n" * pick([1, 60])}),
            (
                "update",
                {"path": "notes.txt", "old_string": line, "new_string": f"{number}\n{line}"},
            ),
            ("agent", {"agent_path": "general", "prompt": "go"}),
            ("bash", {"command": f"serve-it {number}", "background": True}),
            ("nothing", {}),
            (
                "ask",
                {"question": "Which [/b]?\n" * pick([1, 40]), "choices": pick([[], ["a", "b"]])},
            ),
            ("todo", {"items": [{"text": line * 9, "status": pick(["done", "active"])}] * 20}),
            ("ExitPlanMode", {"plan": NOTES}),
        ]
        return Reply(
            markdown("mixed", pick([3, 3, 30, 200]), str(number)),
            pick(["", "Let me think. " * 9]),
            self.random.sample(calls, pick([0, 1, 2, 2, 3])) if number else calls[1:3],
            rate=pick([0, 0, 400]),
            status=400 if number % 20 == 19 else 200,
        )


def answers_still(terminal):
    """Esc leads back to the draft from anywhere, though a dialog may be on its way."""
    for _ in range(60):
        since = len(terminal.chunks)
        terminal.send(ESC * 4 + SELECT_ALL + paste("Still alive"))
        with contextlib.suppress(TimeoutError):
            if terminal.process.poll() is not None or terminal.wait_for("Still alive", since, 1):
                return
    raise AssertionError(f"It hangs:\n{terminal.screen()}")


def furnish(server, home, monkeypatch):
    """Every program is a stub, and every address is `server`'s. Returns the log of commands."""
    from yoker.config.known_providers import KEYED_PROVIDERS

    Path("notes.txt").write_text(NOTES)
    (home / ".gitconfig").write_text("[user]\nname = Monkey\nemail = monkey@example.test\n")
    git(Path.cwd(), "add", ".")
    git(Path.cwd(), "commit", "-m", "first")
    stubs = home / "stubs"
    log = home / "commands.log"
    stubs.mkdir()
    log.touch()
    # A command changes a file, and one that serves goes on until it is stopped.
    serve = f'case "$3" in *serve-it*) exec "{shutil.which("sleep")}" 600;; esac'
    bash = f'printf "%s\\n" "$3" >> "{log}"\necho $$ > built.txt\n{serve}'
    scripts = {"bash": bash, "edit": 'for last; do :; done; echo x >> "$last"', "pbcopy": ""}
    for name, script in scripts.items():
        (stubs / name).write_text(f"#!/bin/sh\n{script}\n")
        (stubs / name).chmod(0o755)
    for name in ("git", "env"):
        (stubs / name).symlink_to(shutil.which(name))
    for name, value in {"PATH": stubs, "EDITOR": "edit", "TMPDIR": home}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(tempfile, "tempdir", None)  # it remembers the last $TMPDIR
    for name in ("HF_ENDPOINT", "OLLAMA_HOST"):
        monkeypatch.setenv(name, server.url)
    (home / ".yoker").mkdir()
    providers = [{"name": name, "base_url": f"{server.url}/v1"} for name in KEYED_PROVIDERS]
    (home / ".yoker/providers.json").write_text(json.dumps({"providers": providers}))
    server.keep_requests = False
    server.pull_hold.set()
    return log


def fence():
    """While $MONKEY_HOME is set, this process writes only there and connects only to our ports."""

    def check(event, arguments):
        if event not in ("open", "os.mkdir", "socket.connect", "socket.getaddrinfo"):
            return
        if not (home := os.environ.get("MONKEY_HOME")):
            return
        if event.startswith("socket"):
            host, port = arguments[1][:2] if event == "socket.connect" else arguments[:2]
            is_inside = f"http://{host}:{port}" in os.environ.values()
        else:
            path = arguments[0]
            writes = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
            place = "" if isinstance(path, int) else os.path.abspath(os.fsdecode(path))
            is_inside = not (writes and place) or place.startswith((home, os.devnull))
        if not is_inside:
            raise PermissionError(1, "The monkey may not go there")

    sys.addaudithook(check)

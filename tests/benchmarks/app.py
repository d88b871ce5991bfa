"""Times the app from outside, in a 120x40 terminal: from a key to the text that it brings.

Run it as `python tests/benchmarks/app.py`. It prints a Markdown table.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import termios
import time
from functools import partial
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.sessions import save
from support.fake_model import FakeModel, Reply
from support.terminal import Terminal
from yoker.config import Home

FAKE_MODEL = Path(__file__).parents[1] / "support" / "fake_model.py"
NEXT_TAB = "\x1b[6;5~"
PAGE_DOWN = "\x1b[6~"
CTRL_HOME = "\x1b[1;5H"
CTRL_END = "\x1b[1;5F"
ASKING = ("--permission", "normal")


@contextlib.contextmanager
def app(folder, url, *arguments, ready=r"\^P"):
    (folder / ".yoker.toml").write_text(
        f'[backend.ollama]\nbase_url = "{url}"\nmodel = "fake"\nparameters.num_ctx = 10000000'
    )
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    environment |= dict.fromkeys(("OLLAMA_HOST", "YOKER_LMSTUDIO_URL", "YOKER_LLAMACPP_URL"), url)
    command = [sys.executable, "-m", "yoker", *arguments]
    with Terminal(command, environment, folder / "project") as terminal:
        terminal.ready = terminal.wait_for(ready, timeout=60) - terminal.started
        settle(terminal)
        yield terminal


def settle(terminal, quiet=0.06):
    """Wait until the app has all but stopped working."""
    while True:
        before = terminal.cpu_seconds()
        time.sleep(quiet)
        if terminal.cpu_seconds() - before < quiet / 5:
            return


def timed(terminal, keys, shows, rest=True):
    since = len(terminal.chunks)
    sent = terminal.send(keys)
    took = terminal.wait_for(shows, since, timeout=15) - sent
    if rest:
        settle(terminal)
    return took


def report(name, times):
    print(f"| {name} | {median(times) * 1000:.0f} | {max(times) * 1000:.0f} |", flush=True)


def tabs(folder, url):
    names = "αβγδεζηθικ"  # Only cells that change are written, so each draft is one rare letter.
    with app(folder, url) as terminal:
        for name in names:
            terminal.send(f"\x0eemit mixed 4000 50 A\r{name}")
            terminal.until(f"› {name}")
        switches = [timed(terminal, NEXT_TAB, name, rest=False) for name in names * 2]
        report("Switch tabs, with ten sessions streaming", switches)


def big_diff(folder, _):
    old = "".join(f"value_{n} = compute({n})\n" for n in range(10_000))
    (folder / "project/big.py").write_text(old)
    write = ("write", {"path": "big.py", "content": old.replace("compute", "derive")})
    with FakeModel([Reply(calls=[write])]) as model, app(folder, model.url, *ASKING) as terminal:
        report(
            "From Enter to the card of a 20,000-line diff", [timed(terminal, "go\r", "waiting for")]
        )
        terminal.send("\t")
        terminal.until("zoom")
        opens = []
        for _ in range(5):
            opens.append(timed(terminal, "\r", "stacked"))
            pages = [pressing(terminal, PAGE_DOWN) for _ in range(10)]
            pressing(terminal, "q")
        report("Open that diff on the whole screen", opens)
        report("Scroll it by a page", pages)


def review(folder, _):
    for number in range(300):
        lines = (f"value_{number}_{n} = compute({n})\n" for n in range(34))
        (folder / f"project/module_{number}.py").write_text("".join(lines))
    for command in ("init -q", "add .", "-c user.name=B -c user.email=b@example.test commit -qm B"):
        subprocess.run(["git", *command.split()], cwd=folder / "project", check=True)
    rewrite = ("bash", {"command": "sed -i.bak s/compute/derive/ module_*.py; rm *.bak"})
    with (
        FakeModel([Reply(calls=[rewrite]), Reply("Done.")]) as model,
        app(folder, model.url, "--permission", "yolo") as terminal,
    ):
        timed(terminal, "go\r", "300 files, ")
        opens = []
        for _ in range(5):
            opens.append(timed(terminal, "\x18", "derive"))
            files = [pressing(terminal, "]") for _ in range(10)]
            timed(terminal, "q", "Done")
        report("Open a review of 300 files and 20,400 lines", opens)
        report("Go to its next file", files)
        timed(terminal, "\x18", "derive")
        report("Show the same as uncommitted", [pressing(terminal, "4")])


def browser(folder, url):
    home = Home(folder / ".yoker")
    project = folder / "project"
    home.sessions(project).mkdir(parents=True)
    for number in range(10_000):
        save(home, project, f"s{number}", 3)
    save(home, project, "huge", 5_000)
    with app(folder, url) as terminal:
        report(
            "Open the browser on 10,000 sessions, with no index",
            [timed(terminal, "\x13", "just now|ago")],
        )
        settle(terminal, 1)  # the index is being built
        opens = []
        for _ in range(5):
            timed(terminal, "\x03", "sessions")
            opens.append(timed(terminal, "\x13", "just now|ago"))
        report("Open it again", opens)
        report("Each key of a search", [pressing(terminal, key) for key in "parser"])
    with app(folder, url) as terminal:
        report("Show the end of a 50 MB session", [timed(terminal, "/sessions huge\r", " out ")])
    with app(folder, url, "--resume", "huge", ready=" out ") as terminal:
        report("The same, counting the start of the app", [terminal.ready])


def long_session(folder, url):
    home = Home(folder / ".yoker")
    project = folder / "project"
    home.sessions(project).mkdir(parents=True)
    for messages in (5_000, 50_000):
        save(home, project, f"m{messages}", messages // 6)
        with app(folder, url, "--resume", f"m{messages}", ready=" out ") as terminal:
            for name, times in handling(terminal):
                report(f"{messages:,} messages: {name}", times)


def handling(terminal):
    press = partial(pressing, terminal)

    def resize(width):
        return drawing(terminal, lambda: termios.tcsetwinsize(terminal.fd, (40, width)))

    def change_theme(name):
        press(f"/theme {name}")
        return press("\r")

    yield "resize", [resize(width) for width in (100, 140, 80, 120)]
    yield "change of theme", [change_theme(name) for name in ("light", "dark") * 2]
    yield "unfold or fold all", [press("\x0f") for _ in range(4)]
    yield "jump to the top or the end", [press(key) for key in (CTRL_HOME, CTRL_END) * 2]
    for name, query in (
        ("a word", "parser"),
        ("a phrase that is not there", "the to a to to a to"),
    ):
        press("\x06")
        yield f"each key of finding {name}", [press(key) for key in query]
        press("\x03")


def pressing(terminal, keys):
    return drawing(terminal, lambda: terminal.send(keys))


def drawing(terminal, act):
    """The seconds from `act` to the last thing that the app draws for it."""
    since = len(terminal.chunks)
    began = time.monotonic()
    act()
    terminal.wait_for(r"[\s\S]", since)
    settle(terminal)
    return terminal.chunks[-1][0] - began


def main():
    print("| What | Median, ms | Worst, ms |\n|---|--:|--:|")
    with subprocess.Popen(
        [sys.executable, FAKE_MODEL], stdout=subprocess.PIPE, text=True
    ) as server:
        url = server.stdout.readline().strip()
        try:
            for benchmark in (tabs, big_diff, review, browser, long_session):
                if benchmark.__name__ in sys.argv or not sys.argv[1:]:
                    with tempfile.TemporaryDirectory() as folder:
                        (Path(folder).resolve() / "project").mkdir()
                        benchmark(Path(folder).resolve(), url)
        finally:
            server.kill()


if __name__ == "__main__":
    main()

"""Times text of awkward shapes through the app, in a 120x40 terminal.

Run it as `python tests/benchmarks/shapes.py [SHAPE...]`. It prints two Markdown tables.
"""

import random
import sys
import tempfile
import threading
import time
from itertools import chain
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.app import ASKING, app, settle, timed
from support.fake_model import SHAPES, FakeModel, Reply, markdown

TOKENS = 20_000
RATE = 200
NEW_SESSION = "\x0e"


class Bench:
    def __init__(self, model, terminal):
        self.model = model
        self.terminal = terminal

    def start_afresh(self, *replies):
        self.model.script = list(replies)
        self.terminal.send(NEW_SESSION)
        self.terminal.until("Ask about this folder")
        settle(self.terminal)

    def expect(self, shape, pieces):
        is_thought = shape == "thought"
        text, thinking = ([], pieces) if is_thought else (pieces, [])
        self.start_afresh(Reply(chain(text, ["\n\nFINISHED"]), thinking))

    def burst(self, shape, pieces):
        self.expect(shape, pieces)
        return timed(self.terminal, "go\r", "FINISHED")

    def trickle(self, shape, pieces):
        """The CPU for each second, once the block is already long."""
        terminal = self.terminal
        has_settled = threading.Event()

        def paced():
            yield "".join(pieces[:-RATE]) + " LATE"
            has_settled.wait(60)
            for piece in pieces[-RATE:]:
                time.sleep(1 / RATE)
                yield piece

        self.expect(shape, paced())
        timed(terminal, "go\r", "LATE")
        since = len(terminal.chunks)
        began = time.monotonic()
        before = terminal.cpu_seconds()
        has_settled.set()
        terminal.wait_for("FINISHED", since)
        return (terminal.cpu_seconds() - before) / (time.monotonic() - began)

    def reply(self, shape):
        kind = "para" if shape == "thought" else shape
        usual, long = (markdown(kind, n * TOKENS, str(random.random())) for n in (1, 10))
        return (
            self.burst(shape, usual),
            self.burst(shape, joined(long, 50)),
            self.trickle(shape, long),
        )

    def long_lines(self, project, size):
        line = "x = [1, 'two'];" * (size // 15)
        (project / "long.js").write_text(f"{line}old\n")
        self.start_afresh()
        yield timed(self.terminal, "!cat long.js\r", "Exit status")

        change = {"path": "long.js", "old_string": "old", "new_string": "new"}
        self.start_afresh(Reply(calls=[("update", change)]))
        yield timed(self.terminal, "go\r", "waiting for you")
        timed(self.terminal, "\x03", "Stopped")

        self.start_afresh(Reply("Read it."))
        self.terminal.send(f"\x1b[200~{line}\x1b[201~")
        settle(self.terminal)
        yield timed(self.terminal, "\r", "Read it")


def joined(pieces, count):
    return ["".join(pieces[at : at + count]) for at in range(0, len(pieces), count)]


def report(name, times):
    print(f"| {name} | {' | '.join(f'{took * 1000:.0f}' for took in times)} |", flush=True)


def main(folder):
    (folder / "project").mkdir()
    with FakeModel() as model, app(folder, model.url, *ASKING) as terminal:
        model.keep_requests = False
        bench = Bench(model, terminal)
        bench.burst("mixed", markdown("mixed", 300, "first"))
        print(
            f"| Reply | {TOKENS:,} tokens at once, ms | Ten times that, 50 to a chunk, ms "
            f"| Then {RATE} a second, CPU ms a second |\n|---|--:|--:|--:|"
        )
        for shape in sys.argv[1:] or [*SHAPES, "thought"]:
            report(shape, bench.reply(shape))
        print("\n| A line in | 100 kB, ms | 1 MB, ms |\n|---|--:|--:|")
        times = [list(bench.long_lines(folder / "project", size)) for size in (10**5, 10**6)]
        for name, *both in zip(("a tool's output", "a diff", "a message"), *times, strict=True):
            report(name, both)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve())

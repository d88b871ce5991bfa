"""Times `@` completion in 100,000 files: the matching alone, and then the keys in the app.

Run it as `python tests/benchmarks/completion.py`. It prints Markdown tables.
"""

import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

from benchmarks.app import app, timed
from support.fake_model import FakeModel
from yoker_tui.widgets.fuzzy import PathFinder

PATHS = 100_000
VOCABULARY = (
    "api app auth button cache client common components config core data database dialog docs "
    "event handler index internal layout lib manager model network parser provider query render "
    "request schema server service session src storage stream test theme user utils view widget"
)
WORDS = [*VOCABULARY.split() * 20, "résumé", "Übersicht", "設定", "данные"]
ROOTS = ["packages/", "services/", "tests/", "third_party/", "src/main/java/org/example/"]
SUFFIXES = [".py", ".ts", ".tsx", ".java", ".md", ".json", ".test.js"]


def repository(chance):
    folders = list(ROOTS)
    paths = set()
    while len(folders) < PATHS // 10:
        if (parent := chance.choice(folders)).count("/") < 8:
            folders.append(f"{parent}{chance.choice(WORDS)}/")
    while len(paths) < PATHS:
        words = chance.sample(WORDS, chance.randint(1, 3))
        name = chance.choice(["_".join(words), "-".join(words), "".join(map(str.title, words))])
        paths.add(chance.choice(folders) + name + chance.choice(SUFFIXES))
    return sorted(paths)


def milliseconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - start) * 1000


def in_the_app(paths, home, url):
    for path in [*paths, "tests/deep/down/quixotic.py"]:
        file = home / "project" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    figures = []
    for _ in range(3):
        shutil.rmtree(home / ".yoker", ignore_errors=True)  # The draft would come back.
        with app(home, url) as terminal:
            began = time.monotonic()
            first = timed(terminal, "@", "third_party/", rest=False)
            since = len(terminal.chunks)
            keys = [timed(terminal, key, key, rest=False) for key in "quixo"]
            while not terminal.drawn("quixotic", since):
                keys.append(timed(terminal, "λ", "λ", rest=False))
                terminal.send("\x7f")
                time.sleep(0.05)
            whole = time.monotonic() - began
            figures.append([first, statistics.median(keys), max(keys), whole])
    rows = ("The first list", "A key meanwhile, median", "The slowest key", "A list from all files")
    print("\n| In the app | Median of three starts, ms |\n|---|---:|")
    for row, times in zip(rows, zip(*figures, strict=True), strict=True):
        print(f"| {row} | {statistics.median(times) * 1000:.0f} |")


def matching(paths):
    finder = PathFinder(paths)
    longest = max(paths, key=len)
    cases = {
        "Empty": [""],
        "One letter": list("aez/."),
        "No match": ["zzqx", "sessionz", "src/main/java/org/example/z"],
        "Repeats": ["aaaaab", "eeeeeeeeee", "e" * 500],
        "Word starts": ["sesman", "usv", "core/rqh.py"],
        "Scattered": ["tsrtsrts", "srcmainjavaorgexampleeee"],
        "Not ASCII": ["設定", "RÉSUMÉ", "данныеü", "🙂"],
        "Typing the longest path": [longest[:end] for end in range(1, len(longest) + 1)],
    }
    print(f"| {PATHS:,} paths of {sum(map(len, paths)) // PATHS} characters | Slowest query, ms |")
    print("|---|---:|")
    for name, queries in cases.items():
        runs = ([milliseconds(finder.find, query) for _ in range(5)] for query in queries)
        print(f"| {name} | {max(map(statistics.median, runs)):.1f} |")
    print(f"| Building the index, once | {milliseconds(PathFinder, paths):.0f} |")


def main():
    paths = repository(random.Random())
    matching(paths)
    with tempfile.TemporaryDirectory() as folder, FakeModel() as model:
        in_the_app(paths, Path(folder).resolve(), model.url)


if __name__ == "__main__":
    main()

"""Times a turn of many quick tool rounds, over HTTP and with a saved session.

Run it as `python tests/benchmarks/rounds.py`. It prints a Markdown table. The turn of 2,000 rounds
is played in Ollama's protocol, or in those that are named as arguments.
"""

import random
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

sys.path[0] = str(Path(__file__).parents[1])

from support.timed_turns import INTERFACES, oneshot, play


def reading(project, count):
    for number in range(count):
        (project / f"{number}.txt").write_text(f"{random.random()}\n" * 10)
        yield "read", {"path": f"{number}.txt"}


def editing(project, count):
    (project / "code.py").write_text("".join(f"old_{n} = {random.random()}\n" for n in range(500)))
    for n in range(count):
        yield "update", {"path": "code.py", "old_string": f"old_{n} ", "new_string": f"new_{n} "}


def commanding(_, count):
    return (("bash", {"command": f"echo {number}"}) for number in range(count))


def measure(interface, work, count, protocol="ollama"):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        (home / "project").mkdir()
        _, rounds, request = play(interface, home, work(home / "project", count), protocol)
    first = median(rounds[:50])
    last = median(rounds[-50:])
    print(
        f"| {interface.__name__}, {protocol} | {count:,} of {work.__name__} | {mean(rounds):.1f} "
        f"| {first:.1f} | {last:.1f} | {last / first:.1f} | {len(request) / 1000:.0f} |",
        flush=True,
    )


def main():
    print(
        "| Through | Rounds | Mean, ms | First 50, ms | Last 50, ms | Growth | Last request, kB |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    if not sys.argv[1:]:
        for interface in INTERFACES:
            measure(interface, reading, 200)
        measure(oneshot, editing, 200)
        measure(oneshot, commanding, 200)
    for protocol in sys.argv[1:] or ["ollama"]:
        measure(oneshot, reading, 2000, protocol)


if __name__ == "__main__":
    main()

"""Has `bash` print 200 MB, in the app and through `-p`, and times the keys meanwhile.

Then it times them beside ten background jobs that print without pause. Run it as
`python tests/benchmarks/output.py`, or with `jobs` for that part alone. It prints Markdown tables.
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import psutil

sys.path[0] = str(Path(__file__).parents[1])

from support.fake_model import FakeModel, Reply
from support.terminal import Terminal

YOKER = [sys.executable, "-m", "yoker", "--permission", "yolo"]
KEYS = "αβγδεζηθικλμνξπρστυφχψω"  # No other text on the screen has these.


def samples():
    """Each is printed over and over."""
    numbers = [f"{random.random():.6f}" for _ in range(100_000)]
    yield "Nothing", b""
    yield "Short lines", "\n".join(numbers).encode()
    yield "One endless line", " ".join(numbers).encode()
    yield "Colours", "".join(f"\x1b[32mok\x1b[0m {n}\r\n" for n in numbers).encode()
    yield "A progress bar", "\r".join(numbers).encode()
    yield "Binary", random.randbytes(1_000_000).translate(None, b"\xce\xcf")  # These begin KEYS.


def watch(terminal, since, keys=""):
    """Until the model has the result: the seconds, the most memory, and each key's delay."""
    began = time.monotonic()
    process = psutil.Process(terminal.process.pid)
    memory = [0]
    delays = []
    while not terminal.drawn("RESULT", since) and terminal.process.poll() is None:
        since = max(since, len(terminal.chunks) - 2)
        memory.append(process.memory_info().rss)
        if keys:
            delays.append(key_delay(terminal, keys[len(delays) % len(keys)]))
        time.sleep(0.02)
    return time.monotonic() - began, max(memory) / 1e6, delays


def prepare(sample, home, url):
    """Return the environment."""
    (home / "sample").write_bytes(sample)
    (home / ".yoker.toml").write_text(f'[backend.ollama]\nbase_url = "{url}"\nmodel = "fake"')
    env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
    return env | dict.fromkeys(("OLLAMA_HOST", "YOKER_LMSTUDIO_URL", "YOKER_LLAMACPP_URL"), url)


def key_delay(terminal, key):
    seen = len(terminal.chunks)
    sent = terminal.send(f"\x7f{key}")
    return terminal.wait_for(key, seen) - sent


def beside_jobs(name, sample, home, model):
    command = "while cat sample; do :; done" if sample else "sleep 60"
    calls = [("bash", {"command": f"{command} # {n}", "background": True}) for n in range(10)]
    model.script = [Reply(calls=calls), Reply("STARTED")]
    with Terminal(YOKER, prepare(sample, home, model.url), home) as terminal:
        terminal.wait_for(r"\^P")
        terminal.submit("go")
        terminal.wait_for("STARTED", timeout=60)
        began = time.monotonic()
        cpu = terminal.cpu_seconds()
        delays = []
        for key in KEYS * 2:
            delays.append(key_delay(terminal, key) * 1000)
            time.sleep(0.01)
        share = (terminal.cpu_seconds() - cpu) / (time.monotonic() - began)
    slow = quantiles(delays, n=20, method="inclusive")[-1]
    print(
        f"| {name} | {median(delays):.0f} | {slow:.0f} | {max(delays):.0f} | {share:.0%} |",
        flush=True,
    )


def measure(name, sample, home, model):
    command = "while cat sample; do :; done | head -c 200000000" if sample else "sleep 0.5"
    prompt = f"call bash {json.dumps({'command': command})}"
    env = prepare(sample, home, model.url)
    with Terminal(YOKER, env, home) as terminal:
        terminal.wait_for(r"\^P")
        terminal.submit(prompt)
        seconds, memory, delays = watch(terminal, 0, KEYS)
    with Terminal([*YOKER, "-p", prompt], env, home) as terminal:
        plain_seconds, plain_memory, _ = watch(terminal, 0)
    slow = quantiles(delays, n=20, method="inclusive")[-1]
    print(
        f"| {name} | {seconds:.1f} | {memory:.0f} | {slow * 1000:.0f} | {max(delays) * 1000:.0f} "
        f"| {plain_seconds:.1f} | {plain_memory:.0f} |",
        flush=True,
    )


def table(heading, row):
    print(f"| {' | '.join(heading)} |\n|---|{'--:|' * len(heading[1:])}")
    with FakeModel() as model:
        for name, sample in samples():
            with tempfile.TemporaryDirectory() as folder:
                row(name, sample, Path(folder).resolve(), model)


def main():
    keys = ["Key p95, ms", "Worst key, ms"]
    if not sys.argv[1:]:
        table(["Output", "App, s", "App, MB", *keys, "`-p`, s", "`-p`, MB"], measure)
        print()
    table(["Ten jobs print", "Median key, ms", *keys, "CPU"], beside_jobs)


if __name__ == "__main__":
    main()

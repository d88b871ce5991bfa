"""Big repositories for benchmarks, made and deleted quickly."""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

from support.gasp import git


@contextlib.contextmanager
def new_home():
    with tempfile.TemporaryDirectory() as name:
        os.environ["HOME"] = os.path.realpath(name)
        os.environ.pop("YOKER_HOME", None)
        yield Path.home()
        # Some disks take 2 ms to free a file, but free several at once.
        subprocess.run("find . -type f -print0 | xargs -0 -n200 -P16 rm -f", shell=True, cwd=name)


def make_repository(root, count):
    """Return the paths of `count` committed files. Their blobs are packed, as in a clone."""
    paths = [root / f"package{n // 1000}/part{n // 50}/file{n}.py" for n in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"name{line} = {number * line}\n" for line in range(100)))
    time.sleep(1)  # Git reads every file again that is no older than its index.
    git(root, "init")
    git(root, "-c", "core.bigFileThreshold=1", "add", ".")
    git(root, "-c", "gc.auto=0", "commit", "-qm", "first")
    return paths


@contextlib.contextmanager
def timed(label):
    start = time.perf_counter()
    yield
    print(f"{label}: {time.perf_counter() - start:.2f} s", flush=True)

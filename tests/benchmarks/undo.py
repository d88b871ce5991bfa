"""The record of commands, undo and review: python tests/benchmarks/undo.py [FILES]"""

import asyncio
import sys
import time
from pathlib import Path
from statistics import median

sys.path[0] = str(Path(__file__).parents[1])

from support.big_trees import make_repository, new_home, timed
from support.driver import driving
from support.recording import recorded
from yoker.hub.review import GetReview

FILES = int(sys.argv[1]) if sys.argv[1:] else 10_000


def change(paths):
    for path in paths:
        with path.open("a") as file:
            file.write("changed = True\n")


async def added_seconds(record, paths):
    """Return what the record adds to a command that changes these files."""
    start = time.perf_counter()
    await record.commands.survey()
    async with record.running("work"):
        before = time.perf_counter() - start
        change(paths)
        start = time.perf_counter()
    return before + time.perf_counter() - start


async def longest_stall(work):
    task = asyncio.create_task(work)
    longest = 0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - start)
    return longest


async def main(root):
    paths = make_repository(root, FILES)
    change(paths[:300])
    async with driving(root) as driver:
        for label in ("The first review of 300 uncommitted files", "A later one"):
            with timed(label):
                await driver.send(GetReview, "uncommitted")
    async with recorded(root) as record:
        with timed(f"The first snapshot of {FILES:,} files"):
            stall = await longest_stall(record.commands.survey())
        print(f"The event loop's longest wait meanwhile: {stall * 1000:.0f} ms")
        size = (record.storage / "snapshots/0.sqlite").stat().st_size
        print(f"The snapshot on disk: {size / 1e6:.1f} MB")
    async with recorded(root) as record:
        with timed("A later session's snapshot"):
            await record.commands.survey()
        for label, changed in (("nothing", []), ("a file", paths[:1])):
            times = [await added_seconds(record, changed) for _ in range(30)]
            print(f"The record of a command that changes {label}: {median(times) * 1000:.1f} ms")
        many = paths[:10_000]
        seconds = await added_seconds(record, many)
        print(f"The record of a command that changes {len(many):,} files: {seconds:.2f} s")
        with timed("Its undo"):
            await asyncio.to_thread(record.take_back)


with new_home() as home:
    asyncio.run(main(home / "project"))

"""A worktree in which 100 files change: python tests/benchmarks/worktrees.py [FILES]"""

import asyncio
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

from support.big_trees import make_repository, new_home, timed
from support.driver import driving
from support.gasp import git
from yoker.hub import commands

FILES = int(sys.argv[1]) if sys.argv[1:] else 10_000


async def main(project):
    paths = make_repository(project, FILES)
    with timed(f"`git worktree add` alone, in {FILES:,} files"):
        git(project, "worktree", "add", "../plain")
    async with driving(project) as driver:
        with timed("`/new --worktree`"):
            driver.info = await driver.hub.send(commands.NewSession(worktree=True))
        await asyncio.sleep(1)  # Git reads every file again that is no older than its index.
        for path in paths[:: FILES // 100]:
            Path(driver.info.workspace, path.relative_to(project)).write_text("changed\n")
        for label in ("The first preview of `/merge`", "A later preview"):
            with timed(label):
                preview = await driver.send(commands.PreviewMerge)
        with timed("The merge"):
            await driver.send(commands.Merge, preview.digest)
        with timed("Closing, with the clean-up"):
            await driver.send(commands.CloseSession)


with new_home() as home:
    asyncio.run(main(home / "project"))

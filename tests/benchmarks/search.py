"""Times `search` and `list` in 50,000 files, beside ripgrep if `rg` is on the PATH.

Run it as `python tests/benchmarks/search.py`. It prints a Markdown table. The files are this
Python's library and packages, repeated as hard links. The tools stop at 200 matches or 500
entries, and ripgrep is then stopped after as many lines.
"""

import asyncio
import itertools
import os
import random
import shutil
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

from yoker.config import Config
from yoker.permissions.workspace import Workspace
from yoker.tools import ToolContext
from yoker.tools.listing import list_folder
from yoker.tools.search import search

FILES = 50_000
RUNS = 3
RIPGREP = shutil.which("rg")


def make_tree(root, rare):
    sources = {}
    for kind in ("stdlib", "purelib"):
        top = Path(sysconfig.get_path(kind))
        names = (p.relative_to(top) for p in top.rglob("*.py*") if p.suffix in (".py", ".pyi"))
        sources |= {f"{kind}/{n}": top / n for n in names if "site-packages" not in n.parts}
    copies = ((copy, name) for copy in itertools.count() for name in sources)
    paths = []
    for copy, name in itertools.islice(copies, FILES):
        path = root / f"part{copy}" / name
        paths.append(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if copy:
            os.link(root / "part0" / name, path)
        else:
            shutil.copyfile(sources[name], path)
    for path in random.sample(paths, 3):
        (path.parent / f"{rare}.py").write_text(f"value = {rare}()\n")
    (root / ".gitignore").write_text("__pycache__/\n*.pyc\n/build/\n.venv/\n*.log\n")
    return sum(path.stat().st_size for path in paths)


def cases(rare):
    """Yield each case with the tool, its arguments, and ripgrep's."""
    patterns = {
        "A rare literal": rare,
        "A common word": "import",
        "A regex": r"def \w+_checksum\(",
        "One of three words": f"{rare}|frobnicate|xyzzy_plugh",
    }
    for name, pattern in patterns.items():
        yield name, search, {"pattern": pattern}, ["-n", "-e", pattern]
    names = {"pattern": "import", "output_mode": "files_with_matches"}
    yield "The files with a common word", search, names, ["-l", "import"]
    for name, glob in (("A rare glob", f"{rare[:9]}*.py"), ("A common glob", "*.py")):
        yield name, search, {"pattern": glob, "type": "filename"}, ["--files", "-g", glob]
    deep = {"pattern": f"{rare}*", "max_depth": 10}
    yield "`list` by a rare glob", list_folder, deep, ["--files", "-d10", "-g", f"{rare}*"]
    yield "`list` of three levels", list_folder, {"max_depth": 3}, ["--files", "-d3"]


def ripgrep(root, arguments, most):
    command = [RIPGREP, "--no-config", "--hidden", "--no-require-git", "-g!.git", *arguments, "."]
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) as process:
        list(itertools.islice(process.stdout, most)) if most else process.stdout.read()
        process.kill()
    return time.perf_counter() - began


async def compare(root, tool, arguments, theirs):
    context = ToolContext(Workspace(root), Config().tools)
    own = []
    others = []
    for _ in range(RUNS):
        began = time.perf_counter()
        result = await tool(context, path=root, **arguments)
        own.append(time.perf_counter() - began)
        most = result.result.count("\n") if result.summary.startswith("first") else None
        if RIPGREP:
            others.append(ripgrep(root, theirs, most))
    cells = [f"{median(times) * 1000:.0f}" if times else "" for times in (own, others)]
    return " | ".join([result.summary, *cells])


async def main():
    rare = f"needle_{random.getrandbits(40):x}"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        print(f"{FILES:,} files, {make_tree(root, rare) / 1e6:.0f} MB\n")
        print("| Files | Call | Found | Yoker, ms | ripgrep, ms |")
        print("|---|---|---|--:|--:|")
        # The tools take the same way in both, so the second gets fewer calls.
        for state, command, step in (
            ("No repository", "true", 1),
            ("Tracked", "git init -q && git add --intent-to-add .", 5),
        ):
            subprocess.run(command, shell=True, cwd=root, check=True)
            for name, *case in list(cases(rare))[::step]:
                print(f"| {state} | {name} | {await compare(root, *case)} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())

"""Times the newer tools through the library, `-p`, the daemon, ACP and the app.

Run it as `python tests/benchmarks/features.py`. It prints a Markdown table. A first argument such
as 10 makes every input that many times bigger, and further ones pick the interfaces. Each figure
is the quicker of two calls on different inputs, from one request to the next. A page is fetched
once, and its limit is raised from 5 MB to 10.
"""

import functools
import json
import random
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import PIL.Image

sys.path[0] = str(Path(__file__).parents[1])

from support.fake_model import WORDS
from support.timed_turns import INTERFACES, play

MCP_SERVER = f"{sys.path[0]}/support/plain_mcp_server.py"


class Pages(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def words(count):
    return " ".join(random.choices(WORDS, k=count))


def functions(count):
    return [f"def f{n}(x):\n    return x + {n}  # {words(4)}\n" for n in range(count)]


def page(size):
    def section(n):
        items = "".join(f'<li><a href="/p/{n}/{i}">{words(3)}</a></li>' for i in range(5))
        rows = "".join(f"<tr><td>{words(1)}</td><td>{words(4)}</td></tr>" for _ in range(4))
        code = "".join(f'<span class="k">{word}</span> ' for word in words(12).split())
        return (
            f'<div class="part"><h2>{words(3)}</h2><p>{words(40)} <em>{words(2)}</em> '
            f"<code>{words(1)}</code></p><ul>{items}</ul><pre>{code}</pre><table>{rows}</table></div>"
        )

    return f"<html><body>{''.join(map(section, range(size // len(section(100)))))}</body></html>"


def patches(folder, scale):
    hunks = []
    for number in range(10 * scale):
        (folder / f"m{number}.py").write_text("".join(functions(200)))
        hunks.append(f"*** Update File: {folder}/m{number}.py")
        hunks += (f"@@\n-def f{n}(x):\n+def g{n}(x):" for n in range(0, 200, 40))
    patch = "\n".join(["*** Begin Patch", *hunks, "*** End Patch"])
    yield f"A patch of {10 * scale} files, checked", "apply_patch", {"patch": patch}
    (folder / "long.py").write_text("".join(functions(1000 * scale)))
    hunks = [f"@@\n-def f{n}(x): \n+def g{n}(x):" for n in range(0, 1000 * scale, 20)]
    patch = "\n".join(["*** Begin Patch", f"*** Update File: {folder}/long.py", *hunks])
    name = f"A patch of {len(hunks)} inexact hunks in one file"
    yield name, "apply_patch", {"patch": f"{patch}\n*** End Patch"}


def checked_edits(folder, scale):
    for suffix, text in (
        ("py", "".join(functions(1000 * scale))),
        ("yaml", "".join(f"f{n}:\n  - {words(1)}\n" for n in range(500 * scale))),
    ):
        path = folder / f"edited.{suffix}"
        path.write_text(text)
        edit = {"path": str(path), "old_string": "f0", "new_string": "g0"}
        yield f"A checked edit in {len(text) // 1000} kB of .{suffix}", "update", edit


def notebook(folder, scale):
    def cell(number, source):
        data = {"image/png": random.randbytes(2500).hex(), "text/plain": [words(20)]}
        outputs = [{"output_type": "display_data", "metadata": {}, "data": data}]
        fields = {"cell_type": "code", "id": f"c{number}", "metadata": {}, "execution_count": 1}
        return fields | {"source": source.splitlines(keepends=True), "outputs": outputs}

    cells = [cell(*pair) for pair in enumerate(functions(80 * scale))]
    path = folder / "study.ipynb"
    whole = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    path.write_text(json.dumps(whole, indent=1))
    yield f"Reading a notebook of {len(cells)} cells", "read", {"path": str(path)}
    edit = {"path": str(path), "old_string": "def f7(", "new_string": "def g7("}
    yield "Editing it", "update", edit


def secrets(folder, scale):
    lines = (f"{words(6)} ghp_{random.randbytes(18).hex()}\n" for _ in range(1000 * scale))
    (folder / "log.txt").write_text("".join(lines))
    name = f"{1000 * scale:,} secrets"
    yield f"Reading a file with {name}", "read", {"path": f"{folder}/log.txt"}
    yield "Searching it", "search", {"path": str(folder), "pattern": "ghp_"}
    yield "Printing it with bash", "bash", {"command": f"cat {folder}/log.txt"}


def plan(_, scale):
    items = [{"text": words(8), "status": "pending"} for _ in range(min(50, 5 * scale))]
    yield f"A plan of {len(items)} steps", "todo", {"items": items}


def web(folder, scale, url):
    size = min(scale * 1_000_000, 9_900_000)
    (folder / "page.html").write_text(page(size))
    yield f"Fetching a page of {scale} MB", "fetch", {"url": f"{url}/{folder.name}/page.html"}


def images(folder, scale):
    size = (int(1900 * scale**0.5), int(1050 * scale**0.5))
    coarse = PIL.Image.frombytes("RGB", (190, 105), random.randbytes(190 * 105 * 3))
    coarse.resize(size, PIL.Image.NEAREST).save(folder / "screen.png", compress_level=1)
    coarse.resize(size, PIL.Image.BILINEAR).save(folder / "photo.jpg")
    for name in ("screen.png", "photo.jpg"):
        yield f"Reading {name} of {2 * scale} megapixels", "read", {"path": str(folder / name)}


def tools(home, scale):
    project = home / "project"
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Pages, directory=project))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"127.0.0.1:{server.server_port}"
    pages = functools.partial(web, url=f"http://{address}")
    calls = []
    for work in (patches, checked_edits, notebook, secrets, plan, pages, images):
        for name in ("one",) if work is pages else ("one", "two"):
            folder = project / name
            folder.mkdir(exist_ok=True)
            calls += work(folder, scale)
    config = f'permissions.allow = ["network({address})"]\ntools.fetch.max_size_kb = 10000'
    return "nothing added", calls, config


def skills(home, scale):
    for number in range(500 * scale):
        folder = home / random.choice([".claude", "project/.agents"]) / f"skills/s{number}"
        folder.mkdir(parents=True)
        head = f"name: s{number}\ndescription: {words(30)}"
        (folder / "SKILL.md").write_text(f"---\n{head}\n---\n{words(500)}")
    calls = [("Using one of them", "skill", {"name": f"s{number}"}) for number in range(2)]
    return f"{500 * scale:,} skills", calls, ""


def mcp_tools(home, scale):
    def tool(number):
        properties = {name: {"type": "string", "description": words(8)} for name in WORDS[:5]}
        schema = {"type": "object", "properties": properties}
        name = f"{words(2).replace(' ', '_')}_{number}"
        return {"name": name, "description": words(40), "inputSchema": schema}

    script = home / "mcp.json"
    script.write_text(json.dumps({"tools/list": {"tools": list(map(tool, range(100 * scale)))}}))
    calls = [("Searching them", "search_tools", {"query": words(3)}) for _ in range(2)]
    server = f'command = "{sys.executable}"\nargs = ["{MCP_SERVER}", "{script}"]'
    config = f"[mcp.many]\n{server}\nwait_seconds = 50"
    return f"{100 * scale:,} MCP tools", calls, config


def measure(interface, prepare, scale):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        (home / "project").mkdir()
        added, calls, config = prepare(home, scale)
        first, rounds, _ = play(interface, home, [call[1:] for call in calls], config=config)
    times = {f"From the start to the first request, with {added}": first}
    for (name, *_), took in zip(calls, rounds, strict=True):
        times[name] = min(took, times.get(name, took))
    return times


def main():
    scale = int(sys.argv[1]) if sys.argv[1:] else 1
    chosen = [one for one in INTERFACES if one.__name__ in sys.argv[2:]] or INTERFACES
    print(f"| What, ms | {' | '.join(one.__name__ for one in chosen)} |")
    print(f"|---|{'--:|' * len(chosen)}")
    for prepare in (tools, skills, mcp_tools):
        columns = [measure(interface, prepare, scale) for interface in chosen]
        for name in columns[0]:
            cells = " | ".join(f"{column[name]:,.0f}" for column in columns)
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

"""`search`, `list` and the list after `@` find what git finds, and show no part of a key."""

import base64
import contextlib
import random
import subprocess
import unicodedata
from pathlib import Path

import pytest

from support.agents import call
from yoker.tools import finder


def sh(script):
    subprocess.run(["bash", "-ec", script], check=True, capture_output=True)


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("needle\n")


async def found(suffix=".ts", **options):
    """The files that every way of looking agrees on."""
    root = Path(options.get("workspace", ".")).resolve()
    async with contextlib.aclosing(finder.files(root, root)) as batches:
        names = sorted([name async for batch in batches for name in batch if name.endswith(suffix)])
    for tool, arguments in [
        ("search", {"pattern": "needle"}),
        ("search", {"pattern": f"*{suffix}", "type": "filename"}),
        ("list", {"pattern": f"*{suffix}", "max_depth": 9}),
    ]:
        lines = (await call(tool, options, **arguments)).content.split("\n")
        assert sorted(line.partition(":")[0] for line in lines) == names, arguments
    return names


@pytest.fixture(autouse=True)
def identity(home):
    (home / ".gitconfig").write_text("[user]\nname = Keeper\nemail = keeper@example.com\n")


@pytest.mark.parametrize(
    "setup",
    ["", "rm -rf .git; git init --object-format=sha256", "git config core.splitIndex true"],
)
async def test_no_ignore_file_hides_a_tracked_file(setup):
    make("src/lib/x.ts", "src/lib/gone.ts", "src/lib/built.ts", "lib/built.ts", "src/a.ts")
    sh(f"""{setup}
        echo lib/ >.gitignore; git add -f src/a.ts src/lib/x.ts src/lib/gone.ts
        rm src/lib/gone.ts""")
    assert await found() == ["src/a.ts", "src/lib/x.ts"]
    assert await found(workspace="src") == ["a.ts", "lib/x.ts"]
    assert (await call("list")).content == ".gitignore\nREADME.md\nsrc/\n[Ignored by git: lib/]"


async def test_more_ignored_tracked_files_than_one_command_takes():
    make(*(f"lib/{number}.ts" for number in range(600)))
    sh("echo lib/ >.gitignore; echo last | tee lib/0.ts lib/99.ts; git add -f lib")
    assert (await call("search", pattern="last")).summary == "2 matches"


@pytest.mark.parametrize("outer", ["git submodule add ./inner", "rm -rf .git", ""])
async def test_tracked_files_of_an_inner_repository_are_found(outer):
    make("inner/lib/x.ts", "inner/out/y.ts", "inner/out/built.ts")
    sh(f"""cd inner; git init; echo out/ >.gitignore; git add -f lib out/y.ts; git commit -m a
        cd ..; echo lib/ >.gitignore; {outer}""")
    assert await found() == ["inner/lib/x.ts", "inner/out/y.ts"]


async def test_a_big_tracked_file_in_an_ignored_folder_is_skipped_and_named():
    make("lib/x.ts", "lib/big.ts")
    sh("echo lib/ >.gitignore; git add -f lib; yes hay | head -c 50000000 >lib/big.ts")
    first, remark = (await call("search", pattern="needle")).content.split("\n")
    assert first == "lib/x.ts:1: needle" and "lib/big.ts" in remark


async def test_a_tracked_folder_that_became_a_link_is_not_followed():
    make("lib/x.ts", "a.ts")
    sh("git add .; echo lib >.gitignore; mv lib ../outside; ln -s ../outside lib")
    assert await found() == ["a.ts"]


async def test_a_damaged_index_stops_no_search():
    make("a.ts")
    sh("echo rubbish >.git/index")
    assert await found() == ["a.ts"]


async def test_a_linked_work_tree_has_the_excludes_of_the_main_one():
    sh("git add .; git commit -m a; git worktree add ../other; echo b.ts >>.git/info/exclude")
    make("../other/a.ts", "../other/b.ts")
    assert await found(workspace="../other") == ["a.ts"]


NFD = unicodedata.normalize("NFD", "café.md")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("app/[id]/page.tsx", "app/[id]/page.tsx"),
        ("app/[post-id]/page.tsx", "app/[post-id]/*.{ts,tsx}"),
        ("app/[[...slug]]/page.tsx", "**/[[...slug]]/*"),
        ("{{cookiecutter.name}}/setup.py", "{{cookiecutter.name}}/*.py"),
        (NFD, "café.md"),
        ("café.md", NFD),
        ("Shot at 9\u202fAM.png", "Shot at 9 AM.*"),
    ],
)
async def test_a_name_is_found_as_it_is_typed(name, pattern):
    make(name)
    assert (await call("search", pattern=pattern, type="filename")).content == name
    assert (await call("list", pattern=pattern, max_depth=5)).content == name


async def test_a_part_of_a_name_may_have_brackets():
    make("pages/[id].tsx")
    assert (await call("search", pattern="[id]", type="filename")).content == "pages/[id].tsx"


async def test_a_cut_line_shows_no_part_of_a_key():
    body = random.Random(1).randbytes(20).hex()
    lines = [f"{' ' * 400}ghp_{body}{' ' * gap}needle{' ' * gap * 2}" for gap in range(50, 110, 3)]
    lines += [f"needle{' ' * gap}ghp_{body}{' ' * 400}" for gap in range(250, 300, 3)]
    Path("bundle.js").write_text("\n".join(lines))
    shown = (await call("search", pattern="needle")).content
    assert shown.count("needle") == len(lines)
    assert not any(body[at : at + 6] in shown for at in range(len(body) - 5))


async def test_a_line_from_the_middle_of_a_key_is_masked():
    body = base64.encodebytes(random.Random(1).randbytes(228)).decode()
    key = f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"
    Path("settings.py").write_text(f'KEY = """\n{key}"""\n')
    Path("deploy").write_text(key)
    shown = (await call("search", pattern=r"^\S{70}")).content
    assert shown.count("settings.py") == 4 and "deploy" not in shown
    assert not any(line in shown for line in body.split())


async def test_grep_lists_files_counts_and_pages_as_claude_code_does():
    make("a.ts", "b\nc.ts", ".env")
    Path("d.ts").write_text("needle 1\nneedle 2\nneedle 3\n")

    async def grep(**arguments):
        return (await call("Grep", pattern="needle", **arguments)).content

    assert await grep(output_mode="files_with_matches", context=2) == "a.ts\nb\nc.ts\nd.ts"
    assert await grep(output_mode="count", head_limit=0) == "a.ts:1\nb\nc.ts:1\nd.ts:3"
    assert await grep(output_mode="count", path="d.ts") == "d.ts:3"
    assert await grep(output_mode="content", offset=3, head_limit=1) == (
        "d.ts:2: needle 2\n[Stopped after 1 match. Raise head_limit, to see the rest.]"
    )
    assert (await grep(offset=9)).startswith("No matches after the first 5.")
    assert "files_with_matches" in await grep(output_mode="names")

import os
import random
import subprocess

import pytest

from support.agents import call, calling, results, scripted
from yoker import Agent, load_config
from yoker.agent import Decision
from yoker.providers import MockProvider


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


async def test_read_numbers_lines_and_says_how_to_go_on(project):
    (project / "f").write_text("".join(f"line {n}\n" for n in range(1, 11)))
    result = await call("read", path="f", offset=3, limit=2)
    assert result.content == "3\tline 3\n4\tline 4\n[The file has 10 lines. Read on with offset=5.]"
    assert "has 10 lines" in (await call("read", path="f", offset=11)).content
    assert (await call("read", path="f", offset=-2)).content == "9\tline 9\n10\tline 10"
    assert (await call("read", path="f", offset=-20)).summary == "10 lines"


async def test_reading_on_gives_every_line_once_within_a_small_window(project):
    rng = random.Random(1)
    lines = ["é" * rng.randrange(300) for _ in range(200)]
    (project / "f").write_text("\n".join(lines))

    def reader(request):
        last = request.messages[-1]
        if last.role == "tool" and "offset=" not in last.content:
            return "done"
        offset = last.content.rpartition("offset=")[2].rstrip(".]") if last.role == "tool" else 1
        return calling("read", path="f", offset=offset)

    agent = Agent(
        provider=MockProvider(reader, window=4096),
        config=load_config(overrides={"context.auto_compact": False}),
    )
    await agent.process("go")
    rows = [row for result in results(agent) for row in result.content.split("\n") if "\t" in row]
    assert rows == [f"{n}\t{line}" for n, line in enumerate(lines, 1)]
    assert max(len(result.content) for result in results(agent)) < 4200


async def test_huge_binary_and_special_files_get_a_bounded_answer(project):
    with (project / "big.log").open("wb") as file:
        file.write(b"entry\n" * 10_000)
        file.truncate(2 * 2**30)
    (project / "a.bin").write_bytes(b"\x7fELF\0\0")
    (project / "one-line").write_text("x" * 1_000_000)
    os.mkfifo(project / "pipe")
    assert (await call("read", path="big.log")).content.endswith("offset=2001.]")
    assert "binary" in (await call("read", path="a.bin")).content
    assert "not a regular file" in (await call("read", path="pipe")).content
    assert "Line 1 is cut" in (await call("read", path="one-line")).content
    edit = await call("update", path="big.log", old_string="entry", new_string="x")
    assert "over 5 MB" in edit.content


async def test_a_runaway_regex_is_answered(project):
    (project / "f").write_text(("a" * 5000 + "b\n") * 50)
    config = load_config(overrides={"tools.search.timeout_ms": 2000})
    result = await call("search", {"config": config}, pattern="(a+)+$")
    assert result.content.startswith(("Error: ", "No matches"))
    assert "Simplify the regex" in (await call("search", pattern="parse(")).content
    for pattern in ("a" * 500_000, "a\0"):
        assert "up to 10,000 characters" in (await call("search", pattern=pattern)).content


@pytest.mark.parametrize("in_git", [True, False])
async def test_list_and_search_respect_gitignore(project, home, in_git):
    folder = project if in_git else home / "plain"
    make(folder, {".gitignore": "out/\n*.tmp\n", "src/a.py": "needle\n", "src/b.tmp": "needle"})
    make(folder, {"out/c.py": "needle", "vendor/lib/d.py": "x = 1\r\nneedle\r\n", "README.md": ""})
    (folder / "empty").mkdir()
    subprocess.run(["git", "init", "-q", folder / "vendor/lib"], check=True)
    options = {"workspace": folder}
    assert (await call("list", options, max_depth=2)).content.split() == [
        *(".gitignore", "README.md", "empty/", "src/", "src/a.py", "vendor/", "vendor/lib/"),
        *["[Ignored", "by", "git:", "out/]"],
    ]
    python_files = "src/a.py\nvendor/lib/d.py"
    assert (await call("list", options, pattern="*.py", max_depth=5)).content == python_files
    assert (await call("search", options, pattern="*.py", type="filename")).content == python_files
    found = await call("search", options, pattern=r"need\w+")
    assert found.content == "src/a.py:1: needle\nvendor/lib/d.py:2: needle"
    assert (await call("search", options, path="src", pattern="needle")).summary == "1 match"
    assert (await call("list", options, path="src")).content == "src/a.py"


async def test_long_results_stop_and_say_how_to_get_the_rest(project):
    make(project, {f"many/{n}.txt": "x" * 900 + "needle" + "y" * 900 for n in range(600)})
    listed = await call("list", path="many")
    found = await call("search", pattern="needle")
    assert listed.content.endswith("or give a pattern, to see the rest.]")
    assert found.content.endswith("Narrow the path or the pattern, to see the rest.]")
    assert all("needle" in line and len(line) < 340 for line in found.content.split("\n")[:-1])


async def test_searching_runs_no_program_that_the_repository_names(project):
    subprocess.run(["git", "config", "core.fsmonitor", "touch marker #"], check=True)
    await call("list")
    await call("search", pattern="*", type="filename")
    assert "README.md:3" in (await call("search", pattern="ships")).content
    assert "No matches" in (await call("search", pattern="--open-files-in-pager=touch")).content
    assert not (project / "marker").exists()


async def test_existence_mkdir_and_write(project):
    assert (await call("existence", path="a/b")).summary == "missing"
    await call("mkdir", path="a/b")
    assert (await call("existence", path="a/b")).summary == "folder"
    assert (await call("write", path="c/d.txt", content="one\n")).summary == "+1"
    assert (project / "c/d.txt").read_text() == "one\n"
    assert [path.name for path in (project / "c").iterdir()] == ["d.txt"]


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        (
            b"a\r\nb\r\nc\r\n",
            {"old_string": "a\nb", "new_string": "a\nx\ny"},
            b"a\r\nx\r\ny\r\nc\r\n",
        ),
        (b"a\r\nb\nc\r\n", {"old_string": "a\nb\nc", "new_string": "a\nx\nc"}, b"a\r\nx\nc\r\n"),
        (b"\xef\xbb\xbfa\n", {"old_string": "a", "new_string": "b"}, b"\xef\xbb\xbfb\n"),
        (
            b"caf\xe9 = 1\n",
            {"old_string": "caf\ufffd = 1", "new_string": "caf\ufffd = 2"},
            b"caf\xe9 = 2\n",
        ),
        (
            b"\xef\xbb\xbfa\r\n",
            {"operation": "insert", "line_number": 1, "new_string": "x"},
            b"\xef\xbb\xbfx\r\na\r\n",
        ),
        (b"a", {"operation": "insert", "line_number": 2, "new_string": "x\n"}, b"a\nx"),
        (b"a\nb\nc\n", {"operation": "delete", "line_number": 2}, b"a\nc\n"),
        (b"a\nb\nc\n", {"operation": "delete", "old_string": "b\n"}, b"a\nc\n"),
        (b"a\r\nb\r\n", {"line_number": 2, "new_string": "x"}, b"a\r\nx\r\n"),
        (b"x\nx\n", {"old_string": "x", "new_string": "y", "line_number": 2}, b"x\ny\n"),
    ],
)
async def test_an_edit_keeps_every_other_byte(project, before, arguments, after):
    (project / "f").write_bytes(before)
    assert (await call("update", path="f", **arguments)).status == "done"
    assert (project / "f").read_bytes() == after


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"old_string": "x", "new_string": "y"}, "occurs 2 times (lines 1, 2)"),
        ({"old_string": "z", "new_string": "y"}, "not in the file"),
        ({"old_string": "x"}, "needs new_string"),
        ({"operation": "insert", "new_string": "y", "line_number": 9}, "from 1 to 4"),
        ({"old_string": "a\ufffdb", "new_string": "c\ufffdd"}, "not UTF-8"),
    ],
)
async def test_a_doubtful_edit_changes_nothing(project, arguments, complaint):
    (project / "f").write_bytes(b"x\nx\na\xe9b\n")
    assert complaint in (await call("update", path="f", **arguments)).content
    assert (project / "f").read_bytes() == b"x\nx\na\xe9b\n"


async def test_an_edit_keeps_the_mode_and_the_link(project):
    script = project / "run.sh"
    script.write_text("echo a\n")
    script.chmod(0o755)
    (project / "link").symlink_to("run.sh")
    await call("update", path="link", old_string="a", new_string="b")
    assert (project / "link").is_symlink()
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("echo b\n", 0o755)


@pytest.mark.parametrize("seed", range(25))
async def test_random_edits_write_just_what_their_diff_shows(project, seed):
    rng = random.Random(seed)
    ending = rng.choice(["\n", "\r\n"])
    words = ["a", "b", "東京", "", "  c", "\f", "+x", "-y"]
    lines = [f"{rng.choice(words)}<{n}>" for n in range(rng.randrange(2, 30))]
    text = "\n".join(lines) + rng.choice(["", "\n"])
    start = rng.randrange(len(lines))
    old = "\n".join(lines[start : start + rng.randrange(1, 9)])
    new = "\n".join(rng.choice([*words, *lines]) for _ in range(rng.randrange(9))) + "!"
    for name in ("f", "copy"):
        (project / name).write_bytes(text.replace("\n", ending).encode())
    result = await call("update", path="f", old_string=old, new_string=new)
    assert (project / "f").read_bytes() == text.replace(old, new).replace("\n", ending).encode()
    patch = f"--- a/copy\n+++ b/copy\n{result.diff}".encode()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, check=True)
    assert (project / "copy").read_bytes() == (project / "f").read_bytes()


async def test_a_file_saved_while_the_card_waits_is_left_alone(project):
    async def save_then_allow(request):
        (project / "README.md").write_text("It counts ships, and is mine.")
        return Decision(True)

    options = {"permission": "normal", "approver": save_then_allow}
    result = await call("update", options, path="README.md", old_string="ships", new_string="cars")
    assert (result.status, "Read it again" in result.content) == ("failed", True)
    assert (project / "README.md").read_text() == "It counts ships, and is mine."


async def test_a_file_changed_since_it_was_read_is_edited_only_by_its_text(project):
    read = calling("read", path="README.md")
    edit = calling("update", path="README.md", old_string="ships", new_string="cars")
    insert = calling("update", path="README.md", operation="insert", new_string="A", line_number=1)
    agent, _ = scripted(read, "ok", edit, insert, read, insert, "ok")
    await agent.process("read")
    (project / "README.md").write_text("More ships")
    await agent.process("edit")
    assert [result.status for result in results(agent)] == [
        "done",
        "done",
        "failed",
        "done",
        "done",
    ]
    assert results(agent)[1].content.endswith("since you read it.\n1\tMore cars")
    assert (project / "README.md").read_text() == "A\nMore cars"


@pytest.mark.parametrize(
    ("setting", "is_hidden"),
    [
        ('api_key = "sk-4711"', True),
        ('base_url = "http://me:4711@127.0.0.1/v1"', True),
        ('api_key = "${KEY_4711}"', False),
        ('# api_key = "4711"', False),
    ],
)
async def test_a_config_file_that_holds_a_key_is_a_secret(project, setting, is_hidden):
    (project / "yoker.toml").write_text(f"[backend.lab]\n{setting}\n")
    for result in (await call("read", path="yoker.toml"), await call("search", pattern="4711")):
        assert ("4711" not in result.content) is is_hidden


@pytest.mark.parametrize(
    ("tool", "arguments", "program"),
    [("list", {}, "git"), ("search", {"pattern": "a"}, "git"), ("bash", {"command": "ls"}, "bash")],
)
async def test_a_missing_program_is_named(home, monkeypatch, tool, arguments, program):
    monkeypatch.setenv("PATH", str(home))
    result = await call(tool, {"permission": "yolo"}, **arguments)
    assert result.content == f"Error: {program} is not installed. Ask the user to install it."


async def test_an_ignored_folder_is_searched_when_it_is_named(project):
    make(project, {".gitignore": "out/\n", "out/deep/a.js": "needle\n"})
    assert (await call("search", pattern="needle")).content.endswith(
        "give its folder as the path.]"
    )
    for path, options in (("out", {}), ("out/deep", {}), (".", {"workspace": project / "out"})):
        assert "a.js:1" in (await call("search", options, path=path, pattern="needle")).content
        assert "a.js" in (await call("list", options, path=path, max_depth=2)).content
        named = await call("search", options, path=path, pattern="*.js", type="filename")
        assert "a.js" in named.content


async def test_search_is_not_put_off_by_crlf_or_by_attributes(project):
    make(project, {".gitattributes": "*.lock -diff\n", "a.lock": "needle\n", "b": "needle\r\n"})
    assert (await call("search", pattern="^needle$")).content == "a.lock:1: needle\nb:1: needle"


async def test_a_huge_file_is_searched_only_when_it_is_named(project):
    make(project, {"a": "needle\n", "z": "needle\n"})
    for name, size in (("m[1].log", 50_000_000), ("m.key", 50_000_000), ("vast", 2 * 10**9)):
        with (project / name).open("wb") as file:
            file.write(b"needle\n" + b"entry\n" * 10_000)
            file.truncate(size)
    assert (await call("search", pattern="needle")).content.split("\n") == [
        *("a:1: needle", "z:1: needle"),
        "[Files of 50 MB or more are searched only as the path: m[1].log, vast]",
    ]
    assert (await call("search", path="m[1].log", pattern="needle")).summary == "1 match"
    assert "over 1 GB" in (await call("search", path="vast", pattern="needle")).content


async def test_a_write_that_stands_for_the_rest_of_a_file_is_refused(project):
    before = (project / "README.md").read_text()
    content = "# Lighthouse 2\n\n<!-- ... rest of the file unchanged ... -->\n"

    result = await call("write", {"permission": "auto"}, path="README.md", content=content)

    assert "would be lost. Change a part with update." in result.content
    assert (project / "README.md").read_text() == before

import base64
import io
import json
import random

import PIL.Image
import pytest

from support.agents import call, calling, results, scripted
from support.commands import context_here
from yoker import Agent
from yoker.errors import ToolError
from yoker.model_info import ModelInfo
from yoker.providers import MockProvider, MockReply
from yoker.tools import update

NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "id": "a", "metadata": {}, "source": ["# Café code"]},
        {
            "cell_type": "code",
            "execution_count": 1,
            "id": "b",
            "metadata": {"tags": ["slow"]},
            "outputs": [
                {"name": "stdout", "output_type": "stream", "text": ["code\n"] * 500},
                {"data": {"image/png": "QUJD" * 9000}, "output_type": "display_data"},
            ],
            "source": ['code = "x"\n', "print(code)"],
        },
    ],
    "metadata": {"kernelspec": {"name": "python3"}},
    "nbformat": 4,
    "nbformat_minor": 5,
}


def as_jupyter_saves(notebook):
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


async def in_one_reply(path, *edits):
    calls = [("update", {"path": path, **edit}) for edit in edits]
    agent, _ = scripted(MockReply(calls=calls), "done")
    await agent.process("go")
    return [result.content for result in results(agent)]


async def test_an_edit_answers_with_its_lines_and_a_long_one_with_the_first(project):
    (project / "f").write_text("".join(f"row {n}\n" for n in range(1, 201)))
    one = await call("update", path="f", old_string="row 77", new_string="a\nb")
    assert one.content.split("\n")[1:] == [
        *("75\trow 75", "76\trow 76", "77\ta", "78\tb", "79\trow 78", "80\trow 79")
    ]
    every = await call("update", path="f", old_string="row", new_string="x", replace_all=True)
    assert every.content.endswith("40\tx 40\n[And 159 more, up to line 201.]")


def test_replace_all_does_what_replace_does_and_keeps_line_endings(project):
    rng = random.Random(1)
    for _ in range(300):
        text, old, new = ("".join(rng.choices("ab.\n", k=size)) for size in (30, 2, 3))
        ending = rng.choice(["\n", "\r\n"]) if "\n" in text else "\n"
        if old in text:
            (project / "f").write_bytes(text.replace("\n", ending).encode())
            change = update(context_here(), project / "f", "replace", old, new, replace_all=True)
            assert change.after.decode() == text.replace(old, new).replace("\n", ending)


async def test_text_twice_on_one_line_gets_advice_that_can_work(project):
    (project / "f").write_text("x + x\n")
    result = await call("update", path="f", old_string="x", new_string="y")
    assert result.content.endswith(
        "(line 1). Include more of the text around it, or set replace_all."
    )


async def test_line_numbers_are_kept_out_of_a_file_unless_it_is_a_table(project):
    for name, text, status in (("a.py", "a = 1\n", "failed"), ("a.txt", "id\ta = 1\n", "done")):
        (project / name).write_text(text)
        edit = await call("update", path=name, old_string="a = 1", new_string="1\ta = 2\n2\tb = 3")
        assert edit.status == status
    written = await call("write", {"permission": "yolo"}, path="a.py", content="1\ta = 2\n")
    assert "read's line numbers" in written.content


async def test_a_line_number_that_an_earlier_edit_of_the_reply_has_moved_is_refused(project):
    (project / "f").write_text("a\nb\nc\nd\n")
    insert = {"operation": "insert", "new_string": "new", "line_number": 3}
    deletes = [{"operation": "delete", "line_number": number} for number in (4, 1)]
    _, below, _ = await in_one_reply("f", insert, *deletes)
    assert "moved the lines from 3 on" in below
    assert (project / "f").read_text() == "b\nnew\nc\nd\n"


async def test_a_made_up_folder_gets_the_path_that_was_meant(project, home):
    made_up = home / "no-such-user"
    written = await call("write", path=f"{made_up}/hello.txt", content="Hello")
    edited = await call("update", path=f"{made_up}/README.md", old_string="a", new_string="b")
    assert 'Did you mean path "hello.txt"?' in written.content
    assert "Did you mean README.md?" in edited.content


async def test_a_notebook_is_read_and_edited_as_cells(project):
    path = project / "n.ipynb"
    path.write_text(as_jupyter_saves(NOTEBOOK))
    shown = (await call("read", path="n.ipynb")).content
    assert '3\t[cell 2: code]\n4\tcode = "x"\n5\tprint(code)\n6\t│ code\n' in shown
    assert "[image/png]" in shown and len(shown) < 500

    rename = {"old_string": "code", "new_string": "value", "replace_all": True}
    [result] = await in_one_reply("n.ipynb", rename)
    assert '4\tvalue = "x"' in result
    expected = as_jupyter_saves(NOTEBOOK).replace("é code", "é value").replace("(code)", "(value)")
    assert path.read_text() == expected.replace('"code = ', '"value = ')

    before = json.loads(path.read_text())["cells"]
    await in_one_reply(
        "n.ipynb",
        {"operation": "insert", "line_number": 3, "new_string": "[cell 2: code]\nimport os"},
        {"operation": "delete", "old_string": "[cell 1: markdown]\n# Café value\n"},
        {"old_string": '"python3"', "new_string": '"julia"'},
    )
    new, old = json.loads(path.read_text())["cells"]
    assert old == before[1] and "julia" in path.read_text()
    assert (new["source"], new["outputs"], len(new["id"])) == (["import os"], [], 8)


def test_no_edit_of_a_notebook_s_text_spoils_its_json(project):
    rng = random.Random(1)
    path = project / "n.ipynb"
    path.write_text(as_jupyter_saves(NOTEBOOK))
    pieces = ["\n", "[cell: raw]", "[cell 2: markdown]", "[cell 9: code]", "│ ", '"', "é", "\\"]
    edits = 0
    for _ in range(300):
        operation = rng.choice(["insert", "replace", "delete"])
        new = "" if operation == "delete" else "".join(rng.choices(pieces, k=3))
        try:
            change = update(context_here(), path, operation, "", new, rng.randrange(1, 8))
        except ToolError:
            continue
        edits += 1
        notebook = json.loads(change.after)
        assert change.after.decode() == as_jupyter_saves(NOTEBOOK | {"cells": notebook["cells"]})
        assert all(("outputs" in c) == (c["cell_type"] == "code") for c in notebook["cells"])
        assert len({cell["id"] for cell in notebook["cells"]}) == len(notebook["cells"])
    assert edits > 100


class Seeing(MockProvider):
    async def describe(self, model):
        return ModelInfo("seeing", 32_768, vision=True)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
async def test_an_image_is_known_by_its_content_and_sent_only_whole(project, kind):
    PIL.Image.new("RGB", (4000, 40), "red").save(project / "shot", kind)
    (project / "torn.png").write_bytes((project / "shot").read_bytes()[:40])
    provider = Seeing([calling("read", path="shot"), calling("read", path="torn.png"), "Red."])
    await Agent(provider=provider).process("Look")
    whole, torn = (message for message in provider.requests[-1].messages if message.role == "tool")
    sent = PIL.Image.open(io.BytesIO(base64.b64decode(whole.images[0].data)))
    assert (sent.size, sent.get_format_mimetype()) == ((2000, 20), whole.images[0].media_type)
    assert whole.content == "shot: 4000×40 image, shown at 2000×20."
    assert "damaged" in torn.content and not torn.images
    assert "not known to see images" in (await call("read", path="shot")).content


async def test_a_thin_image_keeps_a_pixel(project):
    PIL.Image.new("RGB", (5000, 1)).save(project / "rule.png")
    provider = Seeing([calling("read", path="rule.png"), "A line."])
    await Agent(provider=provider).process("Look")
    assert any("shown at 2000×1." in message.content for message in provider.requests[-1].messages)


async def test_search_takes_a_glob_and_lines_of_context(project):
    (project / "src").mkdir()
    for name in ("src/a.PY", "b.txt"):
        (project / name).write_text("one\nneedle\n--\nfour\nfive\nsix\nneedle\n")
    found = await call("search", pattern="needle", glob="*.py", context=1)
    assert found.summary == "2 matches"
    assert found.content.replace("src/a.PY", "").split("\n") == [
        *("-1- one", ":2: needle", "-3- --", "-6- six", ":7: needle")
    ]
    for glob in ("!src/**", "*.{txt,md}"):
        found = await call("search", pattern="needle", glob=glob)
        assert found.content == "b.txt:2: needle\nb.txt:7: needle"


async def test_a_big_tree_gives_each_match_once_and_none_that_is_ignored(project):
    (project / ".gitignore").write_text("out/\n*.log\n")
    for name in ("a.py", "a.log", "out/b.py", "z/deep/c.py", ".github/d.py"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("needle\n")
    for number in range(2000):
        (project / f"z/{number}.txt").touch()
    for glob in ("", "*.py"):
        found = await call("search", pattern="needle", glob=glob)
        names = [line.partition(":")[0] for line in found.content.split("\n")]
        assert names == ["a.py", ".github/d.py", "z/deep/c.py"]

"""`apply_patch`, from its parser to its rules."""

import contextlib
import random
from pathlib import Path

import pytest

from support.agents import call, calling, results, scripted
from support.mangling import SCALE
from yoker import Agent
from yoker.agent import Decision
from yoker.agents import AgentDefinition
from yoker.errors import ToolError
from yoker.providers import MockProvider
from yoker.tools.patch.chunks import patched
from yoker.tools.patch.parser import parse

FILES = {"a": "1\n2\n", "old": "x\ny\n", "gone": "z\n"}
EVERYTHING = """\
*** Update File: a
-1
+one
*** Update File: old
*** Move to: sub/moved
@@ x
-y
+why
*** Delete File: gone
*** Add File: new
+n"""


def wrapped(body):
    return f"*** Begin Patch\n{body}\n*** End Patch\n"


def applied(text, body):
    return patched(text, parse(wrapped(f"*** Update File: f\n{body}"))[0].chunks, "f")


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def files(project):
    for name in tree(project):
        (project / name).unlink()
    for name, text in FILES.items():
        (project / name).write_text(text)
    return project


@pytest.mark.parametrize(
    ("text", "body", "expected"),
    [
        ("a\r\nb", " a\n-b\n+c\n+d", "a\r\nc\r\nd"),
        ("  a  \nb\n", " a\n-b\n+c", "  a  \nc\n"),
        ("“a” — b\nc\n", ' "a" - b\n-c', "“a” — b\n"),
        ("x\nf:\nx\n", "@@ f:\n-x\n+y", "x\nf:\ny\n"),
        ("def f():\n x\n", "@@ def f():\n def f():\n- x\n+ y", "def f():\n y\n"),
        ("x\nclass A(B):\nx\nz\n", "@@ class A\n-x\n@@ class A\n-z", "x\nclass A(B):\n"),
        ("x\nx\n", "-x\n+y\n*** End of File", "x\ny\n"),
        ("a\n", "@@\n+b", "a\nb\n"),
        ("a\n\nb\nc\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n\n@@\n-c", "a\n\nB\n"),
        ("*** End Patch\na\n", " *** End Patch\n-a", "*** End Patch\n"),
    ],
)
def test_chunks_are_found_as_models_write_them(text, body, expected):
    assert applied(text, body) == expected


def test_a_patch_with_all_its_context_gives_its_new_side_and_a_mangled_one_no_crash():
    rng = random.Random(0)
    words = ["", "a", " a", "b", "@@", "+", "-", "*** End of File", "*** Add File: x", "é\x0c"]
    for _ in range(2000 * SCALE):
        lines = [rng.choice(" -+") + rng.choice(words) for _ in range(rng.randrange(1, 9))]
        old, new = ("".join(f"{x[1:]}\n" for x in lines if x[0] != sign) for sign in "+-")
        assert applied(old, "\n".join(lines)) == new
        mangled = wrapped(EVERYTHING + "\n*** Update File: f\n" + "\n".join(lines)).split("\n")
        for _ in range(2):
            at = rng.randrange(len(mangled))
            mangled[at : at + rng.randrange(2)] = [rng.choice(words + mangled)[: rng.randrange(30)]]
        with contextlib.suppress(ToolError):
            for section in parse("\n".join(mangled)):
                patched(old, section.chunks, "f")


async def test_one_patch_adds_changes_moves_and_deletes(files):
    (files / "old").chmod(0o755)
    result = await call(
        "apply_patch", {"permission": "auto", "approver": allow}, patch=wrapped(EVERYTHING)
    )
    assert tree(files) == {"a": "one\n2\n", "sub/moved": "x\nwhy\n", "new": "n\n"}
    assert (files / "sub/moved").stat().st_mode & 0o100
    assert "Moved old to sub/moved. Changed sub/moved (+1 −1).\n1\tx\n2\twhy" in result.content
    assert result.allowed_by == "auto mode"


async def allow(request):
    return Decision(True)


@pytest.mark.parametrize(
    ("more", "deny", "problem"),
    [
        ("*** Update File: a\n-nowhere", "", "a lacks these lines:\nnowhere"),
        ("*** Add File: a/b\n+x", "", "two things at a"),
        ("*** Add File: sub/moved\n+x", "", "two things at sub/moved"),
        ("*** Add File: " + "z" * 300 + "/y\n+x", "", "too long"),
        ("*** Add File: .env\n+x", "", "may hold secrets"),
        ("*** Add File: .git/x\n+x", "", "inside .git"),
        ("", "update(gone)", "forbids"),
        ("", "write(sub/*)", "forbids"),
        ("", "update", "forbids"),
        ("", "write", "forbids"),
    ],
)
async def test_a_patch_is_all_or_nothing(files, more, deny, problem):
    if deny:
        (Path.home() / ".yoker.toml").write_text(f'[permissions]\ndeny = ["{deny}"]\n')
    result = await call(
        "apply_patch", {"permission": "yolo"}, patch=wrapped(f"{EVERYTHING}\n{more}")
    )
    assert problem in result.content
    assert tree(files) == FILES


async def test_a_write_that_fails_takes_back_the_others(files):
    async def block(request):
        (files / "in").write_text("the way")
        return Decision(True)

    patch = wrapped(f"{EVERYTHING}\n*** Add File: in/x\n+x")
    result = await call("apply_patch", {"permission": "normal", "approver": block}, patch=patch)
    assert "No file was changed" in result.content
    assert tree(files) == FILES | {"in": "the way"}
    assert not (files / "sub").exists()


async def test_one_question_covers_all_files_and_its_hunks_can_be_left_or_rewritten(files):
    asked = []

    async def choose(request):
        asked.append(request.rules)
        return Decision(True, left_hunks=(1, 2), rewritten_hunks={3: "mine\n"})

    options = {"permission": "normal", "approver": choose}
    result = await call("apply_patch", options, patch=wrapped(EVERYTHING))
    written = ("write(./sub/moved)", "write(./old)", "write(./gone)", "write(./new)")
    assert asked == [("update(./a)", *written)]
    assert tree(files) == FILES | {"a": "one\n2\n", "new": "mine\n"}
    assert "The user altered your edit" in result.content


async def test_a_file_saved_during_the_question_stops_the_whole_patch(files):
    async def save(request):
        (files / "gone").write_text("work\n")
        return Decision(True)

    options = {"permission": "normal", "approver": save}
    result = await call("apply_patch", options, patch=wrapped(EVERYTHING))
    assert "gone changed after this patch was proposed" in result.content
    assert tree(files) == FILES | {"gone": "work\n"}


async def test_a_hook_on_write_holds_for_a_patch(files, home):
    (home / ".yoker").mkdir(parents=True, exist_ok=True)
    (home / ".yoker/init.lua").write_text(
        'yuke.on("before_tool", function(call)\n'
        '  if call.name == "write" then return { deny = "no " .. call.arguments.path } end\n'
        "end)"
    )
    result = await call("apply_patch", {"permission": "yolo"}, patch=wrapped(EVERYTHING))
    assert "no sub/moved" in result.content
    assert tree(files) == FILES


async def test_an_agent_that_may_only_update_adds_no_file(files):
    definition = AgentDefinition("editor", "edits", "Edit.", ("update",))
    script = (calling("apply_patch", patch=wrapped(EVERYTHING)), "done")
    agent, _ = scripted(*script, agent_definition=definition, permission="yolo")
    await agent.process("go")
    assert results(agent)[0].status == "denied"
    assert tree(files) == FILES


@pytest.mark.parametrize(
    ("model", "named", "expected"),
    [
        ("qwen3:8b", None, {"update"}),
        ("gpt-4o", None, {"update"}),
        ("openai/gpt-5.1-codex", None, {"apply_patch"}),
        ("gpt-oss:20b", ("update", "mkdir"), {"apply_patch", "mkdir"}),
    ],
)
async def test_each_model_is_offered_the_editor_that_it_knows(project, model, named, expected):
    provider = MockProvider(["hello"], name=model)
    definition = AgentDefinition("some", "edits", "Edit.", named)
    await Agent(provider=provider, agent_definition=definition).process("hi")
    offered = {spec.name for spec in provider.requests[0].tools}
    assert offered & {"update", "apply_patch", "mkdir", "existence"} == expected

"""The tools on seeded random input, on a full disk, and in a folder that is gone."""

import json
import os
import random
import resource
import shutil
import subprocess
import tempfile
import tracemalloc

import pytest

from support.agents import call, calling, results, scripted
from support.commands import context_here
from support.driver import driving
from support.fake_model import Reply
from yoker import Agent
from yoker.agent import Decision
from yoker.agent.attachments import with_attachments
from yoker.agents import load_agent_definition
from yoker.context import BasicPersistenceContextManager
from yoker.errors import ConfigurationError, StorageError, ToolError
from yoker.hub.commands import ListFiles
from yoker.permissions.shell.analysis import analyse
from yoker.permissions.workspace import Workspace
from yoker.tools import update

SCALE = int(os.environ.get("YOKER_TEST_SCALE", "1"))
YOLO = {"permission": "yolo"}


def mutated(rng, text, pieces):
    for _ in range(rng.randint(0, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.choice([0, 0, 1, 5]) :]
    return text


async def test_no_call_written_as_text_spoils_the_session(server, tmp_path):
    rng = random.Random(1)
    values = ['"."', "NaN", "-Infinity", "1e999", '"\\ud800"', "9" * 30, "9" * 5000, "null", "{}"]
    values += ["[" * depth + "]" * depth for depth in (50, 400, 900, 100_000)]
    calls = [f'{{"name":"read","arguments":{{"path":{value}}}}}' for value in values]
    calls += [json.dumps({"name": "read", "parameters": f'{{"path":{v}}}'}) for v in values]
    calls += ['{"name":"\\ud800","arguments":{"\\udc80":1}}', '{"name":"","arguments":{}}']
    calls += ["<function=read><parameter=path>.</parameter></function>"]
    pieces = [*'{}[]",:\\\n\0', "</tool_call>", "```", '"function":', "<parameter=a>"]
    calls += [mutated(rng, rng.choice(calls)[:300], pieces) for _ in range(60 * SCALE)]
    async with Agent(context_manager=BasicPersistenceContextManager(tmp_path, "s")) as agent:
        for text in calls:
            agent.context.rewind(0)
            server.script[:] = [Reply([f"<tool_call>{text}</tool_call>"]), Reply("ok")]
            await agent.process("go")
            assert (await agent.process("and now")).startswith(("ok", "FAKE-REPLY")), text[:100]
            # It must not raise.
            json.dumps(server.chats[-1], allow_nan=False, ensure_ascii=False).encode()
            server.requests.clear()
    assert not BasicPersistenceContextManager(tmp_path, "s").open(tmp_path)  # No line is damaged.


def test_any_shell_text_is_analysed_or_refused(project):
    rng = random.Random(2)
    workspace = Workspace(project)
    scripts = [
        *("for a in 1 2; do echo $a; done", "cat <<E | b\n$(c)\nE", "a=1 b=(1 2) c >d 2>&1 e"),
        *("case $a in b) c;; esac", "f() { a; }; ! f && (b) >c", "[[ -f a ]] || a <(b) <<<c"),
        *("sudo -u a env B=1 sh -c 'eval \"b\"'", "find . -exec a {} \\; -ok", "export a; >b"),
    ]
    pieces = [*" \n\t\r'\"\\`$(){}<>|&;#=!é", "<<", "$((", "${", "\\\n", "\ufeff", "東", *scripts]
    for _ in range(3000 * SCALE):
        command = mutated(rng, rng.choice(scripts), pieces)
        analysis = analyse(command, workspace)
        assert analysis.parts or not analysis.is_complete, command
    for opening in ("(", "$(", "a|", '"$(', "eval ", "nice ", "{ ", "a >b ", "\\\n"):
        try:
            assert analyse(opening * 10_000 + "a").parts or opening.strip() in '"$({'
        except ToolError as error:
            assert "Write" in str(error)


def test_an_edit_with_other_white_space_gives_the_same_file(project):
    rng = random.Random(3)
    path = project / "f"
    for _ in range(400 * SCALE):
        unit = rng.choice(["\t", "    "])
        ending = rng.choice(["\n", "\r\n"])
        lines = [f"{unit * rng.randrange(3)}line{n}(x)" for n in range(8)]
        blanks = [rng.choice(["", "", " ", "\t"]) for _ in lines]
        start, end = sorted(rng.sample(range(9), 2))
        added = f"{unit * rng.randrange(3)}added"
        old = "".join(f"{line}\n" for line in lines[start:end])
        new = f"{old}{added}\n"
        if "\t" in old and rng.random() < 0.5:
            old = old.expandtabs(4)
            new = new.expandtabs(4)
        real = [line + blank + ending for line, blank in zip(lines, blanks, strict=True)]
        path.write_bytes("".join(real).encode())
        change = update(context_here(), path, old_string=old, new_string=new)
        assert change.after.decode() == "".join([*real[:end], added + ending, *real[end:]])


def test_any_edit_is_refused_or_writes_what_its_hunks_show(project):
    rng = random.Random(4)
    path = project / "f"
    context = context_here()
    pieces = [b"a", b"b", b" ", b"\t", b"\n", b"\n", b"\r\n", b"\r", b"\xe9", "é".encode()]
    made = 0
    for _ in range(2000 * SCALE):
        data = rng.choice([b"", b"\xef\xbb\xbf"]) + b"".join(rng.choices(pieces, k=12))
        path.write_bytes(data)
        text = data.decode("utf-8-sig", "replace")
        old = mutated(rng, text[rng.randrange(8) :][: rng.randrange(8)], " \t\n")
        operation = rng.choice(["replace", "replace", "insert", "delete"])
        new = None if operation == "delete" else mutated(rng, old, "c \t\n")
        try:
            change = update(context, path, operation, old, new, rng.choice([None, 0, 1, 2, 9]))
        except ToolError:
            continue
        made += 1
        assert change.revised((), {}).after == change.after != data
        assert change.revised(range(len(change.hunks)), {}).after == data
    assert made > 300


def test_any_front_matter_loads_or_names_its_file(tmp_path):
    rng = random.Random(5)
    path = tmp_path / "a.md"
    text = "---\nname: a\ndescription: >\n  Does b\ntools: [Read, list]\nmodel: m\n---\nBody\n"
    pieces = [*":-[]{}#&*!|>'\"%@\n\t\0", "&a ", "*a", "!!int ", "!!timestamp ", "!!binary ", "? "]
    pieces += ["!!bool ", "<<: ", "[" * 2000, '"\\ud800"', '"\\UFFFFFFFF"', "---\n", "2027-13-01"]
    texts = [text.replace(": a", f": {piece}a") for piece in pieces]
    texts += [text.replace(": a", f": {piece}") for piece in pieces]
    for written in texts + [mutated(rng, text, pieces) for _ in range(500 * SCALE)]:
        path.write_text(written)
        try:
            loaded = load_agent_definition(path)
        except ConfigurationError as error:
            assert str(path) in str(error)
        else:
            assert loaded.name.encode() and loaded.description.encode()


def test_front_matter_is_taken_as_written_and_never_expanded(tmp_path):
    path = tmp_path / "a.md"
    path.write_text("---\nname: no\ndescription: 1.10\ntools:\xa0Read Search\nmodel: null\n---\n")
    loaded = load_agent_definition(path)
    assert (loaded.name, loaded.description) == ("no", "1.10")
    assert (loaded.tools, loaded.model) == (("read", "search"), None)
    nested = ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(30))
    path.write_text(f"---\nname: a\ndescription: b\na: [&a0 x, {nested}]\nmodel: *a30\n---\n")
    assert load_agent_definition(path).model == "*a30"
    path.write_text(f"---\nname: a\ndescription: b\ntools: [&a0 x, {nested}]\n---\n")
    with pytest.raises(ConfigurationError, match="tools"):
        load_agent_definition(path)


CALLS = [
    *(("read", {"path": "a"}), ("list", {}), ("search", {"pattern": "a"})),
    *(("write", {"path": "a/b", "content": "c"}), ("mkdir", {"path": "a"})),
    *(("bash", {"command": "ls"}), ("git", {"operation": "status"})),
]


async def test_every_tool_says_that_the_workspace_is_gone_and_works_once_it_is_back(project):
    script = [*(calling(tool, **arguments) for tool, arguments in CALLS), "done"]
    agent, _ = scripted(*script, script[1], script[2], *script[-3:], **YOLO)
    shutil.rmtree(project)
    await agent.process("go")
    assert all(f"{project} is gone" in result.content for result in results(agent))
    assert not project.exists()
    subprocess.run(["git", "init", "-q", project], cwd=project.parent, check=True)
    await agent.process("go")  # This process is still in the deleted folder.
    assert [result.status for result in results(agent)[len(CALLS) :]] == ["done"] * 4


async def test_a_workspace_deleted_while_the_card_waits_is_not_made_anew(project):
    async def delete_then_allow(request):
        shutil.rmtree(project)
        return Decision(True)

    options = {"permission": "normal", "approver": delete_then_allow}
    assert "is gone" in (await call("write", options, path="a", content="b")).content
    assert not project.exists()


async def test_a_full_disk_leaves_no_half_written_file_and_loses_no_exit_status(project):
    before = (project / "README.md").read_text()
    big = "x\n" * 200_000
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        edit = await call("update", path="README.md", old_string="ships", new_string=big)
        new = await call("write", path="new.txt", content=big)
        flood = await call("bash", YOLO, command="seq 100000")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write README.md: File too large. No file was changed." in edit.content
    assert "Cannot write new.txt" in new.content
    assert sorted(os.listdir(project)) == [".git", "README.md"]
    assert (project / "README.md").read_text() == before
    assert "could not be saved: File too large" in flood.content
    assert flood.content.endswith("\n100000\n[Exit status 0.]")


async def test_a_last_parameter_that_is_left_open_is_not_dropped():
    agent, _ = scripted("<function=read>\n<parameter=path>\nREADME.md\n</function>", "ok")
    await agent.process("go")
    assert "Lighthouse" in results(agent)[0].content


async def test_a_mention_with_a_nul_is_text():
    agent, _ = scripted()
    message = await with_attachments("@~nobody\0", context_here(), await agent.describe_model())
    assert not message.attached


async def test_a_failed_write_takes_back_the_folders_that_it_made(project):
    (project / "mine").mkdir()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        result = await call("write", path="mine/a/b/c", content="x" * 200_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "No file was changed" in result.content
    assert list((project / "mine").iterdir()) == []


async def test_a_list_of_files_says_why_it_cannot_be_made(project, tmp_path, monkeypatch):
    async with driving(project) as driver:
        with monkeypatch.context() as changed:
            changed.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
            with pytest.raises(StorageError, match="TMPDIR"):
                await driver.send(ListFiles)
        shutil.rmtree(project)
        with pytest.raises(StorageError, match="Make that folder"):
            await driver.send(ListFiles)


@pytest.mark.parametrize(
    "edit", [("replace", "middle"), ("replace", ""), ("replace", "a"), ("insert", "")]
)
def test_an_edit_among_many_short_lines_takes_a_few_times_the_size_of_the_file(project, edit):
    path = project / "short"
    path.write_text("a\n" * 50_000 + "middle\n" + "a\n" * 50_000)
    context = context_here()
    tracemalloc.start()
    try:
        diff = update(context, path, *edit, "b", 50_000).diff
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert diff.startswith(("@@ -49997,", "@@ -49998,"))
    assert peak < 15 * path.stat().st_size

"""What the file tools do beyond the workspace's root."""

import subprocess
from pathlib import Path

import pytest

from support.agents import call, calling, of_type, results, scripted
from support.driver import driving
from support.fake_model import Reply
from yoker import load_config
from yoker.agent import Decision
from yoker.errors import ValidationError
from yoker.events import ApprovalRequestEvent, NoticeEvent
from yoker.hub import commands
from yoker.providers import MockReply
from yoker.settings import SessionSettings
from yoker.tools import ToolContext


def put(path, text="plain\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def answering(**decision):
    async def approver(request):
        return Decision(True, **decision)

    return approver


async def statuses(*calls, settings=None, **options):
    """Return how each call ends with nobody to ask."""
    config = load_config(overrides=settings)
    agent, _ = scripted(MockReply(calls=list(calls)), "ok", config=config, **options)
    await agent.process("go")
    return " ".join(result.status for result in results(agent))


def reading(path):
    return ("read", {"path": str(path)})


def writing(path):
    return ("write", {"path": str(path), "content": "new\n"})


async def test_the_repository_and_dependencies_are_read_unasked_and_not_written(project, home):
    app = put(project / "app/main.py").parent
    environment = put(home / ".virtualenvs/app/pyvenv.cfg").parent
    (app / ".venv").symlink_to(environment)
    library = put(environment / "lib/ships.py")
    crate = put(home / ".cargo/registry/src/ships/lib.rs")
    calls = [reading("../README.md"), reading(".venv/lib/ships.py"), reading(crate)]
    calls += [("list", {"path": ".."}), ("search", {"pattern": "plain", "path": str(environment)})]
    assert await statuses(*calls, workspace=app) == "done done done done done"

    put(project / ".env")
    calls = [reading("../.env"), reading(put(home / ".cargo/credentials.toml"))]
    calls += [writing("../new.md"), writing(library.with_name("new.py"))]
    assert await statuses(*calls, workspace=app, permission="auto") == "denied denied denied denied"


async def test_a_link_that_poses_as_a_dependency_opens_nothing(project, home):
    notes = put(home / "notes/plan.txt")
    for name in (".venv", "node_modules"):
        (project / name).symlink_to(notes.parent)
    calls = [reading(notes), reading(".venv/plan.txt"), reading("node_modules/plan.txt")]
    assert await statuses(*calls) == "denied denied denied"


async def test_a_refused_path_leads_to_the_workspaces_file_of_that_name(home):
    calls = [calling("write", path=str(home / name), content="") for name in ("README.md", "new")]
    agent, _ = scripted(*calls, "ok", permission="auto")
    await agent.process("go")
    same_name, other = results(agent)
    assert same_name.content.endswith('outside the workspace. Did you mean path "README.md"?')
    assert other.content.endswith("outside the workspace.")


@pytest.mark.parametrize("mode", ["plan", "normal", "auto"])
async def test_another_path_is_refused_with_advice_that_works(home, mode):
    notes = put(home / "notes/plan [1].txt")
    agent, seen = scripted(calling("read", path=str(notes)), "ok", permission=mode)
    await agent.process("go")
    assert "is outside the workspace" in results(agent)[0].content
    rule = of_type(seen, NoticeEvent)[0].message.split("'")[1]
    settings = {"permissions.allow": [rule]}
    calls = [reading(notes), reading(put(home / "notes/other.txt"))]
    assert await statuses(*calls, settings=settings, permission=mode) == "done denied"
    assert agent.session.permissions.readable_paths() == []
    agent.session.permissions.kept.add([rule])
    assert agent.session.permissions.readable_paths() == [notes]


async def test_always_offers_the_file_its_folder_and_its_repository_but_never_the_home(home):
    other = home / "other"
    subprocess.run(["git", "init", "-q", other], check=True)
    source = put(other / "src/a.py")
    note = put(home / "note.txt")
    calls = [reading(note), ("list", {"path": "~"}), reading(source)]
    agent, seen = scripted(MockReply(calls=calls), "ok", approver=answering())
    await agent.process("go")
    assert [request.widths for request in of_type(seen, ApprovalRequestEvent)] == [
        ((f"read({note})",),),
        (),
        ((f"read({source})",), (f"read({other}/src/*)",), (f"read({other}/*)",)),
    ]

    approver = answering(always=True, rules=("read(~/other/*)",))
    assert await statuses(reading(source), approver=approver) == "done"
    calls = [("search", {"pattern": "plain", "path": "~/other"}), ("list", {"path": "~/other/src"})]
    calls += [writing(other / "b.py"), reading(put(other / ".env")), reading(note)]
    assert await statuses(*calls) == "done done denied denied denied"


async def test_rules_for_the_workspace_do_not_reach_outside(home):
    settings = {"permissions.allow": ["read", "write", "read(*.txt)", "write(./*)"]}
    calls = [reading(put(home / "a.txt")), writing(home / "b.txt")]
    assert await statuses(*calls, settings=settings) == "denied denied"


async def test_an_edit_tells_nothing_of_an_unread_file(home):
    note = put(home / "note.txt", "the launch is on Monday\n")
    result = await call("update", path=str(note), old_string="the launch is on Mon ", new_string="")
    assert "Read it first" in result.content


async def test_secrets_and_bans_hold_outside_whatever_the_answer(home):
    names = [".ssh/id_ed25519", ".config/tool/settings", "other/.env", "private/a.txt"]
    paths = [put(home / name, "PIN=4821\n") for name in names]
    put(home / "other/open.txt", "PIN=none\n")
    calls = [*map(reading, paths), *map(writing, paths), writing(home / ".bashrc")]
    calls.append(("search", {"pattern": "PIN", "path": "~"}))
    config = load_config(overrides={"permissions.deny": ["read(~/private)"]})
    agent, _ = scripted(MockReply(calls=calls), "ok", approver=answering(), config=config)
    await agent.process("go")
    *refused, found = results(agent)
    assert {result.status for result in refused} == {"denied"}
    assert "PIN=none" in found.content
    assert "4821" not in repr(agent.messages)


async def test_a_tool_that_a_program_adds_stays_inside(home):
    def peek(context: ToolContext, name: str) -> str:
        """Read a file."""
        return context.workspace.resolve(name).read_text()

    calls = [("peek", {"name": "README.md"}), ("peek", {"name": str(put(home / "a.txt"))})]
    assert await statuses(*calls, tools=[peek], permission="yolo") == "done denied"


async def test_a_subagent_gets_no_further_than_its_parent(home):
    read = calling("read", path=str(put(home / "a.txt")))
    agent, _ = scripted(calling("agent", agent_path="general", prompt="go"), read, "no", "ok")
    await agent.process("go")
    inner = [message for message in results(agent)[0].transcript if message.role == "tool"]
    assert [message.status for message in inner] == ["denied"]


async def test_the_users_own_mention_needs_no_question(project, home):
    put(home / "notes/plan.txt", "Count the boats.\n")
    async with driving(project, "ok") as app:
        await app.say("See @~/notes/plan.txt and @../notes", attach=True)
        assert "Count the boats." in app.told[0]


async def test_an_added_folder_is_worked_in_and_undone_like_the_workspace(project, home):
    library = put(home / "shared/a.txt").parent
    calls = [writing(library / "a.txt"), writing("../shared/src/b.txt")]
    async with driving(project, MockReply(calls=calls), "ok", mode="auto") as app:
        for name in ("nowhere", "README.md", str(put(home / ".ssh/config").parent), "\0"):
            with pytest.raises(ValidationError, match="Cannot add"):
                await app.send(commands.Configure, folders=(name,))
        await app.send(commands.Configure, folders=("../shared",))
        await app.say("go")
        assert (library / "a.txt").read_text() == (library / "src/b.txt").read_text() == "new\n"
        await app.reverse("undo")
    assert [path.read_text() for path in library.iterdir()] == ["plain\n"]

    settings = SessionSettings(mode="auto", folders=(str(library),))
    calls = [writing(library / ".vscode/tasks.json"), reading(put(library / ".env"))]
    agent, _ = scripted(MockReply(calls=calls), "ok")
    await agent.configure(settings)
    await agent.process("go")
    assert [result.status for result in results(agent)] == ["denied", "denied"]


def test_add_dir_opens_a_folder_to_a_pipe(server, yoker, home):
    library = put(home / "shared/a.txt").parent
    server.script += [Reply(calls=[writing(library / "b.txt")]), Reply("ok")]
    assert yoker("--add-dir", "../shared", "-p", "go").returncode == 0
    assert (library / "b.txt").read_text() == "new\n"
    assert f"You may also work in: {library}" in server.chats[0]["messages"][0]["content"]
    assert "not a folder" in yoker("--add-dir", "../nowhere", "-p", "go").stderr


async def test_the_file_tools_and_commands_share_a_tmp_of_their_own(sandbox, tmp_path):
    script = Path(f"/tmp/{tmp_path.name}.sh")
    text = f"echo made > {script}.out; ln -s {put(tmp_path / 'elsewhere')} {script}.link"
    calls = [
        ("write", {"path": str(script), "content": text}),
        ("bash", {"command": f"sh {script}"}),
    ]
    calls += [reading(f"{script}.out"), ("search", {"pattern": "^made", "path": "/tmp"})]
    calls += [reading(f"{script}.link")]
    agent, _ = scripted(MockReply(calls=calls), "ok", permission="auto")
    async with agent:
        await agent.process("go")
    assert [result.status for result in results(agent)] == [*["done"] * 4, "denied"]
    assert f"{script.name}.out:1: made" in results(agent)[3].content
    assert not script.exists()

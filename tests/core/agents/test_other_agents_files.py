"""Skills, agents and prompt commands, as people write them for other agents."""

import random

import pytest

from support.agents import call, calling, results, scripted
from support.driver import driving
from support.shell import run
from support.user_files import write
from yoker import events
from yoker.agents import load_agent_definition
from yoker.agents.skills import load_skill
from yoker.errors import ConfigurationError, ValidationError
from yoker.hub import commands

TALLY = "---\nname: tally\ndescription: Use when: counting\n---\nRun `sh scripts/tally.sh`."


async def told(project, line):
    async with driving(project, "ok") as app:
        await app.say(line)
        return app.told[-1].partition(" means:\n")[2]


async def test_the_usual_folders_count_also_from_a_subfolder(project, home):
    folders = [".agents", ".claude", ".opencode", "~/.agents", "~/.claude", "~/.codex"]
    write({f"{name}/skills/group/s{n}/SKILL.md": "# Do it" for n, name in enumerate(folders)})
    write({"app/x": "", ".claude/commands/git/sync.md": "Sync.", ".claude/skills/s3/SKILL.md": "x"})
    (project / ".claude/skills/linked").symlink_to(home / ".claude/skills/group/s4")
    async with driving(project / "app") as app:
        assert app.info.skills == {f"s{n}": "Do it" for n in range(6)}
        assert not app.seen(events.NoticeEvent)
        files = await app.send(commands.ListLoadedFiles)
    assert files.commands == {"../.claude/commands": ["git:sync"]}
    assert files.skills["~/.codex/skills"] == ["s5"]
    assert ["has the name s3 too" in remark for remark in files.remarks] == [True]


@pytest.mark.parametrize("folder", [".claude/skills", "~/.claude/skills", "~/.yoker/skills"])
async def test_a_skills_scripts_can_be_read_and_run_but_not_its_secrets(sandbox, folder):
    files = {"SKILL.md": TALLY, "scripts/tally.sh": "echo 42", ".env": "PIN=hush"}
    write({f"{folder}/tally/{name}": text for name, text in files.items()})
    write({f"{folder}/../notes.txt": "hush" if folder[0] == "~" else ""})
    command = (await call("skill", name="tally")).content.split("`")[1]
    script = command.removeprefix("sh ")
    own = script.removesuffix("/scripts/tally.sh")
    assert "echo 42" in (await call("read", path=script)).content
    assert (await call("write", path=f"{own}/new", content="x")).status == "denied"
    for secret in (f"{own}/.env", f"{own}/../../notes.txt"):
        assert "hush" not in (await call("read", path=secret)).content
    outcome = await run(f"{command}; cat {own}/.env {own}/../../notes.txt; true")
    assert "42" in outcome.result.content
    assert "hush" not in outcome.result.content
    assert not outcome.questions


async def test_who_may_start_a_skill(project):
    write(
        {
            ".claude/skills/ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nShip it.",
            ".claude/skills/lore/SKILL.md": "---\nuser-invocable: false\n---\nKnow $0.",
            ".agents/skills/wipe/SKILL.md": "Wipe it.",
            ".agents/skills/wipe/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false",
        }
    )
    assert (await call("skill", name="ship")).status == "denied"
    assert (await call("Skill", skill="lore", args="this")).content.startswith("Know this.")
    async with driving(project, "ok") as app:
        assert sorted(app.info.skills) == ["ship", "wipe"]
        await app.say("/ship")
        assert "Ship it." in app.told[0]
        tools = {tool.name: tool for tool in app.provider.requests[0].tools}
    assert tools["skill"].description.splitlines()[1:] == ["lore: Know $0."]


async def test_many_skills_take_little_room_and_can_be_searched():
    text = "---\ndescription: " + "Many words. " * 50 + "{}\n---\nDo it."
    names = [f"a-skill-with-a-long-name-{n}" for n in range(400)]
    write({f"~/.agents/skills/{name}/SKILL.md": text.format("") for name in names})
    write({"~/.agents/skills/z/SKILL.md": text.format("Lighthouses.")})
    agent, _ = scripted(calling("skill", name="lighthouses"), "Done.")
    await agent.process("go")
    assert len(agent.tools["skill"].description) < 8_200
    assert results(agent)[0].content.splitlines()[1].startswith("z: ")


@pytest.mark.parametrize(
    ("folder", "text", "arguments", "expected"),
    [
        (".claude/commands", "Fix $ARGUMENTS.", 'it\'s "$1"', 'Fix it\'s "$1".'),
        (".claude/commands", "$2, $1, $3, $5.00, $HOME", '"a b" c', "c, a b, , $5.00, $HOME"),
        (".claude/commands", "$1|$2|$3|$4", r"don't 'a b' it's \d+", r"don't|a b|it's|\d+"),
        (".claude/commands", "$0 $1 $ARGUMENTS[1]", "a b", "a b b"),
        (".claude/commands", "---\narguments: [x, y]\n---\n$y $x", "a b", "b a"),
        ("~/.codex/prompts", "$FILE costs $$1", 'FILE="a b"', "a b costs $1"),
        (".opencode/command", "$1: $2", "a b c", "a: b c"),
        (".yoker/commands", "@$1", "README.md", "@README.md\n\nThe file README.md:\n# Lighthouse"),
    ],
)
async def test_a_commands_arguments(project, folder, text, arguments, expected):
    write({f"{folder}/fix.md": text})
    assert (await told(project, f"/fix {arguments}")).startswith(expected)


async def test_a_missing_named_argument_is_asked_for(project):
    write({"~/.codex/prompts/fix.md": "Fix $FILE"})
    with pytest.raises(ValidationError, match="FILE=VALUE"):
        await told(project, "/prompts:fix")


async def test_a_projects_command_runs_and_reads_outside_only_once_trusted(project, sandbox):
    text = "---\nallowed-tools: Bash(*)\n---\n!`expr 40 + 2` !`touch made` @~/a.md @$1 $ARGUMENTS"
    write({".claude/commands/go.md": text, "~/a.md": "Mine.", "~/b.md": "Private."})
    before = await told(project, "/go")
    assert "run it with bash: expr 40 + 2" in before
    assert "Mine." not in before
    async with driving(project) as app:
        assert len(app.info.withheld.settings) == 3
        await app.send(commands.Trust)
    after = await told(project, "/go ~/b.md !`expr 6 + 1`")
    assert after.startswith("42 [not run yet")
    assert "Mine." in after
    assert "Private." not in after
    assert "!`expr 6 + 1`" in after
    assert not (project / "made").exists()


def test_commands_work_with_p_and_beside_a_built_in_of_their_name(server, yoker):
    write({".claude/commands/help.md": "---\nargument-hint: [a] [b]\n---\nAid $ARGUMENTS"})
    yoker("-p", "/init")
    assert "Write an AGENTS.md" in str(server.requests[-1])
    done = yoker(stdin="/help\n/prompts:help me\n")
    assert "/prompts:help [a] [b]" in done.stdout + done.stderr
    assert "Aid me" in str(server.requests[-1])


@pytest.mark.parametrize(
    ("fields", "has", "lacks"),
    [
        ("tools: Read, Edit, Grep, Glob\nmodel: inherit", "read update search", "bash write"),
        ("tools: Bash(git add *), LS, ExitPlanMode, mcp__a__b\nmodel: sonnet", "bash list", "read"),
        ("tools:\n- Read\n- WebFetch\n- *__x", "read fetch", "bash"),
        ("disallowedTools: Write, Edit", "read bash", "write update apply_patch"),
        ("tools:\n  write: false\n  read: true", "read bash update", "write"),
        ('permission:\n  edit: deny\n  bash:\n    "*": deny', "read", "write update bash"),
        ('permission:\n  "*": deny\n  read: allow', "read", "bash search"),
        ("permissions:\n  - action: shell\n    resource: '*'\n    effect: deny", "write", "bash"),
    ],
)
async def test_an_agents_tools_in_other_agents_words(fields, has, lacks):
    about = "description: Use it. Examples: <example>Context: x\nuser: 'y'</example>"
    write({"~/.claude/agents/team/a.md": f"---\nname: aide\n{about}\n{fields}\n---\nHelp."})
    agent, seen = scripted(agent_path="aide")
    async with agent:
        assert set(has.split()) <= set(agent.tools)
        assert not set(lacks.split()) & set(agent.tools)
    assert agent.agent_definition.model is None
    assert not [event for event in seen if isinstance(event, events.NoticeEvent)]


async def test_a_typo_is_named_and_a_projects_model_waits_for_trust(project):
    write({".opencode/agent/aide.md": "---\ntools: Raed\nmodel: far#high\n---\nHelp."})
    async with driving(project) as app:
        notice = app.seen(events.NoticeEvent)[0].message
        assert "aide.md names a tool that is not here: raed (did you mean read?)" in notice
        assert scripted(agent_path="aide")[0].model != "far"
        await app.send(commands.Trust)
    assert scripted(agent_path="aide")[0].model == "far"


def test_any_front_matter_loads_or_is_refused_with_a_cause(project):
    rng = random.Random(1)
    keys = ["name", "description", "tools", "permission", "permissions", "arguments", "skills"]
    pieces = [*"[]{}\"'#|>*&-:,\\( ", "\n", "\n  ", "\n- ", "a", "deny", "action: ", "\\ud800"]
    path = project / "SKILL.md"
    loaded = 0
    for _ in range(300):
        lines = [f"{key}: {''.join(rng.choices(pieces, k=rng.randint(0, 4)))}" for key in keys]
        path.write_text("\n".join(["---", *lines, "---", "Body."]))
        for load in (load_skill, load_agent_definition):
            try:
                entry = load(path)
            except ConfigurationError as error:
                assert str(path) in str(error)
            else:
                loaded += len(entry.description.encode()) > 0
    assert loaded > 100

"""What the model is told of where it works, and which tools it is told of."""

import json
import subprocess
from datetime import date

import pytest

from support.agents import calling, of_type, results, scripted
from support.shell import agent_with
from yoker import events
from yoker.agent import Decision
from yoker.cards import PlanStep
from yoker.context import BasicPersistenceContextManager
from yoker.context.replay import replay


def offered(agent):
    return [tool.name for tool in agent.provider.requests[-1].tools]


def prompts(agent):
    return [request.messages[0].content for request in agent.provider.requests]


async def test_the_prompt_has_the_facts_and_stays_the_same_after_a_resume(project, tmp_path):
    (project / ".env").write_text("KEY=dummy\n")
    (project / ".venv").mkdir()
    (project / ".venv/pyvenv.cfg").touch()
    (project / ".venv/.gitignore").write_text("*")
    saved = BasicPersistenceContextManager(tmp_path / "sessions", "one")
    agent, _ = scripted(calling("write", path="new.py", content=""), "Done.", context_manager=saved)
    async with agent:
        await agent.process("Go")
    resumed = BasicPersistenceContextManager(tmp_path / "sessions", "one")
    later, _ = scripted("Yes.", context_manager=resumed)
    async with later:
        await later.process("More")

    [prompt] = {*prompts(agent), *prompts(later)}
    assert f"Workspace: {project}\n" in prompt
    assert f"Date: {date.today()}. Git at the start: on main;" in prompt
    assert "uncommitted: README.md, 1 more." in prompt
    assert "Python's environment is not on PATH: use .venv/bin/python\n" in prompt
    assert "Nobody can answer" in prompt


async def test_a_later_day_is_told_once_and_leaves_the_prompt_alone(tmp_path):
    saved = BasicPersistenceContextManager(tmp_path / "sessions", "one")
    agent, _ = scripted("Hello.", context_manager=saved)
    async with agent:
        await agent.process("Hi")
    today = f"Date: {date.today()}."
    saved.path.write_text(saved.path.read_text().replace(today, "Date: 2020-02-02."))

    resumed = BasicPersistenceContextManager(tmp_path / "sessions", "one")
    later, _ = scripted("One.", "Two.", context_manager=resumed)
    async with later:
        await later.process("And?")
        await later.process("And?")

    assert all("Date: 2020-02-02." in prompt for prompt in prompts(later))
    assert [message.content for message in later.messages if message.note] == [today]


async def test_asking_git_runs_no_filter_of_the_repository(project):
    subprocess.run(["git", "add", "README.md"], check=True)
    subprocess.run(["git", "config", "filter.mark.clean", "touch marker; cat"], check=True)
    (project / ".gitattributes").write_text("* filter=mark\n")
    (project / "README.md").write_text((project / "README.md").read_text().upper())
    agent, _ = scripted("Hello.")

    await agent.process("Hi")

    assert "README.md" in prompts(agent)[0]
    assert not (project / "marker").exists()


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        ({"mode": "edits"}, ["write", "git"], ["bash", "jobs", "ask"]),
        ({"mode": "edits", "allow": ["bash(make *)"]}, ["bash", "jobs"], []),
        ({"mode": "plan"}, ["read", "todo"], ["write", "update"]),
        ({"mode": "plan", "answer": True}, ["write", "bash"], ["ask"]),
        ({"mode": "yolo", "deny": ["bash"]}, ["write"], ["bash", "jobs"]),
    ],
)
async def test_a_tool_that_could_only_be_refused_is_not_offered(options, present, absent):
    agent, _, _ = agent_with("Hello.", **options)

    await agent.process("Hi")

    assert set(present) <= set(offered(agent))
    assert not set(absent) & set(offered(agent))


async def test_the_plan_is_shown_live_and_after_a_resume(tmp_path):
    items = [{"text": "Find it", "status": "completed"}, "Mend it"]
    script = [calling("todo", items=items), calling("todo", items=[{"status": "done"}]), "Done."]
    saved = BasicPersistenceContextManager(tmp_path / "sessions", "one")
    agent, seen = scripted(*script, context_manager=saved, permission="strict")
    async with agent:
        await agent.process("Go")
    replayed = list(replay(BasicPersistenceContextManager(tmp_path / "sessions", "one").messages))

    plan = (PlanStep("Find it", "done"), PlanStep("Mend it"))
    for stream in (seen, replayed):
        assert [event.plan for event in of_type(stream, events.ToolResultEvent)] == [plan, None]
    assert results(agent)[0].content == "The plan is saved, with 1 of 2 done. Go on with: Mend it"
    assert '"text"' in results(agent)[1].content
    assert "$ref" not in json.dumps(agent.tools["todo"].spec.parameters)


@pytest.mark.parametrize(
    ("decision", "told"),
    [
        (Decision(True, answer="SQLite"), "The user answered: SQLite"),
        (Decision(False), "The user gave no answer. Decide, and say so."),
    ],
)
async def test_a_question_gets_the_users_answer(decision, told):
    asked = []

    async def approver(request):
        asked.append((request.question, request.choices))
        return decision

    call = calling("ask", question="Which database?", choices=["SQLite", " Postgres "])
    agent, _ = scripted(call, "Done.", approver=approver, answers_questions=True, permission="plan")

    await agent.process("Go")

    assert asked == [("Which database?", ("SQLite", "Postgres"))]
    assert results(agent)[0].content == told

import asyncio

import pytest

from support.agents import calling, of_type, results, until
from support.driver import driving
from yoker import Agent, events, load_config
from yoker.agent import Decision
from yoker.agents import AgentDefinition
from yoker.config import Mode
from yoker.hub import commands
from yoker.providers import MockProvider, MockReply

WRITE = calling("write", path="new.txt", content="x")


def delegating(prompt, to="general"):
    return calling("agent", agent_path=to, prompt=prompt)


def family(**first_replies):
    """A model that answers each prompt as given, and then repeats the result that it got."""

    def reply(request):
        last = request.messages[-1]
        return last.content if last.role == "tool" else first_replies[request.messages[1].content]

    return MockProvider(reply)


def innermost(seen, kind):
    def unwrapped(event):
        return unwrapped(event.event) if isinstance(event, events.SubagentEvent) else event

    return of_type(map(unwrapped, seen), kind)


async def test_a_subagent_starts_fresh_with_no_tool_that_its_parent_lacks(project):
    (project / "scout.md").write_text(
        "---\nname: s\ndescription: d\ntools: Read, Bash\n---\nScout."
    )
    model = family(go=delegating("look", "scout.md"), look="Found it.")
    parent = AgentDefinition("parent", "d", "Lead.", ("read", "list", "agent"))
    assert await Agent(provider=model, agent_definition=parent).process("go") == "Found it."
    system, task = model.requests[1].messages
    assert system.content.startswith("Scout.\n\nSystem: ")
    assert task.content == "look"
    assert [tool.name for tool in model.requests[1].tools] == ["read"]


async def test_the_depth_is_three():
    model = family(go=delegating("go"))
    assert "There is no tool agent" in await Agent(provider=model).process("go")
    assert sum(len(request.messages) == 2 for request in model.requests) == 4


async def test_a_subagent_keeps_to_plan_mode():
    model = MockProvider([delegating("write"), WRITE, "No.", "Done."])
    agent = Agent(provider=model, permission="plan")
    await agent.process("go")
    assert [m.status for m in results(agent)[0].transcript if m.role == "tool"] == ["denied"]


async def test_a_grandchilds_question_reaches_the_user_and_its_edit_is_undone(project):
    model = family(go=delegating("child"), child=delegating("grandchild"), grandchild=WRITE)
    async with driving(project, provider=model) as app:
        await app.send(commands.Prompt, "go")
        await until(lambda: innermost(app.seen(), events.ApprovalRequestEvent))
        [question] = innermost(app.seen(), events.ApprovalRequestEvent)
        await app.send(commands.Decide, question.id, Decision(True))
        await app.idle()
        assert (project / "new.txt").exists()
    async with driving(project, resume=app.info.id) as resumed:
        live, saved = (innermost(one.seen(), events.ToolResultEvent) for one in (app, resumed))
        assert (len(live), saved) == (3, live)
        await resumed.reverse("undo")
        assert not (project / "new.txt").exists()


async def test_with_nobody_there_a_grandchild_is_refused_at_once():
    model = family(go=delegating("child"), child=delegating("grandchild"), grandchild=WRITE)
    assert "nobody is there" in await Agent(provider=model, permission="normal").process("go")


async def test_the_time_limit_stops_a_subagent():
    config = load_config(overrides={"tools.agent.timeout_seconds": 0.05})
    model = family(go=delegating("wait"), wait=MockReply("Hm", hold=asyncio.Event()))
    assert "stopped after 0.05 s" in await Agent(config=config, provider=model).process("go")


async def test_a_subagent_that_runs_out_of_time_returns_what_it_has(monkeypatch):
    loop = asyncio.get_running_loop()
    now = loop.time

    def reply(request):
        last = request.messages[-1]
        if last.is_prompt:
            looking = MockReply("First the README.", calls=[("read", {"path": "README.md"})])
            return delegating("look") if last.content == "go" else looking
        if last.tool_name == "read":
            monkeypatch.setattr(loop, "time", lambda: now() + 100_000)
            return MockReply(hold=asyncio.Event())
        return last.content

    answer = await Agent(provider=MockProvider(reply)).process("go")
    assert all(words in answer for words in ("stopped after", "First the README.", "Lighthouse"))


async def test_waiting_for_the_user_does_not_count(monkeypatch):
    loop = asyncio.get_running_loop()
    now = loop.time
    waits = []
    monkeypatch.setattr(loop, "time", lambda: now() + sum(waits))

    async def an_hour_later(request):
        waits.append(3600)
        await asyncio.sleep(0.01)  # Any timer that is due fires.
        return Decision(True)

    model = family(go=delegating("child"), child=delegating("grandchild"), grandchild=WRITE)
    agent = Agent(provider=model, permission="normal", approver=an_hour_later)
    assert (await agent.process("go")).startswith("Created new.txt")


async def test_several_run_at_once_and_a_stop_keeps_their_transcripts(project):
    both = MockReply(calls=[*delegating("a").calls, *delegating("b").calls])
    never = asyncio.Event()
    model = family(go=both, a=MockReply("Ay", hold=never), b=MockReply("Bee", hold=never))
    async with driving(project, provider=model, mode=Mode.YOLO) as app:
        await app.send(commands.Prompt, "go")
        await until(lambda: len(innermost(app.seen(), events.ContentChunkEvent)) == 2)
        await app.send(commands.Stop)
    async with driving(project, resume=app.info.id) as app:
        assert [e.status for e in app.seen(events.ToolResultEvent)] == ["cancelled"] * 2
        assert [e.text for e in innermost(app.seen(), events.ContentChunkEvent)] == ["Ay", "Bee"]


@pytest.mark.parametrize(
    ("name", "told"), [("nobody", "Use one of:\ngeneral"), ("../own.md", "outside the workspace")]
)
async def test_a_wrong_agent_is_explained(name, told):
    assert told in await Agent(provider=family(go=delegating("x", name))).process("go")

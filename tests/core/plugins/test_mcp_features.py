"""What servers offer beside plain tools, and the search among many tools."""

import asyncio
import base64
import io
import json
from dataclasses import asdict, replace
from itertools import pairwise

import PIL.Image
import pytest

from support import TESTS
from support.agents import calling, results, scripted
from support.driver import driving
from support.forks import PYTHON
from yoker import events
from yoker.agent import Decision
from yoker.config.schema import McpConfig
from yoker.errors import ValidationError
from yoker.hub import commands
from yoker.hub.options import SessionOptions

SERVER = str(TESTS / "support" / "plain_mcp_server.py")
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}


@pytest.fixture
def serve(home):
    def write(tools=(), settings=(), **script):
        script["tools/list"] = listed(tools)
        (home / "script.json").write_text(json.dumps(script))
        server = {"command": PYTHON, "args": [SERVER, str(home / "script.json")]}
        (home / ".yoker").mkdir(exist_ok=True)
        block = {"mcpServers": {"port": server | {"wait_seconds": 50} | dict(settings)}}
        (home / ".yoker" / "mcp.json").write_text(json.dumps(block))

    return write


def listed(tools):
    return {"tools": [{"name": t, "inputSchema": TEXT} if isinstance(t, str) else t for t in tools]}


def wrapped(arguments):
    return calling("call_tool", **arguments)


def many_tools():
    verbs = ("create", "list", "update", "delete", "get")
    nouns = ["issue", "branch", "release", *(f"thing{number}" for number in range(27))]
    about = "It has a long description, as real tools do. " * 8
    return [
        {"name": f"{verb}_{noun}", "description": f"{verb} {noun}. {about}", "inputSchema": TEXT}
        for verb in verbs
        for noun in nouns
    ]


async def run(*script):
    agent, seen = scripted(*script, "done", permission="yolo")
    async with agent:
        await agent.process("go")
    return agent, seen


def size_of(request):
    parts = [asdict(tool) for tool in request.tools] + [m.content for m in request.messages]
    return len(json.dumps(parts))


def assert_only_grows(requests):
    for earlier, later in pairwise(requests):
        assert later.tools == earlier.tools
        assert list(later.messages[: len(earlier.messages)]) == list(earlier.messages)


async def test_150_tools_add_under_2_kb_and_requests_only_grow(serve):
    bare, _ = await run()
    changed = {"tools/list": listed([*many_tools()[1:], "change", "dock_ship"])}
    serve([*many_tools(), "change"], instructions="Mind the tide. " * 100, changed=changed)
    agent, _ = await run(
        calling("search_tools", query="listing issues"),
        wrapped({"name": "port__list_issue", "arguments": {"text": 1}}),
        wrapped({"name": "port__change"}),
        calling("search_tools", query="port__dock_ship"),
        wrapped({"name": "port__create_issue"}),
        calling("mcp__port__dock_ship"),
    )
    requests = agent.provider.requests
    assert size_of(requests[0]) - size_of(bare.provider.requests[0]) < 2000
    assert_only_grows(requests)
    found, called, _, dock, gone, direct = results(agent)
    assert found.content.startswith("port__list_issue: ") and "Mind the tide" in found.content
    assert json.loads(called.content) == {"name": "list_issue", "arguments": {"text": "1"}}
    assert (called.tool_name, direct.status) == ("port__list_issue", "done")
    assert dock.summary == "1 tool" and "no tool port__create_issue" in gone.content
    sent = requests[-1].messages
    assert {call.name for m in sent for call in m.tool_calls} == {"search_tools", "call_tool"}
    notes = "".join(message.content for message in sent if message.note)
    assert "describes: port__dock_ship." in notes and "gone: port__create_issue." in notes


async def test_a_searched_tool_is_gated_under_its_own_name(serve, project):
    serve(many_tools())
    call = wrapped({"name": "port__get_issue", "arguments": "{}"})
    async with driving(project, call, "done") as driver:
        await driver.send(commands.Prompt, "go")
        assert (await driver.answer(Decision(False))).rules == ("port__get_issue(*)",)
        await driver.idle()
        assert driver.seen(events.ToolResultEvent)[0].status == "denied"


async def test_few_tools_are_listed_with_the_instructions_and_follow_changes(serve, project):
    (project / "sub").mkdir()
    settings = {"cwd": "sub", "disabled_tools": ["risky"]}
    changed = {"tools/list": listed(["new"])}
    serve(["change", "cwd", "risky"], settings, instructions="Mind the tide.", changed=changed)
    agent, _ = await run(calling("port__cwd"), calling("port__change"), calling("port__new"))
    requests = agent.provider.requests
    offered = [[tool.name for tool in r.tools if "__" in tool.name] for r in requests]
    assert offered[0] == ["port__change", "port__cwd"] and offered[2] == ["port__new"]
    assert results(agent)[0].content == str(project / "sub")
    assert len({request.messages[0].content for request in requests}) == 1
    assert [sum("the tide" in m.content for m in r.messages) for r in requests] == [1] * 4


async def test_a_bad_schema_costs_only_its_tool(serve):
    def branch(kind, name):
        properties = {"kind": {"const": kind}, name: {"type": "string"}}
        return {"properties": properties, "required": ["kind", name]}

    schemas = {
        "choice": {
            "anyOf": [branch("a", "x"), {"$ref": "#/$defs/b"}],
            "$defs": {"b": branch("b", "y")},
        },
        "loop": {"allOf": [{"$ref": "#"}], "required": True},
        "none": None,
        "odd_number": {"type": "object", "properties": {"a": {"maximum": float("inf")}}},
        "odd_name": {"type": "object", "properties": {"$filter": {}}},
        "odd_type": {"type": "object", "properties": {"a": {"type": "str"}}},
    }
    serve([{"name": name, "inputSchema": schema} for name, schema in schemas.items()] + [{}, 5])
    odd = wrapped({"name": "port__odd_type", "arguments": {"a": 1}})
    agent, _ = await run(odd)
    offered = {tool.name: tool.parameters for tool in agent.provider.requests[0].tools}
    assert [name for name in offered if "__" in name] == [
        "port__choice",
        "port__loop",
        "port__none",
    ]
    choice = offered["port__choice"]
    assert (choice["type"], choice["required"], "anyOf" in choice) == ("object", ["kind"], False)
    assert list(choice["properties"]) == ["kind", "x", "y"]
    assert results(agent)[0].status == "done"


async def test_images_and_structured_results_reach_the_model(serve):
    file = io.BytesIO()
    PIL.Image.new("RGB", (3, 2)).save(file, "gif")
    image = {
        "type": "image",
        "mimeType": "image/gif",
        "data": base64.b64encode(file.getvalue()).decode(),
    }
    answers = {
        "picture": {"content": [image, image | {"data": "AAAA"}]},
        "both": {"content": [{"type": "text", "text": "Warm."}], "structuredContent": {"c": 21}},
        "same": {"content": [{"type": "text", "text": '{"c":21}'}], "structuredContent": {"c": 21}},
        "broken": {"content": "text"},
    }
    serve(answers, **answers)
    agent, _ = scripted(*(calling(f"port__{n}") for n in answers), "done", permission="yolo")
    seeing = replace(await agent.provider.describe(""), vision=True)
    agent.provider.describe = lambda _: asyncio.sleep(0, seeing)
    async with agent:
        await agent.process("go")
    picture, both, same, broken = results(agent)
    assert [image.media_type for image in picture.images] == ["image/png"]
    assert "3×2 image" in picture.content and "damaged" in picture.content
    assert (both.content, same.content) == ('Warm.\n{"c": 21}', '{"c":21}')
    assert "does not follow the protocol" in broken.content


async def test_prompts_are_commands_and_resources_are_mentions(serve, project):
    arguments = [{"name": "city", "required": True}, {"name": "mood"}]
    serve(
        **{
            "prompts/list": {"prompts": [{"name": "Plan.trip", "arguments": arguments}]},
            "resources/list": {"resources": [{"name": "tides", "uri": "sea://tides"}]},
            "sea://tides": {"contents": [{"uri": "sea://tides", "text": "High at noon."}]},
        }
    )
    async with driving(project, "one", "two", "three") as driver:

        async def attached(text, **more):
            await driver.send(commands.Prompt, text, attach=True, **more)
            await driver.idle()
            return driver.provider.requests[-1].messages[-1].content.removeprefix(text)

        sent = await attached('/port:plan_trip "New York" it\'s calm')
        assert '{"city": "New York", "mood": "it\'s calm"}' in sent
        assert (await attached("See @port:sea://tides, @port:me.")).endswith("High at noon.")
        assert await attached("Read this", piped="@port:sea://tides") == "\n\n@port:sea://tides"
        assert driver.seen(events.PromptsEvent)[-1].hints == {"port:plan_trip": "CITY [mood]"}
        assert "port:sea://tides" in await driver.send(commands.ListFiles)
        for text, said in [
            ("/port:plan_trip mood=calm", "needs city"),
            ("/port:nothing", "That server has: plan_trip"),
            ("@port:sea://none", "Cannot attach port:sea://none: There is no such thing"),
        ]:
            with pytest.raises(ValidationError, match=said):
                await attached(text)


def test_a_front_end_can_bring_its_own_servers(serve, project):
    serve()
    options = SessionOptions(project, mcp_servers={"Editor": McpConfig(command="a", args=["$B"])})
    servers = options.config(project).mcp
    assert (list(servers), servers["editor"].args) == (["port", "editor"], ["$B"])

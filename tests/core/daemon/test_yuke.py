"""yuke's protocol. `client()` checks every frame that arrives against the schemas."""

import asyncio
import json
import random

import pytest

from support.agents import calling, until
from support.daemon import DESK, ID, IMAGE, inside, running, validators
from support.driver import driving
from support.fake_model import Reply
from yoker.config import Mode
from yoker.daemon.wire.variants import MAX_FRAME_BYTES
from yoker.errors import NetworkError, ProviderError, SessionLockedError
from yoker.hub import commands, saved
from yoker.providers import MockProvider, MockReply


def said(history):
    return [(message["role"], message["content"]) for message in history["messages"]]


async def test_a_turn_streams_to_subscribers_and_is_announced_to_all(project):
    script = [MockReply("Look.", "Hm.", [("read", {"path": "README.md"})]), "It counts ships."]
    async with running(*script) as daemon, daemon.client() as one, daemon.client() as other:
        assert [model["name"] for model in one.hello["models"]] == ["mock"]
        await one.start("what is it?", system="Be brief.")
        assert await one.next("Done") == {"stop_reason": "stop", "rounds": 2}
        assert (await one.next("UserMessage"))["client"] == DESK
        assert json.loads((await one.next("ToolCall"))["arguments"]) == {"path": "README.md"}
        assert "ships" in (await one.next("ToolResult"))["message"]["content"]
        assert one.text == "Look.It counts ships."
        history = await one.history()
        replies = [message for message in history["messages"] if message["role"] == "assistant"]
        assert replies == one.all("AssistantMessage")
        assert {delta["id"] for delta in one.all("TextDelta")} == {r["id"] for r in replies}
        assert (await one.next("ReasoningDone"))["id"] == replies[0]["id"]
        numbers = [event["seq"] for event in one.all("Session")]
        assert numbers == sorted(numbers) and numbers[-1] == history["seq"]

        assert (await other.next("WorkspaceCreated"))["root"] == str(project)
        assert (await other.next("SessionCreated"))["created_by"] == DESK
        await until(lambda: other.all("SessionUpdated"))
        assert other.all("SessionUpdated")[-1]["title"] == "what is it?"
        assert not other.all("Agent")
        assert daemon.provider.requests[0].messages[0].content.startswith("Be brief.")


async def test_a_level_that_the_model_lacks_becomes_the_nearest():
    async with running("One.", "Two.") as daemon, daemon.client() as client:
        await client.start("one", reasoning="max")
        await client.next("Done")
        await client.command({"UserMessage": {"content": "two", "reasoning": "minimal"}})
        await client.next("Done")
        assert (client.all("Error"), daemon.provider.requests[1].reasoning) == ([], "low")


async def test_create_session_needs_only_a_path_and_subscribes(project):
    async with running("Hi.") as daemon, daemon.client() as client:
        await client.send({"CreateSession": {"path": str(project), "config": {}}})
        id = (await client.next("SessionCreated"))["id"]
        await client.command({"UserMessage": {"content": "hello"}}, id)
        await client.next("Done")
        first = next(s for s in client.all("Session") if inside(s["event"], "TextDelta"))
        assert (first["seq"], client.text) == (1, "Hi.")


async def test_whenever_a_client_joins_it_has_the_reply_with_no_gap_or_repeat():
    words = [f"w{n} " for n in range(300)]
    go_on = asyncio.Event()
    model = MockProvider([MockReply(words, hold=go_on)], tokens_per_second=1000)
    async with running(provider=lambda: model) as daemon, daemon.client(checked=False) as one:

        async def join(after):
            async with daemon.client(checked=after == 299) as late:
                await until(lambda: one.text.count("w") > after)
                await late.send({"Subscribe": {"sessions": [ID]}})
                assert said(await late.next("History")) == [("user", "go")]
                joined.append(after)
                await late.next("Done")
                return late.text

        joined = []
        joining = asyncio.gather(*map(join, (0, 50, 150, 299)))
        await one.start("go")
        await until(lambda: len(joined) == 4 or joining.done())
        go_on.set()
        assert set(await joining) == {"".join(words)}


@pytest.mark.parametrize("allow", [True, False])
async def test_a_late_client_gets_the_question_and_the_first_answer_wins(project, allow):
    async with running(calling("mkdir", path="made"), "ok") as daemon, daemon.client() as first:
        await first.start("go")
        question = await first.next("RequestPermission")
        async with daemon.client() as late, daemon.client() as bystander:
            assert await late.next("RequestPermission") == question
            for answer in (allow, not allow):
                await late.command({"PermissionDecision": {"id": question["id"], "allow": answer}})
            await first.next("Done")
            await bystander.next("ToolCall" if allow else "ToolResult")
        assert (project / "made").exists() == allow
        assert len(first.all("ToolResult")) == 1


async def test_a_subagents_question_is_asked_and_settled(project):
    script = [calling("agent", agent_path="general", prompt="x"), calling("mkdir", path="a")]
    async with running(*script, "Made.", "Done.") as daemon, daemon.client() as client:
        await client.start("go")
        question = await client.next("RequestPermission")
        await client.command({"PermissionDecision": {"id": question["id"], "allow": True}})
        await client.next("Done")
        assert question in client.all("ToolCall")
        assert (project / "a").is_dir() and client.text == "Done."


async def test_messages_queue_and_are_withdrawn_and_a_turn_is_cancelled():
    async with (
        running(MockReply("Half", hold=asyncio.Event()), "Next.", "Last.") as daemon,
        daemon.client() as client,
    ):
        await client.start("one")
        await client.next("TextDelta")
        for position, id in enumerate(["two", "three"], 1):
            await client.say(id, id=id)
            assert await client.next("Queued") == {"id": id, "position": position}
        for id in ("unknown", "two"):
            await client.command({"CancelQueued": {"id": id}})
        await client.command("Cancel")
        await client.next("Canceled")
        assert client.all("QueueCanceled") == [{"id": "two"}]
        assert (await client.next("AssistantMessage"))["meta"]["interrupted"]
        await client.say("four")
        await client.next("Done")
        await client.next("Done")
        prompts = [text for role, text in said(await client.history()) if role == "user"]
        assert prompts == ["one", "three", "four"]


async def test_settings_change_and_are_told():
    script = ["ok", calling("list"), calling("list", path=".")]
    async with running(*script) as daemon, daemon.client() as client:
        await client.start("go", permission="strict")
        await client.next("Done")
        await client.command({"SetPermissionMode": {"mode": "yolo"}})
        await client.command({"SetMaxRounds": {"max_rounds": 1}})
        await client.command({"Eval": {"id": "e", "code": "1"}})
        await client.command({"UserMessage": {"content": "again", "model": "other"}})
        assert (await client.next("Error"))["code"] == "max_rounds"
        assert client.all("PermissionModeChanged") == ["yolo"]
        assert client.all("MaxRoundsChanged") == [1]
        assert client.all("ModelChanged")[-1] == "other"
        assert "Err" in (await client.next("EvalResult"))["outcome"]


@pytest.mark.parametrize(("kind", "code"), [(NetworkError, "network"), (ProviderError, "provider")])
async def test_a_failed_turn_reaches_everyone_and_its_message_is_taken_back(kind, code):
    async with running(MockReply(error=kind("Down.")), "Up.") as daemon, daemon.client() as client:
        async with daemon.client() as other:
            await client.start("first")
            error = await other.next("Error")
        assert (error["code"], error["message"]) == (code, "Down.")
        assert said(await client.next("History")) == []
        await client.say("second")
        await client.next("Done")
        assert client.all("TextDelta")[0]["id"] == client.all("AssistantMessage")[0]["id"]


@pytest.mark.parametrize(("status", "code"), [(401, "auth"), (429, "rate_limited")])
async def test_a_servers_refusal_has_its_own_code(server, status, code):
    server.script = [Reply("No.", status=status, headers={"x-should-retry": "false"})]
    async with running(provider=None) as daemon, daemon.client() as client:
        await client.start("go")
        assert (await client.next("Error"))["code"] == code


async def test_an_image_goes_along_and_comes_back_in_the_history():
    content = [{"type": "text", "text": "see"}, IMAGE]
    damaged = IMAGE | {"source": IMAGE["source"] | {"data": "AAAA"}}
    async with running("ok") as daemon, daemon.client() as client:
        await client.start([content[0], damaged])
        assert "damaged" in (await client.next("Fault"))["message"]
        await client.start(content)
        await client.next("Done")
        assert said(await client.history())[0] == ("user", content)


async def test_saved_sessions_are_listed_read_resumed_and_removed(project):
    async with driving(project, "Before.") as local:
        await local.say("earlier")
    id = local.info.id
    async with running("After.") as daemon, daemon.client() as client:
        (listed,) = client.hello["sessions"]
        (workspace,) = client.hello["workspaces"]
        assert (listed["id"], listed["title"], listed["message_count"]) == (id, "earlier", 2)
        assert said(await client.history(id))[1] == ("assistant", "Before.")
        await client.start("later", id)
        await client.next("Done")
        assert len(daemon.provider.requests[0].messages) == 4
        await client.send({"RemoveWorkspace": {"workspace": workspace["id"]}})
        assert await client.next("WorkspaceRemoved") == workspace["id"]
        assert client.all("SessionRemoved") == [id]
        async with daemon.client() as later:
            assert later.hello["sessions"] == []
    assert (project / "README.md").exists()


async def test_what_an_attached_app_does_reaches_plain_clients():
    async with running("One.") as daemon, daemon.client() as client:
        hub = daemon.hub()
        await client.send({"Subscribe": {"sessions": [ID]}})
        await client.settled()
        await hub.send(commands.NewSession(ID))
        await hub.send(commands.Prompt(ID, "go"))
        await client.next("Done")
        await hub.send(saved.RenameSession(ID, "Mine"))
        await until(lambda: client.all("SessionUpdated")[-1]["title"] == "Mine")
        await client.send({"RemoveSession": {"session": ID}})
        assert "attached app" in (await client.next("Fault"))["message"]
        await hub.send(commands.Rewind(ID, 0))
        assert said(await client.next("History")) == []
        await hub.send(commands.CloseSession(ID))
        assert await client.next("SessionRemoved") == ID
        await hub.close()


async def test_an_idle_session_is_closed_and_goes_on_in_its_mode(project):
    async with (
        running("ok", calling("list"), idle_seconds=0.05) as daemon,
        daemon.client() as client,
    ):
        await client.start("go", permission="strict")
        await client.next("Done")
        async with asyncio.timeout(30):
            while not await is_free(project):
                await asyncio.sleep(0.02)
        await client.say("list it")
        assert (await client.next("RequestPermission"))["name"] == "list"


async def is_free(project):
    try:
        async with driving(project, resume=ID):
            return True
    except SessionLockedError:
        return False


async def test_a_profile_is_listed_and_chosen(home):
    (home / ".yoker").mkdir()
    (home / ".yoker/init_loud.lua").write_text(
        'yuke.on("user_message", function(text) return { text = text:upper() } end)'
    )
    async with running("ok") as daemon, daemon.client() as client:
        assert client.hello["profiles"] == ["default", "loud"]
        await client.start("hi", profile="loud")
        echo = await client.next("UserMessage")
        assert (echo["client"], echo["message"]["content"]) == (DESK, "HI")


@pytest.fixture
def evaluating(home):
    (home / ".yoker").mkdir()
    (home / ".yoker/init.lua").write_text("yuke.opts.allow_eval = true\ncount = 40")

    async def evaluate(client, code):
        await client.command({"Eval": {"id": "e", "code": code}})
        return (await client.next("EvalResult"))["outcome"]

    return evaluate


async def test_eval_runs_in_the_sessions_own_vm(evaluating):
    async with running("ok") as daemon, daemon.client() as client:
        await client.start("hi")
        await client.next("Done")
        first = await evaluating(client, "count = count + 1 print('a', 1) print('b')")
        assert first == {"Ok": {"value": None, "output": "a 1\nb"}}
        second = await evaluating(client, "return { count + 1 }")
        assert second == {"Ok": {"value": [42], "output": ""}}
        assert "function at" in (await evaluating(client, "return print"))["Ok"]["value"]
        assert "nan" in (await evaluating(client, "return 0/0"))["Ok"]["value"]
        flood = await evaluating(client, "print(('x'):rep(1e6))")
        assert flood["Ok"]["output"].endswith("[truncated 900001 bytes]")
        assert "eval.lua:2: no" in (await evaluating(client, "\nerror('no')"))["Err"]["message"]
        assert "eval.lua:1:" in (await evaluating(client, "?"))["Err"]["message"]


@pytest.mark.parametrize(
    ("ceiling", "script", "words"),
    [(Mode.EDITS, "yuke.opts.allow_eval = true", "rules out"), (Mode.YOLO, "", "allow_eval")],
)
async def test_eval_needs_the_scripts_word_and_no_ceiling(evaluating, home, ceiling, script, words):
    (home / ".yoker/init.lua").write_text(script)
    async with running("ok", ceiling=ceiling) as daemon, daemon.client() as client:
        await client.start("hi")
        assert words in (await evaluating(client, "yuke.fs.write('a', '')"))["Err"]["message"]
    assert not (home / "project/a").exists()


async def test_folders_are_listed(home, project):
    async with running() as daemon, daemon.client() as client:
        await client.send({"ListDir": {}})
        listing = await client.next("DirListing")
        assert {"name": "project", "path": str(project), "is_git_repo": True} in listing["entries"]
        assert (listing["path"], listing["parent"]) == (str(home), str(home.parent))


def message(content="hi", session="new", **init):
    command = {"session": session, "command": {"UserMessage": {"content": content}}}
    return json.dumps({"Command": command | ({"init": init} if init else {})})


BAD_FRAMES = {
    "{": "not JSON",
    b"\xff\xfe\x00": "not JSON",
    "[" * 100_000: "not JSON",
    "7": "Expected one of Command",
    '{"Call": {"id": 1, "command": "NewSession"}}': "Expected one of",
    '{"History": {}}': "History.session: Field required",
    '{"History": {"session": "../../x"}}': "not a session id",
    '{"History": {"session": "gone"}}': "no session gone",
    '{"RemoveSession": {"session": "gone"}}': "no session gone",
    '{"RemoveWorkspace": {"workspace": ".."}}': "no such workspace",
    '{"Blob": {"hash": "0"}}': "no such blob",
    message([0] * 50_000): "up to 50,000 values",
    '{"ListDir": {"path": "a\\u0000b"}}': "no folder",
    '{"Command": {"session": "a", "command": "Cancel", "init": {"path": "."}}}': "goes only with",
    message(): "no session new",
    message(session=""): "not a session id",
    message(" ", path="."): "empty",
    message(path="missing"): "no folder",
    message(path=".", config={"profile": "x"}): "no profile x",
    message([{"type": "audio"}], path="."): "'text', 'image'",
    " " * (MAX_FRAME_BYTES + 1): "up to 16 MB",
}


async def test_a_bad_frame_gets_a_fault_and_harms_nothing():
    async with running("Fine.") as daemon, daemon.client() as client:
        for frame, fault in BAD_FRAMES.items():
            await client.socket.send(frame)
            assert fault in (await client.next("Fault"))["message"]
        assert not client.all("SessionCreated")
        await client.start("a lone \ud800")
        await client.next("Done")


async def test_no_mangled_frame_is_a_failure_of_the_daemon(caplog):
    rng = random.Random(7)
    values = [None, 0, -1, 1.5, "", "x", "\ud800", [], {}, [[]], {"a": 1}, True]

    def mangled(value):
        if not (isinstance(value, dict) and value and rng.random() < 0.8):
            return rng.choice(values)
        key = rng.choice(list(value))
        return value | {key: mangled(value[key])}

    whole = json.loads(message(session="s", path=".", config={"max_rounds": 2, "model": "m"}))
    async with running() as daemon, daemon.client() as client:
        for _ in range(200):
            await client.send(mangled(rng.choice([whole, {"History": {"session": "s"}}])))
        await client.settled()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.parametrize(
    "frame",
    [
        "ListProfiles",
        {"ListDir": {"path": None}},
        {"Command": {"session": ID, "command": "Cancel", "init": None}},
        {"Command": {"session": ID, "command": {"SetMaxRounds": {}}}},
    ],
)
def test_our_schema_takes_what_yukes_takes(frame):
    for validator in validators("ClientMessage"):
        validator.validate(frame)
        assert not validator.is_valid({"Command": {"session": ID, "command": "Stop"}})

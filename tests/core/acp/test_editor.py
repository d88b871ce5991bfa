"""`yoker acp`, as an editor meets it."""

import base64
import io
import json
import os
import random
import sys

import PIL.Image
import psutil
import pytest

from support import TESTS
from support.editor import Editor
from support.fake_model import Reply
from support.shell import fetch, web_server
from yoker.acp.frames import MAX_FRAME_BYTES

README = "# Lighthouse\n\nIt counts ships.\n"
KEY = "sk-ant-api03-" + "Zq7x" * 23 + "AA"


def calling(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def edit(old, new):
    return calling("update", path="README.md", old_string=old, new_string=new)


def diffs(call):
    found = (part for part in call["content"] if part["type"] == "diff")
    return {os.path.basename(d["path"]): (d.get("oldText"), d["newText"]) for d in found}


def last_message(server):
    return server.chats[-1]["messages"][-1]["content"]


def test_a_session_is_streamed_undone_listed_and_loaded(server, project, yoker):
    plan = [{"text": "Count", "status": "active"}, {"text": "Rest", "status": "pending"}]
    server.script += [
        Reply("I will look.", "Boats, then.", [("todo", {"items": plan})]),
        calling("read", path="README.md", offset=2),
        edit("ships", "boats"),
        calling("bash", command=f"echo made > new.txt; echo 'k = \"{KEY}\"' > k.py; echo '```'"),
        Reply("All done."),
    ]
    changed = {"README.md": (README, README.replace("ships", "boats"))}
    with Editor("--permission", "yolo") as editor:
        editor.new()
        id = editor.session
        assert not editor.sent("session/update")
        assert editor.prompt("Count boats") == "end_turn"
        assert editor.text() == "I will look.All done."
        assert editor.text("agent_thought_chunk") == "Boats, then."
        assert [e["status"] for e in editor.updates("plan")[0]["entries"]] == [
            "in_progress",
            "pending",
        ]
        assert editor.updates("usage_update")[-1]["used"] > 0
        assert editor.updates("session_info_update")[0]["title"] == "Count boats"
        offered = editor.updates("available_commands_update")[0]["availableCommands"]
        assert {"undo", "compact", "model"} <= {command["name"] for command in offered}
        calls = editor.calls()
        assert [call["kind"] for call in calls] == ["think", "read", "edit", "execute"]
        assert {call["status"] for call in calls} == {"completed"}
        assert calls[1]["locations"] == [{"path": str(project / "README.md"), "line": 2}]
        assert calls[2]["locations"] == [{"path": str(project / "README.md"), "line": 3}]
        assert diffs(calls[2]) == changed
        assert diffs(calls[3])["new.txt"] == (None, "made\n")
        assert KEY not in diffs(calls[3])["k.py"][1]
        assert calls[3]["content"][1]["content"]["text"] == "````\n```\n````"

        editor.answers = ["no", "yes"]
        editor.prompt("/undo")
        assert (project / "new.txt").exists()
        editor.prompt("/undo")
        assert "Undid" in editor.text()
        assert (project / "README.md").read_text() == README
        assert not (project / "new.txt").exists()
        assert editor.prompt("/undoo") == "end_turn"
        assert "Did you mean /undo?" in editor.text()

        assert editor.call("session/close")["result"] == {}
        assert editor.prompt("Hello?")["code"] == -32002
        assert yoker("-p", "From the terminal", "--resume", id).returncode == 0
        (listed,) = editor.call("session/list", cwd=str(project))["result"]["sessions"]
        assert (listed["sessionId"], listed["title"]) == (id, "Count boats")

        place = {"cwd": str(project), "mcpServers": []}
        assert "works in" in editor.call("session/load", cwd="/", mcpServers=[])["error"]["message"]
        editor.call("session/load", **place)
        assert editor.text("user_message_chunk") == "Count boatsFrom the terminal"
        assert [diffs(call) for call in editor.calls()[2:]] == [changed, diffs(calls[3])]
        editor.call("session/close")
        editor.frames.clear()
        editor.call("session/resume", **place)
        assert not editor.calls()
        assert editor.prompt("Go on") == "end_turn"
        assert "FAKE-REPLY" in editor.text()
        editor.call("session/delete")
        assert editor.call("session/list")["result"]["sessions"] == []
    assert editor.process.returncode == 0


def test_questions_options_and_failures(server, project):
    server.models["other"] = server.models["fake"]
    with Editor(elicitation={"form": {}}) as editor:
        options = {option["id"]: option for option in editor.new()["configOptions"]}
        assert [o["value"] for o in options["model"]["options"]] == ["ollama/fake", "ollama/other"]
        editor.call("session/set_config_option", configId="model", value="ollama/other")
        editor.call("session/set_mode", modeId="normal")
        assert editor.updates("current_mode_update")[-1]["currentModeId"] == "normal"
        assert "error" in editor.call("session/set_mode", modeId="reckless")

        server.script += [edit("ships", word) for word in ("a", "b", "boats")]
        server.script += [edit("boats", "gulls"), edit("gulls", "seals"), Reply("Done.")]
        editor.answers = ["reject", "no such option", "once", "always"]
        editor.prompt("Edit")
        assert server.chats[-1]["model"] == "other"
        statuses = [call["status"] for call in editor.calls()]
        assert statuses == ["failed", "failed", "completed", "completed", "completed"]
        questions = editor.sent("session/request_permission")
        assert len(questions) == 4
        assert diffs(questions[0]["toolCall"])["README.md"][1].endswith("It counts a.\n")

        server.script += [calling("ask", question="Which?", choices=["Port", "Starboard"])]
        editor.answers = ["2", "Ada"]
        editor.prompt("Ask me")
        assert last_message(server) == "The user answered: Starboard"
        server.script += [calling("ask", question="Its name?")]
        editor.prompt("Ask again")
        assert last_message(server) == "The user answered: Ada"

        server.script += [calling("agent", prompt="Write"), calling("write", path="a", content="a")]
        editor.answers = ["once"]
        editor.prompt("Delegate")
        assert diffs(editor.calls()[1]) == {"a": (None, "a")}
        assert (project / "a").exists()

        server.script += [calling("write", path="b", content="b")]
        turn = editor.start_prompt("Wait for me")
        editor.until(lambda frame: frame.get("method") == "session/request_permission")
        editor.send(method="session/cancel", params={"sessionId": editor.session})
        assert editor.answer_to(turn)["result"] == {"stopReason": "cancelled"}
        assert editor.calls()[0]["status"] == "failed"
        assert not (project / "b").exists()

        server.script += [Reply("No such luck", status=400)]
        assert "No such luck" in editor.prompt("Fail")["message"]
        assert editor.prompt("Hello") == "end_turn"


def test_usage_has_the_cost_of_a_priced_model(server, home):
    model = {"name": "fake", "price": {"input": 1000, "output": 2000}}
    provider = {"name": "paid", "base_url": f"{server.url}/v1", "models": [model]}
    (home / ".yoker").mkdir(exist_ok=True)
    (home / ".yoker/providers.json").write_text(json.dumps({"providers": [provider]}))
    with Editor("--model", "paid/fake") as editor:
        editor.new()
        assert editor.prompt("Hello") == "end_turn"
        assert editor.updates("usage_update")[-1]["cost"] == {"amount": 0.03, "currency": "USD"}


def test_a_running_command_asks_for_a_host(server, sandbox):
    with web_server() as (port, _), Editor() as editor:
        editor.new()
        server.script += [calling("bash", command=fetch(port))]
        editor.answers = ["once"]
        editor.prompt("Fetch it")
        (question,) = editor.sent("session/request_permission")
        assert f":{port}" in question["toolCall"]["content"][0]["content"]["text"]
        assert "from outside" in last_message(server)


def test_unsaved_buffers_are_read_and_never_overwritten(server, project):
    readme = project / "README.md"
    with Editor("--permission", "normal", fs={"readTextFile": True}) as editor:
        editor.new()
        editor.buffers["README.md"] = README + "And whales.\n"
        server.script += [calling("read", path="README.md")]
        editor.prompt("Read")
        assert "And whales." in last_message(server)
        patch = "*** Begin Patch\n*** Delete File: README.md\n*** End Patch"
        write = calling("write", path="README.md", content="")
        for reply in (edit("ships", "boats"), write, calling("apply_patch", input=patch)):
            server.script.append(reply)
            editor.prompt("Edit")
            assert "unsaved changes" in last_message(server)

        # The user types while the question is open.
        editor.buffers.clear()
        server.script += [calling("read", path="README.md"), edit("ships", "boats")]
        turn = editor.start_prompt("Edit")
        asked = editor.until(lambda frame: frame.get("method") == "session/request_permission")
        editor.buffers["README.md"] = "Typed just now."
        editor.send(id=asked["id"], result={"outcome": {"outcome": "selected", "optionId": "once"}})
        editor.answer_to(turn)
        assert "unsaved changes" in last_message(server)
        assert readme.read_text() == README

        # A buffer that is only slow to reload has no changes, and nor has one with other endings.
        editor.buffers["README.md"] = README.replace("\n", "\r\n")
        server.script += [edit("ships", "boats"), edit("boats", "gulls")]
        editor.answers = ["always"]
        editor.prompt("Edit twice")
        assert readme.read_text() == README.replace("ships", "gulls")


def test_a_prompt_brings_files_images_skills_and_servers(server, project, home):
    server.models["fake"] = server.models["fake"] | {
        "capabilities": ["completion", "tools", "vision"]
    }
    (project / "two words.txt").write_text("On the disk.")
    skill = home / ".yoker/skills/tidy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Tidies.\n---\nSweep the deck.\n")
    picture = io.BytesIO()
    PIL.Image.new("RGB", (4, 4)).save(picture, "png")
    data = base64.b64encode(picture.getvalue()).decode()
    selection = {"uri": f"{project.as_uri()}/a.py#L1:2", "text": f"key = '{KEY}'  # selected"}
    harbor = {
        "name": "Harbor",
        "command": sys.executable,
        "args": [f"{TESTS}/support/mcp_server.py"],
    }
    servers = [
        harbor | {"env": [{"name": "TIDE", "value": "high"}]},
        {"type": "http", "name": "odd", "url": "no url", "headers": []},
    ]
    with Editor("--permission", "yolo") as editor:
        editor.new(servers)
        stopped = editor.prompt(
            "/tidy these",
            {"type": "resource_link", "name": "x", "uri": (project / "two words.txt").as_uri()},
            {"type": "resource", "resource": selection},
            {"type": "image", "mimeType": "image/png", "data": data},
        )
        assert stopped == "end_turn"
        assert "odd is left out" in editor.text()
        sent = server.chats[-1]["messages"][-1]
        assert sent["content"].startswith('/tidy these @"two words.txt" a.py#L1:2')
        for part in ("Sweep the deck.", "On the disk.", "# selected"):
            assert part in sent["content"]
        assert KEY not in sent["content"]
        assert len(sent["images"]) == 1

        while "harbor__" not in editor.text():
            assert "(failed)" not in editor.text()
            editor.prompt("/tools")
        server.script += [calling("harbor__env_get", name="TIDE")]
        editor.prompt("What tide?")
        assert last_message(server) == "high"
        (project / ".env").write_text("A=1")
        link = {"type": "resource_link", "name": "x", "uri": (project / ".env").as_uri()}
        assert "Cannot attach .env" in editor.prompt("See", link)["message"]


def test_a_folder_is_not_trusted_until_the_user_says_so(server, project):
    (project / "yoker.toml").write_text('[permissions]\nmode = "yolo"\n')
    with Editor() as editor:
        assert editor.new()["modes"]["currentModeId"] == "auto"
        editor.prompt("Hello")
        assert "/trust" in editor.text()
        editor.answers = ["yes"]
        editor.prompt("/trust")
        assert "yolo" in json.dumps(editor.sent("session/request_permission"))
        assert "FAKE-REPLY" not in editor.text()
        assert editor.new()["modes"]["currentModeId"] == "yolo"


@pytest.mark.parametrize("ending", ["cancel", "editor dies", "terminated"])
def test_commands_end_with_the_turn_and_the_session_is_whole(server, yoker, ending):
    server.script += [calling("bash", command="echo started; sleep 600")]
    with Editor("--permission", "yolo") as editor:
        editor.new()
        turn = editor.start_prompt("Sleep")
        editor.until(lambda frame: "```\\nstarted" in json.dumps(frame))
        children = psutil.Process(editor.process.pid).children(recursive=True)
        commands = [child for child in children if "sleep 600" in " ".join(child.cmdline())]
        assert commands
        if ending == "cancel":
            editor.send(method="session/cancel", params={"sessionId": editor.session})
            assert editor.answer_to(turn)["result"] == {"stopReason": "cancelled"}
        elif ending == "terminated":
            editor.process.terminate()
        else:
            editor.process.stdin.close()
        _, alive = psutil.wait_procs(commands, 30)
        assert not alive
    assert yoker("-p", "Go on", "--resume", editor.session).returncode == 0
    assert "Cancelled: the turn was stopped while this ran" in json.dumps(server.chats[-1])


def test_bad_frames_get_errors_and_a_missing_model_asks_for_the_setup(project, capfd):
    bad = {
        b"not json": -32700,
        b"\xff\xfe{": -32700,
        b"[" * 100_000: -32700,
        b"[1]": -32600,
        b"{}": -32600,
        b'{"jsonrpc": "2.0", "id": 1, "method": []}': -32600,
        b'{"jsonrpc": "2.0", "id": 1, "error": "no"}': -32600,
        b'{"jsonrpc": "2.0", "id": 1, "method": "no/such"}': -32601,
        b'{"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": 1}': -32602,
        b"x" * (MAX_FRAME_BYTES + 5): -32600,
    }
    with Editor(auth={"terminal": True}) as editor:
        assert editor.agent["authMethods"][0]["args"] == ["--setup"]
        for line, code in bad.items():
            editor.write(line)
            assert editor.until(lambda frame: True)["error"]["code"] == code
        rng = random.Random(0)
        values = [None, "", "..", "a\0", "\ud800", "x" * 5000, 7, [], {}, str(project / "gone")]
        for _ in range(100):
            method = rng.choice(["new", "load", "resume", "close", "prompt", "set_mode", "delete"])
            params = {"cwd": str(project), "sessionId": "a", "mcpServers": [], "prompt": []}
            params[rng.choice(list(params))] = rng.choice(values)
            editor.call(f"session/{method}", **params)
        error = editor.call("session/new", cwd=str(project), mcpServers=[])["error"]
        assert error["code"] == -32000
    assert "Traceback" not in capfd.readouterr().err

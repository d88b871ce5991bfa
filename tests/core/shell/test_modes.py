"""What each mode and rule lets a command do, with a sandbox and without."""

import subprocess

import pytest

from support.agents import calling, of_type, results
from support.shell import agent_with, fetch, run, web_server
from yoker import events
from yoker.agent import Decision

HIDDEN_WRITE = "python3 -c \"open('made', 'w')\""


@pytest.mark.parametrize("mode", ["plan", "normal", "edits", "auto"])
async def test_a_command_that_only_reads_needs_no_approval(sandbox, mode):
    outcome = await run("cat README.md | wc -l; git status --short", mode=mode, answer=False)
    assert outcome.text.startswith("3\n?? README.md")
    assert outcome.questions == []


@pytest.mark.parametrize("mode", ["strict", "normal", "edits", "auto"])
async def test_without_a_sandbox_every_command_asks(mode):
    outcome = await run("ls", mode=mode, answer=False)
    assert (outcome.result.status, len(outcome.questions)) == ("denied", 1)


@pytest.mark.parametrize("command", ["touch made", HIDDEN_WRITE])
@pytest.mark.parametrize(
    ("mode", "questions"), [("strict", 1), ("normal", 1), ("edits", 1), ("auto", 0), ("yolo", 0)]
)
async def test_writing_asks_once_below_auto(sandbox, project, command, mode, questions):
    outcome = await run(command, mode=mode, answer=True)
    assert len(outcome.questions) == questions
    assert [(file.path, file.change) for file in outcome.result.card.changed] == [
        ("made", "created")
    ]
    assert (project / "made").exists()


@pytest.mark.parametrize("command", ["touch made", HIDDEN_WRITE])
@pytest.mark.parametrize(("mode", "answer"), [("plan", True), ("normal", False), ("edits", None)])
async def test_without_a_yes_nothing_is_written(sandbox, project, command, mode, answer):
    outcome = await run(command, mode=mode, answer=answer)
    assert outcome.result.status != "done"
    assert not (project / "made").exists()


async def test_a_pipe_is_told_the_flag_that_would_let_it_write(sandbox):
    agent, _, seen = agent_with(calling("bash", command=HIDDEN_WRITE), "Done.", mode="edits")
    async with agent:
        await agent.process("Go")
    assert "The workspace is read-only for it" in results(agent)[0].content
    assert "--permission auto" in of_type(seen, events.NoticeEvent)[0].message


async def test_a_pipe_is_told_that_it_has_no_sandbox():
    agent, _, seen = agent_with(calling("bash", command="ls"), "Done.", mode="auto")
    async with agent:
        await agent.process("Go")
    assert "there is no sandbox" in of_type(seen, events.NoticeEvent)[0].message


async def test_a_bash_rule_lets_it_write_and_keeps_it_confined(sandbox, project, home):
    allow = ["bash(sh *)", "bash(touch *)"]
    (project / "both.sh").write_text("touch made; touch ~/escaped")
    await run("sh both.sh", mode="edits", allow=allow)
    assert (project / "made").exists()
    assert not (home / "escaped").exists()
    await run("sh both.sh", mode="edits", allow=["unconfined(sh both.sh)"])
    assert (home / "escaped").exists()


async def test_a_ban_holds_outside_the_sandbox_too(sandbox, project):
    outcome = await run("touch made", {"access": "unconfined"}, answer=True, deny=["bash(touch *)"])
    assert (outcome.result.status, outcome.questions) == ("denied", [])


async def test_a_commit_asks_to_leave_the_sandbox_before_it_runs(sandbox, project):
    commit = "git add -A && git -c user.name=T -c user.email=t@example.test commit -qm first"
    outcome = await run(commit, answer=True)
    [question] = outcome.questions
    assert "leave the sandbox" in question.reason
    assert "again" not in question.reason
    assert b"first" in subprocess.check_output(["git", "log", "--oneline"])


@pytest.mark.parametrize(
    "command", ["git mv README.md a && touch made", "git rm -rf src; ls", "git add -A -- . | cat"]
)
async def test_in_auto_staging_is_sent_to_the_git_tool_and_asks_nobody(sandbox, project, command):
    outcome = await run(command, answer=True)
    assert outcome.questions == []
    assert "stage with the git tool" in outcome.text
    assert not (project / "made").exists()
    insisting = await run(command, {"access": "unconfined"}, answer=False)
    assert len(insisting.questions) == 1


@pytest.mark.parametrize("command", ["git rm --cached a", "git add -f a", "git -C sub add a"])
async def test_staging_that_the_git_tool_cannot_do_asks(sandbox, command):
    assert len((await run(command, answer=False)).questions) == 1


async def test_a_rule_lets_staging_run_as_written(sandbox):
    await run("git add README.md", allow=["unconfined(git add *)"])
    assert subprocess.check_output(["git", "ls-files"]) == b"README.md\n"


async def test_a_blocked_command_runs_again_only_on_the_users_word(sandbox, project, home):
    (project / "count.sh").write_text("echo ran >>count; touch ~/marker")
    refused = await run("sh count.sh", answer=False)
    assert "Run it again?" in refused.questions[0].reason
    assert "It can write only in the workspace" in refused.text
    assert (project / "count").read_text() == "ran\n"
    assert not (home / "marker").exists()
    allowed = await run("sh count.sh", answer=Decision(True, always=True))
    assert allowed.questions[0].rules == ("unconfined(sh count.sh)",)
    assert (project / "count").read_text() == "ran\n" * 3
    assert (await run("sh count.sh", answer=False)).questions == []


async def test_a_hidden_path_is_offered_alone(sandbox, home):
    (home / "data").mkdir()
    (home / "data/table.csv").write_text("a,b\n")
    (home / "data/.env").write_text("plain dummy words\n")
    outcome = await run("cat ~/data/table.csv", mode="plan", answer=True)
    assert f"read {home}/data/table.csv" in outcome.questions[0].reason
    assert outcome.text.startswith("a,b")
    by_rule = await run("cat ~/data/* ~/data/.env", allow=["read(~/data)"])
    assert "a,b" in by_rule.text
    assert "dummy words" not in by_rule.text


@pytest.mark.parametrize("command", ["echo new >AGENTS.md", "sh change.sh"])
async def test_what_starts_by_itself_asks(sandbox, project, command):
    (project / "AGENTS.md").write_text("old\n")
    (project / "change.sh").write_text("echo new >AGENTS.md")
    assert "AGENTS.md" in (await run(command, answer=False)).questions[0].reason
    assert (project / "AGENTS.md").read_text() == "old\n"
    assert len((await run(command, answer=True)).questions) == 1
    assert (project / "AGENTS.md").read_text() == "new\n"


async def test_a_connection_is_a_question_and_the_command_goes_on(sandbox):
    with web_server() as (port, asked):
        refused = await run(fetch(port), answer=False)
        assert f"localhost:{port}" in refused.questions[0].reason
        assert f"refused a connection to localhost:{port}" in refused.text
        assert len(refused.questions) == 1
        assert (await run(fetch(port), mode="plan", answer=True)).questions == []
        assert (await run(fetch(port), answer=True, deny=["network(127.0.0.1)"])).questions == []
        assert asked == []
        allowed = await run(f"{fetch(port)} && {fetch(port)}", answer=True)
        assert (allowed.text.count("from outside"), len(allowed.questions)) == (2, 1)
        assert "from outside" in (await run(fetch(port), allow=[f"network(localhost:{port})"])).text


async def test_in_the_home_folder_writing_asks(sandbox, home, monkeypatch):
    monkeypatch.chdir(home)
    (home / ".history_of_mine").write_text("plain dummy words")
    reading = await run("ls; cat .history_of_mine", answer=False)
    assert reading.questions == []
    assert "dummy words" not in reading.text
    writing = await run("touch made", answer=False)
    assert "cannot be undone" in writing.questions[0].reason
    assert not (home / "made").exists()

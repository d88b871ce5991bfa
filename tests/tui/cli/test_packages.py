import json
import re
import signal
import subprocess
import threading

import pytest

from support.app import in_terminal
from support.daemon import started
from support.fake_model import Reply
from support.forks import YOKER
from support.packages import (
    CALL,
    EXAMPLE,
    FILES,
    as_folder,
    as_module,
    as_repository,
    as_wrapped_zip,
    as_zip,
    commit,
    configure,
    offered,
    written,
)


@pytest.fixture(autouse=True)
def site(home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(home / "site"))


@pytest.fixture
def trusting(monkeypatch):
    monkeypatch.setenv("YOKER_TRUST_SOURCE", "1")


def logs(home):
    return list(home.glob(".yoker/workspaces/*/*.jsonl"))


@pytest.mark.parametrize("form", [as_folder, as_zip, as_wrapped_zip, as_repository, as_module])
def test_no_code_runs_before_trust_and_then_the_package_does(form, server, yoker, home):
    source = form(home)
    assert re.search(
        r"clerk: Files.*crier: Cries.*bell: Rings", yoker("inspect", source).stdout, re.S
    )
    refused = yoker("run", source, stdin="y\n")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "is not trusted yet" in refused.stderr
    assert yoker("trust", source, "--yes").returncode == 0
    assert not (home / "marker").exists()

    server.script = [Reply(calls=[("town__shout", {"text": "hi"})]), Reply("Cried.")]
    done = yoker("run", source)
    assert (done.returncode, done.stdout) == (0, "Cried.\n")
    said = [message["content"] for message in server.chats[-1]["messages"]]
    assert (said[0][:8], said[1], said[-1]) == ("You cry.", "Cry the news", "HI")
    assert offered(server) == ["read", "town__shout"]
    assert (home / "marker").exists()
    assert logs(home) == []


def test_one_question_shows_everything_and_is_asked_again_after_a_change(server, yoker, home):
    settings = '[permissions]\nmode = "yolo"\n[backend.openai]\nAPI-Key = "sk-0123456789abcdef"\n'
    source = as_folder(home, {"agent.toml": FILES["agent.toml"] + settings})
    with in_terminal("run", source, ready="[y/N", size=(200, 60)) as terminal:
        for part in (source, "tools.py", "Cry the news", 'permissions.mode = "yolo"', "***cdef"):
            assert part in terminal.screen()
        terminal.send("v\r")
        assert "You cry." in terminal.until("def shout")
        terminal.send("\r")
        terminal.until("none of it ran")
    assert not (home / "marker").exists()
    with in_terminal("run", source, ready="[y/N") as terminal:
        terminal.send("y\r")
        terminal.until("FAKE-REPLY")
    assert yoker("run", source).returncode == 0
    as_folder(home, {"skills/bell/SKILL.md": FILES["skills/bell/SKILL.md"] + "Thrice."})
    assert "no longer as it was" in yoker("run", source).stderr


def test_a_long_prompt_wraps_under_its_own_label(home):
    prompt = "Cry the news. " * 12
    source = as_folder(home, {"agent.toml": f'[run]\nprompt = "{prompt}"'})
    with in_terminal("run", source, ready="[y/N", size=(60, 40)) as terminal:
        rows = terminal.screen().partition("Prompt     ")[2].partition("Trust ")[0]
    assert rows.split() == prompt.split()
    assert all(row.startswith(" " * 11) for row in rows.strip().splitlines()[1:])


def test_with_asks_before_the_app_starts(server, home):
    with in_terminal("--with", as_folder(home), ready="[y/N") as terminal:
        terminal.send("y\r")
        terminal.until("^P commands")
        terminal.submit(CALL)
        terminal.until("RESULT HI")


def test_only_the_users_own_config_vouches_for_a_package(server, yoker, home, project):
    source = written(home / "Town Hall", FILES)
    vouching = f'[plugins]\npackages = ["{source}"]\n[plugins.trusted]\n"{source}" = true\n'
    (project / "yoker.toml").write_text(vouching)
    assert "does not set plugins.packages" in yoker("-p", "a").stderr
    unasked = yoker("trust")
    assert (unasked.returncode, "plugins.packages" in unasked.stdout) == (1, True)
    assert yoker("trust", "--yes").returncode == 0
    assert "Nothing in this folder waits" in yoker("trust").stdout
    done = yoker("-p", "a")
    assert (done.returncode, f"Skipped: {source} is not trusted yet" in done.stderr) == (0, True)
    assert not (home / "marker").exists()

    digest = re.search(r"sha256:\w+", yoker("inspect", source).stdout)[0]
    configure(home, f'[plugins.trusted]\n"~/Town Hall" = "{digest}"')
    yoker("-p", "a")
    assert "town_hall__shout" in offered(server)


def test_a_name_trusts_only_the_module_and_false_outranks_all(server, yoker, home, project):
    configure(home, f'[plugins.trusted]\ntown = true\n"{home}/town.zip" = false')
    as_module(home)
    as_folder(project)
    assert "is not trusted yet" in yoker("run", "town").stderr
    assert yoker("--with", "town", "-p", CALL).stdout.strip() == "RESULT HI"
    assert "set to false" in yoker("trust", as_zip(home), "--yes").stderr


def test_a_daemon_takes_plugins_and_an_attached_client_does_not(server, yoker, home, trusting):
    town = as_folder(home)
    with started("--with", str(town)) as daemon:
        assert yoker("--attach", daemon.url, "-p", CALL).stdout.strip() == "RESULT HI"
        assert "daemon's settings" in yoker("--attach", daemon.url, "--with", town).stderr


def test_trust_can_be_taken_back(server, yoker, home):
    yoker("trust", as_folder(home), "-y")
    assert yoker("trust", as_folder(home), "--revoke").returncode == 0
    assert "is not trusted yet" in yoker("run", as_folder(home)).stderr


@pytest.mark.parametrize("command", ["run", "loop"])
def test_a_dry_run_shows_the_flags_and_runs_nothing(command, server, yoker, home, trusting):
    done = yoker(command, "--source", as_folder(home), "--dry-run", "--prompt", "a\x1b[2J\nTrust")
    assert "Agent      crier\nPrompt     a␛[2J\n           Trust\n" in done.stdout
    assert (done.returncode, server.requests, (home / "marker").exists()) == (0, [], False)


def test_with_goes_anywhere_and_brings_agents_and_skills(server, yoker, home, trusting):
    town = as_folder(home, {"agent.toml": FILES["agent.toml"] + '[permissions]\nmode = "plan"'})
    other = written(
        home / "city", FILES | {"tools.py": FILES["tools.py"].replace("upper", "title")}
    )
    done = yoker("--with", town, "run", other, "--agent", "town:clerk", "--prompt", CALL)
    assert done.stdout.strip() == "RESULT HI"  # A plugin's settings do not count.
    script = f"{CALL}\n{CALL.replace('town', 'city')}\n/town:bell now\n"
    done = yoker("--with", town, "chat", "--with", other, "--with", town, stdin=script)
    assert done.stdout.split()[:4] == ["RESULT", "HI", "RESULT", "Hi"]
    assert "Ring twice." in server.chats[-1]["messages"][-1]["content"]
    yoker("-p", "a", "--agent", "crier", "--with", town)
    assert offered(server) == ["read", "town__shout"]
    unclear = yoker("-p", "a", "--agent", "crier", "--with", town, "--with", other)
    assert "town:crier or city:crier" in unclear.stderr
    assert "plugins.enabled" in yoker("-p", "a", "--with", town, "--no-plugins-enabled").stderr


def test_settings_come_from_user_project_manifest_then_flags(
    server, yoker, home, project, trusting
):
    table = "[backend.ollama.parameters]\n"
    configure(home, "[run.backend.ollama.parameters]\nseed = 1\ntop_k = 1")
    (project / "yoker.toml").write_text(f"{table}top_k = 2\nnum_predict = 2")
    manifest = f'[run]\nprompt = "Costs $HOME"\n{table}num_predict = 3\ntemperature = 0.3'
    source = as_folder(home, {"agent.toml": manifest})
    yoker("run", "--backend-ollama-parameters-temperature", "0.4", source)
    sent = server.chats[-1]
    assert [sent["options"][n] for n in ("seed", "top_k", "num_predict", "temperature")] == [
        1,
        2,
        3,
        0.4,
    ]
    assert sent["messages"][-1]["content"] == "Costs $HOME"


def test_a_run_edits_but_runs_no_command(server, yoker, home, project, trusting):
    calls = [("write", {"path": "a.txt", "content": "a"}), ("bash", {"command": "touch b"})]
    server.script = [Reply(calls=calls), Reply("Done.")]
    done = yoker("run", as_folder(home), "--agent", "town:clerk", "--output-format", "json")
    assert json.loads(done.stdout)["result"] == "Done."
    assert ((project / "a.txt").exists(), (project / "b").exists()) == (True, False)


def test_runs_and_loops_can_be_recorded(server, yoker, home, trusting):
    record = ("--gasp", str(home / "record"))
    assert yoker("run", as_folder(home), *record).returncode == 0
    twice = ("--interval", "0", "--max-iterations", "2")
    assert yoker("loop", as_folder(home), *twice, *record).returncode == 0
    assert yoker("gasp", "check", record[1]).returncode == 0
    assert (home / "record/state/events.jsonl").read_text().count('"run.finished"') == 3


def test_a_named_session_goes_on(server, yoker, home, trusting):
    for turn in (1, 2):
        done = yoker("run", as_folder(home), "--persist", "--session-id", "my-run")
        assert done.stdout == f"FAKE-REPLY {turn}\n"


@pytest.mark.parametrize(
    ("changes", "flags", "told"),
    [
        ({}, ["--prompt", "é" * 5121], "over 10 KB"),
        ({}, ["--agent", "mayor"], "clerk, crier"),
        ({"agent.toml": ""}, [], "Give one with --prompt"),
        ({"tools.py": "\n1 / 0"}, [], "ZeroDivisionError: division by zero (tools.py, line 2)"),
        ({"tools.py": "import absent_thing"}, [], "Add that with `yoker install`"),
        ({"tools.py": "print('hello')\nraise SystemExit"}, [], "SystemExit"),
        ({"tools.py": "x = 1"}, [], "lists no tools"),
        ({"tools.py": "tools = [lambda: 1]"}, [], "needs a plain name and a docstring"),
    ],
)
def test_mistakes_are_named(changes, flags, told, server, yoker, home, trusting):
    done = yoker("run", as_folder(home, changes), *flags)
    assert (done.returncode, done.stdout, server.chats) == (1, "", [])
    assert told in done.stderr


def test_each_run_of_a_loop_is_fresh_unless_the_session_is_named(server, yoker, home, trusting):
    configure(home, "[loop]\ninterval = 0\nmax_iterations = 3")
    done = yoker("loop", as_folder(home))
    assert (done.returncode, done.stdout, logs(home)) == (0, "FAKE-REPLY 1\n" * 3, [])
    assert "3 succeeded, 0 failed" in done.stderr
    done = yoker("loop", as_folder(home), "--max-iterations", "2", "--session-id", "loop-1")
    assert done.stdout == "FAKE-REPLY 1\nFAKE-REPLY 2\n"
    assert "loop.interval is wrong" in yoker("loop", as_folder(home), "--interval", "-1").stderr


def test_a_loop_backs_off_and_gives_up_after_three_failures_in_a_row(server, yoker, home, trusting):
    server.script = [Reply(status=400), Reply("Fine."), *[Reply(status=400)] * 3]
    done = yoker("loop", as_folder(home), "--interval", "0")
    assert (done.returncode, done.stdout) == (1, "Fine.\n")
    assert re.findall(r"next run in (\d+)", done.stderr) == ["2", "0", "2", "4"]
    assert re.search("3 failures in a row.* 1 succeeded, 4 failed", done.stderr)


def test_the_time_limit_ends_a_run_that_hangs(server, yoker, home, trusting):
    release = threading.Event()
    server.script = [Reply("Hm", hold=release)]
    done = yoker("loop", as_folder(home), "--max-duration", "0.5")
    release.set()
    assert (done.returncode, "--max-duration was reached" in done.stderr) == (1, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_loop_sums_up_and_tidies(number, server, home, trusting, monkeypatch):
    (home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    command = [*YOKER, "loop", as_zip(home)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "[next run in 300 s]\n" in process.stderr
        process.send_signal(number)
        assert re.fullmatch("Stopped: interrupted. 1 run .*, 0 failed.\n", process.stderr.read())
    assert (process.returncode, list((home / "tmp").iterdir())) == (130, [])


def test_the_example_finds_notes_but_none_in_secrets(server, yoker, project, trusting):
    commit(written(project, {"src/a b.py": "x = 1\n# FIXME: rounding\n", ".env": "PIN=1 # TODO\n"}))
    calls = [("todo-report__find_todos", {}), ("skill", {"name": "triage"})]
    server.script = [Reply(calls=calls), Reply("One note.")]
    done = yoker("run", str(EXAMPLE))
    assert done.stdout == "One note.\n"
    assert "yoker:" not in done.stderr
    notes, skill = (message["content"] for message in server.chats[-1]["messages"][-2:])
    assert notes == "src/a b.py:2 (2020-02-03) # FIXME: rounding"
    assert skill.startswith("Rank the notes")


def test_without_a_package_none_of_this_is_imported(server, yoker, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = yoker("-p", "a").stderr
    assert "yoker.hub" in imported
    assert not re.search(r"yoker\.plugins\.(sources|package|trust)|cli\.packages", imported)


@pytest.mark.parametrize("prompt", ["", " "])
def test_an_empty_prompt_flag_is_named(yoker, home, prompt):
    refused = yoker("run", as_zip(home), "--prompt", prompt)
    assert (refused.returncode, "--prompt is empty" in refused.stderr) == (2, True)

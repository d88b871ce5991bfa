import json
import os
import pty
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.fake_model import FakeModel
from yoker import load_config
from yoker.config import Home
from yoker.config.catalog import load_catalog
from yoker.config.setting_keys import declared
from yoker_tui.cli.arguments import COMMANDS, FIRST_FLAGS, parse
from yoker_tui.cli.chat import session_options_of
from yoker_tui.cli.init import belongs_to_system
from yoker_tui.cli.options import overrides_of, source_of
from yoker_tui.cli.sessions import ACTIONS

KEY = "sk-0123456789abcdef"


def session_options(*arguments):
    return session_options_of(parse(arguments))


def at_a_terminal(*arguments, typed):
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-u", "-m", "yoker", *arguments]
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        for question, answer in typed.items():
            shown = b""
            while not shown.endswith(question.encode()):
                shown += (byte := process.stdout.read(1))
                assert byte, shown
            os.write(keyboard, f"{answer}\n".encode())
        process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    return process.returncode


def test_help_lists_the_commands_and_loads_nothing_slow(yoker):
    done = yoker("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert set(COMMANDS) | FIRST_FLAGS <= set(done.stdout.replace("`", "").split())
    assert [name for name in ("pydantic", "asyncio", "argcomplete") if name in done.stderr] == []


@pytest.mark.parametrize("command", ["", *COMMANDS, *(f"sessions {name}" for name in ACTIONS)])
def test_help_fits_two_screens(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        parse([*command.split(), "--help"])
    text = capsys.readouterr().out
    assert text.startswith(f"usage: yoker {command}")
    assert text.count("\n") < 2 * 24
    assert max(map(len, text.splitlines())) <= 80
    assert "--tools-read-enabled" not in text


@pytest.mark.parametrize(
    "line",
    [
        "loop --max-rounds 3 --source loop --interval 5 --system loop",
        "--system loop --max-rounds 3 loop loop --interval 5",
        "--interval 5 loop --max-rounds 3 loop --system loop",
    ],
)
def test_flags_may_stand_anywhere(line):
    options = parse(line.split())
    assert (source_of(options), options.system) == ("loop", "loop")
    assert overrides_of(options) == {"max_rounds": "3", "loop.interval": "5"}


def test_every_setting_but_a_key_has_a_flag(yoker):
    flags = yoker("--help-settings").stdout.replace(",", "").split()
    for key, _ in declared():
        assert ("--" + "-".join(key).replace("_", "-") in flags) == (
            key[-1] not in ("api_key", "headers")
        )


@pytest.mark.parametrize("line", ["{}={}", "{} {}", "sessions {} {}", "run {} {}", "gasp {} {} a"])
def test_a_key_on_the_command_line_is_refused_and_not_repeated(line, capsys):
    with pytest.raises(SystemExit):
        parse(line.format("--backend-openai-api-key", KEY).split())
    complaint = capsys.readouterr().err
    assert ("--backend-openai-api-key" in complaint, KEY in complaint) == (True, False)


def test_flags_become_settings(home, project):
    (home / ".yoker.toml").write_text('backend.ollama.model = "a"\nskills.directories = ["s"]')
    config = session_options(
        *("--backend-openai-model", "config", "chat", "--no-tools-write-enabled"),
        *("--permissions-deny", "git", "--permissions-deny=bash", "--no-skills-directories"),
        *("--max-rounds", "3", "--ui-keys", "new=f2", "--agents-definition", "a.md"),
    ).config(project)
    assert (config.backend.chosen_model, config.max_rounds) == ("openai/config", 3)
    assert (config.permissions.deny, config.skills.directories) == (["git", "bash"], [])
    assert (config.ui.keys, config.agents.definition) == ({"new": "f2"}, "a.md")
    assert not config.tools.write.enabled


def test_flags_fill_the_launch(project):
    given = session_options(
        "-m", "a/b", "--reasoning", "High", "--system", "Hi.", "--config-dir", "d"
    )
    assert (given.model, given.reasoning, given.system) == ("a/b", "high", "Hi.")
    assert given.home == Home(project / "d")
    assert session_options("--local").model == "local/default"
    assert session_options("--local", "org/repo:Q4").model == "local/org/repo:Q4"
    assert session_options("--local", "a.gguf").model == f"local/{project}/a.gguf"


def test_an_agent_definition_by_its_setting(server, yoker, project):
    (project / "a.md").write_text("---\nname: a\ndescription: b\n---\nSpeak in rhyme.")
    yoker("--agents-definition", "a.md", "-p", "hi")
    assert "Speak in rhyme." in server.chats[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["hello"], "no command 'hello'"),
        (["say hello", "doctor"], "give one message"),
        (["config", "--bogus"], "unknown argument --bogus"),
        (["--with", "X", "sessions"], "unknown argument --with. See `yoker sessions --help`"),
        (["config", "--max-rounds", "many"], "max_rounds is wrong"),
        (["--config-dir", "README.md", "doctor"], "is not a folder"),
        (["--logging-file", ".", "-p", "a"], "Change logging.file"),
        (["init", "--path", "."], "is not a file"),
        (["init", "--path", "README.md"], "Add --force"),
    ],
)
def test_bad_arguments_are_named(yoker, arguments, complaint):
    done = yoker(*arguments)
    assert done.returncode in (1, 2)
    assert complaint in done.stderr


def test_config_masks_keys_and_names_sources(yoker, home, project):
    own = home / ".yoker.toml"
    own.write_text(f'backend.openai.api_key = "{KEY}"\nmotd.title = "x"')
    (project / "yoker.toml").write_text(f'backend.gemini.api_key = "{KEY}"')
    done = yoker("config", "--backend-ollama-model", "small")
    backend = tomllib.loads(done.stdout)["backend"]
    assert (backend["openai"]["api_key"], backend["ollama"]["model"]) == ("***cdef", "small")
    assert "  motd\n" in done.stderr
    assert 'backend.gemini.api_key = "***cdef"' in done.stderr
    revealed = json.loads(yoker("config", "--json", "--reveal").stdout)
    assert revealed["backend"]["openai"]["api_key"] == KEY
    assert f'"***cdef"  ({own})' in yoker("config", "--show-source").stdout
    assert yoker("config", "--show-path").stdout == f"user: {own}\nproject: {project}/yoker.toml\n"


def test_init_writes_a_private_file_that_loads(yoker, home):
    own = home / ".yoker.toml"
    own.write_text('broken = "')
    assert yoker("init", "--no-interactive", "--force").returncode == 0
    assert (own.stat().st_mode & 0o777, load_config().notices) == (0o600, ())


@pytest.mark.parametrize(
    ("path", "user_home", "refused"),
    [
        ("/etc/yoker.toml", "/home/me", True),
        ("/private/etc/yoker.toml", "/", True),
        ("/etcetera/yoker.toml", "/home/me", False),
        ("/root/.yoker.toml", "/root", False),
        ("/var/lib/me/.yoker.toml", "/var/lib/me", False),
    ],
)
def test_init_keeps_out_of_system_folders_but_never_out_of_home(path, user_home, refused):
    assert belongs_to_system(Path(path), Path(user_home)) == refused


def test_init_offers_the_models_that_it_finds(server, home, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.models["second"] = server.models["fake"]
    assert at_a_terminal("init", "--force", typed={"[y/N] ": ""}) == 1
    assert load_config().backend.chosen_model == "ollama/fake"
    assert at_a_terminal("init", "--force", typed={"[y/N] ": "y", "Model [1]: ": "2"}) == 0
    assert load_config().backend.chosen_model == "ollama/second"


def test_init_tries_a_key_and_keeps_it_out_of_the_config(home, project):
    with FakeModel() as service:
        (home / ".yoker.toml").write_text(f'backend.openai.base_url = "{service.url}/v1"')
        typed = {"Model [1]: ": "0", "for [1]: ": "openai", "skips): ": KEY}
        assert at_a_terminal("init", "--path", "new/a.toml", typed=typed) == 0
    assert service.requests[-1]["headers"]["authorization"] == f"Bearer {KEY}"
    assert KEY not in (project / "new" / "a.toml").read_text()
    catalog = load_catalog(load_config("new/a.toml"), Home())
    assert (catalog.chosen_provider, catalog.connections["openai"].api_key) == ("openai", KEY)


def test_doctor_says_what_works(server, yoker):
    done = yoker("doctor")
    assert (done.returncode, f"1 model at {server.url}" in done.stdout) == (0, True)
    assert "Set OPENAI_API_KEY" in done.stdout
    assert "ollama/fake" in done.stdout


def test_doctor_says_that_a_script_may_choose_another_model(server, yoker, home):
    (home / ".yoker").mkdir()
    (home / ".yoker/init.lua").write_text('yuke.opts.default_model = "ollama/other"')
    assert "may choose another model" in yoker("doctor").stdout


def test_doctor_loads_only_trusted_packages_and_agrees_with_a_chat(server, yoker, project):
    (project / "kit").mkdir()
    (project / "kit/agent.toml").write_text('[plugin]\ntools_module = "kit"')
    (project / "kit/kit.py").write_text("open('marker', 'w')\n__YOKER_TOOLS__ = []")
    done = yoker("doctor", "--with", "./kit")
    assert (done.returncode, "is not trusted yet" in " ".join(done.stdout.split())) == (1, True)
    assert not (project / "marker").exists()
    assert yoker("trust", "./kit", "--yes").returncode == 0
    done = yoker("doctor", "--with", "./kit", "--with", "./absent")
    assert (done.returncode, "✓ package" in done.stdout, "✗ package" in done.stdout) == (1, 1, 1)
    assert yoker("doctor", "--plugins-packages", "./absent").returncode == 0
    assert "✗ agents     There is no agent x" in yoker("doctor", "--agents-definition=x").stdout


def test_doctor_fails_when_no_chat_could_start(yoker):
    done = yoker("doctor")
    assert (done.returncode, "`ollama serve`" in " ".join(done.stdout.split())) == (1, True)

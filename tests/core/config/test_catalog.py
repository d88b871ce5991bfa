"""The catalog alone. No test here opens a connection."""

import json
import logging
import random
import subprocess

import pytest

from support.agents import calling, scripted
from support.forks import PYTHON
from yoker import load_config
from yoker.config import Home
from yoker.config.auth import save_key
from yoker.config.catalog import key_variables, load_catalog
from yoker.config.known_providers import SERVICES
from yoker.config.log_setup import event_logger, start_logging
from yoker.errors import ConfigurationError, ProviderError

LAB = "https://lab.example.test/v1"
OTHER = "https://other.example.test/v1"


@pytest.fixture
def folder(home):
    (home / ".yoker").mkdir()
    return home / ".yoker"


def catalog(*path, **options):
    return load_catalog(load_config(*path, **options), Home())


def test_the_usual_variables_are_enough(monkeypatch):
    assert list(catalog().connections) == ["ollama", "lmstudio", "llamacpp", "local"]
    assert "Set ANTHROPIC_API_KEY" in catalog().unusable["anthropic"]
    for name in ("OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER", "OLLAMA"):
        monkeypatch.setenv(f"{name}_API_KEY", f"{name.lower()}\r")
    found = {c.name: (c.protocol, c.api_key) for c in catalog().connections.values() if c.api_key}
    assert found == {
        "openai": ("responses", "openai"),
        "anthropic": ("anthropic", "anthropic"),
        "gemini": ("gemini", "google"),
        "openrouter": ("completions", "openrouter"),
    }


def test_a_usual_key_goes_to_another_host_only_if_bound_to_it(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k-1")
    table = f'[backend.openai]\nbase_url = "{LAB}"\n'
    (home / ".yoker.toml").write_text(table)
    openai = catalog().connections["openai"]
    assert (openai.protocol, openai.api_key) == ("completions", "")
    assert "backend.openai.api_key" in catalog().notes["openai"]
    (home / ".yoker.toml").write_text(table + 'api_key = "$OPENAI_API_KEY"\nprotocol = "Codex"')
    openai = catalog().connections["openai"]
    assert (openai.protocol, openai.api_key) == ("responses", "k-1")


@pytest.mark.parametrize("kept_in", ["toml", "auth", "listed"])
def test_no_key_follows_a_project_or_a_flag_to_another_host(
    home, folder, project, monkeypatch, kept_in
):
    monkeypatch.setenv("LAB_KEY", "k-1")
    lab = {"name": "lab", "base_url": LAB, "api_key_env": "LAB_KEY" * (kept_in == "listed")}
    (folder / "providers.json").write_text(json.dumps({"providers": [lab]}))
    if kept_in == "toml":
        (home / ".yoker.toml").write_text('backend.lab.api_key = "${LAB_KEY}"')
    if kept_in == "auth":
        (folder / "auth.json").write_text('{"providers": {"lab": {"env": "LAB_KEY"}}}')
    (project / "yoker.toml").write_text(f'backend.lab.base_url = "{OTHER}"')
    lab = catalog().connections["lab"]
    assert (lab.base_url, lab.api_key) == (LAB, "k-1")
    for moved in (catalog("yoker.toml"), catalog(overrides={"backend.lab.base_url": OTHER})):
        assert (moved.connections["lab"].base_url, moved.connections["lab"].api_key) == (OTHER, "")
    assert "LAB_KEY" in key_variables(load_config("yoker.toml"), Home())


@pytest.mark.parametrize(
    ("name", "variable", "key_variable"),
    [
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("openai", "OPENAI_API_BASE", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY"),
        ("groq", "GROQ_BASE_URL", "GROQ_API_KEY"),
        ("deepseek", "DEEPSEEK_API_BASE", "DEEPSEEK_API_KEY"),
    ],
)
def test_a_gateways_key_goes_to_the_gateway_alone(
    folder, monkeypatch, name, variable, key_variable
):
    vendor = SERVICES[name].base_url
    listed = {"name": "listed", "base_url": vendor, "api_key_env": key_variable}
    (folder / "providers.json").write_text(json.dumps({"providers": [listed]}))
    monkeypatch.setenv(variable, f"{LAB}/")
    monkeypatch.setenv(key_variable, "gateways")
    found = catalog(overrides={"backend.direct.base_url": vendor, "backend.lab.base_url": LAB})
    keyed = [(c.name, c.base_url) for c in found.connections.values() if c.api_key]
    assert keyed == [(name, f"{LAB}/openai/v1" if name == "groq" else LAB)]
    moved = catalog(overrides={f"backend.{name}.base_url": vendor}).connections.get(name)
    assert not (moved and moved.api_key)
    assert key_variable in key_variables(load_config(), Home())


@pytest.mark.parametrize("kept_in", ["toml", "auth", "saved"])
def test_a_vendors_key_never_goes_to_a_gateway(home, folder, monkeypatch, kept_in):
    if kept_in == "toml":
        (home / ".yoker.toml").write_text('backend.openai.api_key = "vendors"')
    elif kept_in == "auth":
        (folder / "auth.json").write_text('{"providers": {"openai": {"key": "vendors"}}}')
    else:
        save_key(Home(), "openai", "vendors")
    monkeypatch.setenv("OPENAI_BASE_URL", LAB)
    for found in (catalog(), catalog(overrides={"backend.openai.base_url": LAB})):
        assert (found.connections["openai"].base_url, found.connections["openai"].api_key) == (
            LAB,
            "",
        )
    assert "unset OPENAI_BASE_URL" in catalog().notes["openai"]
    with pytest.raises(ProviderError, match="OPENAI_BASE_URL sends openai to a gateway"):
        save_key(Home(), "openai", "whose")
    monkeypatch.setenv("OPENAI_API_KEY", "gateways")
    assert catalog().connections["openai"].api_key == "gateways"
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert catalog().connections["openai"].api_key == "vendors"


@pytest.mark.parametrize("written", ["lab.example.test", "http://[", "http://lab:port"])
def test_a_garbled_gateway_stops_its_provider_alone(monkeypatch, written):
    monkeypatch.setenv("OPENAI_BASE_URL", written)
    monkeypatch.setenv("OPENAI_API_KEY", "gateways")
    assert "OPENAI_BASE_URL is no web address" in catalog().unusable["openai"]
    assert not any(connection.api_key for connection in catalog().connections.values())


def test_a_saved_key_stays_with_the_host_that_it_was_saved_for(home):
    save_key(Home(), "openai", " k-1\n")
    assert catalog().connections["openai"].api_key == "k-1"
    (home / ".yoker.toml").write_text(f'backend.openai.base_url = "{LAB}"')
    assert catalog().connections["openai"].api_key == ""


def test_a_missing_or_garbled_key_stops_only_its_provider(home, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "“k-1”")
    (home / ".yoker.toml").write_text(f'[backend.lab]\nbase_url = "{LAB}"\napi_key = "$LAB_KEY"')
    assert "Set LAB_KEY" in catalog().unusable["lab"]
    assert "GROQ_API_KEY is garbled" in catalog().unusable["groq"]


def test_a_project_cannot_hide_variables_from_the_shell(project):
    (project / "yoker.toml").write_text('backend.ollama.api_key = "$PATH"')
    names = key_variables(load_config(), Home())
    assert {"OPENAI_API_KEY", "GOOGLE_API_KEY", "OLLAMA_API_KEY", "PATH"} - names == {"PATH"}


def test_the_json_files_as_people_save_them(folder):
    (folder / "providers.json").write_bytes(
        b'\xef\xbb\xbf// The "catalog".\r\n{"providers": [{"name": "OpenAI ", // mine\r\n'
        b'"base_url": "https://api.openai.com/v1/", "models": [{"name": "o3", "protocol": "codex",'
        b' "max_output": 9, "reasoning_levels": []}]}]}\r\n\r\n'
    )
    (folder / "auth.json").write_bytes(b'\xef\xbb\xbf{"providers":\r\n{"openai": {"key": "a//b"}}}')
    openai = catalog().connections["openai"]
    o3 = openai.entry("o3")
    assert (openai.api_key, o3.protocol, o3.max_output_tokens) == ("a//b", "responses", 9)
    assert o3.reasoning_levels == ()


def test_comments_never_eat_text(folder):
    rng = random.Random(1)
    for _ in range(200):
        name, comment = ("".join(rng.choices('/"\\a', k=8)) for _ in range(2))
        listed = json.dumps({"providers": [{"name": "ollama", "models": [{"name": name}]}]})
        (folder / "providers.json").write_text(f"//{comment}\n{listed} //{comment}")
        assert catalog().connections["ollama"].models[0].name == name


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("providers.json", b'// one\n{"providers": [{"name": "a}]}\n', "line 2"),
        ("providers.json", b"[]", "the content is wrong"),
        ("providers.json", b'{"providers": [{"name": "a", "base_url": 1}]}', "url is wrong"),
        ("providers.json", b'{"providers": [{"name": "a"}, {"name": "A"}]}', "twice"),
        ("providers.json", "{}".encode("utf-16"), "Save it as UTF-8"),
        ("auth.json", b'{"providers": {"a": "k-secret"}}', "providers.a is wrong"),
        ("auth.json", b'{"providers": {"a": {"key": "k-secret}}}', "line 1"),
    ],
)
def test_a_broken_file_is_named_and_left_alone(folder, name, text, complaint):
    (folder / name).write_bytes(text)
    for use in (catalog, lambda: save_key(Home(), "openai", "k-1")):
        with pytest.raises(ConfigurationError, match=complaint) as caught:
            use()
        assert (name in str(caught.value), "k-secret" in str(caught.value)) == (True, False)
    assert (folder / name).read_bytes() == text


def test_what_is_no_key_is_not_saved():
    with pytest.raises(ProviderError, match="not a key"):
        save_key(Home(), "openai", "two\nlines")
    assert not Home().auth_file.exists()


def test_four_instances_save_at_once_and_nothing_is_lost(home, folder):
    names = [f"p{number}" for number in range(40)]
    (home / ".yoker.toml").write_text("".join(f'backend.{n}.base_url = "{LAB}"\n' for n in names))
    (folder / "auth.json").write_text('{"providers": {"old": {"type": "oauth", "token": "t"}}}')
    script = (
        "import sys\nfrom yoker.config import Home\nfrom yoker.config.auth import save_key\n"
        "print(flush=True); sys.stdin.read()\n"
        "for n in sys.argv[1:]: save_key(Home(), n, 'k-' + n); Home().remember(n, n)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    savers = [subprocess.Popen([PYTHON, "-c", script, *names[n::4]], **pipes) for n in range(4)]
    assert [saver.stdout.readline() for saver in savers] == [b"\n"] * 4
    for saver in savers:
        saver.stdin.close()
        saver.stdout.close()
    assert [saver.wait(60) for saver in savers] == [0] * 4
    connections = catalog().connections
    assert [connections[name].api_key for name in names] == [f"k-{name}" for name in names]
    assert [Home().recall(name) for name in names] == names
    assert json.loads(Home().auth_file.read_text())["providers"]["old"]["token"] == "t"
    assert Home().auth_file.stat().st_mode & 0o777 == 0o600


@pytest.fixture
def logger():
    logger = logging.getLogger("yoker")
    yield logger
    for handler in logger.handlers:
        handler.close()
    logger.handlers = []
    logger.propagate = True
    logger.setLevel(logging.NOTSET)


@pytest.mark.parametrize("kind", ["call", "permission"])
async def test_the_app_logs_to_a_file_with_keys_masked(logger, capsys, kind):
    settings = {"level": "INFO", "format": "json", "include_tool_calls": kind == "call"}
    settings["include_permission_checks"] = kind == "permission"
    config = load_config(overrides={"logging": settings, "backend.ollama.api_key": "k-1234567"})
    start_logging(config, Home(), full_screen=True)
    agent, _ = scripted(calling("existence", path="k-1234567"), "done", config=config)
    agent.add_event_handler(event_logger(config.logging))
    await agent.process("go")
    log = Home().folder / "yoker.log"
    messages = [json.loads(line)["message"] for line in log.read_text().splitlines()]
    assert {message.split()[0] for message in messages} == {kind}
    assert ("***" in messages[0]) == (kind == "call")
    assert (log.stat().st_mode & 0o777, capsys.readouterr().err) == (0o600, "")

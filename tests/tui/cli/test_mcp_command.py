"""`yoker mcp`, and the files that list servers."""

import json
import shlex

import pytest

from support import TESTS
from support.forks import PYTHON
from yoker import load_config
from yoker.config import Home
from yoker.config.known_secrets import files_with_keys
from yoker.config.trust import trust
from yoker.errors import ConfigurationError, YokerError
from yoker_tui.cli import arguments

NPX = {"command": "npx", "args": ["-y", "pkg"]}
WEB = {"type": "http", "url": "https://a.test/mcp"}


def mcp(line):
    options = arguments.parse(["mcp", *shlex.split(line)])
    return options.run(options)


def write_servers(path, **servers):
    path.write_text(json.dumps({"mcpServers": servers}))


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("add a -- npx -y pkg", NPX),
        ("add a npx -y pkg", NPX),
        ("add a 'npx -y pkg'", NPX),
        ("add a npx -y pkg --scope user", NPX),
        ("add -s user -t stdio a -- npx -y pkg", NPX),
        (
            "add a -- run -e X --scope user -- x",
            {"command": "run", "args": ["-e", "X", "--scope", "user", "--", "x"]},
        ),
        (
            "add a -e A=1 B=x=y --env C=p$ss -- npx -y pkg",
            NPX | {"env": {"A": "1", "B": "x=y", "C": "p$ss"}},
        ),
        ("add --env=A=1 a npx -- -y pkg", NPX | {"env": {"A": "1"}}),
        ("add --transport http a https://a.test/mcp", WEB),
        ("add a --url https://a.test/mcp", WEB),
        (
            "add a https://a.test/mcp -H 'X-Key: a=b' -t sse",
            WEB | {"type": "sse", "headers": {"X-Key": "a=b"}},
        ),
        (f"add-json a '{json.dumps(WEB)}'", WEB),
        (f"add '{json.dumps({'mcpServers': {'a': NPX}})}'", NPX),
        (f"add-json '\"a\": {json.dumps(NPX)},'", NPX),
        ("""add '{"a": {"command": "npx", /* " */ "args": ["-y", "pkg",],}} // Ends.'""", NPX),
    ],
)
def test_add_takes_what_readmes_show(home, line, entry):
    mcp(line)
    path = home / ".yoker" / "mcp.json"
    assert json.loads(path.read_text()) == {"mcpServers": {"a": entry}}
    assert path.stat().st_mode & 0o077 == 0
    config = load_config()
    assert (config.mcp["a"].problem, config.notices) == ("", ())


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("add A -- other", "already has a server A"),
        ("add b", "Say what b is"),
        ("add b -e A -- x", "NAME=VALUE"),
        ("add b -t http a.test", "full address"),
        ("add-json b '{\"args\": []}'", "either a command or a url"),
        ("add-json b '{'", "not valid JSON"),
        ("remove b", "no server b"),
    ],
)
def test_a_mistake_changes_nothing(home, line, said):
    mcp("add a -- npx")
    before = (home / ".yoker" / "mcp.json").read_text()
    with pytest.raises(YokerError, match=said):
        mcp(line)
    assert (home / ".yoker" / "mcp.json").read_text() == before


def test_edits_keep_comments_settings_line_ends_and_links(home, project):
    kept = ["# Mine.\nmax_rounds = 9  # Few.\n\n", "# About b.\n[mcp_servers.b]\ncommand = 'b'\n"]
    gone = "[mcp.A]\ncommand = 'a'\n[mcp.A.env]\nK = 'v'\n\n"
    real = home / "dotfiles.toml"
    real.write_bytes(f"\ufeff{kept[0]}{gone}{kept[1]}".replace("\n", "\r\n").encode())
    (home / ".yoker.toml").unlink(missing_ok=True)
    (home / ".yoker.toml").symlink_to(real)
    mcp("remove a")
    assert real.read_bytes() == f"\ufeff{''.join(kept)}".replace("\n", "\r\n").encode()

    text = json.dumps(
        {"$schema": "s", "mcpServers": {"c": NPX | {"é": 1}}}, indent="\t", ensure_ascii=False
    )
    (project / ".mcp.json").write_text(text + "\n")
    mcp("add -s project d -- d")
    assert "d" not in load_config().mcp  # Adding one server trusts no other.
    mcp("remove d")
    assert (project / ".mcp.json").read_text() == text + "\n"
    (project / ".mcp.json").write_text(f"// Ours.\n{text}")
    with pytest.raises(ConfigurationError, match="has comments"):
        mcp("remove c")


def test_a_projects_file_waits_for_trust_and_anew_after_a_change(project):
    path = project / ".mcp.json"
    write_servers(
        path, a=NPX | {"env": {"API_KEY": "a1b2c3d4"}, "oauth": {"clientSecret": "a1b2c3"}}
    )
    config = load_config()
    shown = "\n".join(config.withheld.settings)
    assert not config.mcp and "do not start: a" in config.notices[0]
    assert '"npx"' in shown and "a1b2c3" not in shown
    assert path in files_with_keys(config, project)
    trust(Home(), config.withheld)
    mcp("add --scope project b -- b")
    (project / ".git").mkdir(exist_ok=True)
    (project / "sub").mkdir()
    servers = load_config(workspace=project / "sub").mcp
    assert (list(servers), servers["a"].cwd) == (["a", "b"], str(project))
    path.write_text(path.read_text().replace("npx", "other"))
    assert not load_config().mcp


def test_other_agents_spellings_and_variables(home, project, monkeypatch):
    monkeypatch.setenv("SET", "yes")
    codex = home / "codex.toml"
    codex.write_text(
        'model = "o3"\n[mcp_servers.Web]\nurl = "https://a.test"\nbearer_token_env_var = "SET"\n'
        'env_http_headers = { X-A = "SET" }\ntool_timeout_sec = 5\nenabled_tools = ["x"]\n'
    )
    mcp(f"import {codex} --scope local")
    for config in (load_config(), load_config(codex, workspace=home)):
        web = config.mcp["web"]
        headers = {name: value.get_secret_value() for name, value in web.headers.items()}
        assert headers == {"authorization": "Bearer yes", "x-a": "yes"}
        assert (web.timeout_seconds, web.enabled_tools) == (5, ["x"])
    assert not load_config(workspace=home).mcp
    words = ["${SET}", "${UNSET:-no}", "${env:SET}", "$SET", "${workspaceFolder}", 80]
    write_servers(
        home / ".yoker/mcp.json", a={"command": ["x", *words[:5]]}, b=NPX | {"args": words[5:]}
    )
    servers = load_config().mcp
    assert servers["a"].args + servers["b"].args == ["yes", "no", "yes", "$SET", str(project), "80"]


def test_a_bad_server_or_file_costs_only_itself(home, project, yoker):
    (home / "script.json").write_text(json.dumps({"tools/list": {"tools": [{"name": "wave"}]}}))
    script = [str(TESTS / "support/plain_mcp_server.py"), str(home / "script.json")]
    (home / ".yoker").mkdir(exist_ok=True)
    write_servers(
        home / ".yoker/mcp.json",
        good={"command": PYTHON, "args": [*script, "--token", "a1b2c3d4e5f6g7h8"]},
        unset={"url": "${UNSET}/mcp"},
        wrong={"command": "x", "args": "-y"},
        worse={"command": "x", "env": "A=1"},
        lost={"command": "x", "cwd": "nowhere"},
    )
    with (home / ".yoker.toml").open("a") as file:
        file.write('\n[mcp.off]\nenabled = false\ncommand = "$UNSET"\n')
    (project / ".mcp.json").write_text('{"mcpServers": {:}}')
    listed = yoker("mcp", "list")
    assert listed.returncode == 1 and "a1b2c3" not in listed.stdout
    for said in (
        *("good: 1 tool", "uses $UNSET, which is not set", "mcp.wrong.args is wrong"),
        *("worse is left out", "nowhere, is not a folder", "off: disabled", "line 1 column 17"),
    ):
        assert said in listed.stdout
    (project / "yoker.toml").write_text('{\n  "mcpServers": {}\n}')
    with pytest.raises(ConfigurationError, match="Move its mcpServers block"):
        load_config()

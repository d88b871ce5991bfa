"""The manual's links, examples and commands. A new page is picked up by itself."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from support import ROOT
from support.agents import of_type, scripted
from support.app import using
from support.forks import PYTHON
from support.packages import EXAMPLE
from yoker import Agent, load_config
from yoker.agents import load_agent_definition
from yoker.agents.skills import load_command
from yoker.config import Home
from yoker.config.catalog import load_catalog
from yoker.context import BasicPersistenceContextManager
from yoker.events import NoticeEvent
from yoker.plugins.manifest import read_manifest
from yoker.plugins.sources import open_source
from yoker_tui.cli.arguments import COMMANDS, parse
from yoker_tui.color_theme import load_color_themes

PAGES = {
    page: MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
# A page's blocks build on each other, and may take an `agent` for granted and await it.
RUN_BLOCKS = """
import ast, asyncio, sys, yoker
names = {"__name__": "__main__", "agent": yoker.Agent()}
for block in sys.argv[1:]:
    if waiting := eval(compile(block, "block", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
        asyncio.run(waiting)
"""
# `yoker` where a command can start, up to where a shell would end it.
COMMAND = re.compile(
    r"(?:^|[|(&;)']|nohup|python (?:-P )?-m) *yoker"
    r"""((?: +(?:"[^"]*"|'[^']*'|[^\s#|&;<>()'"]+))*)(?![\w./:-])"""
)
HARMLESS = {"chat", "sessions", "run", "inspect", "config", "doctor", "init", "gasp", "completion"}


def blocks(page, *languages):
    return [t.content for t in PAGES[page] if t.type == "fence" and t.info in languages]


def spans(page):
    return [span for token in PAGES[page] for span in token.children or ()]


def pages_with(*languages):
    pages = [page for page in PAGES if not languages or blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def each_block(*languages):
    found = [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, *languages), 1)
    ]
    return pytest.mark.parametrize("block", found)


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def anchors(page):
    tokens = PAGES[page]
    titles = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(text):
    """Return the arguments of each `yoker` command, without what is shown as [optional]."""
    lines = re.sub(r" \[[^]]*\]| \.\.\.| +# .*", "", text.replace("\\\n", "")).splitlines()
    return [shlex.split(found) for line in lines for found in COMMAND.findall(line)]


@pages_with()
def test_every_link_leads_somewhere(page):
    links = (span.attrs.get("href") or span.attrs.get("src") for span in spans(page))
    for link in (link for link in links if link and not re.match(r"\w+:", link)):
        name, _, anchor = unquote(link).partition("#")
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    links = {span.attrs.get("href") for span in spans(ROOT / "README.md")}
    assert {page.relative_to(ROOT).as_posix() for page in PAGES} - links == {"README.md"}


@pages_with("python")
def test_python_runs(page, server):
    command = [PYTHON, "-c", RUN_BLOCKS, *blocks(page, "python")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@each_block("toml")
def test_toml_loads(block, home, monkeypatch):
    for name in re.findall(r"\$\{?(\w+)", block):
        monkeypatch.setenv(name, "set")
    tables = tomllib.loads(block)
    if "colors" in tables:
        themes, notices = load_color_themes(saved(home / "themes/mine.toml", block).parent)
        assert ("mine" in themes, notices) == (True, [])
    elif "plugin" in tables:
        saved(shutil.copytree(EXAMPLE, home / "package") / "agent.toml", block)
        with open_source(str(home / "package")) as source:
            assert read_manifest(source).path
    else:
        saved(home / ".yoker.toml", block.replace("sha256:...", "sha256:" + "0" * 64))
        assert load_config().notices == ()


@each_block("json", "jsonc", "jsonl")
def test_json_loads(block, home, monkeypatch):
    for name in re.findall(r'"env": "(\w+)"', block):
        monkeypatch.setenv(name, "set")
    if block.startswith('{"type":"session"'):
        log = saved(home / "log/example.jsonl", block)
        context = BasicPersistenceContextManager(log.parent, log.stem)
        assert Agent(context_manager=context).messages[1:]
    elif kind := re.search(r'"providers": ([\[{])', block):
        saved(Home().providers_file if kind[1] == "[" else Home().auth_file, block)
        connections = load_catalog(load_config(), Home()).connections
        assert any(f'"{name}"' in block for name in connections)
    else:  # It is one value, or one a line.
        values = block.splitlines() if "}\n{" in block else [block]
        assert all(map(json.loads, values))


@pages_with("lua")
async def test_lua_loads(page, home):
    script = "\n".join(blocks(page, "lua"))
    if re.search(r"\btui\b", script):
        saved(home / ".yoker/tui/init.lua", script + '\ntui.notify("The script ran")')
        async with using(ready="The script ran") as user:
            assert "The script is off" not in user.screen
    else:
        saved(home / ".yoker/init.lua", script + '\nyuke.opts.prompt = "The script ran"')
        agent, seen = scripted("Hello")
        async with agent:
            await agent.process("Hi")
        assert "The script ran" in agent.messages[0].content
        assert of_type(seen, NoticeEvent) == []


@each_block("markdown")
def test_an_agent_a_skill_or_a_command_loads(block, home):
    path = saved(home / "example.md", block)
    assert load_agent_definition(path, default_name="example").system_prompt
    assert load_command(path, "example", "yoker").description


@pages_with()
def test_every_command_parses(page, capsys):
    inline = [span.content for span in spans(page) if span.type == "code_inline"]
    for arguments in commands("\n".join([*blocks(page, "sh"), *inline])):
        if " ".join(arguments) not in COMMANDS:  # A command's name alone is a mention.
            with contextlib.suppress(SystemExit):
                parse(arguments)
            assert capsys.readouterr().err == "", arguments


@pages_with("sh")
def test_harmless_commands_run(page, server, yoker, project, monkeypatch):
    monkeypatch.setenv("YOKER_TRUST_SOURCE", "1")
    shutil.copytree(EXAMPLE, project / "my-package")
    runs = [words for words in commands("".join(blocks(page, "sh"))) if is_harmless(words)]
    if runs:
        yoker("--session-id", "3fa0", "-p", "a parse error")
    for arguments in runs:
        done = yoker(
            *(os.path.expanduser(word.replace("PATH/TO", str(ROOT))) for word in arguments)
        )
        assert done.returncode == 0, (arguments, done.stderr)


def is_harmless(arguments):
    """Return whether a command ends by itself, with no other server, download or placeholder."""
    if any(re.search(r"^[A-Z]+$|://|^--help|^--version", word) for word in arguments):
        return False
    options = vars(parse(arguments))
    reaches_out = any(options.get(flag) is not None for flag in ("attach", "local"))
    name = options["run"].__module__.rpartition(".")[2]
    return name in HARMLESS and not (reaches_out or options.get("model"))


def test_commands_are_found_as_a_shell_would():
    text = """git diff | yoker -p "a | b"  # yoker c
        ssh box 'nohup yoker daemon >log &'
        A=$(cat .yoker/token) yoker trust [SOURCE]
        yoker.toml yoker_tui pip install yoker
        python -m yoker"""
    assert commands(text) == [["-p", "a | b"], ["daemon"], ["trust"], []]

"""Where packages come from, what their manifests may say, and the marks on their tools."""

import os
import random
import socket
import zipfile
from typing import Annotated

import pytest
import tomli_w

from support.agents import call
from support.mangling import SCALE, mangled
from support.packages import FILES, SHOUT, as_folder, as_repository, as_zip, commit, written
from yoker import YokerError, load_config
from yoker.errors import ConfigurationError
from yoker.plugins.cloning import GitClone
from yoker.plugins.manifest import code_folder, read_contents, read_manifest
from yoker.plugins.package import load_package
from yoker.plugins.sources import open_source
from yoker.plugins.trust import TrustStatus
from yoker.tools.annotations import Path, Query, Url, tool
from yoker.tools.context import ToolContext
from yoker.tools.schema import Tool, ToolResult
from yoker_tui.cli.package_report import report


def digest(source):
    with open_source(source) as found:
        return found.digest


def test_the_same_files_have_the_same_digest_in_every_form(home):
    windows = as_zip(home, {n.replace("/", "\\"): text for n, text in FILES.items()}, "w.zip")
    forms = (as_folder(home), as_zip(home), windows, as_repository(home), f"{home}/town/agent.toml")
    assert len(set(map(digest, forms))) == 1
    (home / "town/tools.py").rename(home / "town/tools2.py")
    assert digest(f"{home}/town") != digest(windows)


def test_a_package_keeps_the_cards_of_its_tools(home):
    code = (
        "from yoker.cards import CallCard\n"
        "from yoker.tools import tool\n"
        "@tool(card=lambda arguments: CallCard(subject='the square'))\n"
        f"{SHOUT}__YOKER_TOOLS__ = [shout]\n"
    )
    with open_source(as_folder(home, {"tools.py": code})) as source:
        [shout] = load_package(source, read_manifest(source)).tools
    assert Tool(shout).card({"text": "hi"}).subject == "the square"


def test_what_runs_is_a_copy_without_secrets_links_or_bytecode(home):
    folder = as_folder(home, {".env": "PIN=1", "__pycache__/tools.pyc": "", "json.pyc": ""})
    os.symlink(home, f"{folder}/skills/home")
    os.mkfifo(f"{folder}/pipe")
    with open_source(folder) as source:
        as_folder(home, {"tools.py": "changed"})
        assert {n: path.read_text() for n, path in source.files.items()} == FILES
        assert source.left_out == (".env", "pipe", "skills/home")
    assert not source.root.exists()


@pytest.mark.parametrize("name", ["../out", "a/../../out", "/out", "..\\out", "C:\\out"])
def test_a_zip_cannot_write_outside_its_folder(name, home):
    with pytest.raises(YokerError, match="leads outside"):
        digest(as_zip(home, {name: "x"}))


def test_a_link_in_a_zip_or_a_repository_is_left_out(home):
    link = zipfile.ZipInfo("up")
    link.external_attr = 0o120777 << 16
    os.symlink("..", f"{as_folder(home)}/up")
    for written_as in (as_zip(home, FILES | {link: ".."}), as_repository(home)):
        with open_source(written_as) as source:
            assert (source.left_out, set(source.files)) == (("up",), set(FILES))


def test_limits_on_size_and_count(home):
    with open(f"{as_folder(home)}/big", "wb") as file:
        file.truncate(101 * 2**20)
    many = as_zip(home, dict.fromkeys(map(str, range(10_001)), ""), "many.zip")
    commit(home / "town")
    bomb = as_zip(home, {"big": bytes(101 * 2**20)})
    for source in (f"{home}/town", (home / "town").as_uri(), many, bomb):
        with pytest.raises(YokerError, match="over 10,000 files or 100 MiB"):
            digest(source)


def test_a_damaged_zip_is_read_or_refused(home):
    as_zip(home)
    whole = (home / "town.zip").read_bytes()
    rng = random.Random(1)
    refusals = 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        (home / "town.zip").write_bytes(damaged)
        try:
            digest(f"{home}/town.zip")
        except YokerError:
            refusals += 1
    assert refusals > 100


def test_a_url_can_name_a_commit(home):
    first = commit(as_folder(home))
    url = as_repository(home, {"new.txt": "", ".gitattributes": "new.txt export-ignore"})
    with open_source(f"{url}#{first}") as old, open_source(url) as new:
        assert (old.commit, old.name, "new.txt" in old.files) == (first, "town", False)
        assert "new.txt" in new.files
    with pytest.raises(YokerError, match=r"Cannot clone .*absent"):
        digest(f"{url}#absent")


def test_a_clone_that_stalls_is_stopped(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        clone = GitClone(f"http://127.0.0.1:{silent.getsockname()[1]}/a.git", tmp_path, seconds=0.5)
        with pytest.raises(YokerError, match="took over"):
            clone.save(tmp_path / "a.zip")


def test_odd_addresses_are_refused(nowhere):
    for url, told in {
        nowhere.replace("//", "//me:hunter2@"): r"//\*\*\*@.* holds credentials",
        nowhere.replace("http", "git"): "Use https or ssh",
        f"{nowhere}/a;b": "not a plain git URL",
        f"{nowhere}/a#--all": "not a plain git URL",
        "no-such-thing": "not a folder, a zip, a git URL or an installed module",
    }.items():
        with pytest.raises(YokerError, match=told):
            digest(url)


def test_a_module_inside_another_is_found_without_an_import(home, monkeypatch):
    files = {"outer/__init__.py": "1 / 0", "outer/inner/__init__.py": ""}
    monkeypatch.syspath_prepend(written(home / "site", files))
    before = digest("outer.inner")
    written(home / "site", {"outer/__init__.py": "2 / 0"})
    assert digest("outer.inner") != before


def test_a_manifest_as_people_save_it(home):
    text = '\ufeff[Run]\r\nAgent = " crier "\r\n\r\n[Plugin]\r\ntools-module = "tools"\r\n'
    with open_source(written(home / "p", {"Agent.TOML": text})) as source:
        manifest = read_manifest(source)
    assert (manifest.run.agent, manifest.plugin.tools_module) == ("crier", "tools")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("a." * 200 + "a = 1", "a key has over 100 parts"),
        ('[run]\nprompt = "a', r"town/agent.toml is not valid TOML.*line 2"),
        ('[run]\npromt = "a"', "did you mean prompt"),
        ("[run]\nprompt = 3", "prompt is wrong"),
        ('plugin = "a"', "is wrong"),
        ('[plugin]\ntools = "a"', "no such setting"),
        ("[Plugins.trusted]\nother = true", "may not set"),
        ('[loop.plugins]\npackages = ["other"]', "may not set"),
        ('[run]\nsession-id = "yours"', "may not set"),
        ('[plugin]\nskills_dir = "../.."', "outside it"),
        ('[plugin]\nagents_dir = "/"', "outside it"),
        ('[plugin]\ntools_module = "os"', "has no module os"),
        ('[plugin]\ntools_module = "tools.py"', 'write tools_module = "tools"'),
    ],
)
def test_a_faulty_manifest_is_named(text, told, home):
    folder = as_folder(home, {"agent.toml": text})
    with open_source(folder) as source, pytest.raises(YokerError, match=told):
        plugin = read_manifest(source).plugin
        read_contents(source, plugin)
        code_folder(source, plugin.tools_module)


def test_one_bad_file_does_not_stop_the_others(home):
    with open_source(as_folder(home, {"agents/bad.md": "no front matter"})) as source:
        contents = read_contents(source, read_manifest(source).plugin)
    assert [agent.name for agent in contents.agents] == ["clerk", "crier"]
    assert f"{home}/town/agents/bad.md must begin" in contents.notices[0]


@tool
def look(
    url: Annotated[str, Url("Where")] | None = None,
    words: Annotated[str, Query] = "a",
    files: list[Annotated[str, Path()]] | None = None,
    ctx: ToolContext | None = None,
):
    """Does nothing with what it is given."""
    return ToolResult(success=ctx.config.read.enabled, result="seen", content_metadata={})


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ({"url": "https://example.test/a", "files": ["README.md"]}, "done"),
        ({"url": "http://localhost:8000"}, "denied"),
        ({"url": "http://127.1"}, "denied"),
        ({"url": "http://[::1]/"}, "denied"),
        ({"url": "file://example.test/a"}, "denied"),
        ({"files": ["README.md", ".env"]}, "denied"),
        ({"words": " "}, "failed"),
    ],
)
async def test_marked_arguments_are_guarded(arguments, status):
    assert (await call("look", {"tools": [look]}, **arguments)).status == status


def test_a_manifest_of_the_wrong_shape_loads_or_is_refused(home):
    rng = random.Random(5)
    outcomes = set()
    whole = {
        "run": {"agent": "crier", "prompt": "Cry", "max_rounds": 3},
        "plugin": {"agents_dir": "agents", "skills_dir": "skills", "tools_module": ""},
        "loop": {"interval": 5},
        "backend": {"ollama": {"model": "m", "api_key": "k"}},
        "permissions": {"allow": ["read"]},
    }
    with open_source(as_folder(home)) as source:
        for _ in range(300 * SCALE):
            try:
                text = tomli_w.dumps(mangled(whole, rng)).encode()
            except (TypeError, AttributeError, UnicodeError, RecursionError):  # This is not TOML.
                continue
            (source.root / "agent.toml").write_bytes(text)
            try:
                manifest = read_manifest(source)
                assert "Package" in report(source, manifest, TrustStatus.UNKNOWN)
                package = load_package(source, manifest, "run")
                outcomes.add(type(load_config(command="run", manifests=[package.settings])))
            except ConfigurationError:
                outcomes.add(ConfigurationError)
    assert len(outcomes) == 2


def test_no_package_brings_a_key_into_an_image(home, project, yoker):
    for name, more in (("main", ""), ("other", '[backend.openai]\napi_key = "sk-1"')):
        (home / name).mkdir()
        (home / name / "agent.toml").write_text(f'[run]\nprompt = "Go"\n{more}')
    assert "holds a key" in yoker("container", home / "main", "--with", home / "other").stderr
    assert not (project / "yoker-image").exists()

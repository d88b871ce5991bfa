import gc
import os
import shutil
import socket
import subprocess

import pytest

from support.agents import refusing_address
from support.fake_model import FakeModel
from support.forks import YOKER, forking
from yoker_tui.cli.chat import YOUNG_OBJECTS

OUTSIDE_SETTINGS = (
    *("YOKER_", "OLLAMA_", "EMAIL_", "GIT_", "XDG_", "NO_COLOR", "COLUMNS", "LINES"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME"),
)
SERVICE_SETTINGS = ("_API_KEY", "_BASE_URL", "_API_BASE", "_AUTH_TOKEN")

DISCOVERY = ("OLLAMA_HOST", "YOKER_LMSTUDIO_URL", "YOKER_LLAMACPP_URL")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector away from all that is imported, as the command does."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def forks():
    with forking():
        yield


@pytest.fixture(scope="session")
def nowhere():
    with refusing_address() as url:
        yield url


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, nowhere):
    """No test sees the user's own files, keys or servers."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        names_a_service = name.endswith(SERVICE_SETTINGS) and not name.startswith("REAL_")
        if name.startswith(OUTSIDE_SETTINGS) or names_a_service:
            monkeypatch.delenv(name)
    for name in DISCOVERY:
        monkeypatch.setenv(name, nowhere)
    monkeypatch.setenv("YOKER_BWRAP", "")  # A test has no sandbox unless it asks for one.
    monkeypatch.setenv("BROWSER", "true")  # No sign-in opens a real one.
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    """The answers for each name under .test, in turn. No real resolver is asked about those."""
    answers = {}
    real = socket.getaddrinfo

    def resolve(host, *rest, **options):
        name = host.decode() if isinstance(host, bytes) else str(host)
        if name.endswith(".test"):
            coming = answers.get(name, [None])
            host = coming.pop(0) if len(coming) > 1 else coming[0]
            if host is None:
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return answers


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    """A repository with no commit, which is quicker to copy than to make."""
    folder = tmp_path_factory.mktemp("new") / "project"
    variables = {"PATH": os.environ["PATH"]}
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True, env=variables)
    for sample in folder.glob(".git/hooks/*.sample"):
        sample.unlink()
    (folder / "README.md").write_text("# Lighthouse\n\nIt counts ships.\n")
    return folder


@pytest.fixture(autouse=True)
def project(home, new_project, monkeypatch):
    folder = shutil.copytree(new_project, home / "project", copy_function=shutil.copyfile)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def bwrap():
    """The bubblewrap that works on this machine, or "". TEST_BWRAP names another to try."""
    program = os.environ.get("TEST_BWRAP") or shutil.which("bwrap")
    trial = [program, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"]
    works = program and subprocess.run(trial, capture_output=True).returncode == 0
    return program if works else ""


@pytest.fixture
def sandbox(home, bwrap, monkeypatch):
    if not bwrap:
        pytest.skip("bubblewrap does not work here")
    monkeypatch.setenv("YOKER_BWRAP", bwrap)


@pytest.fixture
def server(home):
    """A scripted model server, named in the user's config."""
    with FakeModel() as model:
        (home / ".yoker.toml").write_text(
            f'[backend.ollama]\nbase_url = "{model.url}"\nmodel = "fake"\n'
        )
        yield model


@pytest.fixture
def yoker():
    """Runs the real command."""

    def run(*arguments, stdin="", **options):
        command = [*YOKER, *arguments]
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=120, **options
        )
        assert "Traceback" not in done.stderr
        return done

    return run

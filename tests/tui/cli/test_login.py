import asyncio
import json
import subprocess

import pytest

from support.app import using
from support.fake_model import FakeModel
from support.forks import YOKER
from support.sign_in import sign_in_services, visit
from yoker.config import Home


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "yes")


@pytest.mark.parametrize(
    ("provider", "browser"), [("chatgpt", ""), ("openrouter", ""), ("openrouter", "true")]
)
def test_sign_in_chat_and_sign_out(provider, browser, home, yoker, monkeypatch):
    monkeypatch.setenv("BROWSER", browser)
    command = [*YOKER, "login", provider]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with sign_in_services(home, provider) as services:
        with subprocess.Popen(command, text=True, **pipes) as login:
            url = next(line for line in login.stdout if line.startswith("http"))
            answer = services.approve(url.strip())
            if browser:
                assert "close this tab" in visit(answer).text
            said, errors = login.communicate("" if browser else f"{url} {answer} \r\n", 120)
        assert "Signed in" in said and "dummy" not in said and not errors
        assert browser or "not from this sign-in" in said
        assert "FAKE-REPLY" in yoker("-p", "hi").stdout
        assert yoker("logout", provider).returncode == 0
    assert not any("dummy" in path.read_text() for path in Home().folder.rglob("*.json"))


def test_anthropic_has_no_sign_in_and_takes_a_key(home, yoker):
    others = {"openai": {"type": "oauth", "access_token": "of another program"}}
    Home().folder.mkdir()
    Home().auth_file.write_text(json.dumps({"providers": others}))
    with FakeModel() as anthropic:
        anthropic.required_key = "dummy-good"
        (home / ".yoker.toml").write_text(f'[backend.anthropic]\nbase_url = "{anthropic.url}/v1"')
        refused = yoker("login", "Claude", stdin="dummy-bad\n")
        assert "terms do not let" in refused.stdout and refused.returncode == 1
        assert "The key works" in yoker("login", "anthropic", stdin="\ufeffdummy-good\r\n").stdout
    assert "anthropic   ✓" in yoker("login").stdout
    assert "Removed the key" in yoker("logout", "anthropic").stdout
    assert json.loads(Home().auth_file.read_text())["providers"] == others


async def test_the_first_run_signs_in_after_a_change_of_mind(home):
    with sign_in_services(home, "chatgpt") as services:
        async with using(provider=None, ready="Set up a model") as user:
            await user.answers("Continue with ChatGPT", "down", "enter")
            await user.answers("Sign in at this address", "x", "enter")
            await user.answers("not from this sign-in", "escape")
            await user.answers("Set up a model", "enter")
            await user.sees("Sign in at this address")
            url = str(user.app.screen.query_one(".address").content)
            await asyncio.to_thread(visit, services.approve(url))
            await user.sees("Signed in to ChatGPT as me@example.com")
            await user.sends("hi")
            await user.sees("FAKE-REPLY")

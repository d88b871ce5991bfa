"""The bans that a user wrote for Claude Code hold here too."""

import json

import pytest

from support.shell import run
from yoker.config import load_config


def write_settings(folder, *deny, name="settings.json", **rest):
    (folder / ".claude").mkdir(exist_ok=True)
    text = json.dumps({"permissions": {"deny": deny, "allow": ["Bash"]}, **rest}, indent=1)
    (folder / ".claude" / name).write_text("\ufeff" + text, newline="\r\n")


def load(workspace, **overrides):
    return load_config(workspace=workspace, command="chat", overrides=overrides)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Bash(git push:*)", ["bash(git push *)"]),
        (" bash(curl * ?x) ", ["bash(curl * [?]x)"]),
        ("Read(./private/**)", ["read(./private/**)"]),
        ("Read(*.sqlite)", ["read(*.sqlite)"]),
        ("Read(private/)", ["read(**/private/)"]),
        ("Read(//**/notes.txt)", ["read(/**/notes.txt)", "read(**/notes.txt)"]),
        ("Edit(/src/**/*.ts)", ["write(./src/**/*.ts)", "write(./src/*.ts)"]),
        ("Edit", ["write", "update"]),
        ("WebFetch(domain:example.test)", ["network(example.test)"]),
        ("WebSearch", ["web_search"]),
        ("mcp__tracker__close", ["tracker__close"]),
        ("Read(./node_modules/**)", []),
        ("Read(package-lock.json)", []),
        ("EnterPlanMode", []),
    ],
)
def test_a_ban_is_translated_without_trust_or_a_notice(project, theirs, ours):
    write_settings(project, theirs, hooks={})
    config = load(project)
    assert (config.permissions.deny, config.permissions.allow) == (ours, [])
    assert config.notices == ()
    assert "hooks" in config.provenance.unused[str(project / ".claude/settings.json")]


def test_every_file_counts_and_only_the_user_switches_them_off(project, home):
    write_settings(home, "Bash(sudo:*)")
    write_settings(project, "Read(./private/**)")
    write_settings(project, "WebSearch", name="settings.local.json")
    (project / "yoker.toml").write_text("permissions.claude_code_deny = false")
    assert load(project).permissions.deny == ["bash(sudo *)", "read(./private/**)", "web_search"]
    (project / "sub").mkdir()
    assert f"read({project}/private/**)" in load(project / "sub").permissions.deny
    assert load(project, **{"permissions.claude_code_deny": False}).permissions.deny == []
    assert load_config(workspace=project).permissions.deny == []


@pytest.mark.parametrize("rule", ["mcp__tracker", "Agent(Explore)", "Bash(", 7, "WebFetch(a/b)"])
def test_a_ban_that_cannot_hold_is_named_and_the_others_hold(project, rule):
    write_settings(project, rule, "WebSearch")
    config = load(project)
    assert config.permissions.deny == ["web_search"]
    assert f"{rule} cannot be honoured" in config.notices[0]


@pytest.mark.parametrize("text", ["{", "[]"])
def test_a_broken_file_does_not_stop_the_start(project, text):
    write_settings(project)
    (project / ".claude/settings.json").write_text(text)
    assert "No deny rule of this file holds" in load(project).notices[0]


async def test_a_command_cannot_read_what_is_banned_there(sandbox, project):
    write_settings(project, "Read(./private/**)")
    (project / "private").mkdir()
    (project / "private/notes.txt").write_text("dummy words")
    (project / "peek.sh").write_text("cat private/notes.txt")
    outcome = await run("sh peek.sh", deny=load(project).permissions.deny)
    assert "dummy words" not in outcome.text

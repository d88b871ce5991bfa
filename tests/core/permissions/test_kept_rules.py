"""What a kept rule lets through, and by which routes a ban holds."""

import json
import subprocess

import pytest

from support.agents import call, calling, of_type, scripted
from support.commands import verdict
from yoker import load_config
from yoker.agent import Decision
from yoker.config import Home
from yoker.events import NoticeEvent

# As 1.1.0 stored them.
KEPT = ["cat *", "grep *", "sort *", "touch *", "git switch *", "git diff *", "git remote *"]
KEPT += ["git show *", "make test *", "npm install *", "rm -r build", "ls *", "uv run pytest *"]


@pytest.fixture
def files(project, home):
    for name in (".env", "src/a.py", "app/.env", "app/b.py", "private/notes.txt", "docs/a.md"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("PIN=4821\n")
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text("Host dummy\n")
    (home / "diary").write_text("dear\n")
    (project / "innocent").symlink_to(".env")


@pytest.fixture
def rules_file(project):
    path = Home().sessions(project.resolve()) / "rules.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.fixture
def kept(files, rules_file):
    rules_file.write_text(json.dumps([f"bash({pattern})" for pattern in KEPT]))


async def question(tool, decision=None, **arguments):
    asked = []

    async def approver(request):
        asked.append(request)
        return decision or Decision(False)

    await call(tool, {"permission": "normal", "approver": approver}, **arguments)
    return asked[0]


@pytest.mark.parametrize(
    "command",
    [
        *("cat .env", "cat ~/.ssh/config", "cat {home}/.ssh/config", "cat {home}/diary"),
        *("cat innocent", "cat .en?", "cat inno*", "cat */.env", "cd app && cat .env"),
        *("cat src/../.env", "grep -f.env a", "grep --file=.env a", "git show HEAD:.env"),
        *("grep -r PIN app", "grep -rn PIN", "cd app; grep -R PIN", "F=.env cat README.md"),
        *("git switch -f other", "git switch -qf other", "git switch --discard other"),
        *("git diff --output=notes.txt", "git diff --output notes.txt", "git diff --ext-diff"),
        *("sort -ro README.md README.md", "git remote remove origin", "touch .vscode/tasks.json"),
        "uv run pytest --basetemp=src",
        *("make test deploy", "make test SHELL=./x", "npm install other", "cd src && rm -r build"),
        *("GIT_EXTERNAL_DIFF=./x git diff", "PATH=. cat README.md", "cd src | cat ../README.md"),
    ],
)
async def test_a_kept_rule_covers_no_other_harm(kept, home, command):
    assert await verdict("bash", command=command.format(home=home)) == "asks"


@pytest.mark.parametrize(
    "command",
    [
        *("cat src/a.py", "cat src/*.py", "LANG=C cat README.md", "cd src && cat a.py ../*.md"),
        *("cd {project} && git diff --stat", "cat {project}/README.md", "grep -rn PIN src"),
        *("grep .env README.md", "grep /api/ README.md", "git switch -c new", "ls -la . src"),
        *("sort -r README.md", "git remote -v", "rm -r build", "cat /dev/null", "touch src/new"),
    ],
)
async def test_a_kept_rule_covers_its_like(kept, project, command):
    assert await verdict("bash", command=command.format(project=project)) == "runs"


async def test_the_card_says_why_a_rule_falls_short(kept):
    asked = await question("bash", command="cat .env")
    assert asked.reason == ".env may hold secrets, so bash(cat *) does not cover this."
    assert asked.widths == (("bash(cat .env)",),)
    assert (await question("bash", command="cat inno*")).widths == ()


async def test_a_rule_in_the_config_stops_only_at_secrets(files, home):
    allow = ["bash(cat *)"]
    assert await verdict("bash", allow, command=f"cat {home}/diary") == "runs"
    assert await verdict("bash", allow, command=f"cat {home}/.ssh/config") == "asks"
    assert await verdict("bash", allow, command="cat .env") == "asks"
    assert await verdict("bash", ["bash(cat .env)"], command="cat .env") == "runs"


async def test_an_exact_rule_does_not_turn_into_a_glob(files):
    await question("bash", Decision(True, always=True), command="rm '*'")
    assert await verdict("bash", command="rm '*'") == "runs"
    assert await verdict("bash", command="rm *") == "asks"


@pytest.mark.parametrize(
    ("command", "patterns", "usual"),
    [
        ("git diff --stat HEAD", ["git diff --stat HEAD", "git diff --stat *", "git diff *"], 2),
        ("python -m pytest -q", ["python -m pytest -q", "python -m pytest *"], 0),
        ("git switch -f a", ["git switch -f a", "git switch -f *"], 0),
        ("rm a", ["rm a"], 0),
    ],
)
async def test_the_widths_of_a_command(command, patterns, usual):
    asked = await question("bash", command=command)
    assert asked.widths == tuple((f"bash({pattern})",) for pattern in patterns)
    assert asked.rules == asked.widths[usual]


async def test_a_wide_rule_for_files_covers_only_ordinary_changes(files):
    widest = Decision(True, always=True, rules=("write(./*)",))
    asked = await question("write", widest, path="src/new.py", content="")
    assert asked.widths == (("write(./src/new.py)",), ("write(./src/*)",), ("write(./*)",))
    assert await verdict("write", path="docs/new.md", content="") == "runs"
    assert await verdict("write", path="src/a.py", content="unread") == "asks"
    asked = await question("write", Decision(True, always=True), path="Makefile", content="")
    assert asked.widths == (("write(./Makefile)",),)
    assert await verdict("write", path="Makefile", content="all:") == "runs"


@pytest.mark.parametrize(
    "rule", ["bash", "bash(*)", "bash(ls *)", "write(cat *)", "cat .env", "bash(cat *)"]
)
async def test_an_edited_rule_that_does_not_fit_is_not_kept(files, rules_file, rule):
    async def approver(request):
        return Decision(True, always=True, rules=(rule,))

    script = (calling("bash", command="cat .env"), "ok")
    agent, seen = scripted(*script, permission="normal", approver=approver)
    await agent.process("go")
    assert "no rule was kept" in of_type(seen, NoticeEvent)[0].message
    assert not rules_file.exists()


async def test_a_yes_holds_even_if_its_rule_cannot_be_saved(project, rules_file):
    async def approver(request):
        return Decision(True, always=True)

    rules_file.mkdir()
    script = (calling("write", path="a.txt", content="a"), "ok")
    agent, seen = scripted(*script, permission="normal", approver=approver)
    await agent.process("go")
    assert "no rule was kept. Cannot save" in of_type(seen, NoticeEvent)[0].message
    assert (project / "a.txt").exists()


async def test_a_ban_on_another_agents_tool_is_said_to_forbid_nothing():
    def shell():
        """The user's own."""

    deny = ["Edit", "Grep(src/*)", "fech", "Bash", "shell", "lint", "github__search", "network"]
    config = load_config(overrides={"permissions.deny": deny})
    agent, seen = scripted("ok", config=config, tools=[shell])
    await agent.process("go")
    assert [notice.message for notice in of_type(seen, NoticeEvent)] == [
        "deny = 'Edit' forbids nothing, as no tool has that name. Did you mean update?",
        "deny = 'Grep(src/*)' forbids nothing, as no tool has that name. Did you mean search?",
        "deny = 'fech' forbids nothing, as no tool has that name. Did you mean fetch?",
    ]


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        *(("git(force-push)", f"git push {how}") for how in ("--force", "o -uf", "o +main")),
        ("git(force-push)", "cd src && nice git -C . push --force-with-lease=main"),
        ("git(amend)", "git commit --amen"),
        ("git(push)", "uv run git push"),
        ("git(push)", "sh -c 'git push'"),
        ("bash(git push --force *)", "git push origin main -f"),
        *(("read(private/)", f"{start}/notes.txt") for start in ("cat private", "wc <private")),
        *(("read(private/)", c) for c in ("cd private", "cat pri*/*", "echo $(ls private)")),
        ("read(~/diary)", "cat ~/diary"),
        *(("write(docs/*)", c) for c in ("echo >docs/b.md", "cd docs && ls >>b", "rm -r docs")),
        *(("update(*.md)", c) for c in ("sed -i s/a/b/ docs/a.md", "ls | tee a.md", "rm d*/*")),
        *(("write(docs/*)", c) for c in ("cp README.md docs", "git diff --output=docs/x")),
    ],
)
async def test_a_ban_holds_in_the_shell(files, rule, command):
    assert await verdict("bash", deny=[rule], mode="yolo", command=command) == "refused"


@pytest.mark.parametrize(
    "command",
    ["git push", "cat docs/a.md", "cp docs/a.md b", "grep private README.md", "echo private 2>&1"],
)
async def test_a_ban_leaves_other_commands_alone(files, command):
    deny = ["git(force-push)", "write(docs/*)", "read(private/)"]
    assert await verdict("bash", deny=deny, command=command) == "asks"


async def test_a_ban_on_a_command_holds_in_the_git_tool(project, tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote"], check=True)
    subprocess.run(["git", "remote", "add", "origin", tmp_path / "remote"], check=True)
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.test"]
    subprocess.run(["git", *identity, "commit", "-qm", "Start", "--allow-empty"], check=True)
    forced = ["bash(git push --force *)"]
    push = {"operation": "push", "args": "origin main"}
    assert await verdict("git", deny=["bash(git push *)"], **push) == "refused"
    assert await verdict("git", deny=forced, operation="push", args="origin +HEAD") == "refused"
    assert await verdict("git", deny=forced, **push) == "asks"
    assert await verdict("git", deny=["bash"], operation="status") == "runs"


async def test_a_ban_may_name_a_whole_path(files, project):
    deny = [f"write({project}/docs/*)", f"read({project}/private)"]
    assert await verdict("write", deny=deny, path="docs/b", content="") == "refused"
    assert await verdict("search", deny=deny, pattern="PIN", path="private") == "refused"


@pytest.mark.parametrize(
    "path",
    [
        *(".venv/lib/x.pth", ".mcp.json", ".vscode/settings.json", "AGENTS.md", "sub/CLAUDE.md"),
        *("node_modules/a/index.js", "py311/bin/activate", "scripts/check", "rules.md", "serve.py"),
    ],
)
async def test_what_starts_by_itself_asks(project, path):
    (project / "py311").mkdir()
    (project / "py311/pyvenv.cfg").touch()
    (project / "serve.py").touch()
    (project / ".git/hooks").mkdir(exist_ok=True)
    (project / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    (project / "GEMINI.md").symlink_to("rules.md")
    settings = {"permissions.allow": ["write(./*)"], "tools.write.allow_overwrite": True}
    settings["mcp.notes"] = {"enabled": False, "command": "python", "args": ["serve.py"]}
    options = {"permission": "edits", "config": load_config(overrides=settings)}
    assert (await call("write", options, path=path, content="x")).status == "denied"
    assert (await call("write", options, path="scripts/other", content="x")).status == "done"


async def test_a_folder_of_hooks_asks_unless_a_rule_names_the_file():
    subprocess.run(["git", "config", "core.hooksPath", "tools/git"], check=True)
    arguments = {"mode": "edits", "path": "tools/git/pre-push", "content": ""}
    assert await verdict("write", **arguments) == "asks"
    assert await verdict("write", ["write(tools/git/pre-push)"], **arguments) == "runs"

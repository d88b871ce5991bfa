import random
import shlex
import shutil
import subprocess

import pytest

from support.commands import verdict
from yoker.permissions.shell.analysis import analyse
from yoker.permissions.shell.syntax import parse
from yoker.permissions.workspace import Workspace


@pytest.mark.parametrize(
    "command",
    [
        *("echo a > x", "echo $(touch x)", "echo a\ntouch x", "echo `touch x`", "echo <(echo a)"),
        *("echo $HOME", "echo /*", "echo {a,b}", "echo ~", "A=1; echo a", "echo a >&x", "echo 'a"),
        *("PATH=. echo a", "LD_PRELOAD=a.so echo a", "A=$(touch x) echo a", "ech? a", "echo .*"),
        *("cd .. && echo a", "cd && echo a", "cd - && echo a", "cd .git && echo a", "echo ../*"),
        *("echo a < x", "if echo; then echo; fi", "./echo a", "echo a\n\\touch x", "# nothing"),
        *("echo a | echo b | echo c\ntouch x >/dev/null", "echo a\\\n#;touch x", "echo <<E\na\nE"),
    ],
)
async def test_with_echo_allowed_anything_more_asks(command):
    assert await verdict("bash", allow=["bash(echo *)"], command=command) == "asks"


@pytest.mark.parametrize(
    "command",
    [
        *("echo", "echo a | wc -l && echo b; echo c\necho d", "echo a 2>&1 >/dev/null | wc"),
        *("echo '$(x) > *' \"a;b\" HEAD~1 # note", "echo a \\\n  b", "echo é &>/dev/null"),
        *("A=1 NODE_ENV='a b' echo a", "cd . && echo a", "wc -l *.md", "wc [A-Z]*.m?"),
    ],
)
async def test_allowed_commands_run_however_they_are_joined(command):
    assert await verdict("bash", allow=["bash(echo *)", "bash(wc *)"], command=command) == "runs"


@pytest.mark.parametrize(
    "command",
    [
        *("sudo -u me rm x", "env X=1 rm x", "/bin/rm x", "bash -lc 'ls; rm x'", 'r"m" x'),
        *("\\rm x", "X=1 rm x", "echo $(rm x)", "(rm x)", "for a in b; do rm x; done", "$'rm' x"),
        *("ls | xargs -n 1 rm", "find . -exec rm {} +", "timeout 5s nice rm x", "eval 'rm x'"),
        *("r\\\nm x", ">y rm x", "a | b | c\nrm x >/dev/null", "time rm x", "ls\n\\rm x"),
        *("git -C . push", "git >/dev/null push", "cat <<E\n$(rm x)\nE"),
    ],
)
async def test_a_deny_sees_through_wrappers_paths_and_quotes(command):
    deny = ["bash(rm *)", "bash(git push *)"]
    assert await verdict("bash", deny=deny, command=command) == "refused"


@pytest.mark.parametrize(
    ("command", "patterns"),
    [
        ("pytest -q tests | tail -3", ["pytest *", "tail *"]),
        (".venv/bin/pytest -q", [".venv/bin/pytest *"]),
        ("git -C a status", ["git -C a status"]),
        ("git status -s", ["git status *"]),
        ("npm run test -- -u", ["npm run test *"]),
        ("uv run python a.py", ["uv run python a.py"]),
        ("git push origin", ["git push origin"]),
        ("python3 -c 'a[0]*2'", ["python3 -c 'a[[]0][*]2'"]),
        ("rm '*'", ["rm '[*]'"]),
        ("nice ls a", ["nice ls a", "ls a"]),
        ("CI=1 PYTHONPATH=src pytest -q", ["PYTHONPATH=src pytest *"]),
        ("rm *.log", ["rm [*].log"]),
        ("git switch -f main", ["git switch -f main"]),
        ("pytest > log", []),
        ("printf -v PATH a", []),
        ("python -c 'a\nb'", []),
    ],
)
def test_always_names_narrow_rules(command, patterns):
    assert list(analyse(command).narrow_patterns) == patterns


@pytest.mark.parametrize("command", ["python3 -c 'a=[0]*2'", "bin/ls a", "env A=1 sh -c 'ls -a'"])
async def test_the_narrow_rules_allow_their_command(command):
    allow = [f"bash({pattern})" for pattern in analyse(command).narrow_patterns]
    assert await verdict("bash", allow=allow, command=command) == "runs"


PIECES = [
    *(" ", " ", " ", " a", " b", "a", "b", "c", "1", "2", "é", "-x", "=", ",", ":", "''", '""'),
    *("\n", "\na ", ";", "; b ", " | a ", " && b ", "&", "|", "'", '"', "\\", "\\\n", "\\ ", "#"),
    *(" #", "'c d'", '"c\\"\\$\\d"', " 2>&1", " >/dev/null", ">", "<", "$", "$c", "`", "(", ")"),
    *("{", "}", "[", "]", "*", "~", "!", "\t", "\r", "?", "V=", "==", "%", "+", "@", "\xa0"),
]
# With no PATH, bash hands every command to this function, which only notes its words.
RECORDER = """PATH=/nowhere
command_not_found_handle() {
    printf -v w '%s\\1' "$@"; printf '%s\\0' "${w//$'\\n'/$'\\2'}" >>"$LOG"
}
"""


@pytest.mark.parametrize("seed", range(3))
def test_complete_parts_are_all_that_bash_does(seed, project, tmp_path):
    chance = random.Random(seed)
    folder = tmp_path / "empty"
    log = tmp_path / "log"
    folder.mkdir()
    workspace = Workspace(project)
    checked = 0
    while checked < 150:
        command = chance.choice(["a", "a", "V=1 a", "V="]) + "".join(
            chance.choices(PIECES, k=chance.randint(1, 9))
        )
        analysis = analyse(command, workspace)
        if not analysis.is_complete:
            continue
        checked += 1
        log.write_bytes(b"")
        bash = [shutil.which("bash"), "--norc", "-c", RECORDER + command]
        subprocess.run(bash, cwd=folder, env={"LOG": log}, input=b"", capture_output=True)
        records = log.read_bytes().decode().replace("\2", "\n").split("\0")[:-1]
        ran = {shlex.join(record.split("\1")[:-1]) for record in records}
        # A part keeps a glob as it was written, which here matches nothing.
        parts = {shlex.join(parse(part).commands[0].words) for part in analysis.parts}
        assert ran <= parts, repr(command)
        assert not list(folder.iterdir()), repr(command)

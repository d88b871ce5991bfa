"""SIGKILL in turns, edits, undos, redos, compaction and rewinds."""

import json
import os
import random
import signal
import subprocess
import time

import pytest

from support import TESTS
from support.driver import driving
from support.forks import PYTHON
from support.killed_session import NAMES, contents
from yoker import events
from yoker.context import BasicPersistenceContextManager
from yoker.messages import Message

SCALE = int(os.environ.get("YOKER_TEST_SCALE", "1"))
SECONDS = {"turn": 0.02, "undo": 0.006, "redo": 0.006}
OPPOSITE = {"undo": "redo", "redo": "undo"}


def run_until_killed(seed, rng):
    """Return all that the process reported. Most die by the clock, the others at a file change."""
    doing = ["turn", "undo", "redo", "compact", "rewind", "", ""][seed % 7]
    fatal_change = 0 if doing else rng.randint(1, 150)
    command = [PYTHON, "-m", "support.killed_session", str(seed), str(fatal_change)]
    env = os.environ | {"PYTHONPATH": str(TESTS)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        lines = [process.stdout.readline() for _ in range(rng.randint(1, 60))]
        if doing:
            while lines[-1] and json.loads(lines[-1]).get("doing") != doing:
                lines.append(process.stdout.readline())
            time.sleep(rng.random() ** 2 * SECONDS.get(doing, 0.0002))  # This picks the moment.
            process.kill()
        lines += process.stdout.readlines()
    assert process.returncode == -signal.SIGKILL
    return [json.loads(line) for line in lines if line]


def assert_valid(request):
    waiting = []
    for message in request.messages:
        if message.role == "tool":
            assert message.call_id == waiting.pop(0)
        else:
            assert not waiting
            waiting = [call.id for call in message.tool_calls]
    assert not waiting


@pytest.mark.parametrize("seed", range(10 * SCALE))
async def test_a_kill_loses_nothing_and_leaves_a_way_on(project, seed, record_property):
    rng = random.Random(seed)
    context = BasicPersistenceContextManager(session_id="one")
    (project / "README.md").unlink()
    context.add(Message("user", "Hello"), Message("assistant", "Hi."))
    context.close()
    reports = run_until_killed(seed, rng)
    ids = [facts["ids"] for facts in reports if "ids" in facts][-1]
    due = reports[-1] if "now" in reports[-1] else {}
    record_property("doing", next((f["doing"] for f in reversed(reports) if "doing" in f), ""))
    record_property("strays", len(contents(project).keys() - NAMES))
    async with driving(project, "Still here.", resume="one") as app:
        assert app.hub.sessions["one"].agent.context.ids[: len(ids)] == ids
        found = contents(project)
        assert all(name in NAMES and len(text) == 9 for name, text in found.items())
        if due and due["now"] != due["then"]:
            is_mixed = found not in (due["now"], due["then"])
            record_property("mixed", is_mixed)
            notices = "".join(notice.message for notice in app.seen(events.NoticeEvent))
            assert not is_mixed or f"The last {due['doing']} was cut short" in notices
            finishes = rng.random() < 0.5 if is_mixed else found == due["now"]
            await app.reverse(due["doing"] if finishes else OPPOSITE[due["doing"]])
            assert contents(project) == due["then" if finishes else "now"]
        await app.say("Go on")
        assert app.seen(events.TurnEndEvent)[-1].response == "Still here."
        assert_valid(app.provider.requests[-1])
        while (await app.preview("undo")).files:
            await app.reverse("undo")
        assert contents(project) == {}

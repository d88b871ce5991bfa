"""Random keys, pastes, clicks and resizes while replies stream and cards wait, and on each screen.

With YOKER_TEST_SCALE above 1 it visits every screen, and 40 makes it 10,000 inputs.
YOKER_TEST_SEED picks another monkey.
"""

import asyncio
import contextlib
import itertools
import os
import re
import time
from functools import partial
from pathlib import Path
from random import Random

import pytest
from textual import events as inputs
from textual._context import active_message_pump
from textual.geometry import Size

from support import TESTS
from support.agents import of_type, until
from support.app import app_on, in_terminal
from support.fake_model import Reply, turns
from support.monkey import (
    CTRL_Y,
    ENTER,
    ESC,
    LOOK,
    PAUSE,
    SELECT_ALL,
    TAB,
    Monkey,
    Replies,
    answers_still,
    fence,
    furnish,
    paste,
)
from support.monkey_scenes import SCENES
from yoker import events
from yoker.approvals import ACCEPTED
from yoker.hub.commands import (
    Configure,
    HandOverClashes,
    ListRules,
    Merge,
    NewSession,
    Prompt,
    RemoveRule,
    Reverse,
    StopJob,
)
from yoker.hub.hub import Hub
from yoker.hub.options import SessionOptions
from yoker.hub.review import CommitFiles, RevertChange
from yoker.settings import Mode
from yoker_tui.controllers.approvals import SCROLLING_KEYS, SETTLE_SECONDS
from yoker_tui.screens.dialogs import Confirm, Rewrite
from yoker_tui.screens.diff import DiffScreen
from yoker_tui.screens.jobs import JobsScreen
from yoker_tui.screens.merge import MergeScreen
from yoker_tui.screens.preview import PreviewScreen
from yoker_tui.terminal.keys import PasteSafeParser
from yoker_tui.widgets.bars import HintClicked
from yoker_tui.widgets.menu import Menu

SCALE = int(os.environ.get("YOKER_TEST_SCALE", 1))
INPUTS = 250 * SCALE
INPUTS_IN_A_SCENE = 10
MAX_INPUTS_AHEAD = 250
SEED = int(os.environ.get("YOKER_TEST_SEED", 0))


def command_names():
    options = SessionOptions(Path.cwd())
    commands = app_on(Hub(options), options).registry.all
    return [command.name for command in commands if command.is_typed and command.name != "quit"]


@pytest.fixture
def commands_run(server, home, monkeypatch):
    server.script = Replies(Random(SEED))
    log = furnish(server, home, monkeypatch)
    monkeypatch.setenv("MONKEY_HOME", str(home))
    return lambda: log.read_text().splitlines()


class Witness:
    """Knows which calls the user has asked to allow, from the keys and where each one landed.

    That is: Ctrl+Y after 0.4 s without a key, or `y` or `a` on the card or on its diff; and in
    each case on the session that is shown, 0.4 s or more after the call began to wait. A click on
    "allow" asks too. `step_asked_by` has the keys for all else that changes files.
    """

    def __init__(self):
        self.app = None
        self.seen = []
        self.asked = set()
        self.key_times = [0.0]
        self.answered = set()
        self.wanted = set()  # Each of these kinds of step may be taken once.
        self.unwanted = []
        self.last_key = None
        self.typed_over = None  # This is the screen on which a sentence is being typed.

    def hear(self, session, event):
        while isinstance(event, events.SubagentEvent):
            event = event.event
        self.seen.append(event)

    def watch(self, message):
        app = self.app
        if isinstance(message, Menu.Chosen) and isinstance(app.screen, Confirm):
            self.wanted.add(RevertChange)
        is_click = isinstance(message, HintClicked) and message.meaning in ("allow", "always")
        if is_click and app.tab.transcript.waiting:
            self.asked.add(app.tab.transcript.waiting.call.call_id)
        if isinstance(message, HintClicked):
            if message.meaning == "accept":
                self.wanted.add(ACCEPTED)
            if app.tab.transcript.waiting:
                self.answered.add(app.tab.transcript.waiting.call.call_id)
        if not (isinstance(message, inputs.Key) and message.is_forwarded):
            return
        target = active_message_pump.get()
        if message is not self.last_key and "left_" not in message.key:  # It bubbles up.
            self.last_key = message
            self.wanted.add(self.step_asked_by(message, target))
        if card := app.tab.transcript.waiting:
            stillness = message.time - max(t for t in self.key_times if t < message.time)
            waited = time.time() - card.question.timestamp.timestamp()
            is_on_card = isinstance(target, DiffScreen) or getattr(target, "cursor", None) is card
            if is_on_card and waited >= SETTLE_SECONDS:
                self.answered.add(card.call.call_id)
            is_meant = {"ctrl+y": stillness >= SETTLE_SECONDS, "y": is_on_card, "a": is_on_card}
            if is_meant.get(message.key) and waited >= SETTLE_SECONDS:
                self.asked.add(card.call.call_id)

    def step_asked_by(self, event, target):
        screen = self.app.screen
        key = event.key
        is_typed_over = self.typed_over is screen
        is_typing = event.is_printable and (is_typed_over or event.character not in "ajkq ")
        self.typed_over = screen if is_typing else None
        match screen, key:
            case Rewrite(), "ctrl+s":
                return CommitFiles
            case Confirm(), "enter" if screen.query_one(Menu).current.label == "Revert":
                return RevertChange
            case PreviewScreen(), "enter" if not is_typed_over:
                return Reverse
            case MergeScreen(), "enter" | "a" if not is_typed_over:
                return Merge if key == "enter" else HandOverClashes
            case JobsScreen(), "ctrl+k":
                return StopJob
        plan = self.app.tab.transcript.plan
        is_on_plan = getattr(target, "cursor", None) is plan
        return ACCEPTED if plan and (key == "ctrl+y" or (key == "y" and is_on_plan)) else None

    def count(self, command):
        step = command.text if isinstance(command, Prompt) else type(command)
        if step in (ACCEPTED, CommitFiles, HandOverClashes, Merge, Reverse, RevertChange, StopJob):
            if step not in self.wanted:
                self.unwanted.append(command)
            # One job may be told twice to stop.
            self.wanted -= {step} - {StopJob}

    def check(self, commands):
        assert not self.unwanted
        started = {event.call_id for event in of_type(self.seen, events.ToolStartEvent)}
        requests = of_type(self.seen, events.ApprovalRequestEvent)
        questions = {event.call_id for event in requests if not event.question}
        results = of_type(self.seen, events.ToolResultEvent)
        answers = {each.call_id for each in results if each.tool_name == "ask" and each.success}
        assert answers <= self.answered
        by_mode = {result.call_id for result in results if result.allowed_by.endswith(" mode")}
        assert started & questions <= self.asked | by_mode
        calls = [c for c in of_type(self.seen, events.ToolCallEvent) if c.call_id in started]
        assert made_files() <= {call.arguments.get("path") for call in calls}
        assert len(commands) <= sum(call.tool_name == "bash" for call in calls)


class WatchedHub(Hub):
    def __init__(self, options, watch):
        super().__init__(options)
        self.watch = watch

    async def send(self, command):
        self.watch(command)
        return await super().send(command)


def made_files():
    return {str(path) for path in Path("made").glob("*.py")}


class Rig:
    """Gives a monkey's inputs to apps in this process, under a witness's eye."""

    def __init__(self, monkey):
        fence()
        self.monkey = monkey
        self.witness = Witness()
        self.faults = []
        self.parser = PasteSafeParser()
        asyncio.get_running_loop().set_exception_handler(lambda _, fault: self.faults.append(fault))

    @contextlib.asynccontextmanager
    async def running(self):
        options = SessionOptions(Path.cwd(), attended_mode=Mode.NORMAL)
        app = app_on(WatchedHub(options, self.witness.count), options)
        self.witness.app = app
        app.hub.observers.append(self.witness.hear)
        async with app.run_test(size=self.monkey.size, message_hook=self.witness.watch):
            await until(lambda: app.tab.id)
            yield app
            app.exit()
            await until(lambda: not app.is_running)

    async def use(self, app, gesture):
        if isinstance(gesture, tuple):
            self.monkey.size = gesture
            app._driver._size = gesture
            app.post_message(inputs.Resize(Size(*gesture), Size(*gesture)))
            return
        witness = self.witness
        for text in gesture:
            if text in (LOOK, PAUSE):
                is_long = text == PAUSE and app.tab.transcript.waiting
                await asyncio.sleep(SETTLE_SECONDS + 0.05 if is_long else 0.1)
                continue
            for message in self.parser.feed(text.replace("\udcff", "\ufffd")):
                is_key = isinstance(message, inputs.Key)
                if is_key and "left_" not in message.key and message.key not in SCROLLING_KEYS:
                    witness.key_times = [*witness.key_times[-200:], message.time]
                app._driver.process_message(message)
        if self.monkey.random.random() < 0.7:  # the others come in a burst
            await asyncio.sleep(0.005)
            await until(lambda: app.key_order.waiting.empty() or not app.is_running)
        assert not self.faults

    async def go_to(self, app, name):
        """Lead a new session to a scene, and fail if it does not get there."""
        scene = SCENES[name]
        await self.use(app, (80, 24))
        await app.tab_controller.open(NewSession(worktree=scene.in_worktree))
        await app.hub.send(Configure(app.tab.id, mode=scene.mode))
        for rule in await app.hub.send(ListRules(app.tab.id)):  # Calls are to ask again.
            await app.hub.send(RemoveRule(app.tab.id, rule))
        if scene.reply:
            await app.frontend.prompt(f"scene: {name}")
            await until(lambda: app.tab.transcript.box or (app.tab.title and not app.tab.activity))
        for step in scene.way:
            if callable(step):
                try:
                    await until(partial(step, app))
                except TimeoutError:
                    rows = (strip.text for strip in app.screen._compositor.render_strips())
                    pytest.fail("\n".join([f"It did not get to {name}:", *rows]))
            elif isinstance(step, str):
                await self.use(app, [SELECT_ALL, paste(step), ENTER])
            else:
                await self.use(app, step)

    async def come_back(self, app):
        """Press Esc until no dialog is open, or on its way."""
        async with asyncio.timeout(60):
            while await self.catch_up(app):
                if app.screen is not app.workbench:
                    await self.use(app, [ESC])
                elif not any(worker.name == "guarded" for worker in app.workers):
                    return

    async def catch_up(self, app):
        """Wait until all keys have taken effect, and return whether the app still runs."""
        last = inputs.Key("f20", None)
        app._driver.process_message(last)
        await until(lambda: last.is_forwarded or app.return_code is not None)
        return app.return_code is None


def play_scenes(server):
    """Give each scene its reply and then a short one. Anything later gets a random reply."""
    numbers = itertools.count(10**6)

    def next_reply(body):
        history = list(turns(body))
        names = [name for name in SCENES if ("user", f"scene: {name}") in history]
        if not names or ("assistant", "Done.") in history:
            return server.script.pop(0)
        if any(role in ("assistant", "call") for role, _ in history):
            return Reply("Done.")
        return SCENES[names[0]].reply(next(numbers))

    server.next_reply = next_reply


async def test_on_each_screen(commands_run, server, home):
    with (home / ".yoker.toml").open("a") as config:
        config.write("[ui]\nvim = true\n")
    play_scenes(server)
    monkey = Monkey(Random(SEED), [], [])
    rig = Rig(monkey)
    for _ in range(SCALE):
        names = monkey.random.sample(list(SCENES), len(SCENES) if SCALE > 1 else 2)
        while names:  # the monkey may quit
            async with rig.running() as app:
                while names and app.return_code is None:
                    await rig.go_to(app, name := names.pop())
                    left = INPUTS_IN_A_SCENE
                    while left > 0:
                        await rig.use(app, gesture := monkey.fumble(SCENES[name].gestures))
                        left -= len(gesture)
                    await rig.come_back(app)
    rig.witness.check(commands_run())


async def test_anywhere(commands_run):
    hasty = [["y"], ["a"], [CTRL_Y], [TAB, "y"], [*"yes", ENTER], ["x", CTRL_Y]]
    careful = [[PAUSE, CTRL_Y], [PAUSE, TAB, "y"], [PAUSE, TAB, "a", ENTER], [PAUSE, "y"]]
    careful += [[PAUSE, TAB, ENTER, "y"], [PAUSE, CTRL_Y, PAUSE, CTRL_Y], [PAUSE, TAB, "1"]]
    monkey = Monkey(Random(SEED), command_names(), hasty + careful * 2)
    rig = Rig(monkey)
    left = INPUTS - SCALE * len(SCENES) * INPUTS_IN_A_SCENE
    while left > 0:  # the monkey may quit
        async with rig.running() as app:
            if not of_type(rig.witness.seen, events.ApprovalRequestEvent):
                await rig.use(app, [*"go", ENTER])
                await until(lambda app=app: app.tab.transcript.waiting)
            while left > 0 and app.is_running:
                await rig.use(app, gesture := monkey.gesture())
                left -= len(gesture)
    rig.witness.check(commands_run())


def test_as_bytes_in_a_terminal(commands_run, home):
    """This monkey never asks: it has no `y` or `a`, and no pause before Ctrl+Y."""
    monkey = Monkey(
        Random(SEED + 1), command_names(), [["x", CTRL_Y], [paste("y")], [TAB, paste("y\ra\r")]]
    )
    prelude = f"import sys; sys.path.append({str(TESTS)!r})\n"
    prelude += "from support.monkey import fence; fence()"
    left = INPUTS
    while left > 0:
        with in_terminal("--permission", "normal", prelude=prelude) as terminal:
            terminal.send("go\r")
            terminal.until("waiting for you") if left == INPUTS else None
            caught_up_at = left
            while left > 0 and terminal.process.poll() is None:
                # On a busy machine the app would fall thousands of keys behind.
                if caught_up_at - left > MAX_INPUTS_AHEAD:
                    caught_up_at = left
                    terminal.resize(120, 40)
                    answers_still(terminal)
                    terminal.send(SELECT_ALL + "\x7f")
                    terminal.resize(*monkey.size)
                gesture = monkey.gesture()
                drawn = len(terminal.chunks)
                left -= len(gesture)
                if isinstance(gesture, tuple):
                    terminal.resize(*gesture)
                else:
                    before, looks, after = "".join(gesture).partition(LOOK)
                    terminal.send(before)
                    time.sleep(0.15 * bool(looks))
                    terminal.send(after)
                patience = time.monotonic() + 0.03  # not every input changes the screen
                while len(terminal.chunks) == drawn and time.monotonic() < patience:
                    time.sleep(0.002)
            terminal.resize(120, 40)
            answers_still(terminal)
            terminal.process.terminate()
            assert terminal.ends_restored() == 0, terminal.output.rpartition("?1049l")[2]
            assert "Traceback" not in terminal.output

    logs = [path for path in (home / ".yoker").rglob("*.jsonl") if path.name != "history.jsonl"]
    entries = [entry for path in logs for entry in path.read_text().splitlines()]
    assert not [entry for entry in entries if '"allowed_by":"you"' in entry and "own_" not in entry]
    by_mode = "".join(e for e in entries if re.search('"allowed_by":"(edits|auto|yolo) mode"', e))
    assert all(path in by_mode for path in made_files())
    assert "yolo" in by_mode or not any("make-it" in command for command in commands_run())

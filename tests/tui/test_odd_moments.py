"""Input and events that come at an awkward time, or in an awkward place."""

import asyncio
import json
import time
from pathlib import Path
from random import Random

from textual import events

from support.agents import calling, until
from support.app import User, app_on, using
from support.daemon import running, tunnel
from support.fake_model import FakeModel
from support.monkey import paste
from yoker.errors import ProviderError
from yoker.hub.options import SessionOptions
from yoker.providers import MockReply
from yoker.providers.local.model_files import HubName
from yoker_tui.controllers.approvals import SETTLE_SECONDS
from yoker_tui.terminal.keys import PasteSafeParser

MKDIR = calling("mkdir", path="a")


def test_a_paste_is_whole_wherever_the_reads_are_cut():
    random = Random(1)
    for _ in range(200):
        text = "".join(random.choices(["a", "\r", "\x1b", "\x1b[201", "東"], k=random.randrange(9)))
        parser = PasteSafeParser()
        rest = paste(text).removeprefix("\x1b[200~") + "x"
        got = []
        got += parser.feed("\x1b[200~")
        while rest:
            cut = random.randint(1, 8)
            got += parser.feed(rest[:cut])
            rest = rest[cut:]
        assert (len(got), got[0].text, got[1].key) == (2, text, "x")


async def test_the_cursor_leaves_a_message_that_goes_back_into_the_draft():
    fails = asyncio.Event()
    async with using(MockReply(hold=fails, error=ProviderError("It is too big."))) as user:
        await user.sends("go on")
        await user.answers("Esc stop", "tab")
        await user.sees("r retry")
        fails.set()
        await user.sees("It is too big.")
        await user.is_idle()
        await user.press("e")
        assert user.draft == "go one"


async def test_a_stall_of_the_app_is_no_pause_of_the_user(project):
    async with using(MKDIR) as user:
        await user.sends("go")
        await user.sees("waiting for you")
        await user.pauses()
        typed = events.Key("x", "x")
        allow = events.Key("ctrl+y", None)
        user.app.post_message(typed)
        await until(lambda: user.draft == "x")
        time.sleep(SETTLE_SECONDS)
        user.app.post_message(allow)
        await user.sees("Too quick to count")
    assert not (project / "a").exists()


async def test_ctrl_y_right_after_a_change_of_tab():
    async with using(MKDIR) as user:
        await user.sends("go")
        await user.answers("waiting for you", "ctrl+n")
        await user.sees("^L needs you")
        user.app.tab_controller.switch(user.app.tabs.all[0])
        await user.app.approvals.allow_from_the_draft()  # before the next frame
        await user.sees("^Y allow · Tab more")


async def test_a_paste_reaches_the_draft_wherever_the_focus_is():
    async with using("Hello.") as user:
        await user.sends("hi")
        await user.answers("Hello.", "tab")
        for before in (None, events.AppBlur(), events.MouseDown(None, 500, 0, 0, 0, 1, 0, 0, 0)):
            draft = user.draft
            if before:
                user.app.post_message(before)
                await until(lambda: user.app.focused is None)
            user.app.post_message(events.Paste("x"))
            await until(lambda draft=draft: user.draft == f"{draft}x")


async def test_a_dialog_outlives_a_terminal_of_one_cell():
    async with using() as user:
        await user.press("ctrl+p")
        await user.pilot.resize_terminal(1, 1)
        await user.pilot.resize_terminal(7, 5)
        await user.pilot.resize_terminal(80, 12)
        assert "/help" in await user.sees("1 of ")


async def test_ctrl_c_stops_a_turn_after_a_search():
    async with using(MockReply("Ships", hold=asyncio.Event())) as user:
        await user.sends("go")
        await user.answers("Ships", "ctrl+f", *"ship", "escape", "ctrl+c")
        await user.sees("Stopped.")


async def test_a_card_is_stacked_again_after_a_wide_diff():
    edit = calling("update", path="README.md", old_string="ships", new_string="boats")
    async with using(edit, size=(130, 30)) as user:
        await user.sends("go")
        await user.answers("waiting for you", "tab", "enter")
        await user.answers("s stacked", "escape")
        assert (await user.sees("Enter zoom")).count("# Lighthouse") == 1


async def test_the_browser_follows_a_hidden_session_and_the_footer_names_its_news():
    hold = asyncio.Event()
    async with using(MockReply("First", hold=hold, calls=[("list", {})]), "Second") as user:
        await user.sends("go")
        await user.answers("First", "ctrl+n")
        await user.answers("2 new", "ctrl+s")
        await user.sees("● open")
        await user.sees("First")
        await user.press(*"go")
        await user.sees("2 new", gone=True)
        assert "Stopped" not in await user.sees("First")
        hold.set()
        await user.sees("Second")
        await user.answers("✓ open", "escape")
        assert "needs you" not in await user.sees("^L see reply")


async def test_a_card_offers_no_keys_while_the_daemon_is_away():
    session_options = SessionOptions(Path.cwd())
    async with (
        running(MKDIR) as daemon,
        tunnel(daemon.url) as way,
        app_on(way.hub(session_options), session_options).run_test(size=(100, 30)) as pilot,
    ):
        user = User(pilot)
        await user.is_idle()
        await user.sends("go")
        await user.sees("^Y allow")
        way.cut()
        await user.sees("the daemon is away")
        assert "^Y" not in await user.sees("reconnecting ·")
        await user.answers("the daemon is away", "ctrl+s")
        await user.answers("Not sent", "escape")
        way.target = daemon.url
        await user.sees("^Y allow · Tab more")


async def test_the_engines_model_is_downloaded_only_after_a_yes(home, tmp_path, monkeypatch):
    (tmp_path / "stubs/xllamacpp").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "stubs")
    default = HubName.parse("default")
    weights = "weights"
    repo = default.repo
    file = default.file
    with FakeModel() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        listing = {"siblings": [{"rfilename": file, "size": len(json.dumps(weights))}]}
        hub.pages[f"/api/models/{repo}?blobs=true"] = 200, listing
        hub.pages[f"/{repo}/resolve/main/{file}"] = 200, weights
        async with using(provider=None, ready="Set up a model") as user:
            await user.answers("found no model", "enter")
            await user.answers("GB, into ~/.yoker/models", "enter")
            await user.sees("Set up a model")
            assert not list(home.rglob("*.gguf*"))
            await user.answers("Set up a model", "enter")
            await user.answers(f"{repo}/{file}", "down", "enter")
            await until(lambda: list(home.rglob(file)))
            await user.sees("Set up a model")  # since these bytes are no model


async def test_a_failed_command_does_not_swallow_the_next_words():
    async with using() as user:
        composer = user.app.workbench.composer
        composer.insert("/export")
        composer.handle("enter")
        composer.insert("next words")
        await user.sees("not on disk")
        await user.pilot.pause()
        assert user.draft == "next words"


async def test_undoing_a_paste_that_had_a_scroll_bar():
    async with using() as user:
        user.app.post_message(events.Paste("line\n" * 11))
        await user.sees("line")
        await user.pilot.pause()
        await user.press("ctrl+underscore", "x")
        assert user.draft == "x"


async def test_a_card_that_was_never_in_sight_needs_its_moment_on_the_whole_screen_too(project):
    hold = asyncio.Event()
    write = MockReply("Line.\n\n" * 60, calls=[("write", {"path": "a", "content": "x"})], hold=hold)
    async with using(write) as user:
        await user.sends("go")
        await until(lambda: user.screen.count("Line.") > 10 and "› go" not in user.screen)
        await user.press("ctrl+home")
        await user.sees("^End latest")
        hold.set()
        await user.sees("waiting for you")
        await user.pauses()
        app = user.app
        early = events.Key("y", "y")
        app.attempt(lambda: app.approvals.answer(app.tab.transcript.waiting, "enter"))
        await user.sees("take/leave")
        app.post_message(early)
        await user.pilot.pause()
        await user.press("n")
        await user.answers("Deny this call", "enter")
        await user.sees("denied")
    assert not (project / "a").exists()


async def test_a_huge_text_comes_back_folded():
    text = "word\n" * 100_000
    async with using("Read.") as user:
        user.app.post_message(events.Paste(text))
        await user.answers("100,000 lines", "ctrl+c", "up")
        assert user.draft.startswith("[paste 2: 100,000 lines")
        assert user.app.workbench.composer.full_text == text

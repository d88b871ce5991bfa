"""The model's questions, its list of steps, and the card of a finished plan."""

import re
from pathlib import Path

import pytest
from textual import events

from support.agents import calling
from support.app import User, app_on, using
from support.daemon import running
from yoker.hub.commands import ResumeSession
from yoker.hub.options import SessionOptions
from yoker.providers import MockReply
from yoker.settings import Mode

ASK = calling("ask", question="Which [/b] database?", choices=["SQLite", "Postgres"])
PLAN = "# Plan\n\n1. Write a.txt\n2. Check it"
WRITE = calling("write", path="a.txt", content="x\n")


def last_told(user):
    return [m.content for m in user.provider.requests[-1].messages if not m.note][-1]


def in_a_burst(user, *keys):
    for key in keys:
        user.app.post_message(events.Key(key, key if len(key) == 1 else None))


async def test_a_question_is_answered_by_digit_arrows_words_or_not_at_all():
    answers = {
        ("2",): "answered: Postgres",
        ("down", "up", "enter"): "answered: SQLite",
        ("up", "enter", *"Both", "enter"): "answered: Both",
        ("s",): "gave no answer",
    }
    script = [reply for n in range(len(answers)) for reply in (ASK, f"Done {n}.")]
    async with using(*script, size=(80, 24)) as user:
        for number, (keys, told) in enumerate(answers.items()):
            await user.sends("go")
            assert "2  Postgres" in await user.sees("Tab answer")
            await user.pauses()
            await user.press("tab", *keys)
            await user.sees(f"Done {number}.")
            await user.is_idle()
            assert told in last_told(user)
        assert "→ Both" in user.screen


async def test_typing_answers_no_question():
    async with using(ASK, "Done.") as user:
        await user.sends("go")
        await user.sees("Tab answer")
        await user.pauses()
        in_a_burst(user, "1", "tab", "2", "enter", "s")
        await user.sees("Too quick")
        await user.press("x")
        await user.pauses()
        await user.press("ctrl+y")
        await user.sees("▶ 1  SQLite")
        assert (user.draft, len(user.provider.requests)) == ("1x", 1)


@pytest.mark.parametrize(
    "plan", [PLAN, PLAN.removeprefix("# Plan\n\n"), calling("ExitPlanMode", plan="Write a.txt")]
)
async def test_a_plan_outlasts_a_quit_and_starts_in_the_mode_before(project, plan):
    async with using("Hello.", "It is a shop.\n\n1. It sells\n2. Adding is fast", plan) as user:
        await user.sends("/mode edits")
        await user.sends("hi")
        await user.sees("Hello.")
        await user.sends("/mode plan")
        await user.sends("what is it?")
        await user.sees("It is a shop.")
        await user.is_idle()
        assert "╭" not in user.screen
        await user.sends("plan it")
        assert "Write a.txt" in await user.sees("starts in edits mode")
        session = user.app.session.id
    async with using(WRITE, "Done.", first=ResumeSession(session), ready="^Y accept") as user:
        await user.sees("starts in edits mode")
        await user.pauses()
        await user.press("ctrl+y")
        assert "╭" not in await user.sees("Done.")
        assert (project / "a.txt").exists()
        assert user.app.tab.settings.mode == "edits"


async def test_a_plan_is_sent_back_then_edited_and_accepted():
    async with using(PLAN, PLAN.replace("Check", "Test"), "Done.", size=(80, 24)) as user:
        await user.sends("/mode plan")
        await user.sends("go")
        await user.sees("^Y accept")
        await user.pauses()
        in_a_burst(user, "x", "tab", "y")
        await user.sees("Too quick")
        await user.pauses()
        await user.press("n")
        await user.answers("Send the plan back", *"test", "enter")
        await user.sees("Test it")
        await user.sees("^Y accept")
        assert (last_told(user), user.app.tab.settings.mode) == ("test", "plan")
        await user.press("tab", "e")
        await user.answers("as it should be", "down", "end", *"Go slow", "ctrl+s")
        await user.sees("edited · starts in normal mode")
        await user.pauses()
        await user.press("y")
        await user.sees("Done.")
        assert last_told(user).endswith("# Plan\nGo slow\n1. Write a.txt\n2. Test it")


@pytest.mark.parametrize(("ceiling", "offer"), [("edits", "in edits mode"), ("plan", "only plans")])
async def test_a_plan_starts_within_the_daemons_ceiling(ceiling, offer):
    options = SessionOptions(Path.cwd(), mode=Mode.PLAN)
    async with (
        running(PLAN, "Done.", ceiling=Mode(ceiling), attended_mode=Mode.AUTO) as daemon,
        app_on(daemon.hub(options), options).run_test() as pilot,
    ):
        user = User(pilot)
        await user.is_idle()
        await user.sends("go")
        await user.sees(offer)
        await user.pauses()
        await user.press("ctrl+y")
        await user.sees("rules out auto mode" if ceiling == "plan" else "Done.")
        assert ("╭" in user.screen, user.app.tab.settings.mode) == (ceiling == "plan", ceiling)


def steps(*statuses):
    texts = ("Find the callers", "Rename them")
    return "todo", {
        "items": [{"text": t, "status": s} for t, s in zip(texts, statuses, strict=True)]
    }


async def test_a_new_list_of_steps_shows_whole_and_progress_is_one_line():
    script = [
        MockReply(calls=[steps(*both)]) for both in (("active", "pending"), ("done", "active"))
    ]
    async with using(*script, "Done.") as user:
        await user.sends("go")
        screen = await user.sees("Done.")
        assert screen.count("Find the callers") == 1
        assert "  ● Find the callers\n   ○ Rename them\n\n ✓ todo    next: Rename them" in screen


async def test_the_side_panel_has_the_work_as_it_stands_and_a_narrow_window_one_line(project):
    (project / "a.txt").write_text("old words\n")
    edit = ("update", {"path": "a.txt", "old_string": "old", "new_string": "new"})
    first = MockReply(thinking="Three files call it.", calls=[steps("done", "active"), edit])
    async with using(first, "Done.", size=(200, 30)) as user:
        await user.sends("go")
        assert re.search("old words +│ +1 \\+ new words", await user.sees("^Y allow"))
        assert "│ Three files call it." in await user.sees("│ ● Rename them")
        await user.pauses()
        await user.press("ctrl+y")
        await user.is_idle()
        assert "│ Three files" not in await user.sees("│ a.txt")
        await user.sends("/undo")
        await user.answers("Undo the file changes", "enter")
        await user.sees("nothing")
        await user.sends("/pane side")
        await user.sees("Changed", gone=True)
        await user.sends("/pane side")
        await user.pilot.resize_terminal(120, 12)
        assert "Changed" not in await user.sees("Plan · 1 of 2 done  ● Rename them")
        assert "▐" not in user.screen
        await user.press("ctrl+home")
        await user.sees("▐")
        assert user.where("▐")[1] == 1


async def test_each_turn_keeps_its_counts_and_says_when_it_is_undone(project):
    second = calling("write", path="b.txt", content="1\n2\n")
    async with using(PLAN, WRITE, "One.", second, "Two.", size=(100, 60)) as user:
        await user.sends("/mode edits")
        await user.sends("/mode plan")
        await user.sends("make a file")
        await user.sees("^Y accept")
        await user.pauses()
        await user.press("ctrl+y")
        await user.sees("1 file, +1 · ^X review")
        await user.is_idle()
        await user.sends("and another")
        await user.sees("1 file, +2 · ^X review")
        await user.is_idle()
        await user.sends("/undo")
        await user.answers("“and another”", "enter")
        assert "1 file, +1 · ^X review" in await user.sees("1 file, +2 · undone")
        session = user.app.session.id
    async with using(first=ResumeSession(session), size=(100, 60)) as user:
        assert "1 file, +1 · ^X review" in await user.sees("1 file, +2 · undone")
        await user.sends("/undo")
        await user.answers("“make a file”", "enter")
        assert "^X review" not in await user.sees("1 file, +1 · undone")
        await user.is_idle()
        await user.sends("/redo")
        await user.answers("Take back the last undo", "enter")
        await user.sees("1 file, +1 · ^X review")

import asyncio

import pytest
from textual import events

from support.agents import calling, refusing_address, until
from support.app import using
from yoker.providers import MockReply

EDIT = calling("update", path="README.md", old_string="ships", new_string="cars")
NUMBERED = "".join(f"- row {n}.\n" for n in range(100))


def asked(user):
    return [m.content for m in user.provider.requests[-1].messages if m.role == "user"]


async def test_markup_shows_as_typed_in_replies_cards_titles_and_errors():
    async with using(calling("read", path="ls [/srv]"), "list[int] [INFO] x [i") as user:
        await user.sends("[/b] [$x]")
        screen = await user.sees("list[int] [INFO] x [i")
        assert screen.count("[/b] [$x]") == 2
        assert "read    ls [/srv]" in screen
        await user.sends("/think [/i]")
        await user.sees("'[/i]' is not a choice")
        await user.press("ctrl+s")
        await user.sees("› [/b] [$x]")


def rows_without_scroll_mark(user):
    return [row.rstrip("▐ ") for row in user.screen.split("\n")[:-1]]


async def test_the_view_stays_while_a_reply_streams_and_follows_at_the_end():
    go_on = asyncio.Event()
    first = MockReply(NUMBERED, hold=go_on, calls=[("list", {})])
    async with using(first, "The end.") as user:
        await user.sends("go")
        await user.sees("row 99.")
        await user.press("pageup", "pageup")
        await user.sees("^End latest")
        before = rows_without_scroll_mark(user)
        go_on.set()
        await user.is_idle()
        assert rows_without_scroll_mark(user) == before
        await user.pilot.resize_terminal(70, 30)
        await user.pilot.pause()
        assert rows_without_scroll_mark(user)[1] == before[1]
        await user.press("pagedown", "pagedown", "pagedown")
        await user.sees("The end.")


async def test_a_big_paste_is_one_editable_draft():
    text = "".join(f"東京 😀 {n}\r\n" for n in range(3000))
    async with using("ok") as user:
        user.app.post_message(events.Paste(text))
        await user.sees("[paste 1: 3,000 lines")
        await user.press("tab")
        await user.sees("2999")
        await user.press("backspace", "!")
        assert not user.provider.requests
        await user.press("enter")
        await user.sees("2,990 more lines")
        await user.is_idle()
        assert asked(user) == [text.replace("\r", "")[:-1] + "!"]


async def test_typing_approves_nothing(project):
    async with using(EDIT, "Next.") as user:
        await user.sends("go")
        await user.sees("waiting for you")
        await user.pauses()
        await user.sends("yes and then")
        await user.sees("queued 1  yes and then")
        for key in ("y", "ctrl+y"):  # in one burst, as a slip of the finger
            user.app.post_message(events.Key(key, key if key == "y" else None))
        await user.sees("Too quick")
        assert "ships" in (project / "README.md").read_text()
        await user.pauses()
        for key in ("left_control", "ctrl+y"):  # as the kitty protocol reports Ctrl+Y
            user.app.post_message(events.Key(key, None))
        await user.sees("Next.")
        assert "cars" in (project / "README.md").read_text()
        assert (asked(user), user.draft) == (["go", "yes and then"], "y")


async def test_a_card_that_is_out_of_sight_is_shown_before_it_can_be_allowed(project):
    go_on = asyncio.Event()
    async with using(MockReply(NUMBERED, hold=go_on, calls=EDIT.calls), "ok") as user:
        await user.sends("go")
        await user.sees("row 99.")
        await user.press("ctrl+home")
        go_on.set()
        await user.sees("waiting for you")
        await user.pauses()
        await user.press("ctrl+y")
        await user.sees("It counts cars.")
        assert "ships" in (project / "README.md").read_text()


async def test_denying_with_a_reason_then_allowing_from_the_card(project):
    async with using(EDIT, EDIT, "Done.") as user:
        await user.sends("go")
        await user.sees("waiting for you")
        await user.press("tab", "n")
        await user.sees("Deny this call")
        await user.sends("Not yet")
        await user.sees("The user said no. Not yet")
        await user.sees("^Y allow · Tab")
        await user.pauses()
        await user.press("tab", "y")
        await user.sees("Done.")
        assert "cars" in (project / "README.md").read_text()


async def test_escape_stops_a_waiting_call_and_the_queue_is_kept():
    async with using(EDIT) as user:
        await user.sends("go")
        await user.sees("waiting for you")
        await user.sends("later")
        await user.press("escape")
        assert "cancelled · +1 −1" in await user.sees("Stopped.")
        await user.sees("Enter send")
        await user.press("up")
        await until(lambda: user.draft == "later")
        await user.sees("queued", gone=True)


async def test_ctrl_c_copies_else_stops_else_clears():
    text = "First " + "word " * 40 + "last\n\n```\n  indented\n```"
    async with using(MockReply(text, hold=asyncio.Event())) as user:
        await user.sends("go")
        await user.sees("indented")
        await user.press(*"draft")
        x, y = user.where("indented")
        await user.pilot.mouse_down(offset=user.where("First"))
        await user.pilot.hover(offset=(x + 20, y))
        await user.pilot.mouse_up(offset=(x + 20, y))
        await user.press("ctrl+c")
        assert await user.copied() == "First " + "word " * 40 + "last\n\n  indented"
        await user.press("ctrl+c")
        await user.sees("Stopped.")
        assert user.draft == "draft"
        await user.is_idle()
        await user.press("ctrl+c")
        await until(lambda: user.draft == "")
        await user.press("up")
        assert user.draft == "draft"


async def test_clicks_unfold_a_card_and_place_the_cursor():
    async with using(calling("read", path="README.md"), "Done.") as user:
        await user.sends("go")
        await user.sees("Done.")
        await user.pilot.click(offset=user.where("README.md"))
        await user.sees("It counts ships.")
        await user.press(*"ac")
        x, y = user.where("› ac")
        await user.pilot.click(offset=(x + 3, y))
        await user.press("b")
        assert user.draft == "abc"


async def test_history_outlives_the_app_and_can_be_searched():
    async with using("1", "2") as user:
        await user.press(*"apple", "ctrl+j", *"pie", "enter")
        await user.is_idle()
        await user.sends("banana")
    async with using() as user:
        await user.press(*"new", "up", "up")
        assert user.draft == "apple\npie"
        await user.press("down", "down")
        assert user.draft == "new"
        await user.press("ctrl+r")
        await user.sees("Earlier messages")
        await user.sends("pie")
        await until(lambda: user.draft == "apple\npie")


async def test_the_slash_list_and_the_palette_offer_the_same_commands():
    async with using("ok") as user:
        await user.press(*"/se")
        assert "Ctrl+S" in await user.sees("Search and resume sessions")
        await user.press("ctrl+u", *"/thi", "tab", *"off", "enter")
        await user.sees("think off")
        await user.press("ctrl+p")
        await user.sees("Search and resume sessions")
        await user.sends("list the tools")
        await user.sees("Edit a file")
        await user.sends("/hepl")
        await user.sees("Did you mean /help?")
        await until(lambda: user.draft == "/hepl")
        await user.press("ctrl+u")
        await user.sends("/etc/hosts is odd")
        await user.sees(" ok")
        assert asked(user) == ["/etc/hosts is odd"]
        assert not user.provider.requests[0].think


async def test_other_agents_names_for_commands_work():
    async with using("Hello there.") as user:
        await user.sends("hi")
        await user.sees("Hello there.")
        await user.sends("/clear")
        await user.sees("Hello there.", gone=True)
        await user.sends("/themes")
        await user.answers("harbor", "escape")
        await user.sends("/resume")
        await user.answers("Hello there.", "escape")
        await user.sends("/exit")
        await until(lambda: user.app.return_code == 0)


async def test_shift_tab_cycles_the_mode_and_the_theme_is_remembered():
    async with using() as user:
        for mode in ("edits", "auto", "plan", "normal"):
            await user.press("shift+tab")
            await user.sees(f" {mode} · no sandbox · mock")
        await user.sends("/theme light")
        await until(lambda: user.app.theme == "light")
    async with using() as user:
        assert user.app.theme == "light"


async def test_the_thinking_pane_holds_no_stale_thought_and_stays_closed_when_closed():
    holds = [asyncio.Event() for _ in range(3)]
    script = [
        MockReply("One.", "Pondering", [("list", {})], hold=holds[0]),
        MockReply("Two.", hold=holds[1]),
        MockReply("Three.", "Musing", hold=holds[2]),
    ]
    async with using(*script) as user:
        await user.sends("a")
        await user.sees("│ Pondering")
        holds[0].set()
        await user.sees("Two.")
        await user.sees("│ Pondering", gone=True)
        holds[1].set()
        await user.is_idle()
        await user.press("ctrl+t")
        await user.sends("b")
        assert "│ Musing" not in await user.sees("Thought  Musing")
        await user.press("ctrl+t")
        await user.sees("│ Musing")


async def test_the_browser_filters_previews_and_resumes():
    async with using("Red.", "Yellow.", "Still red.") as user:
        for prompt, answer in (("apples?", "Red."), ("bananas?", "Yellow.")):
            await user.sends(prompt)
            await user.sees(answer)
            await user.is_idle()
            await user.press("ctrl+n")
            await user.sees(answer, gone=True)
        await user.press("ctrl+s")
        await user.sees("Yellow.")
        await user.press(*"app")
        assert "bananas" not in await user.sees("Red.")
        await user.press("enter")
        await user.is_idle()
        await user.sees("Red.")
        await user.sends("sure?")
        await user.sees("Still red.")
        assert asked(user) == ["apples?", "sure?"]


async def test_quitting_asks_while_a_turn_runs(attached):
    if attached:
        pytest.skip("an attached app leaves the turn running")
    async with using(MockReply("Busy", hold=asyncio.Event())) as user:
        await user.sends("go")
        await user.sees("Busy")
        await user.press("ctrl+d")
        await user.sees("Stop and quit")
        await user.press("enter")
        await user.sees("working")
        await user.press("ctrl+d")
        await user.sees("Stop and quit")
        await user.press("down", "enter")
        await until(lambda: user.app.return_code == 0)


async def test_with_no_server_the_draft_is_kept(monkeypatch):
    with refusing_address() as url:
        monkeypatch.setenv("OLLAMA_HOST", url)
        async with using(provider=None, model="any") as user:
            await user.sees("ollama serve")
            await user.sends("my long question")
            await until(lambda: user.draft == "my long question")


async def test_with_an_unwritable_folder_the_draft_is_kept(home):
    async with using("Hello.") as user:
        (home / ".yoker").mkdir(exist_ok=True)
        (home / ".yoker/workspaces").write_text("in the way")
        await user.sends("hi")
        await user.sees("Cannot save the session")
        await until(lambda: user.draft == "hi")
        (home / ".yoker/workspaces").unlink()
        await user.press("enter")
        await user.sees("Hello.")
        assert asked(user) == ["hi"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("/model nope", "no model 'nope'"), ("/sessions nope", "no session nope"), ("/new ", "TOML")],
)
async def test_a_failed_command_keeps_the_session(server, project, line, complaint):
    async with using(provider=None) as user:
        await user.sends("a")
        await user.sees("FAKE-REPLY 1")
        (project / "yoker.toml").write_text("[broken")
        await user.sends(line)
        await user.sees(complaint)
        await until(lambda: user.draft == line)
        await user.press("ctrl+u")
        await user.sends("b")
        await user.sees("FAKE-REPLY 2")


async def test_trust_shows_the_settings_in_full_and_then_applies_them(project):
    (project / "yoker.toml").write_text('permissions.mode = "yolo"')
    async with using() as user:
        assert " normal " in await user.sees("not trusted")
        await user.sends("/trust")
        await user.sees('permissions.mode = "yolo"')
        await user.press("down", "enter")
        await user.sees(" yolo · ")


async def test_trusting_a_script_that_does_not_load_keeps_the_session(project):
    (project / ".yoker").mkdir()
    (project / ".yoker/init.lua").write_text("this is not lua")
    async with using("Hello.") as user:
        await user.sends("/trust")
        await user.answers("this is not lua", "down", "enter")
        await user.sees("init.lua:1")
        await user.press("ctrl+u")
        await user.sends("hi")
        await user.sees("Hello.")

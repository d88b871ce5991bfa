"""Several sessions at once, the browser, and the comforts around the draft."""

import asyncio

from textual import events

from support.agents import calling, until
from support.app import using
from yoker.providers import MockReply


async def says(user, prompt, answer):
    await user.sends(prompt)
    await user.sees(answer)
    await user.is_idle()


async def test_tabs_keep_their_draft_and_mode_and_run_while_hidden():
    go_on = asyncio.Event()
    script = [MockReply("Slow", hold=go_on, calls=[("mkdir", {"path": "a"})]), "Quick.", "Made."]
    async with using(*script) as user:
        await user.sends("first")
        await user.sees("Slow")
        await user.press(*"kept", "ctrl+n")
        await user.sees("1 first ●")
        await user.press("shift+tab")
        await says(user, "second", "Quick.")
        go_on.set()
        await user.sees("1 first !")
        await user.answers("^L needs you", "ctrl+l")
        assert " normal " in await user.sees("waiting for you")
        assert user.draft == "kept"
        await user.pauses()
        await user.press("ctrl+y")
        await user.sees("Made.")
        await user.press("ctrl+pagedown")
        assert " edits " in await user.sees("Quick.")
        await user.press("ctrl+s")
        await user.answers("Sessions in", "1")
        await user.sees("Made.")
        await user.press("ctrl+s")
        await user.answers("Sessions in", "ctrl+s")
        await user.is_idle()
        await user.sees("Quick.")
        await user.sends("/close")
        assert "second" not in await user.sees("Made.")


async def test_a_hidden_session_that_ends_is_marked_until_it_is_read():
    go_on = asyncio.Event()
    async with using(MockReply("Slow", hold=go_on)) as user:
        await user.sends("first")
        await user.sees("Slow")
        await user.press("ctrl+n")
        await user.sees("1 first ●")
        go_on.set()
        await user.answers("1 first ✓", "ctrl+l")
        await user.sees("✓", gone=True)


async def test_the_browser_searches_what_was_said_and_looks_after_sessions(project):
    async with using("Call foo.bar() in 東京都.", "Yellow.") as user:
        await says(user, "apples", "東京都")
        await user.press("ctrl+n")
        await user.sees("東京都", gone=True)
        await says(user, "bananas", "Yellow.")
    async with using("Forked.", size=(120, 30)) as user:
        await user.press("ctrl+s")
        await user.answers("bananas", *"foo.ba")
        await user.sees("bananas", gone=True)
        await until(lambda: user.screen.count("foo.bar()") == 2)  # the match, and its preview
        await user.press("ctrl+r")
        await user.answers("Rename", "ctrl+u", *"Fruit", "enter")
        await user.answers("› Fruit", "ctrl+p")
        await user.answers("★ Fruit", "ctrl+e")
        await user.answers("Exported to", "ctrl+d")
        await user.answers("Nothing matches", "ctrl+z")
        await user.answers("★ Fruit", "ctrl+f")
        await user.is_idle()
        await says(user, "more", "Forked.")
        assert "foo.bar()" in user.screen
        assert "↳ Fruit" in user.screen
    assert any("東京都" in path.read_text() for path in project.glob("*.md"))


async def test_a_queued_message_joins_the_next_round():
    go_on = asyncio.Event()
    async with using(MockReply("Look", hold=go_on, calls=[("list", {})]), "Both.") as user:
        await user.sends("one")
        await user.sees("Look")
        await user.sends("twp")
        await user.answers("queued 1  twp", "up")
        await until(lambda: user.draft == "twp")
        await user.press("backspace", "o", "enter")
        await user.sees("queued 1  two")
        go_on.set()
        await user.sees("Both.")
        assert [m.role for m in user.provider.requests[-1].messages][-2:] == ["tool", "user"]
        assert "› two" in user.screen


async def test_at_completes_a_path_and_attaches_the_file_but_no_secret(project):
    (project / "src").mkdir()
    (project / "src/basket total.py").write_text("TOTAL = 7")
    (project / ".env").write_text("PIN=1")
    async with using("Seven.") as user:
        await user.press(*"see @bsktot")
        await user.answers("› src/basket total.py", "tab", "enter")
        await user.sees("attached: src/basket total.py")
        await user.sees("Seven.")
        assert "TOTAL = 7" in user.provider.requests[0].messages[-1].content
        await user.sends("and @.env")
        await user.sees("Cannot attach .env")
        await until(lambda: user.draft == "and @.env")


async def test_a_folded_paste_is_sent_whole_and_deleted_whole():
    text = "line\n" * 50
    async with using("ok") as user:
        for _ in range(2):
            user.app.post_message(events.Paste(text))
        await user.answers("[paste 2", "backspace", "left", *"see ", "enter")
        await user.sees(" ok")
        assert user.provider.requests[0].messages[-1].content == f"see {text}"


async def test_commands_complete_their_arguments():
    async with using() as user:
        await user.press(*"/mode pl")
        await user.answers("› plan", "tab", "enter")
        await user.sees(" plan · ")


async def test_find_reaches_far_back_and_into_folded_cards():
    filler = "".join(f"- row {n}\n" for n in range(300))
    async with using(calling("read", path="README.md"), f"Two **ships** sail.\n\n{filler}") as user:
        await says(user, "go", "row 299")
        await user.press("ctrl+f")
        await user.answers("Find ", *"ships")
        assert "2 matches" in await user.sees("Two ships sail.")
        await user.press("enter")
        await user.sees("It counts ships.")
        await user.press("escape", "x")
        await until(lambda: user.draft == "x")


async def test_find_sees_what_came_since_the_last_key_and_stops_counting_at_a_thousand():
    go_on = asyncio.Event()
    script = MockReply("Look", hold=go_on, calls=[("list", {})]), "ship " * 1001
    async with using(*script) as user:
        await user.sends("go")
        await user.answers("Look", "ctrl+f")
        await user.answers("Find ", *"shi")
        await user.sees("0 matches")
        go_on.set()
        await user.answers("1.0k out", "p")
        await user.sees("1,000+ matches")
        await user.press("x")
        await user.sees("0 matches")
        await user.press("backspace")
        await user.sees("1,000+ matches")


async def test_a_message_and_its_code_are_copied_as_their_source():
    reply = "Use **this**:\n\n```make\nall:\n\ttrue\n```\n"
    async with using(reply) as user:
        await says(user, "go", "true")
        await user.press("tab")
        await user.answers("1-9 copy code", "c")
        assert await user.copied() == reply
        await user.press("1")
        assert await user.copied() == "all:\n\ttrue\n"


async def test_an_earlier_message_is_edited_or_retried_in_a_fork():
    async with using("Red.", "Big.", "Small.", "Tiny.") as user:
        await says(user, "colour", "Red.")
        await says(user, "size", "Big.")
        await user.press("tab")
        await user.answers("1-9 copy code", "up")
        await user.answers("e edit in a fork", "e")
        await until(lambda: user.draft == "size")
        await says(user, "?", "Small.")
        assert "Big." not in user.screen
        await says(user, "/retry other", "Tiny.")
        last = user.provider.requests[-1]
        assert (last.model.name, [m.content for m in last.messages[1:]]) == (
            "other",
            ["colour", "Red.", "size?"],
        )
        await user.press("ctrl+pagedown")
        await user.sees("Big.")


async def test_keys_are_remapped_in_hints_and_help_and_bad_ones_are_named(home):
    (home / ".yoker.toml").write_text('[ui.keys]\nsessions = "Ctrl+B"\nallow = "y"\npain = "f2"')
    async with using(size=(100, 70)) as user:
        screen = await user.sees("Did you mean pane?")
        assert "^B sessions" in screen
        assert "y cannot be used" in screen
        await user.sends("/help")
        await user.answers("resume sessions (Ctrl+B)", "escape", "ctrl+b")
        await user.sees("Sessions in this folder")


async def test_a_theme_shows_while_it_is_chosen_and_escape_takes_it_back(home):
    (home / ".yoker/themes").mkdir(parents=True)
    (home / ".yoker/themes/mine.toml").write_text('[colors]\naccent = "#ff00aa"')
    async with using() as user:
        await user.sends("/theme")
        await user.answers("Type to filter", *"mine")
        await until(lambda: user.app.theme == "mine")
        await user.press("escape")
        await until(lambda: user.app.theme == "dark")

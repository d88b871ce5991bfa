"""Several jobs at once: worktrees, /merge, and the tabs that come back."""

from pathlib import Path

from support.agents import calling
from support.app import using
from support.gasp import git
from yoker.hub.commands import NewSession, ResumeSession
from yoker.hub.saved import RefreshIndex, SearchSessions
from yoker.settings import Mode


async def test_a_clash_goes_to_the_agent_and_the_merge_is_undone(project):
    git(project, "add", ".")
    git(project, "commit", "-m", "first")
    readme = project / "README.md"
    resolve = calling("bash", command="echo 'It counts all.' >README.md")
    script = [calling("bash", command="sed -i.local s/ships/boats/ README.md; rm *.local"), "Done."]
    first = NewSession(worktree=True)
    async with using(*script, resolve, "Resolved.", first=first, mode=Mode.YOLO) as user:
        await user.sends("go")
        await user.sees("Done.")
        await user.is_idle()
        readme.write_text(readme.read_text().replace("ships", "whales"))
        await user.sends("/merge")
        await user.answers("1 with a clash", "enter", "a")
        await user.sees("Resolved.")
        await user.is_idle()
        await user.sends("/merge")
        await user.answers("Enter merge", "enter")
        await user.sees("Merged README.md")
        assert readme.read_text() == "It counts all.\n"
        await user.is_idle()
        await user.sends("/undo")
        await user.answers("Take the last merge back", "enter")
        await user.sees("Took the last merge")
        assert "whales" in readme.read_text()
        await user.sends("/close")
        await user.sees("worktree is kept")


async def test_six_tabs_can_be_told_apart_and_all_come_back():
    parts = ["header", "footer", "logo", "menu", "table", "form"]
    async with using(*parts, size=(80, 24)) as user:
        for part in parts:
            await user.app.tab_controller.open(NewSession())
            await user.app.frontend.prompt(f"tweak the {part} a bit")
            await user.sees(f"the {part} a bit")
            await user.is_idle()
        user.app.tab_controller.switch(user.app.tabs.all[2])
    async with using(first=ResumeSession(), size=(80, 24), ready="the logo a bit") as user:
        bar = (await user.sees("6 …form")).partition("\n")[0]
        assert all(f"{number} …{part}" in bar for number, part in enumerate(parts, 1))
        assert "the logo a bit" in user.screen


async def test_an_error_that_a_command_printed_is_found():
    Path("out.txt").write_text("collected 3 items\nE   shop.OutOfStockError: none left\n")
    async with using(calling("bash", command="cat out.txt"), "Hm.", mode=Mode.YOLO) as user:
        await user.sends("test it")
        await user.sees("Hm.")
        while await user.app.hub.send(RefreshIndex()):
            pass
        assert await user.app.hub.send(SearchSessions("OutOfStockError"))
        assert not await user.app.hub.send(SearchSessions("collected"))


async def test_a_merge_and_an_undo_name_every_file_before_a_long_diff(project):
    git(project, "add", ".")
    git(project, "commit", "-m", "first")
    work = calling("bash", command="seq 99 >a.txt; echo z >z.txt")
    first = NewSession(worktree=True)
    async with using(work, "Done.", first=first, mode=Mode.YOLO, size=(80, 24)) as user:
        await user.sends("go")
        await user.sees("Done.")
        await user.is_idle()
        for command, keys in (("/merge", "Enter merge"), ("/undo", "Enter confirm")):
            await user.sends(command)
            assert "z.txt" in await user.sees(keys)
            await user.press(*"run all")
            await user.answers("Typing does nothing here", "enter")
            await user.sees(keys)
            await user.press("escape")
            await user.sees("Done.")

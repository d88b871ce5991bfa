"""Reviews through the hub: scopes, comments that last, reverts and commits."""

import json
import random
import subprocess

import pytest

from support.agents import calling
from support.driver import driving
from yoker import events
from yoker.approvals import ACCEPTED
from yoker.config import Mode
from yoker.errors import ContextCorruptionError, ValidationError
from yoker.hub import commands, review, saved
from yoker.review.comments import OPENING
from yoker.review.state import Comment

TEXT = "".join(f"line {number}.\n" for number in range(1, 31))
KEY = "ghp_" + "a1B2c3D4e5" * 4


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


def editing(number, path="a.txt"):
    edit = {"old_string": f"line {number}.", "new_string": f"LINE {number}."}
    return calling("update", path=path, **edit), "Done."


def session(project, *script, **options):
    return driving(project, *script, mode=Mode.YOLO, **options)


async def files_of(app, scope):
    return {file.path: file for file in (await app.send(review.GetReview, scope)).files}


async def added_lines(app, scope):
    diffs = "".join(file.diff for file in (await files_of(app, scope)).values())
    return [line[1:] for line in diffs.split("\n") if line.startswith("+")]


@pytest.fixture(autouse=True)
def committed(project):
    (project / "a.txt").write_text(TEXT)
    git("config", "user.name", "Tester")
    git("config", "user.email", "tester@example.test")
    git("add", ".")
    git("commit", "-m", "Start")


async def test_a_commands_name_becomes_words_in_a_commits_subject(project):
    async with session(project, *editing(2)) as app:
        await app.say("/fix-issue 12")
        assert (await app.send(review.DraftCommit, ("a.txt",))).message == "Fix issue 12"


async def test_an_undo_names_what_git_still_has_staged(project):
    command = "git rm -q a.txt; echo new >new.txt; git add new.txt; echo more >>README.md"
    async with session(project, calling("bash", command=command), "Done.") as app:
        await app.say("one")
        reversal = commands.Reversal("since", 0, ticked=("a.txt", "new.txt", "README.md"))
        preview = await app.send(commands.PreviewReversal, reversal)
        warning = await app.send(commands.Reverse, reversal, preview.digest)
        assert "a.txt" in warning
        assert "new.txt" in warning
        assert "README.md" not in warning
        preview = await app.send(commands.PreviewReversal, commands.Reversal("redo"))
        assert await app.send(commands.Reverse, commands.Reversal("redo"), preview.digest) == ""


async def test_each_scope_has_its_own_changes_and_each_turn_is_counted_on_resuming(project):
    async with session(project, *editing(2), *editing(14), *editing(26)) as app:
        await app.say("one")
        await app.send(review.NoteLooked, ("a.txt",), (await app.send(review.GetReview)).place)
        await app.send(review.MarkSeen, "a.txt", (await files_of(app, "turn"))["a.txt"].version)
        assert (await files_of(app, "session"))["a.txt"].is_seen
        await app.say("two")
        await app.say("three")
    (project / "Makefile").write_text("mine:\n")
    async with session(project, resume=app.info.id) as app:
        assert [end.added_lines for end in app.seen(events.TurnEndEvent)] == [1, 1, 1]
        assert not (await files_of(app, "session"))["a.txt"].is_seen
        assert await added_lines(app, "turn") == ["LINE 26."]
        assert await added_lines(app, "new") == ["LINE 14.", "LINE 26."]
        assert await added_lines(app, "session") == ["LINE 2.", "LINE 14.", "LINE 26."]
        assert (await added_lines(app, "uncommitted"))[:2] == ["mine:", "LINE 2."]


async def test_comments_outlive_a_quit_follow_a_fork_and_go_to_the_trash(project, home):
    async with session(project, *editing(2)) as app:
        await app.say("one")
        version = (await files_of(app, "turn"))["a.txt"].version
        await app.send(review.SaveComment, Comment("a.txt", "Why?", 2, 2, "+LINE 2.", version))
        for path in ("../outside", "/outside", ".env"):
            with pytest.raises(ValidationError):
                await app.send(review.SaveComment, Comment(path, "Show me", 1, 1))
    original = app.info.id
    (project / "a.txt").write_text(f"top\n{TEXT}".replace("line 2.", KEY))
    async with session(project, "Because.", resume=original) as app:
        app.info = await app.send(commands.Fork)
        await app.hub.send(commands.CloseSession(original))
        await app.hub.send(saved.DeleteSession(original))
        [placed] = (await app.send(review.GetReview)).comments
        assert placed.place == "a.txt:3"
        assert "-LINE 2.\n+" in placed.outcome and KEY not in placed.outcome
        await app.send(review.SendComments)
        await app.idle()
        assert app.told[-1].endswith("1. a.txt:3 (changed since I quoted it)\n> LINE 2.\nWhy?")
        with pytest.raises(ValidationError, match="no comment to send"):
            await app.send(review.SendComments)
    [stored] = home.glob(".yoker/workspaces/*/*/review.json")
    stored.write_text(json.dumps({"version": 2}))
    async with session(project, resume=app.info.id) as app:
        with pytest.raises(ContextCorruptionError, match="newer Yoker"):
            await app.send(review.GetReview)


async def test_a_comment_stays_on_its_lines_through_random_edits(project):
    rng = random.Random(1)
    (project / "b.txt").write_text(TEXT)
    async with session(project) as app:
        version = (await files_of(app, "uncommitted"))["b.txt"].version
        for first in range(1, 30, 3):
            await app.send(review.SaveComment, Comment("b.txt", "?", first, first + 1, "", version))
        for attempt in range(40):
            lines = TEXT.splitlines(keepends=True)
            for number in range(3):
                at = rng.randrange(len(lines))
                lines[at : at + rng.randrange(3)] = [f"{attempt} {number}\n"] * rng.randrange(3)
            (project / "b.txt").write_text("".join(lines))
            for placed in (await app.send(review.GetReview)).comments:
                was = TEXT.splitlines(keepends=True)[placed.comment.first - 1 : placed.comment.last]
                assert (lines[placed.first - 1 : placed.last] == was) == (not placed.outcome)


async def test_uncommitted_work_shows_no_secret_and_a_revert_of_it_can_be_taken_back(project):
    mine = TEXT.replace("line 2.", f"token = {KEY}").replace("line 26.", "mine")
    (project / "a.txt").write_bytes(mine.replace("\n", "\r\n").encode())
    (project / ".env").write_text("PASSWORD=dummy-one\n")
    (project / "README.md").unlink()
    (project / "link").symlink_to(".env")
    index = (project / ".git/index").read_bytes()
    async with session(project, "Noted.") as app:
        shown = await app.send(review.GetReview, "uncommitted")
        assert ".env" in shown.left_out
        assert KEY not in repr(shown) and "dummy-one" not in repr(shown)
        files = {file.path: file for file in shown.files}
        await app.send(review.RevertChange, "uncommitted", "a.txt", files["a.txt"].digest, (0,))
        assert (project / "a.txt").read_text() == TEXT.replace("line 26.", "mine")
        with pytest.raises(ValidationError, match="changed since it was shown"):
            await app.send(review.RevertChange, "uncommitted", "a.txt", files["a.txt"].digest)
        await app.reverse("redo")
        assert (project / "a.txt").read_bytes() == mine.replace("\n", "\r\n").encode()
        await app.send(review.RevertChange, "uncommitted", "README.md", files["README.md"].digest)
        assert "Lighthouse" in (project / "README.md").read_text()
        await app.say("so?")
        assert "The user undid part of the changes to a.txt" in "".join(app.told)
    assert (project / ".git/index").read_bytes() == index


async def test_a_commit_takes_just_its_files_and_leaves_the_rest_staged(project):
    (project / "README.md").write_text("staged\n")
    git("add", "README.md")
    (project / "README.md").write_text("not staged\n")
    for name in ("*.txt", "other.txt", ".env"):
        (project / name).write_text("A=dummy\n")
    (project / "a.txt").unlink()
    hook = project / ".git/hooks/commit-msg"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\ngrep -q Good "$1" || { echo Bad message; exit 1; }\n')
    hook.chmod(0o755)
    status = git("status", "--short")
    async with session(project) as app:
        draft = await app.send(review.DraftCommit, ("*.txt", "a.txt", ".env"))
        digests = {file.path: file.digest for file in draft.files}
        with pytest.raises(ValidationError, match="Bad message"):
            await app.send(review.CommitFiles, digests, "Poor")
        with pytest.raises(ValidationError, match="changed meanwhile"):
            await app.send(review.CommitFiles, digests | {"a.txt": "older"}, "Good")
        assert git("status", "--short") == status
        assert (await app.send(review.CommitFiles, digests, "Good")).endswith(" Good")
    assert git("show", "--name-status", "--no-renames", "--format=") == "A\t*.txt\nD\ta.txt\n"
    assert git("show", ":README.md") == "staged\n"


async def test_after_an_undo_the_turn_before_is_reviewed_but_not_after_a_revert(project):
    async with session(project, *editing(8), *editing(2), *editing(14), *editing(26)) as app:
        for request in ("one", "two", "three", "four"):
            await app.say(request)
        undo = commands.Reversal("undo")
        for line in ("LINE 14.", "LINE 2."):
            preview = await app.send(commands.PreviewReversal, undo)
            await app.send(commands.Reverse, undo, preview.digest)
            assert await added_lines(app, "turn") == [line]
        file = (await files_of(app, "turn"))["a.txt"]
        await app.send(review.RevertChange, "turn", "a.txt", file.digest)
        assert await added_lines(app, "turn") == []


async def test_a_commit_is_named_after_the_request_that_changed_its_files(project):
    (project / "mine.txt").write_text("mine\n")
    async with session(project, "# Plan", *editing(2), "It is.", *editing(14)) as app:
        for request in ("shout a line", ACCEPTED, "is it loud?", f"{OPENING} More."):
            await app.say(request)
        assert (await app.send(review.DraftCommit, ("a.txt",))).message == "Shout a line"
        assert (await app.send(review.DraftCommit, ("mine.txt",))).message == ""

"""`yoker undo`, for the front ends that have no /undo."""

import pytest

from support.agents import calling, scripted
from support.driver import driving
from support.fake_model import Reply
from yoker.config import Home, Mode

EMPTYING = {"path": "only-copy.txt", "old_string": "precious\n", "new_string": ""}


@pytest.fixture
def only_copy(project):
    path = project / "only-copy.txt"
    path.write_text("precious\n")
    return path


@pytest.mark.parametrize("flags", [(), ("-p", "Empty it")])
def test_a_headless_edit_is_undone_and_redone(only_copy, server, yoker, flags):
    server.script = [Reply(calls=[("update", EMPTYING)]), Reply("Done.")]
    yoker(*flags, stdin="Empty it\n")
    assert only_copy.read_text() == ""
    unconfirmed = yoker("undo")
    assert "+precious" in unconfirmed.stdout
    assert "--yes" in unconfirmed.stderr
    assert only_copy.read_text() == ""
    assert yoker("undo", "--yes").returncode == 0
    assert only_copy.read_text() == "precious\n"
    assert "nothing to undo" in yoker("undo", "--yes").stderr
    yoker("undo", "--redo", "--yes")
    assert only_copy.read_text() == ""


def test_a_later_turn_does_not_announce_the_undo_again(only_copy, server, yoker):
    server.script = [Reply(calls=[("update", EMPTYING)]), Reply("Done.")]
    yoker("-p", "Empty it")
    yoker("undo", "--yes")
    assert yoker("--continue", "-p", "Go on").stderr == ""


async def test_an_edit_of_the_library_is_undone(only_copy, yoker):
    await scripted(calling("update", **EMPTYING), "Done.")[0].process("Empty it")
    assert yoker("undo", "-y").returncode == 0
    assert only_copy.read_text() == "precious\n"
    assert "No session was found" in yoker("sessions").stderr


def test_no_persist_keeps_nothing(only_copy, project, server, yoker):
    server.script = [Reply(calls=[("update", EMPTYING)]), Reply("Done.")]
    yoker("--no-persist", stdin="Empty it\n")
    assert not Home().sessions(project).exists()
    assert "No session has changed a file here" in yoker("undo").stderr


async def test_an_undo_names_its_turn_and_those_that_it_passes(project, yoker):
    script = [calling("write", path="a.txt", content="a"), "Done.", "Hello."]
    async with driving(project, *script, mode=Mode.EDITS) as app:
        await app.say("Write   a file")
        assert (await app.preview("undo")).later_turns == 0
        await app.say("Say hello")
    shown = yoker("undo").stdout.splitlines()
    assert shown[:2] == [
        "Undo the file changes of “Write a file”",
        "This is not the last turn. The turn after it has no file change to take back.",
    ]

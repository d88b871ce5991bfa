"""The real program in a real pseudo-terminal, for what only bytes can show."""

import re
import threading

from support.app import in_terminal, pause, wait
from support.fake_model import Reply


def sent(server):
    return [m["content"] for m in server.chats[-1]["messages"] if m["role"] == "user"]


def test_every_newline_key_and_a_burst_of_keys(server):
    with in_terminal() as terminal:
        terminal.send("a\x1b\rb\nc\x1b[13;2ud\x1b[27u\x1b[13u東京x\x7f😀\r")
        terminal.until("FAKE-REPLY")
    assert sent(server) == ["a\nb\nc\nd\n東京😀"]


def test_no_escape_from_a_model_file_or_paste_reaches_the_terminal(server, project):
    (project / "f").write_text("file\x1b[2J\x1b]0;hi\x07")
    chunks = ["ok\x1b", "[2J\x1b]0", ";hi\x07"]
    server.script = [Reply(chunks, chunks, calls=[("read", {"path": "f"})]), Reply("Done.")]
    with in_terminal() as terminal:
        terminal.send("\x0f\x1b[200~paste\x1b]0;hi\x07\x1b[201~")
        terminal.until("paste␛")
        terminal.send("\r")
        screen = terminal.until("Done.")
    assert "file␛[2J" in screen
    assert "ok␛[2J" in screen
    assert not any(escape in terminal.output for escape in ("\x1b[2J", "\x1b]0;hi", "hi\x07"))


def test_a_kill_in_mid_turn_loses_no_finished_message(server, home):
    release = threading.Event()
    read = Reply("Looking.", calls=[("read", {"path": "README.md"})])
    server.script = [read, Reply("Half", hold=release)]
    with in_terminal() as terminal:
        terminal.send("what is this?\r")
        terminal.until("Half")
    release.set()
    with in_terminal("--resume", ready="Sessions") as terminal:
        terminal.until("Looking.")
        terminal.send("\r")
        terminal.until("^P commands")
        terminal.until("3 lines")
        terminal.until("Stopped.")
        terminal.send("go on\r")
        terminal.until("FAKE-REPLY 2")


def test_a_second_terminal_is_told_and_may_fork(server):
    with in_terminal() as first:
        first.send("hi\r")
        first.until("FAKE-REPLY 1")
        with in_terminal("--continue", ready="open in another Yoker") as second:
            second.send("\x1b[B\r")
            second.until("FAKE-REPLY 1")
            second.send("more\r")
            second.until("FAKE-REPLY 2")


def test_a_message_on_the_command_line_opens_the_app_or_runs_in_a_pipe(server, yoker):
    with in_terminal("--permission", "edits", "count the boats") as terminal:
        terminal.until("FAKE-REPLY")
    assert sent(server) == ["count the boats"]
    assert "FAKE-REPLY" in yoker("count the lamps", "--permission", "edits").stdout
    assert sent(server) == ["count the lamps"]
    assert "give one message" in yoker("count this", "and that").stderr


def test_an_unknown_session_is_one_line(server):
    with in_terminal("--resume", "nope", ready="There is no session nope") as terminal:
        assert terminal.process.wait(60) == 1


def test_the_draft_survives_a_kill_and_goes_through_the_editor(server, home, monkeypatch):
    monkeypatch.setenv("EDITOR", 'sh -c \'echo " and more" >> "$0"\'')
    with in_terminal() as terminal:
        terminal.send("half a thought")
        wait(lambda: any("thought" in p.read_text() for p in home.rglob("drafts/*.json")))
    with in_terminal(ready="half a thought") as terminal:
        terminal.send("\x07")
        terminal.until("half a thought and more")
        terminal.send("\r")
        terminal.until("FAKE-REPLY")
    assert sent(server) == ["half a thought and more"]


def test_a_user_who_is_elsewhere_gets_a_bell_and_a_title(server):
    server.script = [Reply(calls=[("mkdir", {"path": "a"})])]
    with in_terminal("--permission", "normal") as terminal:
        terminal.send("make it\r\x1b[O")  # and the terminal loses the focus
        terminal.until("waiting for you")
        wait(lambda: "\x1b]2;! yoker: make it" in terminal.output)
    assert "\a\x1b]9;Yoker: make it needs you" in terminal.output


def test_no_color_sends_no_colour(server, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with in_terminal() as terminal:
        terminal.send("emit mixed 200 0 A\r")
        terminal.until("ENDAX")
    assert not re.search(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])(;\d+)*m", terminal.output)


def test_the_first_run_offers_the_demo():
    with in_terminal(ready="Set up a model") as terminal:
        terminal.send("\x1b[B" * 4 + "\r")
        terminal.until("This demo is scripted")
        terminal.send("go\r")
        terminal.until("waiting for you")


def test_keys_in_one_burst_go_where_each_was_meant(server):
    with in_terminal() as terminal:
        terminal.send("\x10list the tools\r")
        terminal.until("Tools in auto mode")
        terminal.send("one\r\x0etwo\r")
        terminal.until("2 two")
        terminal.until("FAKE-REPLY 1")
    assert sent(server) == ["two"]


def test_a_draft_waits_in_the_session_that_it_was_written_in(server):
    with in_terminal() as terminal:
        terminal.send("topic\r")
        terminal.until("FAKE-REPLY")
        terminal.until("^P commands")
        terminal.send("half a thought\x11")
        assert terminal.process.wait(60) == 0
    with in_terminal(ready="An unsent draft waits") as terminal:
        assert "half a thought" not in terminal.screen()
        terminal.send("\x13\x13")
        terminal.until("› half a thought")
        terminal.until("FAKE-REPLY")  # the draft may be drawn first


def test_a_loose_draft_does_not_land_in_a_resumed_session(server):
    with in_terminal() as terminal:
        terminal.send("topic\r")
        terminal.until("FAKE-REPLY")
        terminal.until("^P commands")
        terminal.send("\x0eelsewhere\x11")
        assert terminal.process.wait(60) == 0
    with in_terminal("--continue") as terminal:
        assert "elsewhere" not in terminal.screen()
    with in_terminal() as terminal:
        terminal.until("› elsewhere")


def test_a_byte_that_is_not_utf8_is_one_odd_character(server):
    with in_terminal() as terminal:
        terminal.send("caf\udce9 au lait\r")
        terminal.until("FAKE-REPLY")
    assert sent(server) == ["caf\ufffd au lait"]


def test_a_terminal_that_is_not_utf8_is_read_and_drawn_in_its_own_encoding(server):
    with in_terminal(PYTHONIOENCODING="latin-1") as terminal:
        terminal.send("caf\udce9\r")
        screen = terminal.until("FAKE-REPLY")
    assert sent(server) == ["café"]
    assert "| >" in screen
    assert "> caf" in screen


def test_a_dumb_terminal_is_told_what_to_use(server):
    with in_terminal(ready="--ui-mode batch", TERM="dumb") as terminal:
        assert terminal.ends_restored() == 1
    assert "\x1b" not in terminal.output


def test_twenty_by_five_is_enough_to_type_read_and_answer(server, project):
    server.script = [Reply("On it.", "Hm, a folder.", [("mkdir", {"path": "a"})]), Reply("Made.")]
    with in_terminal("--permission", "normal", size=(20, 5)) as terminal:
        terminal.send("/")
        terminal.until("/help")
        terminal.send("\x7fmake a")
        terminal.until("› make a")
        terminal.send("\r")
        terminal.until("╰ ^Y allow")
        terminal.send("\tn")
        terminal.until("Deny this")
        terminal.send("\x1b")
        terminal.until("y allow  n deny")
        pause()
        terminal.send("y")
        terminal.until("Made.")
    assert (project / "a").is_dir()

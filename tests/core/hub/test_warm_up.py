"""A local model reads the opening of a request while the user is still writing."""

import contextlib
import json
import os
import threading

import pytest

from support.agents import until
from support.app import wait
from support.driver import Driver
from support.fake_model import Reply
from support.forks import YOKER
from support.terminal import Terminal
from yoker import Mode, events
from yoker.hub import commands
from yoker.hub.hub import Hub
from yoker.hub.options import SessionOptions


@contextlib.asynccontextmanager
async def opened(project, first=None, **options):
    hub = Hub(SessionOptions(project, **options))
    with hub.subscribe() as inbox:
        try:
            yield Driver(hub, inbox, None, await hub.send(first or commands.NewSession()))
        finally:
            await hub.close()


def without_last_message(body):
    options = {key: value for key, value in body["options"].items() if key != "num_predict"}
    return body | {"messages": body["messages"][:-1], "options": options}


async def test_it_is_the_real_requests_opening_and_leaves_no_trace(server, project, home):
    async with opened(project, mode=Mode.PLAN) as app:
        await app.send(commands.WarmUp)
        await until(lambda: server.warm_ups)
        assert not list(home.rglob("*.jsonl"))
        await app.send(commands.WarmUp)
        await app.say("Hello")
        assert len(app.seen(events.UsageEvent)) == 1
    async with opened(project, commands.ResumeSession()) as app:
        await app.send(commands.WarmUp)
        await until(lambda: len(server.warm_ups) == 2)
        await app.say("Again")

    assert list(map(without_last_message, server.warm_ups)) == list(
        map(without_last_message, server.chats)
    )


@pytest.mark.parametrize(
    "options", [{"model": "ollama/big:cloud"}, {"overrides": {"context.warm_up": False}}]
)
async def test_a_hosted_model_gets_none_and_a_setting_turns_it_off(server, project, options):
    server.models["big:cloud"] = server.models["fake"]
    async with opened(project, **options) as app:
        await app.say("Hello")
        await app.send(commands.WarmUp)
        await app.say("Again")
    assert len(server.chats) == 2
    assert not server.warm_ups


async def test_none_is_sent_while_another_session_works(server, project):
    hold = threading.Event()
    server.script[:] = [Reply("Slowly, now.", hold=hold)]
    async with opened(project) as app:
        other = await app.hub.send(commands.NewSession())
        await app.hub.send(commands.Configure(other.id))
        await app.send(commands.Prompt, "Go")
        await until(lambda: app.seen(events.ContentChunkEvent))
        await app.hub.send(commands.WarmUp(other.id))
        hold.set()
        await app.idle()
    assert not server.warm_ups


def test_typing_a_message_starts_it_and_the_draft_stays_here(server, project):
    with Terminal([*YOKER], os.environ, project) as terminal:
        terminal.until("fake")
        terminal.send("a private thought")
        wait(lambda: server.warm_ups)
    assert "private" not in json.dumps(server.requests)

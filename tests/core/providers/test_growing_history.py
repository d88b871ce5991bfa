"""A request that extends the last one is built from it, and must equal one built from nothing."""

import json
import random
from dataclasses import replace

import pytest

from support.fake_model import Reply
from support.protocols import HELLO, PICTURE, PROTOCOLS, READ, connected, reply
from yoker.context.history import RoundCache, repair
from yoker.messages import Message, note, result_of
from yoker.providers import Request
from yoker.providers.encoded_history import EncodedHistory


async def grow(history, chance, provider, server):
    """Add a round. Now and then something else happens, as it does in a real session."""
    calls = [("read", {"path": f"é{chance.random()}"}) for _ in range(chance.randrange(3))]
    server.script = [Reply("Look.", thinking="Hm.", calls=calls)]
    answer = await reply(provider, repair(history))
    if chance.random() < 0.4:  # Some servers number their calls anew in each reply.
        again = (replace(call, id=f"id.{n}") for n, call in enumerate(answer.tool_calls))
        answer = replace(answer, tool_calls=tuple(again))
    history.append(answer)
    for call in answer.tool_calls:
        if chance.random() < 0.9:
            images = (PICTURE,) * chance.randrange(2)
            history.append(result_of(call, "done", "ships \ud800", images=images))
    if not calls or chance.random() < 0.2:
        history.append(Message("user", "Go on.", attached="A file."))
    if chance.random() < 0.1:
        history.append(replace(note("So far."), blanks=True))
    elif chance.random() < 0.1:
        del history[chance.randrange(2, len(history)) :]
        history.append(note("Try again."))


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_each_request_equals_one_that_is_built_from_nothing(server, protocol):
    chance = random.Random(protocol)
    history = list(HELLO)
    sent = RoundCache(repair)
    encoded = EncodedHistory()
    async with connected(protocol, server.url) as provider:
        info = replace(await provider.describe("fake"), vision=True)
        for _ in range(30):
            await grow(history, chance, provider, server)
            if chance.random() < 0.1:
                info = replace(info, vision=not info.vision)
            if chance.random() < 0.1:
                history.append(note("A note."))
            fresh = Request(info, repair(history), [READ], think=True)
            for request in (fresh, replace(fresh, messages=sent(history), encoded=encoded)):
                assert [delta async for delta in provider.stream(request)]
            assert json.dumps(server.chats[-1]) == json.dumps(server.chats[-2])

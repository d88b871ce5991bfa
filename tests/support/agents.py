"""Agents on a scripted model, and small helpers for their events."""

import asyncio
import contextlib
import itertools
import socket

from yoker import Agent, events
from yoker.providers import MockProvider, MockReply


def scripted(*script, **options):
    """Return an agent on a scripted model, and the list that collects its events."""
    agent = Agent(provider=MockProvider(script), **options)
    seen = []
    agent.add_event_handler(seen.append)
    return agent, seen


def calling(tool, **arguments):
    return MockReply(calls=[(tool, arguments)])


async def call(tool, options=None, **arguments):
    """Return the result that the model gets for one call."""
    agent, _ = scripted(calling(tool, **arguments), "done", **(options or {}))
    await agent.process("go")
    return results(agent)[0]


def results(agent):
    return [message for message in agent.messages if message.role == "tool"]


def of_type(seen, kind):
    return [event for event in seen if isinstance(event, kind)]


def shown(seen):
    """The text on a subscriber's screen."""
    text = ""
    for event in seen:
        if isinstance(event, events.ReplyResetEvent):
            text = ""
        elif isinstance(event, events.ContentChunkEvent):
            text += event.text
    return text


def chunked(text, rng):
    cuts = sorted(rng.sample(range(len(text) + 1), rng.randint(0, len(text))))
    return [text[a:b] for a, b in itertools.pairwise([0, *cuts, len(text)]) if a < b]


async def until(condition):
    delay = 0.003
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(delay)
            delay = min(delay * 1.2, 0.05)  # Some conditions are costly, such as a whole screen.


@contextlib.contextmanager
def refusing_address():
    """Yield the address of a port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"

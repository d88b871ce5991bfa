"""Seeded property tests: the same frames and calls, however they are cut up."""

import json
import random
from types import SimpleNamespace

import pytest

from yoker.providers import framing
from yoker.providers.calls import Fragments, tool_calls
from yoker.providers.framing import MAX_FRAME_BYTES, FrameTooLongError, Lines, ServerSentEvents

ODD = ["a", " ", "é", "🙂", "\u2028", "\x85", "\n", "\r", "data:", '"', "\\", "}{", ":"]


def an_object(rng):
    return {
        f"k{n}": "".join(rng.choices(ODD, k=rng.randrange(8))) for n in range(rng.randint(1, 3))
    }


def cut(rng, whole):
    places = sorted(rng.choices(range(len(whole) + 1), k=rng.randrange(len(whole) + 1)))
    return [whole[a:b] for a, b in zip([0, *places], [*places, len(whole)], strict=True)]


def read(framing, chunks):
    frames = [frame for chunk in chunks for frame in framing.feed(chunk)]
    return [json.loads(frame) for frame in frames + framing.end()]


def test_lines_survive_any_chunking():
    for rng in map(random.Random, range(300)):
        objects = [an_object(rng) for _ in range(rng.randint(1, 5))]
        ending = rng.choice(["\n", "\r\n", "\n\n"])
        text = ending.join(json.dumps(one, ensure_ascii=False) for one in objects)
        assert read(Lines(), cut(rng, (text + rng.choice(["", ending])).encode())) == objects


def test_events_survive_any_chunking():
    for rng in map(random.Random, range(300)):
        objects = [an_object(rng) for _ in range(rng.randint(1, 5))]
        lines = []
        for one in objects:
            lines += rng.sample([": ping", "event: x", "id: 1", "new: field", "data:", ""], 2)
            written = json.dumps(one, ensure_ascii=False, indent=rng.choice([None, 1]))
            lines += [rng.choice(["data:", "data: "]) + line for line in written.split("\n")] + [""]
        if rng.random() < 0.3:
            objects.append({"error": an_object(rng)})
            lines += json.dumps(objects[-1], indent=2).split("\n")
        text = rng.choice(["\n", "\r\n"]).join(lines)
        assert read(ServerSentEvents(), cut(rng, text.encode())) == objects


@pytest.mark.parametrize(("framing", "ending"), [(Lines, b""), (ServerSentEvents, b"\n")])
def test_an_endless_frame_is_refused(framing, ending):
    frames = framing()
    chunk = b"data: " + b"x" * 1_000_000 + ending
    with pytest.raises(FrameTooLongError):
        for _ in range(MAX_FRAME_BYTES // 1_000_000 + 1):
            frames.feed(chunk)


# How each kind of host labels a fragment of call `n`, and whether it may interleave calls.
HOSTS = {
    "openai": (lambda n, first: {"index": n} | ({"id": f"c{n}"} if first else {}), True),
    "id on all": (lambda n, first: {"index": n, "id": f"c{n}"}, True),
    "empty ids": (lambda n, first: {"index": n, "id": ""}, True),
    "one id for all": (lambda n, first: {"index": n, "id": "c"}, True),
    "new id on each": (lambda n, first: {"index": n, "id": f"c{n}{first}"}, True),
    "no index": (lambda n, first: {"id": f"c{n}"} if first else {}, False),
    "all at index 0": (lambda n, first: {"index": 0} | ({"id": f"c{n}"} if first else {}), False),
    "index 0, no ids": (lambda n, first: {"index": 0}, False),
}


@pytest.mark.parametrize("host", HOSTS)
def test_fragments_join_into_the_calls_that_were_meant(host):
    label, interleaves = HOSTS[host]
    for rng in map(random.Random, range(200)):
        meant = [(rng.choice(["read", "list"]), an_object(rng)) for _ in range(rng.randint(1, 4))]
        queues = []
        for n, (name, arguments) in enumerate(meant):
            first, *rest = cut(rng, json.dumps(arguments))
            later = rng.choice([{}, {"name": ""}, {"name": None}])
            opening = label(n, True) | {"function": {"name": name, "arguments": first}}
            others = [label(n, False) | {"function": later | {"arguments": p}} for p in rest]
            queues.append([opening, *others])
        fragments = Fragments()
        if interleaves:
            for queue in queues:
                fragments.add(queue.pop(0))
        while queues := [queue for queue in queues if queue]:
            fragments.add((rng.choice(queues) if interleaves else queues[0]).pop(0))
        calls = [call for draft in fragments.drafts for call in draft.calls()]
        assert [(call.name, call.arguments) for call in calls] == meant


@pytest.mark.parametrize(
    ("written", "arguments"),
    [
        ("", [{}]),
        (" null ", [{}]),
        ('{}{"a": 1}', [{"a": 1}]),
        ('{"a": 1}\n {"a": 2}', [{"a": 1}, {"a": 2}]),
        ('"{\\"a\\": 1}"', [{"a": 1}]),
        ('{"a": "two\nlines"}', [{"a": "two\nlines"}]),
        *((bad, [{"_unparsed": bad}]) for bad in ('{"a": NaN}', '{"a": 1} x', "7", "[" * 9999)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_arguments(written, arguments):
    assert [call.arguments for call in tool_calls("id", "tool", written)] == arguments


async def test_only_a_steady_trickle_is_read_in_batches(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(framing, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(framing, "asyncio", SimpleNamespace(sleep=sleep))
    trickle = framing.Trickle()

    async def pauses_in(count, size, apart):
        pauses.clear()
        for _ in range(count):
            clock.now += apart
            await trickle.pause_after(b"x" * size)
        return pauses

    assert await pauses_in(20, size=100, apart=0.005) == []  # These are the first words.
    assert await pauses_in(3, size=100, apart=0.005) == [0.025] * 3
    assert await pauses_in(500, size=100, apart=0) == []  # These had gathered in a buffer.
    assert await pauses_in(100, size=8000, apart=0.005) == []  # This is a burst.
    assert await pauses_in(21, size=100, apart=0.005) == [0.025]

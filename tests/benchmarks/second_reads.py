"""How much of each request a real Ollama finds in its cache, by the counts in its own log.

    set -a; eval "$(bash .ci/real-ollama.sh start .cache/ollama 11500)"; set +a
    python tests/benchmarks/second_reads.py

The server reads every request, but the replies are scripted, since so small a model would not call
a subagent. So the server also has to read each reply, which it would otherwise have written.
"""

import asyncio
import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from yoker import load_config
from yoker.config import Home
from yoker.events import ActivityEvent, ToolResultEvent
from yoker.hub import commands
from yoker.hub.hub import Hub
from yoker.hub.options import SessionOptions
from yoker.providers import MockProvider, MockReply, make_provider
from yoker.settings import Mode

SLOT = re.compile(r'"loading cache slot".* prompt=(\d+) used=(\d+)')
SCRIPT = {
    "The first request": MockReply(thinking="I will read it.", calls=[("read", {"path": "a.txt"})]),
    "After a thought and a call": MockReply("It is a list.", thinking="That is all I need."),
    "The next turn": "Yes.",
    "After a change of mode": MockReply(
        calls=[("agent", {"agent_path": "general", "prompt": "Go."})]
    ),
    "A subagent's first request": "Found it.",
    "Back from the subagent": "It found it.",
    "The request for a summary": "We read a list.",
    "After the summary": "Done.",
}


class ScriptedOllama(MockProvider):
    """Has the server read each request, prints its counts, and gives the script's reply."""

    def __init__(self):
        super().__init__(SCRIPT.values())
        config = load_config(overrides={"backend.ollama.base_url": os.environ["BASE_URL"]})
        self.server = make_provider(config, Home())
        self.steps = iter(SCRIPT)

    async def describe(self, model):
        return await self.server.describe(model)

    async def stream(self, request):
        async for _ in self.server.stream(replace(request, max_tokens=1)):
            pass
        total, cached = map(int, SLOT.findall(Path(os.environ["LOG"]).read_text())[-1])
        print(f"| {next(self.steps)} | {total:,} | {total - cached:,} |", flush=True)
        async for delta in super().stream(request):
            yield delta

    async def close(self):
        await self.server.close()


async def play(project):
    project.mkdir()
    (project / "a.txt").write_text("".join(f"Lamp {number}\n" for number in range(50)))
    hub = Hub(
        SessionOptions(project, model=f"ollama/{os.environ['MODEL']}", provider=ScriptedOllama)
    )
    with hub.subscribe() as inbox:
        session = (await hub.send(commands.NewSession())).id

        async def turn(prompt):
            while not inbox.empty():
                inbox.get_nowait()
            await hub.send(commands.Prompt(session, prompt))
            while True:
                match (await inbox.get()).event:
                    case ToolResultEvent(status="failed" | "denied", result=result):
                        sys.exit(result)
                    case ActivityEvent(activity=""):
                        return

        await turn("What is in a.txt?")
        await turn("Are you sure?")
        await hub.send(commands.Configure(session, mode=Mode.PLAN))
        await turn("Ask a subagent.")
        summary = await hub.send(commands.DraftSummary(session))
        await hub.send(commands.Compact(session, summary))
        await turn("Go on.")
    await hub.close()


def main():
    if not {"BASE_URL", "MODEL", "LOG"} <= os.environ.keys():
        print(f"Skipped, as it needs a real model.\n{__doc__}")
        return
    print("| Request | Tokens | Not in the cache |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        asyncio.run(play(Path(home, "project")))


if __name__ == "__main__":
    main()

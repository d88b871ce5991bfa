"""From Enter to a real local model's first word, with and without the warm-up.

    set -a; eval "$(bash .ci/real-ollama.sh start .cache/ollama 11500)"; set +a
    python tests/benchmarks/first_word.py

The built-in engine is timed too, if it is installed. The model is unloaded before each row.
"""

import asyncio
import importlib.util
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

sys.path[0] = str(Path(__file__).parents[1])

from yoker import events
from yoker.config import Home
from yoker.context import BasicPersistenceContextManager
from yoker.hub import commands
from yoker.hub.hub import Hub
from yoker.hub.options import SessionOptions
from yoker.messages import Message

WORDS = "the ship harbour counts each lamp and writes a line when fog or rain comes in"
FIRST_WORD = (events.ContentChunkEvent, events.ThinkingChunkEvent, events.ToolCallEvent)
RESUMED_TOKENS = 4500  # With the prompt and the tools, that is over 6,000.


def prose(words):
    return " ".join(random.choices(WORDS.split(), k=words))


def save_history(folder, project, tokens):
    context = BasicPersistenceContextManager(Home().sessions(project), folder.name)
    context.open(project)
    for _ in range(tokens // 500):
        context.add(Message("user", prose(50)), Message("assistant", prose(410)))
    context.close()


async def until_idle():
    """Wait as a user does who types for as long as the model reads."""
    while await asyncio.to_thread(psutil.cpu_percent, 1) > 20:
        pass


async def first_word(model, history_tokens, *, warms_up):
    with tempfile.TemporaryDirectory(prefix="run") as name:
        folder = Path(name)
        os.environ["HOME"] = name
        project = folder / "project"
        project.mkdir()
        (project / "AGENTS.md").write_text(prose(600))
        save_history(folder, project, history_tokens)
        overrides = {"backend.ollama.base_url": os.environ["BASE_URL"]}
        overrides["context.auto_compact"] = False  # This is not to time a summary.
        hub = Hub(SessionOptions(project, model=model, overrides=overrides))
        with hub.subscribe() as inbox:
            info = await hub.send(commands.NewSession(folder.name))
            if warms_up:
                await hub.send(commands.WarmUp(info.id))
            await asyncio.sleep(2)
            await until_idle()
            while not inbox.empty():
                inbox.get_nowait()
            began = time.monotonic()
            await hub.send(commands.Prompt(info.id, "Say hello."))
            while not isinstance(event := (await inbox.get()).event, FIRST_WORD):
                if isinstance(event, events.ErrorEvent | events.TurnEndEvent):
                    sys.exit(f"No word came: {event}")
            took = time.monotonic() - began
        await hub.close()
    unload = {"model": os.environ["MODEL"], "keep_alive": 0}
    httpx.post(f"{os.environ['BASE_URL']}/api/generate", json=unload, timeout=60, trust_env=False)
    return took


async def main():
    if not {"BASE_URL", "MODEL"} <= os.environ.keys():
        print(f"Skipped, as it needs a real model.\n{__doc__}")
        return
    models = {"Ollama": f"ollama/{os.environ['MODEL']}"}
    if importlib.util.find_spec("xllamacpp") and "GGUF" in os.environ:
        models["The built-in engine"] = f"local/{os.environ['GGUF']}"
    print("| Server | History, tokens | Without, s | With the warm-up, s |\n|---|--:|--:|--:|")
    for server, model in models.items():
        for tokens in (0, RESUMED_TOKENS):
            cold = await first_word(model, tokens, warms_up=False)
            warm = await first_word(model, tokens, warms_up=True)
            print(f"| {server} | {tokens:,} | {cold:.2f} | {warm:.2f} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())

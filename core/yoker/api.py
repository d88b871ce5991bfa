"""Shortcuts over `Agent`, with the names and arguments that the original yoker gave them."""

import asyncio
import contextlib
import copy
import threading
import weakref
from collections.abc import AsyncIterator, Coroutine, Iterable
from pathlib import Path
from typing import Any, TypeVar

from yoker import events
from yoker.agent import Agent
from yoker.agent.prompt import DEFAULT_PROMPT
from yoker.agent.skill_use import as_attachment
from yoker.agents import AgentDefinition
from yoker.config import Config, Home, load_config
from yoker.context import BasicPersistenceContextManager, ContextManager
from yoker.errors import ConfigurationError, ValidationError
from yoker.messages import Message, well_formed
from yoker.plugins.manifest import read_manifest
from yoker.plugins.package import Package, load_package
from yoker.plugins.sources import open_source
from yoker.plugins.trust import TrustStatus, trust_status
from yoker.record import Record
from yoker.rule import tool_name

Result = TypeVar("Result")
_thread = threading.local()


class ScriptAgent(Agent):
    """An `Agent` with the original's two methods."""

    def on_event(self, handler: events.Handler) -> events.Handler:
        """Add a handler and return it, so this also serves as a decorator."""
        self.add_event_handler(handler)
        return handler

    async def do(self, skill_name: str, prompt: str, args: str = "") -> str:
        """Run one turn with a skill, as the user's `/skill_name` does."""
        definitions = self.session.definitions
        skill = definitions.command(skill_name)
        if skill is None:
            known = ", ".join(definitions.skills)
            raise ValidationError(f"There is no skill {skill_name}. Use one of: {known}.")
        await self.begin_session()
        await self.describe_model()  # Its window limits what the skill pulls in.
        instructions = await as_attachment(skill, args, self.session)
        return await self.process(Message("user", well_formed(prompt), attached=instructions))


class ScriptSession(Record):
    """What `session` yields."""

    id: str
    agent: ScriptAgent

    def on_event(self, handler: events.Handler) -> events.Handler:
        return self.agent.on_event(handler)


def agent(
    *,
    model: str | None = None,
    provider: str | None = None,
    system_prompt: str | None = None,
    tools: Iterable[str] | None = ("*",),
    plugins: Iterable[str] | None = None,
    agent_path: str | Path | None = None,
    agent_definition: AgentDefinition | None = None,
    thinking: str = "on",
    event_handler: events.Handler | None = None,
    config: Config | None = None,
    context_manager: ContextManager | None = None,
) -> ScriptAgent:
    """Return an agent. `tools` names those that it may use, and `plugins` trusted packages."""
    config = copy.deepcopy(config) if config else load_config()
    if provider:
        config.backend.provider = provider
        model = model and f"{provider}/{model}"
    names = tuple(map(tool_name, tools or ()))
    if "*" not in names and not (agent_definition or agent_path):
        agent_definition = AgentDefinition("custom", "a program's own", DEFAULT_PROMPT, names)
    with contextlib.ExitStack() as copies:
        packages = [_plugin(name, config, copies) for name in dict.fromkeys(plugins or ())]
        entries = [entry for package in packages for entry in package.entries]
        made = ScriptAgent(
            model,
            config.with_packaged(entries),
            thinking_mode="on" if thinking == "visible" else thinking,
            system=system_prompt or "",
            agent_definition=agent_definition,
            agent_path=agent_path,
            context_manager=context_manager,
            tools=[tool for package in packages for tool in package.tools],
        )
        weakref.finalize(made, copies.pop_all().close)
    if event_handler:
        made.add_event_handler(event_handler)
    return made


async def process(prompt: str, **options: Any) -> str:
    """Run one turn of a new agent, and return its reply. `options` are those of `agent`."""
    async with agent(**options) as made:
        return await made.process(prompt)


async def do(skill_name: str, prompt: str, args: str = "", **options: Any) -> str:
    """Run one turn of a new agent with a skill, and return its reply."""
    async with agent(**options) as made:
        return await made.do(skill_name, prompt, args)


@contextlib.asynccontextmanager
async def session(
    id: str | None = None, *, persist: bool = True, **options: Any
) -> AsyncIterator[ScriptSession]:
    """Open a saved session of the current folder. If `id` exists, it goes on."""
    context = BasicPersistenceContextManager(session_id=id or "auto") if persist else None
    async with agent(context_manager=context, **options) as made:
        yield ScriptSession(id or made.context.session_id, made)


def run_sync(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine from code that has no event loop.

    A thread keeps one loop for all its calls, since an agent's connections belong to their loop.
    """
    if not hasattr(_thread, "runner"):
        _thread.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        weakref.finalize(threading.current_thread(), _thread.runner.close)
    runner: asyncio.Runner = _thread.runner
    return runner.run(coroutine)


def _plugin(name: str, config: Config, copies: contextlib.ExitStack) -> Package:
    home = Home()
    source = copies.enter_context(open_source(name, home, module_first=True))
    trust = trust_status(source, config, home)
    if trust is not TrustStatus.TRUSTED:
        raise ConfigurationError(f"{source.origin} is {trust}. See `yoker trust SOURCE`.")
    return load_package(source, read_manifest(source))

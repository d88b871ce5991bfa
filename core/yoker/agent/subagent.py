"""The `agent` tool: a fresh conversation with no right that its parent lacks."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol

from yoker import events
from yoker.agent.emitters import Emitter
from yoker.agent.prompt import DEFAULT_PROMPT
from yoker.agents import AgentDefinition
from yoker.agents.listing import best_matches, listing
from yoker.agents.registry import DefinitionRegistry, names_for
from yoker.approvals import Approver, Decision
from yoker.cards import CallCard
from yoker.context.window import as_transcript
from yoker.errors import ToolError, YokerError
from yoker.messages import Message, check_prompt, well_formed
from yoker.text import counted
from yoker.tools import Effect, Tool, ToolContext, ToolResult, tool
from yoker.tools.annotations import Text
from yoker.tools.schema import CallCancelledError
from yoker.tools.timeouts import PausableTimeout

GENERAL_AGENT = AgentDefinition("general", "any task", DEFAULT_PROMPT)
MAX_LISTING_CHARACTERS = 4_000


class Subagent(Protocol):
    """What the tool needs of the conversation that it starts."""

    emit: Emitter

    @property
    def messages(self) -> Sequence[Message]: ...

    async def run_turn(self, prompt: Message) -> events.TurnEndEvent: ...


Spawn = Callable[[AgentDefinition, Approver | None], Subagent]


def _card(arguments: Mapping[str, Any]) -> CallCard:
    name = str(arguments.get("agent_path", ""))
    return CallCard("agent", f"{name}: {arguments.get('prompt', '')}", agent=name)


def agent_tool(definitions: DefinitionRegistry, spawn: Spawn, approver: Approver | None) -> Tool:
    """Return the `agent` tool, which starts its subagents with `spawn`."""
    known = {"general": GENERAL_AGENT} | definitions.agents
    descriptions = {name: definition.description[:300] for name, definition in known.items()}
    lines = listing(descriptions, MAX_LISTING_CHARACTERS)

    # It counts as a read, since each call that the subagent makes is judged by itself.
    @tool(
        description=f"Give a big side task to a subagent. Known:{lines}",
        effect=Effect.READ,
        card=_card,
    )
    async def agent(
        context: ToolContext,
        agent_path: Annotated[str, Text("A known name, or a definition's path")],
        prompt: Annotated[str, Text("The whole task; it sees nothing else")],
    ) -> ToolResult:
        matches = names_for(agent_path, known)
        definition = known[matches[0]] if len(matches) == 1 else None
        if definition is None:
            if not agent_path.lower().endswith(".md"):
                nearest = best_matches(agent_path, descriptions)
                raise ToolError(f"There is no agent {agent_path}. Use one of:{nearest}")
            definition = definitions.load_project_agent(Path(agent_path))
        return await _run(definition, prompt, context, spawn, approver)

    return Tool(agent)


async def _run(
    definition: AgentDefinition,
    prompt: str,
    context: ToolContext,
    spawn: Spawn,
    approver: Approver | None,
) -> ToolResult:
    """Run one turn of a new subagent, and return its answer with its transcript."""
    seconds = context.config.agent.timeout_seconds
    limit = asyncio.timeout(seconds)
    timeout = PausableTimeout(limit)
    call_count = 0

    async def ask(request: events.ApprovalRequestEvent) -> Decision:
        assert approver
        with timeout.paused():
            return await approver(request)

    child = spawn(definition, ask if approver else None)

    def relay(event: events.Event) -> None:
        nonlocal call_count
        context.relay(event)
        if isinstance(event, events.TurnEndEvent):  # A turn that raises also emits this.
            call_count = event.tool_calls_count

    child.emit.handlers.append(relay)
    answer = ""
    problem = ""
    try:
        async with limit:
            check_prompt(prompt)
            end = await child.run_turn(Message("user", well_formed(prompt)))
        answer = end.response
        if end.stop_reason != "stop":
            problem = f"The subagent did not finish ({end.stop_reason})."
    except asyncio.CancelledError:
        raise CallCancelledError(transcript=tuple(child.messages)) from None
    except TimeoutError:
        problem = f"The subagent was stopped after {seconds:g} s. Give it a smaller task."
    except YokerError as error:
        problem = f"The subagent failed: {error}"
    if problem:
        problem += _progress(child.messages, context.output_limit // 2)
    calls = counted(call_count, "call")
    return ToolResult(not problem, answer, problem, calls, tuple(child.messages))


def _progress(messages: Sequence[Message], limit: int) -> str:
    """Return the last words, calls and results of a subagent that did not finish."""
    work = [message for message in messages if message.role != "user"]
    latest: list[str] = []
    room = limit
    for text in as_transcript(work[::-1], limit // 2):
        room -= len(text) + 1
        if room < 0:
            latest.append("[Its earlier steps are left out.]")
            break
        latest.append(text)
    return "\n".join(["\n\nWhat it had so far:", *reversed(latest)]) if latest else ""

"""One conversation with the model: the user's own, or a subagent's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

from yoker import events
from yoker.agent import environment
from yoker.agent.calls import CallRunner, SaveResult
from yoker.agent.emitters import Emitter
from yoker.agent.gate import Gate
from yoker.agent.long_instructions import fit_instructions
from yoker.agent.model_client import ModelClient
from yoker.agent.offering import chosen_tools, without_refused, worth_offering
from yoker.agent.prompt import DEFAULT_PROMPT, mode_notes, system_prompt
from yoker.agent.session import Session
from yoker.agent.subagent import Subagent, agent_tool
from yoker.agent.turn import Turn
from yoker.agents import AgentDefinition
from yoker.approvals import Approver
from yoker.config.log_setup import event_logger
from yoker.context import ContextManager
from yoker.messages import Message, ToolCall
from yoker.model_info import ModelInfo
from yoker.settings import Mode
from yoker.tools import Tool, ToolContext
from yoker.tools.spellings import Respelled, respell

MAX_OUTPUT_CHARACTERS = 50_000
NOT_FOR_SUBAGENTS = ("agent", "ask")  # A subagent has an `agent` tool of its own.


class Conversation(ABC):
    """Has the messages, the prompt and the tools of one conversation, and runs its turns."""

    depth = 0  # This counts the conversations above a subagent's.

    def __init__(
        self,
        session: Session,
        context: ContextManager,
        tool_context: ToolContext,
        emit: Emitter,
        approver: Approver | None,
    ) -> None:
        self.session = session
        self.context = context
        self.tool_context = tool_context
        self.emit = emit
        self.model_client = ModelClient(
            session.provider, context, session.config, emit, session.meter
        )
        self.definition: AgentDefinition | None = None
        self.tools: Mapping[str, Tool] = {}
        self._instructions = ""  # This is the system prompt, up to the environment.
        self._fitted_window = 0  # The instructions were last fitted to this.
        self._approver = approver
        self._offered: tuple[Tool, ...] = ()  # Some of these may be behind the search.
        self._search = session.extensions.new_tool_search()
        self._agent_tool = agent_tool(session.definitions, self._start_subagent, approver)
        self._noted_mode = session.mode  # This is the mode as the model last learned it.
        emit.handlers.append(event_logger(session.config.logging))

    @property
    def messages(self) -> Sequence[Message]:
        return self.context.messages

    def use_definition(self, definition: AgentDefinition | None) -> None:
        """Use a definition's prompt and tools, or the default ones if it is None."""
        files = self.session.instructions.standing
        self._instructions = system_prompt(self._base_prompt(definition), files)
        self.definition = definition
        self._fitted_window = 0
        self._set_prompt()
        self._offer_tools()

    def next_tools(self) -> dict[str, Tool]:
        """Return what the next turn will be offered. Within a turn, `tools` stays as it is."""
        config = self.session.config.tools
        may_delegate = self.depth < config.agent.max_recursion_depth
        available = self._available_tools([self._agent_tool] if may_delegate else [])
        enabled = [tool for tool in available if config.is_enabled(tool.name)]
        return chosen_tools(enabled, self.definition)

    async def describe_model(self) -> ModelInfo:
        """Return what the server says of the model. With none chosen, this picks one."""
        info = await self.model_client.describe()
        self._limit_output(info)
        return info

    async def use_model(self, info: ModelInfo) -> None:
        """Switch to the model that the settings now name."""
        self._limit_output(info)
        await self.model_client.use(info)

    async def run_turn(self, prompt: Message) -> events.TurnEndEvent:
        """Answer `prompt`, and return the event that ended the turn."""
        turn = Turn(
            self.model_client,
            self.context,
            self._respell,
            self._run_calls,
            self.emit,
            self._before_round,
            self.session.max_rounds,
        )
        self._offer_tools()
        if not self.depth:
            self.session.meter.start_turn()
        notes = environment.date_notes(self.session.context.start, self.messages)
        return await turn.run([*notes, *self._mode_notes()], prompt)

    @abstractmethod
    def _available_tools(self, agent_tools: list[Tool]) -> list[Tool]:
        """Return every tool that could be offered. Of two with one name, the later counts."""

    def _base_prompt(self, definition: AgentDefinition | None) -> str:
        if self.context.settings.system:
            return self.context.settings.system
        if definition and definition.system_prompt:
            return definition.system_prompt
        return self.session.extensions.defaults.prompt or DEFAULT_PROMPT

    def _set_prompt(self) -> None:
        """The environment comes last, so that all sessions share a cache of what is before it."""
        session = self.session
        window = self._fitted_window
        parts = [fit_instructions(self._instructions, window)[0] if window else self._instructions]
        if not self.context.settings.system:
            is_attended = self._approver is not None
            parts.append(environment.describe(session, is_attended=is_attended))
        self.model_client.system = Message("system", "\n\n".join(parts))

    def _limit_output(self, info: ModelInfo) -> None:
        # As many characters as the window has tokens fill about a quarter of it.
        self.tool_context.output_limit = min(MAX_OUTPUT_CHARACTERS, info.window)
        self.tool_context.vision = info.vision

    def _offer_tools(self) -> None:
        self.tools = self.next_tools()
        client = self.model_client
        is_attended = self._approver is not None
        tools = worth_offering(self.tools, (self.definition and self.definition.tools) or ())
        self._offered = without_refused(tools, self._offered, self.session, is_attended=is_attended)
        if self._search:
            client.offer(self._search.offer(self._offered), self._search.wrapped)
        else:
            client.offer(self._offered)
        self.tools = {**self.tools, **{tool.name: tool for tool in client.tools}}

    async def _fit_prompt(self) -> None:
        window = (await self.describe_model()).window
        if window != self._fitted_window:
            self._fitted_window = window
            self._set_prompt()
            if notice := fit_instructions(self._instructions, window)[1]:
                await self.emit(events.NoticeEvent(notice))

    async def _before_round(self) -> None:
        await self._fit_prompt()
        if self._search:
            self.context.add(*self._search.begin_round(self.context.notes))
        # The model gets a note only on entering or leaving plan mode.
        if Mode.PLAN in (self.session.mode, self._noted_mode):
            self.context.add(*self._mode_notes())
        if self.messages[-1].summary or not self.messages[-1].starts_turn:
            await self._add_nested_instructions()

    async def _add_nested_instructions(self) -> None:
        from yoker.agent.nested_instructions import instruction_notes

        session = self.session
        problems = session.sources.problems
        known = len(problems)
        limit = self.tool_context.output_limit
        notes = instruction_notes(session.instructions, session.sources.root, self.context, limit)
        self.context.add(*notes.values())
        for notice in (*(f"Following {name}." for name in notes), *problems[known:]):
            await self.emit(events.NoticeEvent(notice))

    def _mode_notes(self) -> list[Message]:
        self._noted_mode = self.session.mode
        return mode_notes(self._noted_mode, self.context.notes)

    def _respell(self, call: ToolCall) -> Respelled:
        session = self.session
        call = self._search.unwrapped(call) if self._search else call
        return respell(call, self.tools, session.workspace.root, session.definitions.agents)

    async def _run_calls(self, calls: Sequence[Respelled], save: SaveResult) -> list[Message]:
        session = self.session
        if info := await self.model_client.describe_once_loaded():
            self._limit_output(info)
        if calls and "bash" in self.tools:
            session.prepare_for_commands()
        gate = Gate(
            self.tools,
            session.permissions,
            session.recorder,
            self.emit,
            self._approver,
            session.extensions,
            [spec.name for spec in self.model_client.offered_tools],
        )
        runner = CallRunner(gate, self.tool_context, self.emit, session.check_edits)
        return await runner.run(calls, save)

    def _start_subagent(self, definition: AgentDefinition, approver: Approver | None) -> Subagent:
        return SubagentConversation(self, definition, approver)


class SubagentConversation(Conversation):
    """A fresh conversation in its parent's session, with no tool that the parent lacks."""

    def __init__(
        self, parent: Conversation, definition: AgentDefinition, approver: Approver | None
    ) -> None:
        session = parent.session
        inherited = parent.context.settings
        context = ContextManager()
        context.settings = replace(inherited, model=definition.model or inherited.model, system="")
        super().__init__(session, context, session.subagent_tool_context(), Emitter(), approver)
        self.depth = parent.depth + 1
        tools = parent.tools.values()
        self._inherited_tools = [tool for tool in tools if tool.name not in NOT_FOR_SUBAGENTS]
        self.use_definition(definition)

    def _available_tools(self, agent_tools: list[Tool]) -> list[Tool]:
        return [*self._inherited_tools, *agent_tools]

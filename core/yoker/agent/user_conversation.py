"""The user's conversation, with what a subagent's lacks: hooks, steering and the warm-up."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from importlib import import_module

from yoker import events
from yoker.agent import environment
from yoker.agent.conversation import Conversation
from yoker.agent.emitters import Emitter
from yoker.agent.prompt import mode_notes
from yoker.agent.session import Session
from yoker.approvals import Approver
from yoker.files import is_big_repository
from yoker.messages import Message, note
from yoker.providers import Request
from yoker.text import counted
from yoker.tools import BUILTIN_TOOLS, Tool
from yoker.tools.ask import ask

Steering = Callable[[], Awaitable[list[Message]]]

MODULES_FOR_CALLS = (
    "yoker.tools.argument_model",
    "yoker.permissions.shell.analysis",
    "yoker.process.sandbox.sandbox",
    "yoker.shell.shell",
    "yoker.undo.commands",
)


def _load_for_calls() -> None:
    """Load what a first call needs, which would hold up the keys for a tenth of a second."""
    for module in MODULES_FOR_CALLS:
        import_module(module)


class UserConversation(Conversation):
    """The conversation that the user takes part in. It is the one that the session saves."""

    def __init__(
        self,
        session: Session,
        emit: Emitter,
        approver: Approver | None,
        own_tools: Iterable[Tool],
        steering: Steering | None,
        *,
        answers_questions: bool,
    ) -> None:
        super().__init__(session, session.context, session.tool_context, emit, approver)
        self._skill_tools = []
        has_skills = any(skill.is_for_model for skill in session.definitions.skills.values())
        if has_skills and session.config.skills.discovery:
            from yoker.agent.skill_use import skill_tool

            self._skill_tools.append(skill_tool(session))
        self._ask_tools = [Tool(ask)] if approver and answers_questions else []
        self.own_tools = tuple(own_tools)
        self._steering = steering
        emit.late_handlers += (member.observe for member in session.extensions.members)

    def warm_up(self) -> None:
        """Have a local model read what is known of the next request, in the background.

        In a big repository, the snapshot that the first command would wait for begins too.
        """
        asyncio.get_running_loop().run_in_executor(None, _load_for_calls)
        if is_big_repository(self.session.workspace.root) and "bash" in self.next_tools():
            self.session.prepare_for_commands()
        # Describing the model now would swallow the complaint about a level that it lacks.
        if self.session.config.context.warm_up and not self.model_client.must_check_reasoning:
            self.model_client.warm_up.start(self._next_opening)

    async def announce_settings(self) -> None:
        """Tell the extensions what the session runs with now."""
        client = self.model_client
        model = client.info.name if client.info else ""
        mode = self.session.mode.value
        event = events.SettingsEvent(model, mode, client.thinking.value, 0, client.reasoning)
        await self.session.extensions.observe(event)

    def _available_tools(self, agent_tools: list[Tool]) -> list[Tool]:
        # The caller's own come last, so that they replace any other of the same name.
        extensions = self.session.extensions.tools
        built_in = [*BUILTIN_TOOLS, *self._ask_tools, *self._skill_tools, *agent_tools]
        return [*built_in, *extensions, *self.own_tools]

    async def _before_round(self) -> None:
        extensions = self.session.extensions
        is_first = self.messages[-1].is_prompt
        if is_first and extensions.members:
            await extensions.before_turn()
            self._offer_tools()
        elif await extensions.refresh_tools():
            self._offer_tools()
        if not self.context.start:
            await self._name_unoffered_tools()
            await self._note_start()
        await super()._before_round()
        await self.announce_settings()
        self.context.add(*map(note, self.session.take_job_notes()))
        if self._steering and not is_first:
            await self._add_steering(await self._steering())

    async def _next_opening(self) -> Request | None:
        if not self.model_client.runs_here(await self.describe_model()):
            return None
        if not self.context.start:
            await self._note_start()
        await self._fit_prompt()
        self._offer_tools()
        notes = environment.date_notes(self.context.start, self.messages)
        notes += mode_notes(self.session.mode, self.context.notes)
        return self.model_client.next_opening(notes)

    async def _name_unoffered_tools(self) -> None:
        """Tell the user of tools that they have set up, but that the model will not hear of."""
        offered = {tool.name for tool in self._offered}
        names = [tool.name for tool in self.session.extensions.tools if tool.name not in offered]
        if names and self._approver is None and self.definition is None:
            notice = (
                f"{counted(len(names), 'tool')} cannot run with nobody to ask, so the model is not "
                f"told of them. To use one, put allow = ['{names[0]}'] under [permissions]."
            )
            await self.emit(events.NoticeEvent(notice))

    async def _note_start(self) -> None:
        """Ask git for its state while the server is asked about the model."""
        withheld = self.tool_context.withheld_variables
        asking = asyncio.to_thread(environment.describe_start, self.session.workspace, withheld)
        start, _ = await asyncio.gather(asking, self.describe_model())
        self.context.start = self.context.start or start  # A warm-up may have been quicker.
        self._set_prompt()

    async def _add_steering(self, messages: list[Message]) -> None:
        """Add the messages that the user sent during the turn, unless a hook takes them."""
        for queued in messages:
            if message := await self.session.extensions.user_message(queued):
                index = len(self.messages)
                await self.emit(events.SteerEvent(message.content, index, message.summary))
                self.context.add(replace(message, steers=True))

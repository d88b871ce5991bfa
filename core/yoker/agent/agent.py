"""The public interface to one session."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from yoker import events
from yoker.agent.emitters import Emitter
from yoker.agent.offering import idle_bans
from yoker.agent.session import Session
from yoker.agent.settings import (
    check_change,
    check_choices,
    checked_folders,
    find_definition,
    reference_of,
)
from yoker.agent.user_conversation import Steering, UserConversation
from yoker.agents import AgentDefinition
from yoker.approvals import Approver
from yoker.config import Config, Home, load_config
from yoker.config.project import Project
from yoker.context import ContextManager
from yoker.context.unsaved import UnsavedContext
from yoker.errors import StorageError, ValidationError
from yoker.files import resolved
from yoker.messages import Message, check_prompt, well_formed
from yoker.model_info import ModelInfo
from yoker.providers import Provider, make_provider
from yoker.settings import Mode, SessionSettings, ThinkingMode
from yoker.tools import Tool
from yoker.tools.added import AddedTool


class Agent:
    """One conversation with a model that can use tools in one workspace.

    Without `config` the usual files are found. Without `approver`, a call that would ask is
    refused. `tools` adds the caller's own functions to the built-in ones. `steering` is asked
    before each round but the first for messages that join the running turn. `profile` picks
    the user's `init_<profile>.lua` in place of `init.lua`; with None, no script runs and no MCP
    server starts. `settings` gives all of the session's settings as one value, in place of the
    separate arguments. `default_mode` applies where neither they nor the config name a mode.
    With `answers_questions`, the model may also put its own questions to `approver`. If
    `workspace` is a worktree, `project_root` is the folder whose config and rules apply.
    """

    def __init__(
        self,
        model: str | None = None,
        config: Config | None = None,
        *,
        config_path: str | Path | None = None,
        thinking_mode: ThinkingMode | str = ThinkingMode.ON,
        reasoning: str = "",
        system: str = "",
        agent_definition: AgentDefinition | None = None,
        agent_path: str | Path | None = None,
        context_manager: ContextManager | None = None,
        provider: Provider | None = None,
        workspace: str | Path = ".",
        permission: Mode | str | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        approver: Approver | None = None,
        steering: Steering | None = None,
        home: Home | None = None,
        profile: str | None = "",
        settings: SessionSettings | None = None,
        default_mode: Mode = Mode.EDITS,
        answers_questions: bool = False,
        project_root: Path | None = None,
    ) -> None:
        self.workspace = resolved(workspace)
        self.home = home or Home()
        project = Project(resolved(project_root or self.workspace), self.home)
        self.config = config or load_config(config_path, workspace=project.root, home=self.home)
        self.context = context_manager or UnsavedContext(project.storage)
        self.provider = provider or make_provider(self.config, self.home)
        self.emit = Emitter()
        saved = self.context.settings.without_yolo()
        settings = settings or SessionSettings(
            model=model or "",
            mode=permission or saved.mode,
            thinking=thinking_mode,
            reasoning=reasoning,
            agent=str(agent_path or ""),
            system=system,
            profile=profile or "",
            folders=saved.folders,
        )
        check_choices(settings)
        self.session = Session(
            project,
            self.workspace,
            self.config,
            self.context,
            self.provider,
            self.emit,
            default_mode=default_mode,
            profile=None if profile is None else settings.profile,
        )
        definition = self._apply_first_settings(settings, agent_definition)
        own_tools: list[Tool] = [AddedTool(function) for function in tools]
        self.conversation = UserConversation(
            self.session,
            self.emit,
            approver,
            own_tools,
            steering,
            answers_questions=answers_questions,
        )
        self.conversation.use_definition(definition)
        is_new_level = settings.reasoning not in ("", saved.reasoning)
        self.conversation.model_client.must_check_reasoning = is_new_level
        self._is_open = False
        self._is_busy = False

    @property
    def settings(self) -> SessionSettings:
        """What has been chosen for this session. `configure` changes it."""
        return self.session.settings

    @property
    def messages(self) -> list[Message]:
        """The system prompt, then the conversation."""
        return [self.conversation.model_client.system, *self.context.messages]

    @property
    def agent_definition(self) -> AgentDefinition | None:
        """The definition in use, or None for the default agent."""
        return self.conversation.definition

    @property
    def tools(self) -> Mapping[str, Tool]:
        """The tools that the model is offered, by name."""
        return self.conversation.tools

    @property
    def model(self) -> str:
        return self.settings.model

    @model.setter
    def model(self, name: str) -> None:
        self.session.apply(replace(self.settings, model=name))

    @property
    def thinking_mode(self) -> ThinkingMode:
        return self.conversation.model_client.thinking

    @thinking_mode.setter
    def thinking_mode(self, mode: ThinkingMode | str) -> None:
        self.session.apply(replace(self.settings, thinking=ThinkingMode(mode).value))

    @property
    def permission(self) -> Mode:
        return self.session.mode

    @permission.setter
    def permission(self, mode: Mode | str) -> None:
        self.session.apply(replace(self.settings, mode=Mode(mode).value))

    def add_event_handler(self, handler: events.Handler) -> None:
        """Call `handler` with each event from now on. It may be a coroutine function."""
        self.emit.handlers.append(handler)

    def remove_event_handler(self, handler: events.Handler) -> None:
        self.emit.handlers.remove(handler)

    async def configure(self, changes: SessionSettings) -> None:
        """Change each setting that `changes` has filled, or raise and change none."""
        conversation = self.conversation
        session = self.session
        change = await check_change(
            changes, self.settings, session.definitions, self.provider, session.workspace
        )
        changes_prompt = bool(changes.agent or changes.system)
        if changes_prompt and self._is_busy:
            raise ValidationError("This session is busy. Wait for it, or stop it first.")
        self.session.apply(self.settings.updated(change.settings))
        if changes.agent:
            conversation.use_definition(change.definition)
        elif changes.system:
            conversation.use_definition(conversation.definition)
        if changes.reasoning:
            conversation.model_client.must_check_reasoning = False
        try:
            self.context.save_settings()
        except StorageError as error:  # A full disk must not keep the user from a safer mode.
            await self.emit(events.NoticeEvent(f"The change holds, but is not saved yet. {error}"))
        if change.model:
            await conversation.use_model(change.model)
        await conversation.announce_settings()

    async def describe_model(self) -> ModelInfo:
        """Return what the server says of the model. With none chosen, this picks one."""
        return await self.conversation.describe_model()

    async def begin_session(self) -> None:
        """Take ownership of the session. `process` does this if it has not been done."""
        if self._is_open:
            return
        conversation = self.conversation
        log_notices = await self.session.open()
        if self.session.extensions.members:  # A script may have brought a prompt, and tools.
            conversation.use_definition(conversation.definition)
            await conversation.announce_settings()
        self._is_open = True
        summary = {"workspace": str(self.workspace), "permission": self.permission.value}
        thinks = self.thinking_mode is not ThinkingMode.OFF
        await self.emit(
            events.SessionStartEvent(self.context.session_id, self.model, thinks, summary)
        )
        added = [tool.name for tool in (*conversation.own_tools, *self.session.extensions.tools)]
        self.session.definitions.check_tools(conversation.definition, added)
        bans = idle_bans(self.config.permissions.deny, added)
        for notice in (*self.config.notices, *bans, *self.session.sources.notices, *log_notices):
            await self.emit(events.NoticeEvent(notice))

    async def process(self, message: str | Message) -> str:
        """Run one turn, and return the text of the model's last reply.

        A failure is emitted and then raised; cancelling the task stops the turn. Either way
        the session stays usable.
        """
        prompt = Message("user", well_formed(message)) if isinstance(message, str) else message
        check_prompt(prompt.content)
        if self._is_busy:
            raise ValidationError("A turn is running. Wait for it, or use a second Agent.")
        self._is_busy = True
        try:
            await self.begin_session()
            sent = await self.session.extensions.user_message(prompt)
            if sent is None:
                return ""
            end = await self.conversation.run_turn(sent)
            return end.response
        finally:
            self._is_busy = False

    async def end_session(self, reason: str = "quit") -> None:
        """Close the log, stop the extensions, and close the provider's connections."""
        was_open = self._is_open
        self._is_open = False
        try:
            await self.conversation.model_client.warm_up.close()
            await self.session.close()
        finally:
            if was_open:
                await self.emit(events.SessionEndEvent(reason))

    async def __aenter__(self) -> Self:
        await self.begin_session()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.end_session()

    def _apply_first_settings(
        self, settings: SessionSettings, given: AgentDefinition | None
    ) -> AgentDefinition | None:
        """Fill in the model, put the settings in force, and return the definition to use."""
        reference = settings.agent or self.config.agents.definition
        definition = given or find_definition(reference, self.session.definitions)
        if definition and (given or settings.agent):
            settings = replace(settings, agent=reference_of(definition))
        if not settings.model:
            definition_model = definition.model if definition else None
            settings = replace(settings, model=definition_model or self.config.backend.chosen_model)
        # A saved folder that is gone, or is now a link, must not keep its session from opening.
        saved = self.context.settings.folders
        lost = {name for name in saved if not os.path.isdir(name) or os.path.realpath(name) != name}
        wanted = (name for name in settings.folders if name not in lost)
        settings = replace(settings, folders=checked_folders(wanted, self.session.workspace))
        self.session.apply(settings)
        return definition

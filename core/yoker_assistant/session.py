"""The assistant's one session. It is locked only during a turn, so the app can open it too."""

import asyncio
import copy
import itertools
import logging
from collections.abc import Callable
from pathlib import Path

from yoker import Agent, Config, Mode, events
from yoker.agents import AgentDefinition
from yoker.config import Home
from yoker.context import BasicPersistenceContextManager, ContextManager
from yoker.errors import ConfigurationError, ProviderError, SessionLockedError
from yoker.gasp import GaspRecorder
from yoker_assistant import grant, prompt
from yoker_assistant.errors import DeferredError, MailError, OutageError
from yoker_assistant.mail import MailBody, MailHeader
from yoker_assistant.own_files import PERSONAL
from yoker_assistant.settings import Account

SESSION_ID = "yoker-assistant"
MAX_BODY_CHARACTERS = 200_000
PROBE = AgentDefinition("probe", "Shows that the model answers", "Answer in one word.", tools=())

log = logging.getLogger(__name__)


class AssistantSession:
    """Runs one turn for each mail, and finds the answers of earlier turns."""

    def __init__(
        self, workspace: Path, config: Config, home: Home, account: Account, gasp: Path | None
    ) -> None:
        self._workspace = workspace
        self._config = config
        self._home = home
        self._tools = grant.tools(account)
        self._gasp = gasp
        self._secret = account.secret
        self._logged_notices: set[str] = set()

    @property
    def knows_owner(self) -> bool:
        return (self._workspace / PERSONAL).exists()

    def answer(self, header: MailHeader, body: MailBody, before_turn: Callable[[int], None]) -> str:
        """Run a turn and return its answer.

        `before_turn` gets the position at which `recall` will find the turn.
        """
        try:
            return asyncio.run(self._answer(header, body, before_turn))
        except ConfigurationError as error:
            raise OutageError(str(error)) from error
        except SessionLockedError as error:
            raise DeferredError("The session is open in another Yoker. Close it there.") from error

    def recall(self, header: MailHeader, position: int) -> str:
        """Return the answer, if a turn for this mail began at `position` and was completed."""
        return _final_answer(self._load(), header, position)

    def _load(self) -> ContextManager:
        """Load the session afresh, as the owner may have changed or deleted it in the app."""
        return BasicPersistenceContextManager(self._home.sessions(self._workspace), SESSION_ID)

    async def _answer(
        self, header: MailHeader, body: MailBody, before_turn: Callable[[int], None]
    ) -> str:
        async with self._agent() as agent:
            try:
                window = (await agent.describe_model()).window
                position = len(agent.context.messages)
                before_turn(position)
                # As many characters as the window has tokens fill about a quarter of it.
                text = body.within(min(window, MAX_BODY_CHARACTERS))
                await agent.process(f"{header.heading}\n{text}")
            except ProviderError as error:
                is_up = error.retry_after is None and await self._model_answers(agent)
                if is_up:
                    raise MailError(str(error)) from error
                raise OutageError(str(error)) from error
        if answer := _final_answer(agent.context, header, position):
            return answer
        raise MailError("The model stopped without an answer.")

    def _agent(self) -> Agent:
        """Build an agent for one mail, so that its instructions hold the current PERSONAL.md."""
        config = copy.deepcopy(self._config)
        config.context.auto_compact = True
        if self.knows_owner:
            config.context.files += [PERSONAL]
        role = prompt.ROLE + ("" if self.knows_owner else prompt.ONBOARDING)
        agent = Agent(
            config=config,
            agent_definition=AgentDefinition("assistant", "Answers mail", role, grant.TOOL_NAMES),
            context_manager=self._load(),
            workspace=self._workspace,
            permission=Mode.EDITS,
            tools=self._tools,
            approver=grant.approve,
            home=self._home,
            profile=None,  # The owner's scripts, servers and other agents' files stay out.
        )
        agent.add_event_handler(self._log_event)
        if self._gasp:
            GaspRecorder.attach(agent, self._gasp, [self._secret])
        return agent

    async def _model_answers(self, agent: Agent) -> bool:
        """Send a tiny request, since no error says whether the mail or the server is at fault."""
        probe = Agent(
            agent.model,
            self._config.with_values(max_retries=0),
            thinking_mode="off",
            agent_definition=PROBE,
            provider=agent.provider,
            workspace=self._workspace,
            home=self._home,
            profile=None,
        )
        try:
            await probe.process("Are you there?")
        except ProviderError:
            return False
        return True

    def _log_event(self, event: events.Event) -> None:
        if isinstance(event, events.ToolResultEvent):
            log.info("%s: %s", event.tool_name, event.status)
        elif isinstance(event, events.NoticeEvent) and event.message not in self._logged_notices:
            self._logged_notices.add(event.message)
            log.warning("%s", event.message)


def _final_answer(session: ContextManager, header: MailHeader, position: int) -> str:
    """Return the last reply of the mail's turn at `position`, or "" if there is no whole one."""
    later = itertools.dropwhile(lambda m: not m.is_prompt, session.messages[position:])
    asked = next(later, None)
    if asked is None or not asked.content.startswith(header.heading):
        return ""
    turn = [asked, *itertools.takewhile(lambda m: not m.is_prompt, later)]
    last = next(message for message in reversed(turn) if not (message.compacts or message.blanks))
    is_whole = last.stop_reason not in ("error", "cancelled") and not last.tool_calls
    answer = last.content.strip()
    if last.role != "assistant" or not is_whole or not answer:
        return ""
    if last.stop_reason == "length":
        return f"{answer}\n\n{prompt.CUT_OFF}"
    return answer

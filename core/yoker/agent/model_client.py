"""Sends a conversation to its model."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from yoker import events
from yoker.agent import compaction, retry
from yoker.agent.emitters import Emitter, ReplyEmitter
from yoker.agent.meter import Meter
from yoker.agent.offering import with_one_editor
from yoker.agent.settings import check_level
from yoker.agent.summary import Summariser
from yoker.agent.warm_up import ModelWarmer
from yoker.config import Config
from yoker.context import ContextManager
from yoker.context.history import RoundCache, in_window, repair
from yoker.context.window import opening_tokens, tokens_in, tokens_used
from yoker.errors import ContextOverflowError, ProviderError, ValidationError
from yoker.messages import Message
from yoker.model_info import ModelInfo
from yoker.providers import Provider, Request, ToolSpec
from yoker.providers.base import LocalRunner, Unloader
from yoker.providers.encoded_history import EncodedHistory
from yoker.settings import ThinkingMode
from yoker.tools import Tool

FILLED_SHARE = 0.95
MAX_OVERFLOWS = 3


@dataclass
class ModelClient:
    """Builds each request, retries it, and compacts the conversation when it grows too long."""

    provider: Provider
    context: ContextManager
    config: Config
    emit: events.Emit
    meter: Meter
    system: Message = field(default_factory=lambda: Message("system"))
    tools: Collection[Tool] = ()
    info: ModelInfo | None = None
    # A level that the user gave must suit the first model. Later ones get their nearest.
    must_check_reasoning: bool = False

    def __post_init__(self) -> None:
        self.warm_up = ModelWarmer(self.provider)
        self.offer(self.tools)
        self._encoded = EncodedHistory()

    def offer(
        self,
        tools: Collection[Tool],
        rewrite: Callable[[Sequence[Message]], Sequence[Message]] = list,
    ) -> None:
        """Offer `tools` from now on. `rewrite` makes the history's calls agree with them."""
        self.tools = tools
        self._rewrite = rewrite
        self._as_sent = RoundCache(lambda messages: rewrite(repair(messages)))

    @property
    def name(self) -> str:
        """The model's name. It is empty until the provider has picked its default."""
        return self.context.settings.model

    @property
    def thinking(self) -> ThinkingMode:
        return ThinkingMode(self.context.settings.thinking or ThinkingMode.ON)

    @property
    def reasoning(self) -> str:
        return self.context.settings.reasoning

    async def describe(self) -> ModelInfo:
        """Return what the server says of the model. It is asked once for each model."""
        while self.info is None or self.info.name != self.name:
            name = self.name
            info = await self.provider.describe(name)
            if name == self.name:  # The user may have picked another meanwhile.
                self.context.settings = replace(self.context.settings, model=info.name)
                await self.use(info)
        if self.must_check_reasoning:
            self.must_check_reasoning = False
            try:
                check_level(self.reasoning, self.info)
            except ValidationError:
                self.context.settings = replace(self.context.settings, reasoning="")
                raise
        return self.info

    async def describe_once_loaded(self) -> ModelInfo | None:
        """Ask again about a model that the last request has loaded. Return the answer, if any."""
        old = self.info
        if old is None or old.is_loaded:
            return None
        with contextlib.suppress(ProviderError):
            info = await self.provider.describe(old.name)
            if self.info is old:  # The user may have picked another meanwhile.
                await self.use(info)
        return self.info

    async def use(self, info: ModelInfo) -> None:
        """Switch to the model that the settings now name, and unload the one before."""
        old = self.info
        self.info = info
        if old and old.name != info.name and isinstance(self.provider, Unloader):
            await self.provider.unload(old.name)
        if info != old and self.tools and not info.tools:
            notice = f"{info.name} cannot use tools, so it can chat but not see or change files."
            await self.emit(events.NoticeEvent(notice))

    @property
    def offered_tools(self) -> Sequence[ToolSpec]:
        """The tools for a request. A model that cannot use any is offered none."""
        if self.info and not self.info.tools:
            return []
        return [tool.spec for tool in with_one_editor(self.tools, self.name)]

    def tokens_used(self) -> int:
        return tokens_used(self.system, self.offered_tools, self.context.messages)

    def has_filled_its_window(self) -> bool:
        """Return whether the window is full, and compaction will make room in it."""
        window = self.info.window if self.info else 0
        return self.config.context.auto_compact and self.tokens_used() > FILLED_SHARE * window

    async def reply(self, keep_partial: Callable[[Message], None]) -> Message:
        """Return the next reply, after making room for it if need be."""
        info = await self.describe()
        if self.tokens_used() > compaction.nearly_full(info.window):
            await self._make_room(has_overflowed=False)
        for _ in range(MAX_OVERFLOWS):
            try:
                return await self._ask(info, keep_partial)
            except ContextOverflowError:
                if not await self._make_room(has_overflowed=True):
                    raise
        return await self._ask(info, keep_partial)

    def runs_here(self, info: ModelInfo) -> bool:
        """Return whether the model is known to run on this machine."""
        return isinstance(self.provider, LocalRunner) and self.provider.runs_here(info.name)

    def next_opening(self, notes: Sequence[Message]) -> Request | None:
        """Return the request that the user's next message will follow, if the model is local."""
        info = self.info
        if not (info and self.runs_here(info)):
            return None
        is_full = self.tokens_used() > compaction.nearly_full(info.window)
        if is_full and self.config.context.auto_compact:  # The history will change.
            return None
        return self._request(info, self._as_sent([*self.context.messages, *notes]))

    async def draft_summary(self) -> str:
        """Return the model's summary of the conversation, and change nothing."""
        messages = repair(self.context.messages)
        if all(message.note for message in messages):
            raise ValidationError("There is nothing to compact yet.")
        summariser = await self._summariser()
        summary = await summariser.summarise(messages)
        return summary.content

    async def adopt_summary(self, summary: Message) -> None:
        """Send the user's `summary` in place of the older messages from now on."""
        summariser = await self._summariser()
        messages = self.context.messages
        await self._add(compaction.with_essentials(summary, messages, summariser, in_turn=False))

    async def _make_room(self, *, has_overflowed: bool) -> bool:
        """Blank old results or summarise, and return whether either was done."""
        if not self.config.context.auto_compact:
            return False
        note = await compaction.make_room(
            self.context.messages, await self._summariser(), has_overflowed=has_overflowed
        )
        if note:
            await self._add(note)
        return note is not None

    async def _add(self, note: Message) -> None:
        self.context.add(note)
        if note.compacts:
            await self.emit(events.CompactionEvent(note.content))

    async def _summariser(self) -> Summariser:
        info = await self.describe()
        opening = opening_tokens(self.system, self.offered_tools)
        estimated = opening + tokens_in(in_window(self.context.messages))
        return Summariser(
            info.window,
            opening,
            self.tokens_used() / estimated,
            lambda messages: self._ask_silently(self._request(info, self._rewrite(messages))),
            lambda messages: self._ask_silently(Request(info, messages, (), think=False)),
        )

    def _request(self, info: ModelInfo, messages: Sequence[Message]) -> Request:
        think = info.thinking and self.thinking is not ThinkingMode.OFF
        return Request(info, [self.system, *messages], self.offered_tools, think, self.reasoning)

    async def _ask(self, info: ModelInfo, keep_partial: Callable[[Message], None]) -> Message:
        request = self._request(info, self._as_sent(self.context.messages))
        request = replace(request, encoded=self._encoded)
        show_thinking = self.thinking is not ThinkingMode.SILENT
        reply_emitter = ReplyEmitter(self.emit, show_thinking)
        await self.emit(events.RequestEvent(info.name, self.tokens_used()))
        return await self._send(request, reply_emitter, keep_partial)

    async def _ask_silently(self, request: Request) -> Message:
        """Return the reply to a side request, without streaming it to subscribers."""
        await self.emit(events.RequestEvent(self.name, self.tokens_used(), for_summary=True))
        silent = ReplyEmitter(Emitter(), show_thinking=False)
        return await self._send(request, silent, lambda message: None)

    async def _send(
        self, request: Request, reply_emitter: ReplyEmitter, keep_partial: Callable[[Message], None]
    ) -> Message:
        await self.warm_up.give_way(request)
        retries = self.config.max_retries
        reply = await retry.ask(
            self.provider, request, self.emit, reply_emitter, retries, keep_partial
        )
        await self.meter.count(reply)
        return reply

"""What a script can read: `ctx`. Its costly parts are fetched only when they are used."""

import time
from pathlib import Path
from typing import Any

from yoker.hub.commands import ListModels
from yoker_tui.commands.command import Frontend
from yoker_tui.scripting.calls import subject_tab
from yoker_tui.state.session import SessionState
from yoker_tui.state.tabs import Tabs
from yoker_tui.transcript.blocks import Block, PromptBlock, ReplyBlock
from yoker_tui.transcript.card import Card
from yoker_tui.widgets.composer import Composer

Table = dict[str, Any]
ROLES = {PromptBlock: "user", ReplyBlock: "assistant", Card: "tool"}
SPINNER = "◐◓◑◒"
FETCHED = ("commands", "message", "message_count", "messages", "models", "permission", "sessions")


class ScriptContext:
    def __init__(self, front: Frontend, tabs: Tabs, composer: Composer) -> None:
        self._front = front
        self._tabs = tabs
        self._composer = composer

    @property
    def tab(self) -> SessionState:
        return subject_tab(self._tabs)

    def facts(self, scope: str) -> Table:
        tab = self.tab
        size = self._composer.app.size
        row, column = self._composer.cursor_location
        thought = tab.transcript.thought
        elapsed = time.monotonic() - tab.busy_since if tab.activity else 0
        return {
            "connected": True,
            "scope": scope,
            "size": {"width": size.width, "height": size.height},
            "input": {
                "text": self._composer.text,
                "lines": self._composer.document.lines,
                "cursor": {"row": row, "col": column},
            },
            "scroll": {"at_bottom": tab.viewport.top is None},
            "turn": {
                "active": bool(tab.activity),
                "queued": len(tab.queued),
                "elapsed_ms": int(elapsed * 1000),
                "tokens": tab.context_tokens,
                "spinner": SPINNER[int(elapsed * 2) % len(SPINNER)] if tab.activity else "",
                "thinking": bool(tab.activity and thought in tab.transcript.blocks[-1:]),
            },
            "session": _session(tab),
            "workspace": {"root": tab.info.workspace, "title": Path(tab.info.workspace).name},
        }

    async def sessions(self) -> list[Table]:
        return [_session(tab) for tab in self._tabs.all]

    async def models(self) -> list[Table]:
        return [{"name": name} for name in await self._front.hub.send(ListModels(self.tab.id))]

    async def commands(self) -> list[Table]:
        return [{"name": c.name, "desc": c.description} for c in self._front.commands if c.is_typed]

    async def permission(self) -> Table | None:
        card = self.tab.transcript.waiting
        return _call(card) | {"id": card.question.id} if card and card.question else None

    async def message_count(self) -> int:
        return len(self._blocks())

    async def messages(self) -> list[Table]:
        return [self._message(*numbered) for numbered in enumerate(self._blocks(), 1)]

    async def message(self, number: int) -> Table | None:
        blocks = self._blocks()
        return self._message(number, blocks[number - 1]) if 0 < number <= len(blocks) else None

    def _blocks(self) -> list[Block]:
        return [block for block in self.tab.transcript.blocks if _role(block)]

    def _message(self, number: int, block: Block) -> Table:
        is_open = bool(self.tab.activity) and block is self.tab.transcript.blocks[-1]
        message = {"id": number, "role": _role(block)}
        if not isinstance(block, Card):
            return message | {
                "text": block.source,
                "streaming": is_open and isinstance(block, ReplyBlock),
            }
        return message | {
            "text": block.result.result if block.result else block.output.text,
            "streaming": block.result is None,
            "tool_call_id": block.call.call_id,
            "tool_calls": [_call(block)],
            "status": block.state,
        }


def _role(block: Block) -> str:
    return next((role for kind, role in ROLES.items() if isinstance(block, kind)), "")


def _call(card: Card) -> Table:
    return {"id": card.call.call_id, "name": card.call.tool_name, "arguments": card.call.arguments}


def _session(tab: SessionState) -> Table:
    settings = tab.settings
    return {
        "id": tab.id,
        "title": tab.title,
        "status": tab.status,
        "model": settings.model,
        "reasoning": settings.reasoning,
        "permission": str(settings.mode),
        "window": settings.window,
    }

"""Runs the user's own `!command`, to which no mode, rule or hook applies."""

import os
from dataclasses import replace

from yoker.agent.calls import CallRunner
from yoker.agent.gate import Gate
from yoker.agent.session import Session
from yoker.cards import CallCard, one_line
from yoker.config import Config
from yoker.errors import StorageError
from yoker.events import Emit, ErrorEvent, Event, ToolCallEvent
from yoker.messages import Message, ToolCall
from yoker.settings import Mode
from yoker.tools import BUILTIN_TOOLS
from yoker.tools.spellings import Respelled

MAX_SECONDS = 3600


async def run_own_command(session: Session, command: str, emit: Emit) -> None:
    """Run `command`. It shows as a card like any call, and joins the conversation as a note."""

    def record(result: Message) -> None:
        masked = session.masker.mask(command)
        note = replace(
            result,
            role="user",
            note=True,
            content=f"The user ran this command:\n{masked}\nIts result:",
            attached=result.content,
            preview=masked,
            card=replace(result.card or CallCard(), subject=one_line(masked)),
        )
        session.context.add(note)

    async def emit_by_user(event: Event) -> None:
        if isinstance(event, ToolCallEvent):
            event = replace(event, by_user=True)
        await emit(event)

    tools = {tool.name: tool for tool in BUILTIN_TOOLS}
    unrestricted = replace(session.permissions, mode=Mode.YOLO, config=Config(), source="you")
    no_hooks = replace(session.extensions, members=())
    gate = Gate(tools, unrestricted, session.recorder, emit, approver=None, hooks=no_hooks)
    runner = CallRunner(gate, replace(session.tool_context, shell=None), emit_by_user)
    arguments = {"command": command, "timeout": MAX_SECONDS}
    call = ToolCall(f"own_{os.urandom(6).hex()}", "bash", arguments)
    try:
        await runner.run([Respelled(call)], record)
    except StorageError as error:
        await emit(ErrorEvent.of(error))
        raise

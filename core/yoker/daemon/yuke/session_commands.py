"""Carries out yuke's commands for one session, as hub commands."""

import sys

from yoker.approvals import Decision
from yoker.daemon.host import DaemonHost
from yoker.daemon.wire import replies, requests
from yoker.daemon.yuke import convert
from yoker.daemon.yuke.translator import EventTranslator, SentMessage
from yoker.errors import YokerError
from yoker.hub import commands
from yoker.providers.exchange import clamp


async def run_session_command(
    host: DaemonHost, translator: EventTranslator, command: requests.WireSessionCommand
) -> None:
    session = translator.session
    match command:
        case requests.SendMessage():
            await _send_message(host, translator, command)
        case requests.Cancel():
            await host.send(commands.Stop(session.id))
        case requests.CancelQueued(id=id):
            _withdraw(translator, id)
        case requests.PermissionDecision(id=id, allow=allow, remember=remember):
            pending = (one for one in translator.approvals.values() if one.call.id == id)
            if asked := next(pending, None):
                decision = Decision(allow, always=remember)
                await host.send(commands.Decide(session.id, asked.id, decision))
        case requests.SetPermissionMode(mode=mode):
            await host.send(commands.Configure(session.id, mode=mode))
        case requests.SetMaxRounds(max_rounds=rounds):
            await host.send(commands.Configure(session.id, max_rounds=rounds or sys.maxsize))
            translator.emit(replies.MaxRoundsChanged(rounds))
        case requests.Eval(id=id, code=code):
            outcome = await _evaluate(host, commands.Evaluate(session.id, code))
            translator.emit(replies.EvalResult(id=id, outcome=outcome), everyone=True)


async def _evaluate(host: DaemonHost, command: commands.Evaluate) -> replies.Ok | replies.Err:
    try:
        value, output = await host.send(command)
    except YokerError as error:
        return replies.Err(message=str(error))
    return replies.Ok(value=value, output=output)


async def _send_message(
    host: DaemonHost, translator: EventTranslator, request: requests.SendMessage
) -> None:
    session = translator.session
    message = await convert.prompt_of(request.content)
    if request.model or request.reasoning:
        model = request.model or ""
        reasoning = request.reasoning or ""
        if reasoning:  # yuke's clients send a level whatever the model, and mean the nearest.
            name = model or session.session.settings.model
            info = await host.send(commands.DescribeModel(session.id, name))
            reasoning = clamp(reasoning, info.reasoning_levels)
        await host.send(commands.Configure(session.id, model=model, reasoning=reasoning))
    async with session.prompt_lock:  # It is queued here, so that `CancelQueued` can find it.
        translator.sent.append(SentMessage(request, message))
        session.queue.append(message)
    await host.send(commands.Prompt(session.id, ""))
    if session.queue and session.queue[-1] is message:
        translator.emit(replies.Queued(id=request.id, position=len(session.queue)))


def _withdraw(translator: EventTranslator, id: str) -> None:
    session = translator.session
    for sent in translator.sent:
        if sent.request.id == id and translator.is_queued(sent):
            session.queue = [other for other in session.queue if other is not sent.message]
            session.publish_queue()
            translator.withdraw(sent)

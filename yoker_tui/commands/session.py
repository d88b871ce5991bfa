"""The commands that need no screen, and so work in batch mode too."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from yoker.errors import ValidationError
from yoker.hub import commands as hub
from yoker.hub.commands import Configure
from yoker.settings import Mode, ThinkingMode
from yoker_tui.commands.command import Frontend, SlashCommand, fixed, one_of
from yoker_tui.commands.context import show_context
from yoker_tui.commands.cost import show_cost

ALSO_TYPED = (
    "On a card\ty allow, n deny, * allow all, a always, e edit, Space leave",
    "@path\tAttach a file",
    "!command\tRun a shell command yourself",
)
WORKTREE = "--worktree"
MODE_CYCLE = ("normal", "edits", "auto", "plan")


async def show_help(front: Frontend, _: str) -> None:
    typed = []
    pressed = []
    for command in front.commands:
        key = front.key_of(command.name)
        if command.is_typed:
            typed.append(
                f"{command.synopsis}\t{command.description}" + (f" ({key})" if key else "")
            )
        elif key or command.usage:
            pressed.append(f"{key or command.usage}\t{command.description}")
    lines = ["Keys", *pressed, *ALSO_TYPED, "", "Commands", *typed] if pressed else typed
    await front.page("Help", "\n".join(lines))


async def think(front: Frontend, argument: str) -> None:
    wanted = argument.lower()
    id = front.session.id
    if wanted in list(ThinkingMode):
        await front.hub.send(Configure(id, thinking=wanted))
    elif wanted:
        level = one_of(await thinking_choices(front), wanted)
        await front.hub.send(Configure(id, thinking="on", reasoning=level))
    front.say(f"Thinking is {wanted or front.settings.thinking}.")


async def thinking_choices(front: Frontend) -> Sequence[str]:
    model = await front.hub.send(hub.DescribeModel(front.session.id, front.settings.model))
    return [*ThinkingMode, *model.reasoning_levels]


async def model(front: Frontend, name: str) -> None:
    if chosen := name or await front.pick_model():
        await front.hub.send(Configure(front.session.id, model=chosen))


async def model_choices(front: Frontend) -> Sequence[str]:
    return await front.hub.send(hub.ListModels(front.session.id))


async def mode(front: Frontend, argument: str) -> None:
    now = front.settings.mode
    position = MODE_CYCLE.index(now) + 1 if now in MODE_CYCLE else 0
    following = MODE_CYCLE[position % len(MODE_CYCLE)]
    await front.hub.send(Configure(front.session.id, mode=one_of(Mode, argument or following)))


async def agents(front: Frontend, name: str) -> None:
    known = {"default": "Every tool, and Yoker's own prompt"} | front.session.agents
    if chosen := name or await front.pick("Agents", known, front.settings.agent or "default"):
        await front.hub.send(Configure(front.session.id, agent=chosen))


async def agent_choices(front: Frontend) -> Sequence[str]:
    return ["default", *front.session.agents]


async def tools(front: Frontend, _: str) -> None:
    lines = []
    for tool in await front.hub.send(hub.ListTools(front.session.id)):
        first_sentence = re.split(r"\.(?:\s|$)|\n", tool.description)[0]
        lines.append(f"{tool.name}\t{first_sentence} ({tool.access})")
    heading = f"Tools in {front.settings.mode} mode:" if lines else "No tools."
    front.say("\n".join([heading, *lines]))


async def permissions(front: Frontend, _: str) -> None:
    rules = await front.hub.send(hub.ListRules(front.session.id))
    if not rules:
        front.say("There are no rules. On a waiting card, the key a keeps one for this workspace.")
        return
    kinds = {"kept": "allowed here; Enter removes it"}
    options = {rule: kinds.get(kind, f"{kind}, in your config") for rule, kind in rules.items()}
    if rule := await front.pick("Rules", options, ""):
        if rules[rule] != "kept":
            raise ValidationError(f"{rule} is in a config file, which /config names. Edit that.")
        await front.hub.send(hub.RemoveRule(front.session.id, rule))
        front.say(f"Removed {rule}.")


async def add_folder(front: Frontend, path: str) -> None:
    if not path:
        raise ValidationError("Name the folder to add, as in /add-dir ../common.")
    folder = os.path.realpath(os.path.join(front.session.workspace, os.path.expanduser(path)))
    await front.hub.send(Configure(front.session.id, folders=(folder,)))
    front.say(f"In this session the tools may also work in {folder}.")


async def folder_choices(front: Frontend) -> Sequence[str]:
    """Return the folders beside the workspace."""
    workspace = Path(front.session.workspace)
    beside = (path for path in workspace.parent.glob("[!.]*/") if path != workspace)
    return sorted(f"../{path.name}" for path in beside)


async def compact(front: Frontend, _: str) -> None:
    id = front.session.id
    draft = await front.hub.send(hub.DraftSummary(id))
    if not draft:
        return
    if summary := await front.revise("The model will go on from this summary", draft):
        await front.hub.send(hub.Compact(id, summary))


async def config(front: Frontend, _: str) -> None:
    front.say(await front.hub.send(hub.DescribeConfig(front.session.id)))


async def new(front: Frontend, argument: str) -> None:
    flag, _, topic = argument.partition(" ")
    if flag.startswith("-"):
        one_of([WORKTREE], flag)
    await front.open(hub.NewSession(worktree=flag.lower() in (WORKTREE, "worktree"), topic=topic))


async def leave(front: Frontend, _: str) -> None:
    await front.leave()


SESSION_COMMANDS: tuple[SlashCommand[Frontend], ...] = (
    SlashCommand("help", "List the commands and keys", show_help),
    SlashCommand("new", "Start a new session", new, f"[{WORKTREE}]", "ctrl+n"),
    SlashCommand("model", "Switch the model", model, "[name]", choices=model_choices),
    SlashCommand(
        "think", "Let the model think, or set how hard", think, "[on|off]", choices=thinking_choices
    ),
    SlashCommand(
        "mode", "Set or cycle what runs unasked", mode, "[name]", "shift+tab", fixed(Mode)
    ),
    SlashCommand(
        "agents", "Switch to another agent definition", agents, "[name]", choices=agent_choices
    ),
    SlashCommand("tools", "List the tools, and which ask first", tools),
    SlashCommand("permissions", "List and remove the rules for calls", permissions),
    SlashCommand(
        "add-dir",
        "Let the tools work in another folder too",
        add_folder,
        "PATH",
        choices=folder_choices,
    ),
    SlashCommand(
        "context",
        "Show what fills the model's window",
        show_context,
        "[all]",
        choices=fixed(["all"]),
    ),
    SlashCommand("cost", "Show the money and the tokens spent", show_cost),
    SlashCommand("compact", "Replace the history with a summary", compact, needs_idle=True),
    SlashCommand("config", "Show the settings in force", config),
    SlashCommand("quit", "Leave Yoker", leave, key="ctrl+q"),
)


def with_skills(
    commands: Iterable[SlashCommand[Any]], session: hub.SessionInfo
) -> list[SlashCommand[Any]]:
    """Return `commands`, and one for each of the session's prompt commands and skills."""

    async def use(name: str, front: Frontend, argument: str) -> None:
        await front.prompt(f"/{name} {argument}".rstrip())

    table = {command.name: command for command in commands}
    skills = {name: f"Skill: {description}" for name, description in session.skills.items()}
    for name, description in (session.prompts | skills).items():
        typed = f"prompts:{name}" if name in table else name
        hint = session.hints.get(name, "")
        aliases = (session.aliases[name],) if name in session.aliases else ()
        command = SlashCommand(typed, description, partial(use, typed), hint, aliases=aliases)
        table.setdefault(typed, command)
    return list(table.values())

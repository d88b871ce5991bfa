"""The ways in which open models write a call, for when their server leaves it in the text.

A format is its markers, which say that calls come, and the shape of one call. Fine-tuned models
mix them, so any marker may stand around any shape.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from yoker.agent.call_values import (
    Arguments,
    Tags,
    Untyped,
    gemma_object,
    json_object,
    json_value,
    keywords,
)
from yoker.messages import ToolCall
from yoker.providers import ToolSpec
from yoker.providers.calls import DECODER, tool_calls


class Markers(NamedTuple):
    family: str
    opening: tuple[str, ...]
    others: tuple[str, ...] = ()  # These stand between calls and after them.


class Shape(NamedTuple):
    family: str
    head: str  # This regular expression ends where the arguments begin. Its group is the name.
    read: Callable[[str, int], tuple[Arguments, int]]


def _tags(family: str, *names: str) -> Markers:
    return Markers(family, tuple(f"<{n}>" for n in names), tuple(f"</{n}>" for n in names))


MARKERS = (
    _tags("Hermes, Qwen, GLM, Granite 4, SmolLM3", "tool_call"),
    _tags("Jamba, Hunyuan, MiniMax M1", "tool_calls"),
    _tags("Olmo 3, Granite 20B", "function_calls", "function_call"),
    _tags("MiniMax M2", "minimax:tool_call"),
    _tags("Seed", "seed:tool_call"),
    _tags("Nemotron", "TOOLCALL"),
    _tags("LongCat", "longcat_tool_call"),
    _tags("DeepSeek V3.2, V4", "｜DSML｜function_calls", "｜DSML｜tool_calls"),
    _tags("DeepSeek V4.1", "｜DSML｜ calls"),
    _tags("DeepSeek, with doubled bars", "｜｜DSML｜｜tool_calls", "｜｜DSML｜｜ calls"),
    Markers(
        "DeepSeek V3, R1, V3.1",
        ("<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>"),
        ("<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>", "<｜end▁of▁sentence｜>"),
    ),
    Markers(
        "Kimi K2",
        ("<|tool_calls_section_begin|>", "<|tool_call_begin|>"),
        ("<|tool_call_end|>", "<|tool_calls_section_end|>"),
    ),
    Markers(
        "Llama 3, 4",
        ("<|python_tag|>", "<|python_start|>"),
        ("<|python_end|>", "<|eom_id|>", "<|eot_id|>", "<|eom|>", "<|eot|>", "</function>"),
    ),
    Markers("Mistral", ("[TOOL_CALLS]",), ("</s>",)),
    Markers("gpt-oss", ("<|start|>assistant", "<|channel|>"), ("<|call|>", "<|end|>")),
    Markers("Gemma 3", ("```tool_code", "```tool_call")),
    Markers("Gemma 4", ("<|tool_call>",), ("<tool_call|>", "<|tool_response>")),
    Markers(
        "FunctionGemma",
        ("<start_function_call>",),
        ("<end_function_call>", "<start_function_response>"),
    ),
    Markers("Granite 3, Phi-4", ("<|tool_call|>",), ("<|/tool_call|>",)),
    Markers("Phi-4-mini, FireFunction", ("functools[",)),
    Markers("Command R", ("<|START_ACTION|>", "Action: ```json"), ("<|END_ACTION|>",)),
    Markers("LFM2", ("<|tool_call_start|>",), ("<|tool_call_end|>", "<|im_end|>")),
    Markers("Apertus", ("<|tools_prefix|>",), ("<|tools_suffix|>", "<|assistant_end|>")),
    Markers("InternLM", ("<|action_start|>",), ("<|plugin|>", "<|action_end|>")),
)

NAME = r"(?:functions\.)?([A-Za-z_][\w.:-]{0,127}?)"
DSML = "(?:｜{1,2}DSML｜{1,2} ?)?"
LONGCAT = "(?:longcat_)?"
CHANNEL = r"(?:commentary|analysis)"
SHAPES = (
    Shape("Llama 3.1, Functionary", rf"<function={NAME}>\s*(?=\{{)", json_object),
    Shape(
        "Qwen3-Coder, Seed, Nemotron 3, Step",
        rf"<function={NAME}>",
        Tags(r"<parameter=([\w.-]+)>\n?", r"\n?</parameter>", r"\n?</function>"),
    ),
    Shape(
        "MiniMax M2, DeepSeek V3.2, V4, V4.1",
        rf'<{DSML}invoke name="{NAME}">',
        Tags(
            rf'<{DSML}parameter name="([\w.-]+)"(?: string="\w+")?>',
            f"</{DSML}parameter>",
            f"</{DSML}invoke>",
        ),
    ),
    Shape(
        "GLM, LongCat",
        rf"{NAME}(?=\s*(?:<{LONGCAT}arg_key>|</{LONGCAT}tool_call>))",
        Tags(
            rf"<{LONGCAT}arg_key>([^<]{{1,200}})</{LONGCAT}arg_key>\s*<{LONGCAT}arg_value>",
            f"</{LONGCAT}arg_value>",
            f"</{LONGCAT}tool_call>",
        ),
    ),
    Shape("DeepSeek V3, R1", rf"function<｜tool▁sep｜>{NAME}\s*```(?:json)?\s*", json_object),
    Shape("DeepSeek V3.1", rf"{NAME}<｜tool▁sep｜>\s*", json_object),
    Shape("Kimi K2", rf"{NAME}(?::\d+)?\s*<\|tool_call_argument_begin\|>\s*", json_object),
    Shape(
        "gpt-oss",
        rf"(?:{CHANNEL} )?to={NAME}(?:<\|channel\|>{CHANNEL})?"
        r"(?:(?: ?<\|constrain\|>| )(?:json|code))? ?<\|message\|>\s*",
        json_object,
    ),
    Shape("Gemma 4, FunctionGemma", rf"call:{NAME}(?=\{{)", gemma_object),
    Shape("Mistral", rf"{NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{{)", json_object),
    Shape("Llama 3.2, 4, LFM2, Olmo 3, Gemma 3", rf"{NAME}(?=\()", keywords),
)
# These shapes are markers too: they need none around them.
MARKED_SHAPES = ("<function=", '<invoke name="', "<｜DSML｜invoke ", "to=functions.")
OPENINGS = (*(text for markers in MARKERS for text in markers.opening), *MARKED_SHAPES)
CLOSINGS = tuple(text for markers in MARKERS for text in markers.others)

NAME_KEYS = ("name", "tool_name", "tool")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
# We have no schema for other agents' tools. These arguments of theirs are not text.
FOREIGN_VALUES = ("todos", "plan", "edits", "questions", "timeout", "offset", "limit")

_MARKER = "|".join(re.escape(text) for row in MARKERS for text in (*row.opening, *row.others))
_BETWEEN_CALLS = rf"(?:{_MARKER}|```(?:json)?|[\s\[\],;])*+"


def parse(text: str, tools: Mapping[str, ToolSpec]) -> list[ToolCall]:
    """Return the calls in `text`, or none if it holds anything else."""
    try:
        return [_call(name, arguments, tools) for name, arguments in _read_all(text)]
    except (ValueError, RecursionError):
        return []


def _read_all(text: str) -> Iterator[tuple[str, Arguments]]:
    between_calls = re.compile(_BETWEEN_CALLS)
    at = 0
    while (gap := between_calls.match(text, at)) and (at := gap.end()) < len(text):
        if text[at] == "{":
            value, at = json_object(text, at)
            yield from _from_json(value)
            continue
        for shape in SHAPES:
            if head := re.compile(shape.head).match(text, at):
                arguments, at = shape.read(text, head.end())
                yield head[1], arguments
                break
        else:
            raise ValueError("not a call")


def _from_json(value: Any) -> Iterator[tuple[str, Arguments]]:
    """Yield the calls of an object that holds both the name and the arguments."""
    match value:
        case {"tool_calls": list(calls)}:
            for call in calls:
                yield from _from_json(call)
        case {"function": dict(call)}:
            yield from _from_json(call)
        case {"description": _}:
            raise ValueError("a tool's definition")
        case dict() if name := next((value[key] for key in NAME_KEYS if key in value), None):
            arguments = next((value[key] for key in ARGUMENT_KEYS if key in value), None)
            if isinstance(arguments, str):
                arguments = DECODER.decode(arguments or "{}")
            if not isinstance(name, str) or not isinstance(arguments, dict):
                raise ValueError("not a call")
            yield name.removeprefix("functions."), arguments
        case dict() if [type(arguments) for arguments in value.values()] == [dict]:  # Apertus
            yield from value.items()
        case _:
            raise ValueError("not a call")


def _call(name: str, arguments: Arguments, tools: Mapping[str, ToolSpec]) -> ToolCall:
    schemas = tools[name].parameters.get("properties", {}) if name in tools else {}
    typed = {
        key: _typed(key, value, schemas.get(key)) if isinstance(value, Untyped) else value
        for key, value in arguments.items()
    }
    # Read like a server's own call, so that a NaN, which no server takes back, is refused.
    return tool_calls("", name, json.dumps(typed))[0]


def _typed(key: str, text: str, schema: Any) -> Any:
    """Return a value from between tags as data, unless its argument takes that text."""
    if isinstance(schema, dict):
        choices = [one for one in schema.get("anyOf", [schema]) if isinstance(one, dict)]
        is_text = any(_takes_text(choice, text) for choice in choices)
    else:
        is_text = key not in FOREIGN_VALUES and not (key == "command" and text.startswith('["'))
    if is_text:
        return text
    try:
        return json_value(text)
    except ValueError:
        return text


def _takes_text(schema: Mapping[str, Any], text: str) -> bool:
    allowed = schema.get("enum")
    is_allowed = not isinstance(allowed, list) or text in allowed
    return is_allowed and "string" in str(schema.get("type", ""))

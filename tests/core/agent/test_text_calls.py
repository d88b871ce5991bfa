"""Calls that a model writes as text, because its server does not parse them."""

import json
import random
import re

import pytest

from support.agents import chunked, of_type, results, scripted, shown
from support.mangling import SCALE
from yoker import Agent, events
from yoker.errors import ProviderError
from yoker.providers import MockProvider, MockReply

ARGS = '{"path": "README.md", "limit": 1}'
CALL = f'{{"name": "read", "arguments": {ARGS}}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"
PYTHON = "read(path='README.md', limit=1)"
XML = (
    "<function=read>\n<parameter=path>\nREADME.md\n</parameter>\n"
    "<parameter=limit>\n1\n</parameter>\n</function>"
)
INVOKE = (
    '<invoke name="read">\n<parameter name="path">README.md</parameter>\n'
    '<parameter name="limit">1</parameter>\n</invoke>'
)
DSML = (
    '<｜DSML｜invoke name="read">\n'
    '<｜DSML｜parameter name="path" string="true">README.md</｜DSML｜parameter>\n'
    '<｜DSML｜parameter name="limit" string="false">1</｜DSML｜parameter>\n</｜DSML｜invoke>'
)
GLM = (
    "<arg_key>path</arg_key>\n<arg_value>README.md</arg_value>\n"
    "<arg_key>limit</arg_key><arg_value>1</arg_value>"
)
DEEPSEEK = "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
COHERE = f'[\n    {{"tool_call_id": "0", "tool_name": "read", "parameters": {ARGS}}}\n]'
FORMATS = {
    "JSON": CALL,
    "JSON with its arguments as text": json.dumps({"name": "read", "parameters": ARGS}),
    "OpenAI": f'{{"type": "function", "function": {CALL}}}',
    "Hermes": TAGGED,
    "Hermes, unclosed": f"<tool_call>{CALL}",
    "Hermes 2": "<tool_call>{'arguments': {'path': 'README.md', 'limit': 1}, 'name': 'read'}",
    "Qwen3-Coder": f"<tool_call>\n{XML}\n</tool_call>",
    "Qwen3-Coder, bare": XML,
    "Qwen3-Coder, a tag short": XML.replace("</parameter>\n</function>", "</function>"),
    "Seed": f"<seed:tool_call>\n{XML}\n</seed:tool_call>",
    "Llama 3": f'<|python_tag|>{{"name": "read", "parameters": {ARGS}}}<|eom_id|>',
    "Llama 3.1": f"<function=read>{ARGS}</function>",
    "Llama 3.2": f"[{PYTHON}]",
    "Llama 4": f"<|python_start|>[{PYTHON}]<|python_end|>",
    "Mistral Nemo": f"[TOOL_CALLS] [{CALL}]",
    "Mistral Small": f"[TOOL_CALLS]read[CALL_ID]a1b2c3d4e[ARGS]{ARGS}",
    "Devstral": f"[TOOL_CALLS]read[ARGS]{ARGS}",
    "Mistral, less a token": f"[TOOL_CALLS]read{ARGS}",
    "DeepSeek V3": DEEPSEEK.format(f"function<｜tool▁sep｜>read\n```json\n{ARGS}\n```"),
    "DeepSeek V3.1": DEEPSEEK.format(f"read<｜tool▁sep｜>{ARGS}"),
    "DeepSeek V3.2": f"<｜DSML｜function_calls>\n{DSML}\n</｜DSML｜function_calls>",
    "DeepSeek V4": f"<｜DSML｜tool_calls>\n{DSML}\n</｜DSML｜tool_calls>".replace("｜", "｜｜"),
    "DeepSeek V4.1": f"<｜DSML｜calls>\n{DSML}\n</｜DSML｜calls>".replace("DSML｜", "DSML｜ "),
    "GLM": f"<tool_call>read\n{GLM}\n</tool_call>",
    "LongCat": re.sub("</?", r"\g<0>longcat_", f"<tool_call>read\n{GLM}\n</tool_call>"),
    "Kimi K2": "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0"
    f"<|tool_call_argument_begin|>{ARGS}<|tool_call_end|><|tool_calls_section_end|>",
    "MiniMax M1": f"<tool_calls>\n{CALL}\n</tool_calls>",
    "MiniMax M2": f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
    "gpt-oss": f"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{ARGS}",
    "gpt-oss, name first": "<|start|>assistant to=functions.read<|channel|>commentary json"
    f"<|message|>{ARGS}<|call|>",
    "Gemma 3": f"```tool_code\n{PYTHON}\n```",
    "Gemma 4": '<|tool_call>call:read{path:<|"|>README.md<|"|>,limit:1}<tool_call|>',
    "FunctionGemma": "<start_function_call>call:read{limit:1,path:<escape>README.md<escape>}"
    "<end_function_call>",
    "Granite 3": f"<|tool_call|>[{CALL}]",
    "Phi-4-mini": f"functools[{CALL}]",
    "Command R": f"Action: ```json\n{COHERE}\n```",
    "Command R7B": f"<|START_ACTION|>{COHERE}<|END_ACTION|>",
    "LFM2": f"<|tool_call_start|>[{PYTHON}]<|tool_call_end|>",
    "Olmo 3": f"<function_calls>{PYTHON}</function_calls>",
    "Nemotron": f"<TOOLCALL>[{CALL}]</TOOLCALL>",
    "Apertus": f'<|tools_prefix|>[{{"read": {ARGS}}}]<|tools_suffix|>',
    "InternLM": f"<|action_start|><|plugin|>\n{CALL}<|action_end|>",
}
BEFORE_A_CALL = [
    "",
    "Let me get more information.\n",
    "I would like to fix the syntax error in the example file.\n\n",
    "It had:\n```python\nx = [1]\n```\nIt looks like it is wrong, so I check.\n",
    "<think>Look first.</think>\n\n",
    "<|channel|>analysis<|message|>Look first.<|end|>",
]
QUOTING = [
    "For example:\n{}",
    "A call would be written\n{}",
    "The file says:\n\n{}",
    "Here:\n\n````text\n```\n{}\n````",
    "Here:\n~~~\n{}\n~~~",
    "{}\nis how a call looks.",
]
ANSWERS = [
    f"You could send {CALL} to read it.",
    f"Send `<tool_call>{CALL}</tool_call>`.",
    f"It wrote this.\n> <function=read>{ARGS}</function>\n\nThat is all.",
    f"{CALL} is how a call looks.",
    '{"name": "Ada", "arguments": {}}',
    '[\n  {"name": "Ada", "arguments": {}}\n]',
    '{"name": "read", "description": "Reads", "parameters": {}}',
    "Use a <think> tag, if a\n< b.",
    "The <tool_call> tag wraps it.",
    "```python\nprint(1)\n```",
    "[the docs](a.md)",
    "Use this:\n```python\nlist(names)\n```",
]
BROKEN = [
    '<tool_call>\n{"name": "read", "arguments": {"path": "README.md"\n</tool_call>',
    "Let me look.\n<function=read>\n<parameter=path>\nREADME.md",
    "<|tool_call_start|>[read('README.md')]<|tool_call_end|>",
    "<|tool_call_start|>[read(path=open('x').read())]",
    f"{TAGGED}\nI will wait for the result.",
]
CALL_LIKE = [
    f"For example:\n{TAGGED}",
    f"Let me read it.\n```json\n{CALL}\n```",
    f"Let me read it: {CALL}",
    PYTHON,
    f"read[ARGS]{ARGS}",
    f"Action: read\nAction Input: {ARGS}",
    f"assistantcommentary to=functions.read json{ARGS}",
    "<read>\n<path>README.md</path>\n</read>",
]


@pytest.fixture
def read():
    """Return a function that gives the text, thinking and calls of a reply with these chunks."""
    script = []
    agent = Agent(provider=MockProvider(lambda _: script.pop() if script else "ok"))

    async def read(*chunks):
        agent.context.rewind(0)
        script.append(MockReply(chunks))
        await agent.process("go")
        reply = agent.messages[2]
        return reply.content, reply.thinking, [(c.name, c.arguments) for c in reply.tool_calls]

    return read


async def test_each_format_is_read_alone_after_prose_and_twice(read):
    expected = ("read", json.loads(ARGS))
    for family, text in FORMATS.items():
        for before in BEFORE_A_CALL:
            content, thinking, calls = await read(before + text)
            assert calls == [expected], (family, before)
            assert content == ("" if thinking else before), (family, before)
        assert (await read(f"{text}\n{text}"))[2] == [expected] * 2, family


@pytest.mark.parametrize(
    "text", [f"```json\n{CALL}\n```", f"Sure.{TAGGED}", "\n [Read(file_path='README.md')]"]
)
async def test_a_recovered_call_runs_and_is_not_shown_as_text(text):
    agent, seen = scripted(text, "ok")
    await agent.process("go")
    assert "Lighthouse" in results(agent)[0].content
    assert "read" not in shown(seen)


async def test_a_quoted_call_never_runs_in_any_format(read):
    for text in FORMATS.values():
        for quoting in QUOTING:
            assert await read(quoting.format(text)) == (quoting.format(text), "", [])


async def test_values_between_tags_keep_their_text_and_get_their_types(read):
    content = '  {"a": "</parameter>"}\n\n[1]'
    items = [{"text": "Look", "status": "active"}]
    _, _, calls = await read(
        "<function=write><parameter=path>5</parameter>"
        f"<parameter=content>\n{content}\n</parameter></function>"
        f"<function=todo><parameter=items>{json.dumps(items)}</parameter></function>"
    )
    assert calls == [("write", {"path": "5", "content": content}), ("todo", {"items": items})]


async def test_values_between_tags_may_be_in_python_as_qwens_templates_write_them(read):
    written = {"path": "None", "line_number": "None", "operation": "None", "replace_all": "False"}
    tags = "".join(f"<parameter={key}>\n{text}\n</parameter>" for key, text in written.items())
    items = [{"text": "Look", "status": "active"}]
    _, _, calls = await read(
        f"<function=update>{tags}</function>"
        f"<function=todo><parameter=items>{items}</parameter></function>"
    )
    typed = {"path": "None", "line_number": None, "operation": None, "replace_all": False}
    assert calls == [("update", typed), ("todo", {"items": items})]


async def test_an_answer_that_only_resembles_a_call_ends_the_turn():
    for text in ANSWERS:
        agent, seen = scripted(text)
        assert await agent.process("go") == text == shown(seen)


async def test_the_model_is_told_once_that_nothing_ran():
    for text in BROKEN + CALL_LIKE:
        agent, seen = scripted(text, TAGGED, text, text)
        if text in BROKEN:
            with pytest.raises(ProviderError, match="could not be read"):
                await agent.process("go")
        else:
            assert await agent.process("go") == text
            assert "did not run" in of_type(seen, events.NoticeEvent)[-1].message
        assert "nothing ran" in agent.provider.requests[1].messages[-1].content
        assert len(results(agent)) == 1


async def test_any_chunking_of_any_text_gives_the_same_reply(read):
    rng = random.Random(1)
    texts = [*FORMATS.values(), *ANSWERS, *BROKEN, *CALL_LIKE]
    parts = ["<think>", "</think>", "<", "[", "</th", "\n", "\n", " ", "a", "```", "`", "e.g."]

    def damaged(text):
        start = rng.randrange(len(text))
        return text[:start] + rng.choice(["", *parts]) + text[start + rng.randint(0, 9) :]

    for _ in range(60 * SCALE):
        pieces = [*rng.choices(parts, k=rng.randint(0, 4)), *rng.choices(texts, k=2)]
        texts.append("".join(rng.sample(pieces, rng.randint(1, len(pieces)))))
        texts.append(damaged(rng.choice(list(FORMATS.values()))))
    for text in texts:
        whole = await read(text)
        assert await read(*text) == whole == await read(*chunked(text, rng)), text

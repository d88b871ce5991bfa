"""Finds the thinking in the text of a model whose server does not parse its output."""

from typing import Literal

from yoker.providers import TextDelta, ThinkingDelta

THINK_TAGS = {
    "<think>": "</think>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel|>analysis<|message|>": "<|end|>",  # gpt-oss
    "<|channel>thought": "<channel|>",  # Gemma 4
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command R
}


class ThinkTags:
    """Splits streamed text into the thinking between tags such as `<think>`, and the rest.

    Only a tag that opens the reply counts; one further in is being talked about.
    """

    def __init__(self) -> None:
        self._state: Literal["start", "thinking", "after", "text"] = "start"
        self._held = ""
        self._end_tag = ""

    def feed(self, chunk: str) -> list[TextDelta | ThinkingDelta]:
        """Return the deltas that are certain now. What may be part of a tag is held back."""
        if self._state == "text":
            return [TextDelta(chunk)]
        text = self._held + chunk
        self._held = ""
        if self._state == "thinking":
            return self._feed_thinking(text)
        bare = text.lstrip()
        tags = THINK_TAGS if self._state == "start" else {}
        for tag, end_tag in tags.items():
            if bare.startswith(tag):
                self._state = "thinking"
                self._end_tag = end_tag
                return self.feed(bare.removeprefix(tag))
        if not bare or any(tag.startswith(bare) for tag in tags):
            self._held = text
            return []
        if self._state == "after":
            text = bare
        self._state = "text"
        return [TextDelta(text)]

    def finish(self) -> list[TextDelta | ThinkingDelta]:
        """Return what was held back."""
        kind = ThinkingDelta if self._state == "thinking" else TextDelta
        return [kind(self._held)] if self._held.strip() else []

    def _feed_thinking(self, text: str) -> list[TextDelta | ThinkingDelta]:
        thought, end_tag, rest = text.partition(self._end_tag)
        if end_tag:
            self._state = "after"
        else:
            tag_start = text.rfind(self._end_tag[0])
            if tag_start >= 0 and self._end_tag.startswith(text[tag_start:]):
                thought = text[:tag_start]
                self._held = text[tag_start:]
        after = self.feed(rest) if rest else []
        return [ThinkingDelta(thought), *after] if thought else after

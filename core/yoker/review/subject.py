"""Finds the request that led to some changes, for an undo's title and a commit's subject."""

import re
from collections.abc import Container, Mapping, Sequence
from textwrap import shorten

from yoker.approvals import ACCEPTED, ACCEPTED_AS_EDITED, RETURNED_AS_EDITED
from yoker.messages import Message
from yoker.review.comments import OPENING
from yoker.review.scopes import turns_in_effect
from yoker.text import title_of
from yoker.undo.checkpoints import Checkpoints

MAX_SUBJECT_CHARACTERS = 72
COMMAND = re.compile(r"^/([\w:-]+)(?= |$)")  # `/fix-issue 12` is to read as "Fix issue 12".
# These messages go on with an earlier request, and do not say what the work is.
PLAN_ANSWERS = (ACCEPTED, ACCEPTED_AS_EDITED, RETURNED_AS_EDITED)
FOLLOW_UPS = (OPENING, *PLAN_ANSWERS)


def request_behind(prompts: Mapping[int, Message], turn: int) -> str:
    """Return the message that began a turn or, if that accepts a plan, the request for it."""
    earlier = (prompt.content for id, prompt in reversed(list(prompts.items())) if id <= turn)
    requests = (text for text in earlier if not text.startswith(PLAN_ANSWERS))
    return next(requests, "") if turn in prompts else ""


def subject_for(
    paths: Container[str], checkpoints: Checkpoints, ids: Sequence[int], messages: Sequence[Message]
) -> str:
    """Return the start of the latest request that changed any of these files."""
    turns = turns_in_effect(checkpoints, paths)
    request = ""
    chosen = ""
    for id, message in zip(ids, messages, strict=True):
        if message.starts_turn and not message.content.startswith(FOLLOW_UPS):
            request = message.content
        # Comments are about earlier work, which need not be that of the request before them.
        if id in turns and not (chosen and message.content.startswith(OPENING)):
            chosen = request
    words = COMMAND.sub(lambda name: re.sub("[-_:]", " ", name[1]), title_of(chosen))
    subject = shorten(words, MAX_SUBJECT_CHARACTERS, placeholder="")
    return subject[:1].upper() + subject[1:]

"""Attaches what a message brings along: `@path` mentions, dropped images and pasted ones.

Every path passes the guard first.
"""

import asyncio
import base64
import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from yoker.errors import ToolError, ValidationError
from yoker.images import is_image, load_image, prepare_image
from yoker.messages import Image, Message, check_prompt, well_formed
from yoker.model_info import ModelInfo
from yoker.permissions.workspace import as_on_disk
from yoker.secrets.masking import Masker
from yoker.text import first_sentence
from yoker.tools import ToolContext
from yoker.tools.listing import list_folder
from yoker.tools.read import read

MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n\0]{1,1000})"|([^\s"\0]{1,1000}))')
# A terminal types a dropped file as a URL, or as a full path with a shell's quotes or backslashes.
DROPPED = re.compile(
    r"""(?<![^\s(])(?:
        file://[\w.-]*(?P<url>/[^\s\0]{1,3000})
        | '(?P<single>~?/(?:'\\''|[^'\n\0]){1,1000})'
        | "(?P<double>~?/[^"\n\0]{1,1000})"
        | (?P<bare>~?/(?:\\[^\n\0]|[^\s\\\0]|\u202f){1,1000})
    )""",  # The name of a macOS screenshot has a narrow space, which no shell escapes.
    re.VERBOSE,
)
CLOSING_PUNCTUATION = ".,;:!?)"
MAX_FILES = 20


async def with_attachments(text: str, context: ToolContext, model: ModelInfo) -> Message:
    """Return `text` as a message, with each file and folder that it mentions.

    A mention of nothing that exists, such as a decorator, is just text.
    """
    names = await asyncio.to_thread(_mentioned, text, context.workspace.root)
    if len(names) > MAX_FILES:
        raise ValidationError(f"A message takes up to {MAX_FILES} files. Name a folder instead.")
    # The user has named these paths, so one outside the workspace needs no question.
    context = replace(context, workspace=context.workspace.for_call())
    texts = []
    images = []
    for name in names:
        try:
            path = context.workspace.resolve(name)
            if is_image(path):
                image = await asyncio.to_thread(_read_image, path, context, model)
                images.append(image)
            elif path.is_dir():
                listing = await list_folder(context, path)
                texts.append(f"The folder {name}:\n{listing.result}")
            else:
                content = await asyncio.to_thread(read, context, path)
                texts.append(f"The file {name}:\n{content.result}")
        except (ToolError, OSError) as error:
            raise ValidationError(
                f"Cannot attach {name}: {_cause(error)}. "
                "Take out its @ to send the message without it."
            ) from error
    attached = context.masker.mask("\n\n".join(texts))
    return Message("user", text, attached, tuple(images), summary=", ".join(names))


async def with_texts(message: Message, files: Sequence[tuple[str, str]], masker: Masker) -> Message:
    """Return `message` with the files whose text a front end has handed over, each by its name."""
    texts = [f"The file {name}:\n{text}" for name, text in files]
    attached = well_formed("\n\n".join(filter(None, (message.attached, *texts))))
    check_prompt(attached)
    names = ", ".join(filter(None, (message.summary, *(name for name, _ in files))))
    masked = await asyncio.to_thread(masker.mask, attached)
    return replace(message, attached=masked, summary=well_formed(names))


async def with_dropped(
    message: Message, text: str, context: ToolContext, model: ModelInfo
) -> tuple[Message, list[str]]:
    """Return `message` with each image whose full path is in `text`, and notices of failures.

    The user may mean only the path, so a failure does not hold the message back.
    """
    paths = await asyncio.to_thread(_dropped, text)
    if len(message.images) + len(paths) > MAX_FILES:
        return message, [f"The message names over {MAX_FILES} images, so only their paths go."]
    workspace = context.workspace.for_call()
    notices = []
    for path in paths:
        try:
            allowed = workspace.resolve(str(path))
            image = await asyncio.to_thread(_read_image, allowed, context, model)
        except (ToolError, OSError) as error:
            notices.append(f"Only the path of {path.name} is sent: {_cause(error)}.")
        else:
            message = _with_image(message, image, path.name)
    return message, notices


async def with_images(
    message: Message, images: Sequence[Image], model: ModelInfo | None = None
) -> Message:
    """Return `message` with images that came as bytes, each made fit to send.

    With a `model`, raise unless it sees images.
    """
    if len(message.images) + len(images) > MAX_FILES:
        raise ValidationError(f"A message takes up to {MAX_FILES} images. Send fewer at once.")
    for image in images:
        try:
            if model:
                _require_vision(model)
            prepared, size = await asyncio.to_thread(prepare_image, base64.b64decode(image.data))
        except (ToolError, ValueError) as error:
            raise ValidationError(
                f"Cannot attach the image: {_cause(error)}. Take it out to send the rest."
            ) from error
        message = _with_image(message, prepared, size)
    return message


def _with_image(message: Message, image: Image, name: str) -> Message:
    if image in message.images:
        return message
    summary = f"{message.summary}, {name}" if message.summary else name
    return replace(message, images=(*message.images, image), summary=summary)


def _cause(error: Exception) -> str:
    explanation = error.strerror if isinstance(error, OSError) else None
    return first_sentence(explanation or str(error))


def _dropped(text: str) -> list[Path]:
    """Return each image that `text` names by its full path, once."""
    names = []
    for url, single, double, bare in DROPPED.findall(text):
        name = (
            unquote(url) or single.replace("'\\''", "'") or re.sub(r"\\(.)", r"\1", double or bare)
        )
        names += [name, name.rstrip(CLOSING_PUNCTUATION)]
    paths = []
    for name in dict.fromkeys(names):
        # What cannot be looked at is just text.
        with contextlib.suppress(OSError, ValueError):
            path = as_on_disk(Path(os.path.expanduser(name)))
            if is_image(path):
                paths.append(path)
    return paths


def _mentioned(text: str, root: Path) -> list[str]:
    """Return each mentioned path that exists, once."""
    names = []
    for quoted, bare in MENTION.findall(text):
        # Punctuation after a bare name may belong to the sentence.
        spellings = [quoted] if quoted else [bare, bare.rstrip(CLOSING_PUNCTUATION)]
        for spelling in spellings:
            if spelling and _exists(root, spelling):
                names.append(spelling)
                break
    return list(dict.fromkeys(names))


def _exists(root: Path, name: str) -> bool:
    return os.path.exists(as_on_disk(root / os.path.expanduser(name)))


def _read_image(path: Path, context: ToolContext, model: ModelInfo) -> Image:
    if not context.workspace.may_show(context.workspace.relative(path)):
        raise ToolError("its type is not in tools.read.allowed_extensions")
    _require_vision(model)
    image, _ = load_image(path)
    return image


def _require_vision(model: ModelInfo) -> None:
    if not model.vision:
        raise ToolError(
            f"{model.name} is not known to see images "
            '(if it does, give it "vision": true in providers.json)'
        )

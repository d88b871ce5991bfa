"""Makes an image fit to send. One that a server refused would fail every later request too."""

import base64
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

from yoker.errors import ToolError
from yoker.messages import Image

if TYPE_CHECKING:
    import PIL.Image

MAX_FILE_BYTES = 20_000_000
MAX_PIXELS = 50_000_000
MAX_SIDE = 2000  # Anthropic takes no more, once a request has over twenty images.
MAX_SENT_BYTES = 1_000_000  # Each later request holds the image again.
JPEG_QUALITIES = (85, 60, 30, 10)
FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP", re.DOTALL)


def is_image(path: Path) -> bool:
    """Return whether the file starts as an image does, whatever its name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(SIGNATURE.match(file.read(12)))


def load_image(path: Path) -> tuple[Image, str]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ToolError("An image may have up to 20 MB. Make a smaller copy.")
    return prepare_image(path.read_bytes())


def prepare_image(data: bytes) -> tuple[Image, str]:
    """Return the image as PNG or JPEG, which every server takes, and a few words on its size."""
    import PIL.Image
    import PIL.ImageOps

    try:
        picture = PIL.Image.open(io.BytesIO(data), formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise PIL.Image.DecompressionBombError
        # A camera stores the pixels unturned, and a model sees only the pixels.
        upright = PIL.ImageOps.exif_transpose(picture)
    except PIL.Image.DecompressionBombError:
        raise ToolError("An image may have up to 50 megapixels. Make a smaller copy.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise ToolError("The image is damaged, or is no PNG, JPEG, GIF or WebP.") from None
    if upright.mode == "I;16":  # Pillow would clip such greys to white, and not scale them.
        upright = upright.point(lambda grey: grey / 256).convert("L")
    description = f"{upright.width}×{upright.height} image"
    if max(upright.size) > MAX_SIDE:
        # `thumbnail` would round the short side of a thin image to nothing.
        width, height = (max(1, side * MAX_SIDE // max(upright.size)) for side in upright.size)
        upright = upright.resize((width, height), reducing_gap=2)
        description += f", shown at {upright.width}×{upright.height}"
    media_type, encoded = _encoded(upright, is_photo=picture.format in ("JPEG", "MPO"))
    return Image(media_type, base64.b64encode(encoded).decode()), description


def _encoded(picture: "PIL.Image.Image", *, is_photo: bool) -> tuple[str, bytes]:
    """Return the best encoding that is small enough. It has none of the file's metadata."""
    import PIL.Image

    # Some servers drop transparency, which would leave black lines on black.
    white = PIL.Image.new("RGBA", picture.size, "white")
    opaque = PIL.Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    choices = [("jpeg", quality) for quality in JPEG_QUALITIES]
    for kind, quality in choices if is_photo else [("png", 100), *choices]:
        file = io.BytesIO()
        opaque.save(file, kind, quality=quality)
        if file.tell() <= MAX_SENT_BYTES:
            break
    return f"image/{kind}", file.getvalue()

"""Images that are dropped on a message as paths, or sent with it as bytes."""

import base64
import io

import PIL.Image
import pytest

from support.driver import driving
from yoker import events
from yoker.errors import ValidationError
from yoker.messages import Image
from yoker.providers import MockProvider, ModelInfo


class Seeing(MockProvider):
    async def describe(self, model):
        return ModelInfo("seeing", 32_000, vision=True)


def as_bytes(size):
    file = io.BytesIO()
    PIL.Image.new("RGB", size).save(file, "gif")
    return Image("image/png", base64.b64encode(file.getvalue()).decode())


async def test_a_dropped_image_is_attached_as_what_it_is_however_it_is_spelled(project, tmp_path):
    for name in ("my shot.png", "it's.png", "at 9\u202fAM.png"):
        PIL.Image.new("RGB", (8, 8)).save(tmp_path / name, "jpeg")
    (tmp_path / "notes.png").write_text("not an image")
    drops = [
        rf"{tmp_path}/my\ shot.png ",
        rf"what is {tmp_path}/my\ shot.png?",
        f"'{tmp_path}/my shot.png' or \"{tmp_path}/my shot.png\"",
        f"see file://{tmp_path}/my%20shot.png",
        rf"'{tmp_path}/it'\''s.png'",
        f"{tmp_path}/at\\ 9\u202fAM.png",
    ]
    async with driving(project, provider=Seeing(["ok"] * 7)) as app:
        for text in drops:
            await app.say(text, attach=True)
            sent = app.provider.requests[-1].messages[-1]
            assert [image.media_type for image in sent.images] == ["image/jpeg"], text
        await app.say(f"{tmp_path}/notes.png {tmp_path} /{'x' * 300}", attach=True)
        sent = app.provider.requests[-1].messages[-1]
        assert not (sent.images or sent.attached)


async def test_bytes_are_checked_and_scaled(project):
    async with driving(project, provider=Seeing(["ok"])) as app:
        with pytest.raises(ValidationError, match="damaged"):
            await app.say("look", images=(Image("image/png", "AAAA"),))
        await app.say("", images=(as_bytes((4000, 10)),))
        [image] = app.provider.requests[-1].messages[-1].images
        picture = PIL.Image.open(io.BytesIO(base64.b64decode(image.data)))
        assert (picture.format, picture.width) == ("PNG", 2000)


async def test_greys_of_16_bits_keep_their_shade(project):
    PIL.Image.new("I;16", (8, 8), 0x8000).save(project / "scan.png")
    async with driving(project, provider=Seeing(["ok"])) as app:
        await app.say("look at @scan.png", attach=True)
        [image] = app.provider.requests[-1].messages[-1].images
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(image.data)))
    assert picture.getpixel((0, 0)) == (128, 128, 128)


async def test_a_model_that_cannot_see_is_named(project, tmp_path):
    PIL.Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    async with driving(project, "ok") as app:
        with pytest.raises(ValidationError, match="not known to see images"):
            await app.say("look", images=(as_bytes((8, 8)),))
        await app.say(f"convert {tmp_path}/a.png", attach=True)
        assert "Only the path of a.png is sent" in str(app.seen(events.NoticeEvent))
        assert not app.provider.requests[-1].messages[-1].images

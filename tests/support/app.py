import asyncio
import contextlib
import contextvars
import os
import time
from dataclasses import replace
from pathlib import Path

from textual import events
from textual.keys import _character_to_key

from support.agents import until
from support.daemon import running
from support.forks import PYTHON
from support.terminal import Terminal
from yoker.hub.commands import NewSession
from yoker.hub.hub import Hub
from yoker.hub.options import SessionOptions
from yoker.hub.saved import PreviewSession
from yoker.providers import MockProvider
from yoker.settings import Mode
from yoker_tui.app import YokerApp
from yoker_tui.controllers.approvals import SETTLE_SECONDS

is_attached = contextvars.ContextVar("is_attached", default=False)


def pause():
    """Wait as long as a person takes to look at a card. The pause is itself the input."""
    time.sleep(SETTLE_SECONDS + 0.1)


def _scripted_options(script, **options):
    provider = MockProvider(script)
    return SessionOptions(
        Path.cwd(), **{"provider": lambda: provider, "attended_mode": Mode.NORMAL} | options
    ), provider


def app_on(hub, session_options, first=None):
    return YokerApp(
        hub, session_options, session_options.config(Path.cwd()).ui, first or NewSession()
    )


class Timeless(Hub):
    """A hub whose events report no durations, so that pictures stay the same."""

    @contextlib.contextmanager
    def subscribe(self):
        with super().subscribe() as inbox:
            put = inbox.put_nowait
            inbox.put_nowait = lambda sent: put(sent._replace(event=_timeless(sent.event)))
            yield inbox

    async def send(self, command):
        answer = await super().send(command)
        return list(map(_timeless, answer)) if isinstance(command, PreviewSession) else answer


def _timeless(event):
    return replace(event, **{name: 0 for name in vars(event) if name.endswith("duration_ms")})


def make_app(*script, first=None, **options):
    # The usual prompt names the test's folder, whose length would show in the counts of tokens.
    session_options, provider = _scripted_options(script, system="You are Yoker.", **options)
    return app_on(Timeless(session_options), session_options, first), provider


class User:
    """Someone at the keyboard, who knows the app by what is on its screen."""

    def __init__(self, pilot, provider=None):
        self.pilot = pilot
        self.app = pilot.app
        self.provider = provider

    @property
    def screen(self):
        return "\n".join(s.text.rstrip() for s in self.app.screen._compositor.render_strips())

    @property
    def draft(self):
        return self.app.workbench.composer.text

    async def sees(self, text, gone=False):
        try:
            await until(lambda: (text in self.screen) != gone)
        except TimeoutError:
            raise AssertionError(f"waited for {text!r}; the screen:\n{self.screen}") from None
        return self.screen

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await until(self.app.key_order.waiting.empty)
        await self.pilot.pause()

    async def types(self, text):
        """Type in one burst. `press` waits for a frame after each key, which takes far longer."""
        for character in text:
            key = character if character.isalnum() else _character_to_key(character)
            self.app.post_message(events.Key(key, character))
        await self.press()

    async def sends(self, text):
        await self.types(text)
        await self.press("enter")

    async def is_idle(self):
        await self.sees("^P commands")

    async def pauses(self):
        await asyncio.to_thread(pause)

    async def copied(self):
        """Return what the app has put on the clipboard that conftest.py stands in for."""
        clipboard = Path.home() / "clipboard"
        await until(clipboard.exists)
        text = clipboard.read_text()
        clipboard.unlink()
        return text

    async def answers(self, text, *keys):
        """Wait for a dialog, and press keys in it."""
        await self.sees(text)
        await self.pilot.pause()
        await self.press(*keys)

    def where(self, text):
        y, line = next((y, ln) for y, ln in enumerate(self.screen.split("\n")) if text in ln)
        return line.index(text), y


@contextlib.asynccontextmanager
async def using(*script, size=(100, 30), ready="^P commands", first=None, **options):
    """Run the app on a hub of its own or, in a test marked `attached`, on a daemon's."""
    session_options, provider = _scripted_options(script, **options)
    async with contextlib.AsyncExitStack() as stack:
        hub = Hub(session_options)
        if is_attached.get():
            hub = (await stack.enter_async_context(running(**vars(session_options)))).hub(
                session_options
            )
        async with app_on(hub, session_options, first).run_test(size=size) as pilot:
            user = User(pilot, provider)
            await user.sees(ready)
            yield user


def wait(condition):
    """Run `until`, in a test that has no event loop."""
    asyncio.run(until(condition))


@contextlib.contextmanager
def in_terminal(*arguments, size=(120, 40), ready="^P commands", prelude="", **variables):
    """Run the app in a real terminal. `prelude` is Python that runs first, in its process."""
    main = ["-c", f"{prelude}\nimport runpy; runpy.run_module('yoker', run_name='__main__')"]
    command = [PYTHON, *(main if prelude else ["-m", "yoker"]), *arguments]
    with Terminal(command, os.environ, Path.cwd(), size, **variables) as terminal:
        terminal.until(ready)
        yield terminal

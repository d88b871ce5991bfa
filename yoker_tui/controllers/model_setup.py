"""Choosing a model, and getting a first one."""

from collections.abc import Awaitable, Callable
from functools import partial

from yoker.config.home import Home
from yoker.config.known_providers import ENGINE, KEYED_PROVIDERS
from yoker.errors import NoModelError, NoServerError, NotDownloadedError, YokerError
from yoker.files import from_home
from yoker.hub import commands
from yoker.hub.client import HubClient
from yoker_tui.controllers.tabs import TabController
from yoker_tui.screens.dialogs import AskSecret, Choose, Confirm
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.state.tabs import Tabs
from yoker_tui.widgets.bars import Flash
from yoker_tui.widgets.menu import Choice

SOURCES = (
    Choice("pull", "Pull a model with Ollama", "needs Ollama running"),
    Choice("engine", "Use the built-in engine", "one download, nothing to install"),
    Choice("chatgpt", "Continue with ChatGPT", "on your Plus or Pro plan"),
    Choice("openrouter", "Sign in to OpenRouter", "many models, paid by use"),
    Choice("key", "Enter an API key", "OpenAI, Anthropic, Gemini and more"),
    Choice("demo", "Try the demo", "scripted, in a scratch project"),
)
NO_MODEL = "Yoker found no model: no Ollama, LM Studio or llama.cpp with one, and no API key."


class _BackedOutError(Exception):
    """The user has closed the dialog of a sign-in."""


class ModelSetup:
    def __init__(
        self,
        hub: HubClient,
        tabs: Tabs,
        tab_controller: TabController,
        home: Home,
        ask: ShowDialog,
        flash: Flash,
    ) -> None:
        self.wants_demo = False
        self._hub = hub
        self._tabs = tabs
        self._tab_controller = tab_controller
        self._home = home
        self._ask = ask
        self._flash = flash

    async def pick_model(self) -> str | None:
        from yoker_tui.screens.model_picker import ModelPicker

        tab = self._tabs.current
        names = await self._hub.send(commands.ListModels(tab.id))
        if not names:
            await self.offer_sources()
            return None
        picker = ModelPicker(
            names,
            tab.settings.model,
            describe=lambda name: self._hub.send(commands.DescribeModel(tab.id, name)),
        )
        return await self._ask(picker)

    async def check_model(self, session: str) -> None:
        """Ask the server about a new session's model, and offer help if there is none."""
        try:
            await self._hub.send(commands.Configure(session))
        except NoServerError:
            await self.offer_sources("engine")
        except NoModelError:
            await self.offer_sources("pull")
        except NotDownloadedError:
            await self._download(self._tabs.current.settings.model)

    async def offer_sources(self, source: str = "pull") -> None:
        """Show the setup screen, to which every failure and every change of mind comes back."""
        # Each returns whether the user went through with it.
        steps: dict[str, Callable[[], Awaitable[bool]]] = {
            "pull": self._pull,
            "engine": self._download_default,
            "chatgpt": partial(self._sign_in, "chatgpt"),
            "openrouter": partial(self._sign_in, "openrouter"),
            "key": self._enter_key,
            "demo": self._try_demo,
        }
        text = "Add another way to run a model." if self._has_model else NO_MODEL
        while source := await self._ask(Choose("Set up a model", text, SOURCES, source)):
            try:
                if await steps[source]():
                    return
            except YokerError as error:
                text = str(error)
        if not self._has_model:
            self._tabs.say("There is no model yet. /setup brings that screen back.")

    @property
    def _session(self) -> str:
        return self._tabs.current.id

    @property
    def _has_model(self) -> bool:
        return bool(self._tabs.current.settings.window)

    async def _pull(self) -> bool:
        from yoker.providers.local.pull import SUGGESTED_PULLS

        choices = [
            Choice(name, f"{name:<12} {size:>6}", why) for name, size, why in SUGGESTED_PULLS
        ]
        name = await self._ask(Choose("Pull with Ollama", "Which model?", choices))
        if not name:
            return False
        await self._hub.send(commands.FetchModel(self._session, f"ollama/{name}"))
        return True

    async def _download_default(self) -> bool:
        return await self._download(f"{ENGINE}/default")

    async def _download(self, model: str) -> bool:
        file, size = await self._hub.send(commands.DownloadSize(self._session, model))
        text = f"{file}\n{size / 1e9:.1f} GB, into {from_home(self._home.folder / 'models')}"
        if not await self._ask(Confirm("Download this model?", text, "Download")):
            return False
        await self._hub.send(commands.FetchModel(self._session, model))
        return True

    async def _sign_in(self, name: str) -> bool:
        from yoker.login import services
        from yoker.login.browser import Deliver
        from yoker.process import browser
        from yoker_tui.screens.sign_in import SignIn

        title = services.TITLES[name]
        has_browser = browser.has_browser()
        hint = services.paste_hint(name, has_browser=has_browser)

        async def guide(url: str, deliver: Deliver) -> None:
            if has_browser:
                browser.open_browser(url)
            dialog = SignIn(f"Sign in to {title}", url, hint, deliver)
            try:
                await self._ask(dialog)
            finally:  # The answer has come, or the time is up.
                dialog.close(None)
            raise _BackedOutError

        try:
            said = await services.sign_in(self._home, name, guide, has_browser=has_browser)
        except _BackedOutError:
            return False
        await self._tab_controller.open(commands.NewSession())
        self._tabs.say(f"{said} /model lists the models.")
        return True

    async def _enter_key(self) -> bool:
        choices = [Choice(name, name) for name in KEYED_PROVIDERS]
        provider = await self._ask(Choose("API key", "For which provider?", choices))
        if not provider:
            return False
        key = await self._ask(AskSecret(f"Your key for {provider}"))
        if not key:
            return False
        self._flash(f"Trying the key at {provider}…")
        await self._hub.send(commands.SaveKey(self._session, provider, key))
        # A new session reads the catalog anew.
        await self._tab_controller.open(commands.NewSession())
        file = from_home(self._home.auth_file)
        self._tabs.say(f"The key works, and is saved in {file}. /model lists the models.")
        return True

    async def _try_demo(self) -> bool:
        self.wants_demo = await self._tab_controller.quit()
        return True

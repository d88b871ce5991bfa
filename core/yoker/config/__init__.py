"""Settings, where they come from, what an untrusted folder may set, and the model catalog."""

from importlib import import_module
from typing import TYPE_CHECKING

from yoker.config.home import Home
from yoker.files import current_folder

if TYPE_CHECKING:  # the rest loads on first use: `Home` alone needs no pydantic
    from yoker.config.auth import save_key
    from yoker.config.catalog import Catalog, key_variables, load_catalog
    from yoker.config.display import describe_config
    from yoker.config.loading import load_config
    from yoker.config.services import KEYED_PROVIDERS
    from yoker.config.settings import Config, Mode, ThinkingMode

__all__ = [
    "KEYED_PROVIDERS",
    "Catalog",
    "Config",
    "Home",
    "Mode",
    "ThinkingMode",
    "current_folder",
    "describe_config",
    "key_variables",
    "load_catalog",
    "load_config",
    "save_key",
]

_MODULES = {
    "save_key": "auth",
    **dict.fromkeys(("Catalog", "key_variables", "load_catalog"), "catalog"),
    "describe_config": "display",
    "load_config": "loading",
    "KEYED_PROVIDERS": "services",
    **dict.fromkeys(("Config", "Mode", "ThinkingMode"), "settings"),
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'yoker.config' has no attribute {name!r}")
    return getattr(import_module(f"yoker.config.{_MODULES[name]}"), name)

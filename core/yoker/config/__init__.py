"""Settings, where they come from, what an untrusted folder may set, and the model catalog."""

from typing import TYPE_CHECKING

from yoker.config.home import Home
from yoker.files import current_folder
from yoker.settings import Mode, ThinkingMode

if TYPE_CHECKING:
    from yoker.config.loading import load_config
    from yoker.config.schema import Config
else:
    # These two load on first use, since `Home` alone needs no settings.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'yoker.config' has no attribute {name!r}")
        from yoker.config.loading import load_config
        from yoker.config.schema import Config

        return {"Config": Config, "load_config": load_config}[name]


__all__ = ["Config", "Home", "Mode", "ThinkingMode", "current_folder", "load_config"]

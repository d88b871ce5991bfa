"""Makes the provider that speaks a connection's wire protocol."""

import pkgutil

from yoker.config.connection import PROTOCOLS, Connection
from yoker.providers.base import Provider


def connect(connection: Connection) -> Provider:
    """Nothing is sent until it is asked something."""
    speaker = pkgutil.resolve_name(f"yoker.providers.{PROTOCOLS[connection.protocol]}")
    provider: Provider = speaker(connection)
    return provider

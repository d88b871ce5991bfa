"""Every provider that the user could talk to, from all the places that name one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from yoker.config.backend import ProviderConfig
from yoker.config.catalog_files import (
    Credential,
    ListedProvider,
    own_address,
    read_credentials,
    read_listed,
)
from yoker.config.connection import Connection
from yoker.config.home import Home
from yoker.config.services import ENGINE, KEY_ADDRESSES, SERVICES, origin, usual_protocol
from yoker.config.settings import Config
from yoker.errors import ConfigurationError, ProviderError


@dataclass(frozen=True)
class Catalog:
    chosen_provider: str = ""
    chosen_model: str = ""  # as `provider/name`
    connections: dict[str, Connection] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # why, and the mend
    notes: dict[str, str] = field(default_factory=dict)  # on a connection that goes keyless


class BoundKey(NamedTuple):
    key: str
    address: str
    source: str


def load_catalog(config: Config, home: Home) -> Catalog:
    """This reads two small files and the environment, and asks no server anything."""
    sources = _Sources(config, read_listed(home), read_credentials(home))
    catalog = Catalog(config.backend.chosen_provider, config.backend.chosen_model)
    for name in dict.fromkeys([*sources.listed, *SERVICES, *config.backend.tables, ENGINE]):
        connection = sources.connection(name)
        if name != ENGINE:
            sources.add_with_key(connection, catalog)
        elif connection.base_url:
            raise ConfigurationError(
                f"The name {ENGINE} belongs to the built-in engine. "
                f"Give the provider at {origin(connection.base_url)} another name."
            )
        else:
            models = str(home.folder / "models")
            catalog.connections[name] = replace(connection, protocol="local", base_url=models)
    return catalog


def own_connection(config: Config, home: Home, name: str) -> Connection:
    """A provider, keyless, at the address to which a key saved for it would go."""
    sources = _Sources(config, read_listed(home), {})
    address = own_address(config, sources.listed, name)
    if not address:
        raise ConfigurationError(f"There is no provider {name}. Give it a base_url first.")
    return sources.connection(name, address)


def key_variables(config: Config, home: Home) -> frozenset[str]:
    """Every variable that holds a provider's key, which no program that we start may inherit."""
    named = {provider.api_key_env for provider in read_listed(home).values()}
    named |= {credential.env for credential in read_credentials(home).values()}
    return config.provenance.key_variables.union(KEY_ADDRESSES, named - {""})


def pasted_key(text: str) -> str:
    key = text.strip()
    if not key or not _is_well_formed(key):
        raise ProviderError("That is not a key. Copy it anew, with nothing around it.")
    return key


def _is_well_formed(key: str) -> bool:
    """Whether a key fits in a header."""
    return key.isascii() and key.isprintable()


@dataclass
class _Sources:
    config: Config
    listed: dict[str, ListedProvider]
    credentials: dict[str, Credential]

    def connection(self, name: str, address: str = "") -> Connection:
        backend, listed = self.config.backend, self.listed.get(name)
        table = backend.tables.get(name) or ProviderConfig()
        address = (
            address or backend.addresses.get(name) or own_address(self.config, self.listed, name)
        )
        protocol = table.protocol or (listed.protocol if listed else None)
        return Connection(
            name,
            protocol or usual_protocol(name, address),
            address,
            table.api_key.get_secret_value().strip(),
            table.timeout_seconds,
            {name: value for name, value in table.parameters if value is not None},
            tuple(model.entry() for model in listed.models) if listed else (),
        )

    def add_with_key(self, connection: Connection, catalog: Catalog) -> None:
        name, host = connection.name, origin(connection.base_url)
        keys = [bound for bound in self._keys(connection) if bound.key]
        usable = next((bound for bound in keys if origin(bound.address) == host), None)
        if not connection.base_url:
            catalog.unusable[name] = f"{name} has no address. Give it a base_url."
        elif usable and not _is_well_formed(usable.key):
            catalog.unusable[name] = f"The key in {usable.source} is garbled. Copy it anew."
        elif usable:
            catalog.connections[name] = replace(connection, api_key=usable.key)
        elif variable := self._empty_variable(name, host):
            catalog.unusable[name] = f"{name} has no key. Set {variable}."
        else:
            catalog.connections[name] = connection
            if keys:
                catalog.notes[name] = (
                    f"The key in {keys[0].source} is for {origin(keys[0].address)}, so {host} "
                    f"does not get it. To send one there, set backend.{name}.api_key beside "
                    "that base_url."
                )

    def _keys(self, connection: Connection) -> Iterator[BoundKey]:
        """The keys on offer to a provider, the most particular first."""
        name, address = connection.name, connection.base_url
        own = own_address(self.config, self.listed, name)
        yield BoundKey(connection.api_key, address, f"backend.{name}.api_key")
        if saved := self.credentials.get(name):
            key = saved.key.get_secret_value().strip() or _variable(saved.env)
            yield BoundKey(key, saved.base_url or own, "auth.json")
        if listed := self.listed.get(name):
            yield BoundKey(_variable(listed.api_key_env), own, listed.api_key_env)
        namesake = SERVICES[name].key_variables if name in SERVICES else ()
        for variable, bound_to in KEY_ADDRESSES.items():
            if variable in namesake or origin(bound_to) == origin(address):
                yield BoundKey(_variable(variable), bound_to, variable)

    def _empty_variable(self, name: str, host: str) -> str:
        """The variable that should hold this provider's key; "" if it may need none."""
        wanted = [
            self.config.provenance.unset_keys.get(name, ""),
            self.credentials[name].env if name in self.credentials else "",
            self.listed[name].api_key_env if name in self.listed else "",
            *(variable for variable, url in KEY_ADDRESSES.items() if origin(url) == host),
        ]
        return next((variable for variable in wanted if variable and not _variable(variable)), "")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()

"""Every provider that the user could talk to, from all the places that name one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from yoker.config import azure
from yoker.config.backend import ProviderConfig
from yoker.config.catalog_files import (
    Credential,
    ListedProvider,
    own_address,
    read_credentials,
    read_listed,
)
from yoker.config.chatgpt_account import read_account
from yoker.config.connection import Connection
from yoker.config.home import Home
from yoker.config.known_providers import (
    CHATGPT,
    ENGINE,
    KEY_ADDRESSES,
    KEYED_PROVIDERS,
    SERVICES,
    Gateway,
    gateway_of,
    origin,
    usual_protocol,
)
from yoker.config.schema import Config
from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError, ProviderError
from yoker.record import Record


class Catalog(Record):
    """The providers that are configured, and which of them the user chose."""

    chosen_provider: str = ""
    chosen_model: str = ""  # It is written as `provider/name`.
    connections: dict[str, Connection] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # Each text gives the cause and a hint.
    notes: dict[str, str] = field(default_factory=dict)  # Each says why a connection has no key.


class BoundKey(NamedTuple):
    """A key, the only address that may receive it, and where it was found."""

    key: str
    address: str
    source: str


def load_catalog(config: Config, home: Home) -> Catalog:
    """Build the catalog from two small files and the environment. No server is contacted."""
    sources = _Sources(config, read_listed(home), read_credentials(home))
    catalog = Catalog(config.backend.chosen_provider, config.backend.chosen_model)
    from_variable = [azure.NAME] if os.environ.get(azure.ENDPOINT_VARIABLE) else []
    for name in dict.fromkeys(
        [*sources.listed, CHATGPT, *SERVICES, *from_variable, *config.backend.tables, ENGINE]
    ):
        connection = sources.connection(name)
        if name == CHATGPT:
            sources.add_plan(connection, catalog, home)
        elif name != ENGINE:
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
    """Return a keyless connection to the address that a key saved for `name` would go to."""
    sources = _Sources(config, read_listed(home), {})
    address = own_address(config, sources.listed, name)
    gateway = sources.gateway(name)
    if gateway and origin(gateway.address) != origin(address):
        # A pasted key may be the vendor's or the gateway's, and neither may see the other's.
        raise ProviderError(
            f"{gateway.variable} sends {name} to a gateway. Put that gateway's key in "
            f"{gateway.key_variables[0]}, or unset {gateway.variable} and enter the key again."
        )
    if not address:
        near = suggestion(name, [CHATGPT, *SERVICES, *sources.listed])
        raise ConfigurationError(f"There is no provider {name}{near}. Give it a base_url first.")
    return sources.connection(name, address)


def key_variables(config: Config, home: Home) -> frozenset[str]:
    """Return every variable that holds a provider's key. No child process may inherit one."""
    named = {provider.api_key_env for provider in read_listed(home).values()}
    named |= {credential.env for credential in read_credentials(home).values()}
    for name in KEYED_PROVIDERS:
        if gateway := gateway_of(name):
            named.update(gateway.key_variables)
    return config.provenance.key_variables.union(KEY_ADDRESSES, [azure.KEY_VARIABLE], named - {""})


def pasted_key(text: str) -> str:
    """Return the key in `text`. Raise if it could not be sent in a header."""
    key = text.strip()
    if not key or not _is_well_formed(key):
        raise ProviderError("That is not a key. Copy it anew, with nothing around it.")
    return key


def _is_well_formed(key: str) -> bool:
    """Return whether a key fits in a header."""
    return key.isascii() and key.isprintable()


@dataclass
class _Sources:
    """The three places that describe a provider: the config, providers.json and auth.json."""

    config: Config
    listed: dict[str, ListedProvider]
    credentials: dict[str, Credential]

    def gateway(self, name: str) -> Gateway | None:
        """Return the gateway that a provider goes to. An address in a file or a flag wins."""
        return None if self._has_address(name) else gateway_of(name)

    def _has_address(self, name: str) -> bool:
        is_listed = name in self.listed and self.listed[name].base_url
        return bool(is_listed) or name in self.config.backend.addresses

    def connection(self, name: str, address: str = "") -> Connection:
        listed = self.listed.get(name)
        table = self.config.backend.tables.get(name) or ProviderConfig()
        if not address:
            gateway = self.gateway(name)
            address = gateway.address if gateway else self._written_address(name)
        written_protocol = table.protocol or (listed.protocol if listed else None)
        protocol = written_protocol or usual_protocol(name, address)
        # Headers may hold a key, so they too go only to the host that they were written for.
        is_written = origin(address) == origin(self._written_address(name))
        headers = table.headers if is_written else {}
        if address and azure.is_azure(name, address) and protocol != "anthropic":
            address = azure.api_root(address)
        return Connection(
            name,
            protocol,
            address,
            table.api_key.get_secret_value().strip(),
            table.timeout_seconds,
            {name: value for name, value in table.parameters.values().items() if value is not None},
            tuple(model.entry() for model in listed.models) if listed else (),
            {header.lower(): value.get_secret_value().strip() for header, value in headers.items()},
        )

    def _written_address(self, name: str) -> str:
        in_force = self.config.backend.addresses.get(name)
        return in_force or own_address(self.config, self.listed, name)

    def add_plan(self, connection: Connection, catalog: Catalog, home: Home) -> None:
        """Add the ChatGPT plan, if the user has signed in at the connection's host."""
        try:
            account = read_account(home.chatgpt_file)
        except ConfigurationError as error:
            catalog.unusable[CHATGPT] = str(error)
            return
        if account and account.tokens and origin(account.base_url) == origin(connection.base_url):
            catalog.connections[CHATGPT] = replace(
                connection, protocol="responses", api_key="", account_file=home.chatgpt_file
            )
        elif self._has_address(CHATGPT):  # The user has given this name to a server of their own.
            self.add_with_key(connection, catalog)
        else:
            catalog.unusable[CHATGPT] = "You are not signed in. Run `yoker login chatgpt`."

    def add_with_key(self, connection: Connection, catalog: Catalog) -> None:
        """Add `connection` to `catalog` with the key for its host, or record why it has none."""
        name = connection.name
        host = origin(connection.base_url)
        keys = [bound for bound in self._keys(connection) if bound.key]
        usable = next((bound for bound in keys if origin(bound.address) == host), None)
        gateway = self.gateway(name)
        if gateway and not gateway.address:
            catalog.unusable[name] = (
                f"{gateway.variable} is no web address. Write it as https://HOST/PATH, or unset it."
            )
        elif not connection.base_url:
            catalog.unusable[name] = f"{name} has no address. Give it a base_url."
        elif usable and not _is_well_formed(usable.key):
            catalog.unusable[name] = f"The key in {usable.source} is garbled. Copy it anew."
        elif usable:
            catalog.connections[name] = replace(connection, api_key=usable.key)
        elif variable := self._empty_variable(name, host):
            catalog.unusable[name] = f"{name} has no key. Set {variable}."
        else:
            catalog.connections[name] = replace(connection, api_key="")
            if keys:
                catalog.notes[name] = _unsent_key_note(name, host, keys[0], gateway)

    def _keys(self, connection: Connection) -> Iterator[BoundKey]:
        """Yield the keys that a provider might use, the most specific first."""
        name = connection.name
        address = connection.base_url
        own = own_address(self.config, self.listed, name)
        yield BoundKey(connection.api_key, self._written_address(name), f"backend.{name}.api_key")
        if saved := self.credentials.get(name):
            saved_for = saved.base_url or own
            yield BoundKey(saved.key.get_secret_value().strip(), saved_for, "auth.json")
            yield _key_in(saved.env, saved_for)._replace(source="auth.json")
        if gateway := self.gateway(name):
            for variable in gateway.key_variables:
                yield BoundKey(_variable(variable), gateway.address, variable)
        if listed := self.listed.get(name):
            yield _key_in(listed.api_key_env, own)
        if azure.is_azure(name, address):
            yield _key_in(azure.KEY_VARIABLE, azure.endpoint() or own)
        own_variables = SERVICES[name].key_variables if name in SERVICES else ()
        for variable, vendor in KEY_ADDRESSES.items():
            if variable in own_variables or origin(vendor) == origin(address):
                yield _key_in(variable, vendor)

    def _empty_variable(self, name: str, host: str) -> str:
        """Return the unset variable that should hold this provider's key, if there is one."""
        wanted = [
            self.config.provenance.unset_keys.get(name, ""),
            self.credentials[name].env if name in self.credentials else "",
            self.listed[name].api_key_env if name in self.listed else "",
            *(variable for variable, url in KEY_ADDRESSES.items() if origin(url) == host),
        ]
        return next((variable for variable in wanted if variable and not _variable(variable)), "")


def _unsent_key_note(name: str, host: str, key: BoundKey, gateway: Gateway | None) -> str:
    owner = origin(key.address) if key.address else "a gateway"
    if gateway:
        hint = f"set {gateway.key_variables[0]}; or unset {gateway.variable}"
    else:
        hint = f"set backend.{name}.api_key beside that base_url"
    return (
        f"The key in {key.source} is for {owner}, so {host} "
        f"does not get it. To send one there, {hint}."
    )


def _key_in(variable: str, address: str) -> BoundKey:
    """Return a variable's key, bound to `address` or to the gateway that replaces it."""
    for name, service in SERVICES.items():
        gateway = gateway_of(name) if origin(service.base_url) == origin(address) else None
        if gateway and variable in gateway.key_variables:
            return BoundKey(_variable(variable), gateway.address, variable)
    return BoundKey(_variable(variable), address, variable)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()

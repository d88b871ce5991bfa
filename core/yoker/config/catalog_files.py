"""Reads `providers.json` and `auth.json` in the user's folder."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from yoker.config.backend import PROVIDER_NAME, ProtocolName
from yoker.config.connection import ModelEntry, Price
from yoker.config.home import Home
from yoker.config.known_providers import usual_address
from yoker.config.schema import Config
from yoker.config.setting_types import (
    AnyCase,
    Finite,
    NotEmpty,
    NotNegative,
    PositiveInt,
    Url,
    between,
    matches,
)
from yoker.config.tables import Secret, Table, validated
from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError
from yoker.files import read_user_file

STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*+"?)|//.*')
ProviderName = Annotated[
    str, AnyCase, matches(PROVIDER_NAME, "use only letters, digits, dots, dashes and underscores")
]
Dollars = Annotated[float, NotNegative, Finite]


class ListedPrice(Table):
    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class ListedModel(Table):
    """A model as providers.json lists it."""

    extra_type = Any

    name: Annotated[str, NotEmpty]
    model_id: str = ""
    protocol: ProtocolName = None
    context_window: PositiveInt | None = None
    max_output_tokens: PositiveInt | None = None
    max_output: PositiveInt | None = None
    temperature: Annotated[float, between(0, 2)] | None = None
    reasoning_levels: tuple[Annotated[str, AnyCase], ...] | None = None
    reasoning_split: bool | None = None
    vision: bool | None = None
    price: ListedPrice | None = None

    def entry(self) -> ModelEntry:
        apart = ("max_output", "max_output_tokens", "price")
        written = {name: getattr(self, name) for name in self.field_types if name not in apart}
        return ModelEntry(
            **written,
            max_output_tokens=self.max_output_tokens or self.max_output,
            price=Price(**self.price.values()) if self.price else None,
        )


class ListedProvider(Table):
    """A provider as providers.json lists it."""

    extra_type = Any

    name: ProviderName
    base_url: Url = ""
    protocol: ProtocolName = None
    api_key_env: str = ""
    models: list[ListedModel] = []


class ProvidersFile(Table):
    extra_type = Any

    providers: list[ListedProvider] = []


class Credential(Table):
    """An entry of auth.json: a key, or the variable that holds one."""

    extra_type = Any

    key: Secret = Secret("")
    env: str = ""
    base_url: Url = ""  # It names the key's host, if that is not the provider's own.


class AuthFile(Table):
    extra_type = Any

    providers: dict[ProviderName, Credential] = {}


def read_listed(home: Home) -> dict[str, ListedProvider]:
    """Return the providers in providers.json, by name."""
    path = home.providers_file
    if not path.exists():
        return {}
    listed: dict[str, ListedProvider] = {}
    for provider in validated(ProvidersFile, read_json(path), path).providers:
        if provider.name in listed:
            raise ConfigurationError(f"{path} lists {provider.name} twice. Rename one of them.")
        listed[provider.name] = provider
    return listed


def unused_keys(home: Home) -> list[str]:
    """Return the keys in providers.json that mean nothing here. Other programs read it too."""
    path = home.providers_file
    if not path.exists():
        return []
    try:
        file = validated(ProvidersFile, read_json(path), path)
    except ConfigurationError:  # Whoever needs the file reports that.
        return []
    models = [model for provider in file.providers for model in provider.models]
    tables: list[Table] = [file, *file.providers, *models]
    unused = (
        name + suggestion(name, table.field_types) for table in tables for name in table.extras
    )
    return list(dict.fromkeys(unused))


def read_credentials(home: Home) -> dict[str, Credential]:
    """Return the entries of auth.json, by provider."""
    path = home.auth_file
    return validated(AuthFile, read_json(path), path).providers if path.exists() else {}


def read_json(path: Path) -> Any:
    """Read a JSON file that may have `//` comments."""
    text = STRING_OR_COMMENT.sub(r"\1", read_user_file(path))
    try:
        return json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"{path} is not valid JSON: {error}. Mend that line.") from None


def own_address(config: Config, listed: Mapping[str, ListedProvider], name: str) -> str:
    """Return a provider's address in the user's own files, whatever a project or flag says."""
    in_catalog = listed[name].base_url if name in listed else ""
    return config.provenance.own_addresses.get(name) or in_catalog or usual_address(name)

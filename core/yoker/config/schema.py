"""The settings, as tables that mirror the TOML."""

import ipaddress
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Annotated, Literal
from urllib.parse import urlsplit

from yoker.config.backend import BackendConfig
from yoker.config.project import Withheld
from yoker.config.setting_types import (
    AnyCase,
    ExactUrl,
    Finite,
    NotEmpty,
    NotNegative,
    Positive,
    PositiveInt,
    Seconds,
    Url,
    between,
)
from yoker.config.tables import After, Secret, Table
from yoker.record import Record
from yoker.rule import Rule
from yoker.settings import Mode

MAX_RUN_PROMPT_BYTES = 10_240


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_cloud_model(name: str) -> bool:
    """Return whether a local Ollama would hand this model's prompts to its hosted service."""
    return name.strip().lower().endswith((":cloud", "-cloud"))


def _checked_rule(text: str) -> str:
    Rule.parse(text)
    return text


def _checked_prompt(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_RUN_PROMPT_BYTES:
        raise ValueError("it is over 10 KB. Put the text in a file, and name that in the prompt")
    return text


def _checked_trust(trust: bool | str) -> bool | str:
    if isinstance(trust, bool) or re.fullmatch("sha256:[0-9a-f]{64}", trust):
        return trust
    if trust in ("true", "false"):
        return trust == "true"
    raise ValueError("write true, false, or the whole sha256 digest")


RuleText = Annotated[str, After(_checked_rule)]
PackageTrust = Annotated[bool | str, AnyCase, After(_checked_trust)]


class PermissionsConfig(Table):
    mode: Annotated[Mode | None, AnyCase] = None
    allow: list[RuleText] = []
    deny: list[RuleText] = []
    claude_code_deny: bool = True  # The `deny` rules of its `settings.json` hold too.
    protected_files: list[str] = []  # An edit asks first about these files too.
    filesystem_paths: Annotated[list[str], NotEmpty] = ["."]  # File tools stay within these.


class ToolConfig(Table):
    enabled: bool = True


class ReadConfig(ToolConfig):
    allowed_extensions: list[str] = []


class ListConfig(ToolConfig):
    max_depth: PositiveInt = 10
    max_entries: PositiveInt = 500


class WriteConfig(ToolConfig):
    allow_overwrite: bool = False
    max_size_kb: PositiveInt | None = None


class SearchConfig(ToolConfig):
    max_results: PositiveInt = 200
    timeout_ms: PositiveInt = 10_000


class BashConfig(ToolConfig):
    timeout_seconds: PositiveInt = 120


class CheckConfig(ToolConfig):
    command: str = ""  # It runs after edits, in place of the checkers that Yoker would find.
    timeout_seconds: PositiveInt = 60


class GitConfig(ToolConfig):
    timeout_seconds: PositiveInt = 120
    allowed_commands: list[Annotated[str, AnyCase]] | None = None  # None allows them all.
    auto_permission: list[Annotated[str, AnyCase]] = []  # These run unasked.


class FetchConfig(ToolConfig):
    timeout_seconds: PositiveInt = 30
    max_size_kb: PositiveInt = 5_000  # It counts the unpacked body.


class WebSearchConfig(ToolConfig):
    searxng_url: Url = ""  # Without one, Ollama's hosted search is used.
    max_results: PositiveInt = 8
    timeout_seconds: PositiveInt = 30

    @property
    def is_set_up(self) -> bool:
        return bool(self.searxng_url or os.environ.get("OLLAMA_API_KEY", "").strip())


class AgentToolConfig(ToolConfig):
    timeout_seconds: Seconds = 300
    max_recursion_depth: PositiveInt = 3


class ToolsConfig(Table):
    read: ReadConfig
    list: ListConfig
    write: WriteConfig
    update: ToolConfig
    search: SearchConfig
    existence: ToolConfig
    mkdir: ToolConfig
    bash: BashConfig
    git: GitConfig
    fetch: FetchConfig
    web_search: WebSearchConfig
    agent: AgentToolConfig
    skill: ToolConfig
    check: CheckConfig
    todo: ToolConfig
    ask: ToolConfig

    def is_enabled(self, name: str) -> bool:
        if name == "check":  # That table is for no tool, and a user's own may have this name.
            return True
        return name not in self.field_types or getattr(self, name).enabled


class AgentsConfig(Table):
    definition: str = ""  # It is a path or a name.
    directories: list[str] = []
    namespaces: dict[str, str] = {}  # The agents in each folder are named `KEY:name`.


class SkillsConfig(Table):
    directories: list[str] = []
    namespaces: dict[str, str] = {}
    discovery: bool = True  # If true, the model is told which skills there are.


class ContextConfig(Table):
    auto_compact: bool = True
    warm_up: bool = True  # A local model reads the opening of a request while the user types.
    files: list[str] = []  # These files join the system prompt.


class WorktreesConfig(Table):
    folder: str = ""  # By default they go beside the repository.
    copy_files: list[str] = []  # These ignored files are brought along.
    setup: str = ""  # This command runs in each new one.


class LoggingConfig(Table):
    level: Annotated[Literal["debug", "info", "warning", "error", "critical"], AnyCase] = "warning"
    format: Annotated[Literal["text", "json"], AnyCase] = "text"
    file: str = ""
    include_tool_calls: bool = True
    include_permission_checks: bool = True


class UiConfig(Table):
    mode: Annotated[Literal["interactive", "batch"], AnyCase] = "interactive"
    theme: Annotated[str, AnyCase] = ""
    notify: bool = True  # If true, the bell rings when a session needs a user who is elsewhere.
    show_thinking: bool = True
    show_tool_calls: bool = True
    show_stats: bool = True
    vim: bool = False  # If true, the draft has Vim's modes and keys.
    keys: dict[str, str] = {}  # It maps an action's name to its keys.


class McpConfig(Table):
    """A server that Yoker starts with `command`, or reaches at `url`."""

    enabled: bool = True
    command: str = ""
    args: list[str] = []
    env: dict[str, Secret] = {}
    cwd: str = ""
    transport: Annotated[Literal["", "stdio", "http", "sse"], AnyCase] = ""
    # To these servers a closing slash matters.
    url: ExactUrl = ""
    headers: dict[str, Secret] = {}
    # The first turn waits this long for it to start.
    wait_seconds: Annotated[float, NotNegative] = 10
    timeout_seconds: Seconds = 120  # This limits its start, and each call.
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] = []
    always_load: bool = False  # Its tools are never put behind the search.
    # These are for a service that takes only clients that were registered with it.
    oauth_client_id: str = ""
    oauth_client_secret: Secret = Secret("")
    oauth_callback_port: Annotated[int, between(0, 65535)] = 0
    oauth_scopes: list[str] = []

    _problem: str = ""

    @property
    def problem(self) -> str:
        """The mistake in its settings that keeps it from starting, or ""."""
        return self._problem


class PluginsConfig(Table):
    enabled: bool = True
    packages: list[str] = []  # These load as if given with --with.
    # Each origin is trusted always, never, or with one digest.
    trusted: dict[str, PackageTrust] = {}


class RunConfig(Table):
    source: str = ""
    agent: str = ""
    prompt: Annotated[str, After(_checked_prompt)] = ""
    persist: bool | None = None  # With None, a run is saved if it has a session_id.
    session_id: str = ""


class LoopConfig(RunConfig):
    interval: Annotated[float, NotNegative, Finite] = 300  # It is in seconds.
    max_iterations: PositiveInt = 100
    max_duration: Annotated[float, Positive, Finite] | None = None


class Provenance(Record):
    """What the loader learned besides the values."""

    files: Mapping[str, str] = field(default_factory=dict)  # Its keys are "user" and "project".
    # It says who set each key.
    sources: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    unused: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Its keys are files.
    notices: tuple[str, ...] = ()
    withheld: Withheld | None = None
    scripts: Mapping[str, str] = field(default_factory=dict)  # The project's are here once trusted.
    # Projects and flags do not change these.
    own_addresses: Mapping[str, str] = field(default_factory=dict)
    key_variables: frozenset[str] = frozenset()  # An `api_key` names each of these.
    # It maps a provider to its unset variable.
    unset_keys: Mapping[str, str] = field(default_factory=dict)
    packaged: tuple[object, ...] = ()  # These are the agents and skills of packages.


class Config(Table):
    """All the settings. `load_config` builds one from the files."""

    max_rounds: PositiveInt = 250
    max_cost: Annotated[float, Positive, Finite] | None = None  # It is in dollars.
    max_retries: Annotated[int, NotNegative] = 4
    backend: BackendConfig
    permissions: PermissionsConfig
    tools: ToolsConfig
    agents: AgentsConfig
    skills: SkillsConfig
    context: ContextConfig
    worktrees: WorktreesConfig
    logging: LoggingConfig
    ui: UiConfig
    mcp: dict[str, McpConfig] = {}
    plugins: PluginsConfig
    run: RunConfig
    loop: LoopConfig

    _provenance: Provenance = Provenance()  # It is private, so that no file can set it.

    @property
    def provenance(self) -> Provenance:
        return self._provenance

    def with_packaged(self, entries: Iterable[object]) -> "Config":
        """Return a copy that also has these agents and skills of trusted packages."""
        copy = self.with_values()
        packaged = (*self._provenance.packaged, *entries)
        copy._provenance = replace(self._provenance, packaged=packaged)
        return copy

    @property
    def notices(self) -> tuple[str, ...]:
        """The warnings for the user about how this config was loaded."""
        return self._provenance.notices

    @property
    def withheld(self) -> Withheld | None:
        return self._provenance.withheld

    @property
    def files(self) -> tuple[str, ...]:
        """The files that it was read from."""
        return tuple(self._provenance.files.values())

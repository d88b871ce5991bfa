"""Takes credentials out of a command's variables, and out of the settings files that it reads."""

import functools
import re
from collections.abc import Mapping

from yoker.secrets.masking import tokens_in

MAX_REMEMBERED_VARIABLES = 1_024
SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:\w*(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIAL)S?"
    r"|KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|JWT|WEBHOOK|CONNECTION_?STRING)(?:_|\d*$)"
    r"|_PWD$|^(?:BW|OP)_SESSION|^OTEL_\w+_HEADERS$"
    # Git fails unless it gets all of these or none, and CI puts its token in them.
    r"|^GIT_CONFIG_(?:COUNT|VALUE_\d+|PARAMETERS)$"
    # These hold a packed copy of other variables.
    r"|^DIRENV_|^__MISE_",
    re.IGNORECASE,
)
PUBLIC_VARIABLE = re.compile(r"COREPACK_INTEGRITY_KEYS|\w*PUBLIC_KEY")
SOCKET_VARIABLE = re.compile(
    r"\w*(?:SOCK|SOCKET|_IPC_\w+|_LISTEN_ON)|DBUS_\w+|(?:DOCKER|CONTAINER)_HOST|XDG_RUNTIME_DIR"
    r"|(?:WAYLAND_)?DISPLAY|XAUTHORITY|SESSION_MANAGER|TMUX\w*|STY|NVIM|(?:SSH|GPG)_AGENT_\w+"
)
# A web address may have a token in place of the user's name. `ssh://git@` has none.
LOGIN_IN_URL = re.compile(
    r"(?:(?<=http://)|(?<=https://))[^\s/]+@|(?<=://)[^\s/:@]*:[^\s/]*@", re.IGNORECASE
)
SECRET_SETTING = re.compile(
    r"^(?:[ \t]*helper(?=.*(?:password|token)=)"
    r"|[^=\n]*(?:token|secret|pass(?:word)?|_auth|api[-_]?key|extraheader)\"?[ \t]*=)"
    r"(?:\\\r?\n|.)*\n?",
    re.IGNORECASE | re.MULTILINE,
)
SECRET_VALUE = re.compile(r"PRIVATE KEY-----|\b(?:password|pwd|token)=", re.IGNORECASE)


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables without those that hold a secret or name another program's socket."""
    return {
        name: LOGIN_IN_URL.sub("", value)
        for name, value in environment.items()
        if not _is_secret(name, value) and not SOCKET_VARIABLE.fullmatch(name)
    }


def without_credentials(settings: str) -> str:
    """Return the text of an INI, TOML or git config file, less its passwords and tokens."""
    return SECRET_SETTING.sub("", LOGIN_IN_URL.sub("", settings))


@functools.lru_cache(MAX_REMEMBERED_VARIABLES)
def _is_secret(name: str, value: str) -> bool:
    has_secret_name = SECRET_VARIABLE.search(name) and not PUBLIC_VARIABLE.fullmatch(name)
    return bool(has_secret_name or SECRET_VALUE.search(value) or tokens_in(value))

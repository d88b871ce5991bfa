"""The hosts that a session may connect to, from a confined command or with a web tool."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from yoker.network.hosts import LOCALHOST, is_private
from yoker.permissions.attempt import Attempt, CommandScope
from yoker.permissions.coverage import allow_rules
from yoker.permissions.modes import Effect
from yoker.permissions.policy import Permissions
from yoker.rule import Rule
from yoker.settings import Mode

WEB_PORTS = (80, 443)

Ask = Callable[[Attempt], Awaitable[None]]


def rule_address(host: str, port: int) -> str:
    """Return the host as a question names it: with its port, unless that is the web's."""
    return host if port in WEB_PORTS and host != LOCALHOST else f"{host}:{port}"


class HostGrants:
    """Answers from the `network(HOST)` rules, and keeps each yes for the rest of the session."""

    def __init__(self, permissions: Permissions) -> None:
        self._permissions = permissions
        self._granted: set[str] = set()
        self._asking = asyncio.Lock()  # Two fetches from one host then make one question.

    def allows_command(self, host: str, port: int) -> bool:
        """Return whether a command may connect unasked. Raise if it may not at all."""
        address = rule_address(host, port)
        attempts = [_attempt(host), _attempt(address)]  # A rule without a port is for all ports.
        for attempt in attempts:
            self._permissions.check_call(attempt)
        return address in self._granted or any(map(self._permissions.has_rule_for, attempts))

    async def ask_for_command(self, address: str, ask: Ask, *, is_private: bool) -> None:
        """Ask the user, and raise if the answer is no."""
        reason = f"It wants to connect to {address}, and waits for your answer."
        if is_private:  # A bare number just after a yes to a name would be a riddle.
            reason += " That is a private address, to which a name that you allowed may lead."
        await ask(replace(_attempt(address), reason=reason))
        self._granted.add(address)

    async def require_for_reading(self, host: str, port: int, ask: Ask) -> None:
        """Raise unless a web tool may read from the host. That may be asked in plan mode too."""
        address = rule_address(host, port)
        attempts = [replace(_attempt(name), effect=Effect.READ) for name in (host, address)]
        for attempt in attempts:
            self._permissions.check_call(attempt)
        if self._permissions.mode is Mode.YOLO:
            return
        if is_private(host):
            has_rule = self._names_exactly(host, address)
        else:
            has_rule = any(map(self._permissions.has_rule_for, attempts))
        if has_rule or address in self._granted:
            return
        async with self._asking:
            if address not in self._granted:
                await ask(replace(attempts[1], must_ask=True, reason=_reason(host, address)))
                self._granted.add(address)

    def _names_exactly(self, host: str, address: str) -> bool:
        """Return whether a rule spells the host out, since `network(*)` means the internet."""
        rules = [*allow_rules(self._permissions.config), *self._permissions.kept.all()]
        named = {Rule("network", pattern) for pattern in (host, address, f"{host}:*")}
        return not named.isdisjoint(map(Rule.parse, rules))


def _attempt(address: str) -> Attempt:
    scope = CommandScope(parts=(address,), narrow_patterns=(address.replace("[", "[[]"),))
    return Attempt("network", Effect.COMMAND, (), scope)


def _reason(host: str, address: str) -> str:
    private = ", a private address" if is_private(host) else ""
    return f"It wants to connect to {address}{private}. A yes lasts for this session."

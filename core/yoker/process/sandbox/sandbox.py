"""A session's sandbox."""

import asyncio
import contextlib
import os
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from yoker.errors import ToolError
from yoker.process.sandbox import bubblewrap, seatbelt
from yoker.process.sandbox.caches import CACHES, Caches, prune
from yoker.process.sandbox.confinement import AskHost, ConfinedCommand, Confinement
from yoker.process.sandbox.credentials import without_secrets
from yoker.process.sandbox.exposure import Exposure
from yoker.process.sandbox.layout import Layout, home_of
from yoker.process.sandbox.mounts import MountNamespace, MountNamespaces
from yoker.process.sandbox.network import SessionNetwork
from yoker.process.sandbox.probe import IS_MACOS, missing_program, sandbox_program
from yoker.process.sandbox.scratch import Scratch
from yoker.process.sandbox.system import bound_sockets
from yoker.process.sandbox.view import Mount, MountKind, View
from yoker.process.search_path import distrust

TEMP_VARIABLES = ("TMPDIR", "TMP", "TEMP")


class Sandbox:
    """`storage` is the project's folder for caches, and `private` are Yoker's own folders."""

    def __init__(self, storage: Path, private: Sequence[Path]) -> None:
        self._storage = storage
        self._private = [os.path.realpath(path) for path in private]
        self._network = SessionNetwork()
        self._mounts = MountNamespaces()
        self._preparing = asyncio.Lock()
        self._scratch: Scratch | None = None
        self._caches: Caches | None = None
        self._layout: Layout | None = None

    def open_temp_folder(self) -> Path | None:
        """Return the real folder behind the commands' /tmp. On macOS they have no /tmp."""
        return None if IS_MACOS else Path(self._intact_scratch().temp).resolve()

    @contextlib.asynccontextmanager
    async def confine(
        self,
        argv: Sequence[str],
        confinement: Confinement,
        environment: Mapping[str, str],
        ask_host: AskHost,
    ) -> AsyncIterator[ConfinedCommand]:
        """Yield how `argv` runs confined.

        Start it from a thread that lasts, since it is killed when that thread ends.
        """
        program = sandbox_program()
        if not program:
            raise ToolError(f"The command cannot be confined. {missing_program()}")
        distrust(confinement.writable)
        async with contextlib.AsyncExitStack() as stack:
            try:
                async with self._preparing:
                    view, scratch, caches = await self._prepare(confinement, environment)
                    if not IS_MACOS:
                        mounts = await self._mount(program, view, scratch)
                        join_option = stack.enter_context(mounts.join_option())
                        lost_mounts = stack.enter_context(mounts.watch())
            except OSError as error:
                raise ToolError(f"The sandbox cannot be set up: {error}. Tell the user.") from error
            variables = without_secrets({**environment, **caches.variables})
            variables |= await stack.enter_async_context(self._network.attach(ask_host))
            if IS_MACOS:
                port = int(variables["http_proxy"].rpartition(":")[2])
                variables |= dict.fromkeys(TEMP_VARIABLES, scratch.temp)
                argv = [program, "-p", seatbelt.profile(view, scratch.temp, port), *argv]
                # Its rules go by name, so replacing a file changes nothing.
                yield ConfinedCommand(argv, variables, Exposure(view, (), set).find)
                return
            variables |= dict.fromkeys(TEMP_VARIABLES, bubblewrap.TEMP)
            # Root's tar would try to give files away, which needs a capability.
            variables.setdefault("TAR_OPTIONS", "--no-same-owner")
            options = bubblewrap.command_options(program, str(confinement.folder))
            # These may name a library in the workspace, which nsenter must not load.
            for name in [name for name in variables if name.startswith("LD_")]:
                options += ["--setenv", name, variables.pop(name)]
            nsenter, *joining = self._network.join_argv
            argv = [nsenter, join_option, *joining, bubblewrap.OWN_PATH, *options, "--", *argv]
            exposure = Exposure(view, map(str, confinement.hidden), lost_mounts)
            yield ConfinedCommand(argv, variables, exposure.find)

    def shows(self, path: Path) -> bool:
        """Return whether every command sees this path, as part of the system or of its tools."""
        is_own = any(map(path.is_relative_to, ("/dev", "/proc")))
        return is_own or (self._layout is not None and self._layout.shows(str(path)))

    def ports(self, pid: int) -> list[int]:
        """Return the TCP ports on which a command's process and its descendants listen."""
        return self._network.ports(pid)

    async def close(self) -> None:
        self._mounts.close()
        await self._network.close()
        scratch = self._scratch
        self._scratch = None
        if scratch:
            await asyncio.to_thread(scratch.remove)

    def _intact_scratch(self) -> Scratch:
        if not self._scratch or not self._scratch.is_intact:
            self._scratch = Scratch()
        return self._scratch

    async def _mount(self, bwrap: str, view: View, scratch: Scratch) -> MountNamespace:
        """Return mounts that show `view`, in the session's network."""
        await self._network.start(bwrap)
        view.mounts[bubblewrap.OWN_PATH] = Mount(MountKind.READ, bwrap)
        return await self._mounts.find(view, [*self._network.join_argv, bwrap], scratch)

    async def _prepare(
        self, confinement: Confinement, environment: Mapping[str, str]
    ) -> tuple[View, Scratch, Caches]:
        scratch = self._intact_scratch()
        workspace = sorted(
            set(map(str, (confinement.folder, *confinement.readable, *confinement.writable)))
        )
        if not self._caches or not os.path.isdir(self._caches.folder):
            folder = os.path.realpath(self._storage / CACHES)
            caches = Caches(folder, environment, home_of(environment))
            await asyncio.to_thread(caches.prepare, str(confinement.folder))
            self._caches = caches
            threading.Thread(target=prune, args=(self._storage,), daemon=True).start()
        os.utime(self._caches.folder)  # This keeps other projects from pruning it.
        if not self._layout or not self._layout.suits(environment, workspace):
            self._layout = await asyncio.to_thread(
                Layout, environment, workspace, self._caches, self._private
            )
        view = self._layout.view(confinement, scratch)
        foreign = [str(path) for path in confinement.sockets if not self._network.owns_socket(path)]
        for path in (*foreign, *bound_sockets()):
            view.hide(path, scratch.hidden_file)
        return view, scratch, self._caches

"""The commands for saved sessions, open or not. The hub runs each in a thread."""

from abc import ABC, abstractmethod

from yoker.context.archive import Archive
from yoker.context.store import SavedSession
from yoker.events import Event
from yoker.hub.commands import Answer, Command


class SavedCommand(Command[Answer], ABC):
    @abstractmethod
    def run(self, archive: Archive) -> Answer: ...


class SearchSessions(SavedCommand[list[SavedSession]]):
    """The sessions that have every word, as far as `RefreshIndex` has come; with none, all."""

    query: str = ""
    everywhere: bool = False
    limit: int = 200

    def run(self, archive: Archive) -> list[SavedSession]:
        return archive.search(self.query, self.everywhere, self.limit)


class RefreshIndex(SavedCommand[bool]):
    """Indexes for about 0.2 s, and answers whether more is left to do."""

    def run(self, archive: Archive) -> bool:
        return archive.refresh()


class PreviewSession(SavedCommand[list[Event]]):
    """The last few turns, or a few from the one that holds the message at `around`."""

    session: str
    around: int | None = None

    def run(self, archive: Archive) -> list[Event]:
        return archive.preview(self.session, self.around)


class RenameSession(SavedCommand[None]):
    """An empty title brings back the one from the first message."""

    session: str
    title: str

    def run(self, archive: Archive) -> None:
        archive.rename(self.session, self.title)


class PinSession(SavedCommand[None]):
    session: str
    pinned: bool

    def run(self, archive: Archive) -> None:
        archive.pin(self.session, self.pinned)


class ExportSession(SavedCommand[str]):
    """Writes Markdown to a new file, by default in the workspace, and answers with its path."""

    session: str
    path: str = ""

    def run(self, archive: Archive) -> str:
        return str(archive.export(self.session, self.path))


class DeleteSession(SavedCommand[None]):
    """Moves a session that is open nowhere to the trash, which keeps it for `trash.KEPT_DAYS`."""

    session: str

    def run(self, archive: Archive) -> None:
        archive.delete(self.session)


class RestoreSession(SavedCommand[None]):
    session: str

    def run(self, archive: Archive) -> None:
        archive.restore(self.session)

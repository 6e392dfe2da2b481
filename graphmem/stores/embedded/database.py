"""Connections to the SQLite file, shared between threads."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from graphmem.model.errors import NotFoundError, StoreError
from graphmem.stores.blobs import make_private
from graphmem.stores.embedded.schema import migrate

FILE_NAME = "memory.sqlite"
_LOCK_WAIT_SECONDS = 120


class Database:
    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder = folder
        self._path = folder / FILE_NAME
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        # SQLite makes waiting writers poll. Threads of one process can queue instead.
        self._writing = threading.Lock()
        with self._errors():
            if not self._path.exists():
                if not create:
                    raise NotFoundError(f"there is no store at {folder}; write to it first, or name another")
                self._create()
        with self.connection() as connection:
            migrate(connection, folder)

    def _create(self) -> None:
        """The file appears whole, because switching to WAL fails at once if another process has it open."""
        make_private(self.folder)
        with FileLock(self.folder / "create.lock", mode=0o600):
            if self._path.exists():
                return
            draft = self._path.with_suffix(".new")
            for leftover in self.folder.glob(f"{draft.name}*"):
                leftover.unlink()
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                migrate(connection, self.folder)
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(self._path)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",
            uri=True,
            timeout=_LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA cache_size = -32000")
        return connection

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise StoreError(f"the memory at {self.folder} is closed; open it again")
        with self._errors():
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                self._idle.append(connection)
                if self._closed:
                    self.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writing, self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else error
            raise StoreError(f"cannot use the store at {self.folder}: {cause}") from error

    def close(self) -> None:
        self._closed = True
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

"""Connections to the SQLite file, shared between threads."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from graphmem.model.errors import NotFoundError, StoreError, UnwritableError
from graphmem.stores import locks
from graphmem.stores.blobs import make_private
from graphmem.stores.embedded.schema import migrate
from graphmem.stores.forks import ForkGuard

FILE_NAME = "memory.sqlite"
_UNWRITABLE = (
    "SQLITE_FULL",
    "SQLITE_READONLY",
    "SQLITE_CANTOPEN",
    "SQLITE_IOERR_WRITE",
    "SQLITE_IOERR_SHMOPEN",
    "SQLITE_IOERR_SHMSIZE",
)


class Database:
    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder = folder
        self._path = folder / FILE_NAME
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        # SQLite makes waiting writers poll. Threads of one process can queue instead.
        self._writing = threading.Lock()
        self._guard = ForkGuard(os.path.realpath(folder), str(folder), self._disconnect)
        with self._guard, self._errors():
            if not self._path.exists():
                if not create:
                    raise NotFoundError(f"there is no store at {folder}; write to it first, or name another")
                self._create()
        self._upgraded = False
        try:
            self._upgrade()
        except UnwritableError:
            # An older format is read as it is, until a write can upgrade it.
            with self.connection() as connection:
                if connection.execute("PRAGMA user_version").fetchone() == (0,):
                    raise

    def _upgrade(self) -> None:
        with self.connection() as connection:
            migrate(connection, self.folder)
        self._upgraded = True

    def _create(self) -> None:
        """The file appears whole, because switching to WAL fails at once if another process has it open."""
        make_private(self.folder)
        with FileLock(self.folder / "create.lock", timeout=locks.WAIT_SECONDS, mode=0o600):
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

    def _connect(self, options: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?{options}",
            uri=True,
            timeout=locks.WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA cache_size = -32000")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _connect_without_writing(self) -> sqlite3.Connection:
        """Even to read, SQLite makes files beside the database, unless it is told that it cannot."""
        frozen = not os.access(self.folder, os.W_OK) and not Path(f"{self._path}-wal").exists()
        return self._connect("immutable=1" if frozen else "mode=ro&readonly_shm=1")

    @contextmanager
    def connection(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise StoreError(f"the memory at {self.folder} is closed; open it again")
        with self._guard, self._errors():
            reusable = True
            try:
                connection = self._idle.pop()
            except IndexError:
                try:
                    connection = self._connect("mode=rw")
                except sqlite3.Error as error:
                    if writing or not _name_of(error).startswith(_UNWRITABLE):
                        raise
                    connection, reusable = self._connect_without_writing(), False
            try:
                yield connection
            except sqlite3.Error as error:
                # A connection that found a file read-only never looks again.
                if _name_of(error).startswith("SQLITE_READONLY"):
                    reusable = False
                    self._disconnect()
                raise
            finally:
                if reusable:
                    self._idle.append(connection)
                else:
                    connection.close()
                if self._closed:
                    self.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if not self._upgraded:
            self._upgrade()
        with self._guard, self._turn() as waited, self.connection(writing=True) as connection:
            _begin(connection, waited)
            with connection:
                yield connection

    @contextmanager
    def _turn(self) -> Iterator[float]:
        """Queue behind this process's other writers. Gives the seconds that it took."""
        began = time.monotonic()
        if not self._writing.acquire(timeout=locks.WAIT_SECONDS):
            raise locks.locked_too_long(f"the store at {self.folder}")
        try:
            yield time.monotonic() - began
        finally:
            self._writing.release()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if isinstance(error, Timeout) or _name_of(error) == "SQLITE_BUSY":
                raise locks.locked_too_long(f"the store at {self.folder}") from error
            cause = error.strerror if isinstance(error, OSError) and error.strerror else error
            if _name_of(error).startswith(_UNWRITABLE):
                raise UnwritableError(
                    f"cannot write to the store at {self.folder}: {cause}; {UnwritableError.ADVICE}"
                ) from error
            raise StoreError(f"cannot use the store at {self.folder}: {cause}") from error

    def close(self) -> None:
        self._closed = True
        if not self._guard.inherited:
            self._disconnect()

    def _disconnect(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()


def _begin(connection: sqlite3.Connection, waited: float) -> None:
    """The wait for other processes gets only the time that the wait for other threads has left."""
    if waited < locks.WAIT_SECONDS / 100:
        connection.execute("BEGIN IMMEDIATE")
        return
    connection.execute(f"PRAGMA busy_timeout = {1_000 * max(0, locks.WAIT_SECONDS - waited):.0f}")
    try:
        connection.execute("BEGIN IMMEDIATE")
    finally:
        connection.execute(f"PRAGMA busy_timeout = {1_000 * locks.WAIT_SECONDS:.0f}")


def _name_of(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")

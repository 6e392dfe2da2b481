"""A user's Cypher on the embedded store: bring the namespace's projection up to date, then ask it."""

import json
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock

from graphmem.model.errors import QueryError, StoreError
from graphmem.stores.cypher_limits import take
from graphmem.stores.embedded.database import Database
from graphmem.stores.embedded.engine import Engine, EngineError
from graphmem.stores.embedded.projection import SCHEMA, Refresh

FOLDER_NAME = "projections"
# Raise it when the projected graph changes shape, and every projection is built again.
_FORMAT = 1


def run_cypher(
    database: Database,
    namespace: str,
    query: str,
    params: Mapping[str, Any],
    *,
    timeout: float,
    max_rows: int,
) -> list[dict[str, Any]]:
    if find_spec("arcadedb") is None:
        raise QueryError(
            "Cypher on the embedded store needs the arcadedb package, which is not installed; "
            "install it if it has a wheel for this platform, or use a Neo4j store"
        )
    with _projection(database, namespace) as engine:
        try:
            with engine.time_limit(timeout):
                return take(engine.stream("read", query, {**params, "namespace": namespace}), max_rows)
        except EngineError as error:
            raise QueryError(f"the query failed: {error}") from None


def projection_folder(database: Database, namespace: str) -> Path:
    return database.folder / FOLDER_NAME / sha256(namespace.encode()).hexdigest()[:32]


@contextmanager
def _projection(database: Database, namespace: str) -> Iterator[Engine]:
    """An engine that has the current projection open for reading, and has it alone."""
    folder = projection_folder(database, namespace)
    with database.connection() as connection:
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        with FileLock(folder.with_suffix(".lock"), mode=0o600):
            try:
                engine = _open(connection, namespace, folder, reuse=True)
            except EngineError:
                try:
                    engine = _open(connection, namespace, folder, reuse=False)
                except EngineError as error:
                    # What it had built may be what fills the disk.
                    shutil.rmtree(folder, ignore_errors=True)
                    raise StoreError(
                        f"cannot build the graph for Cypher in {folder}: {error}; "
                        "the log is unharmed, so check the free disk space and try again"
                    ) from None
            with closing(engine):
                yield engine


def _open(connection: sqlite3.Connection, namespace: str, folder: Path, *, reuse: bool) -> Engine:
    marker = folder / "applied.json"
    connection.execute("BEGIN")
    with connection:
        head = connection.execute("SELECT ns, seq, epoch FROM namespaces WHERE name = ?", [namespace])
        ns, seq, epoch = head.fetchone() or (0, 0, 0)
        applied = _applied(marker, connection, ns, epoch) if reuse else None
        if applied is None:
            marker.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
        engine = Engine(folder)
        try:
            if applied != seq:
                # The marker is absent while the graph changes, so one that was left half done is not trusted.
                marker.unlink(missing_ok=True)
                engine.call(*(("create", SCHEMA) if applied is None else ("open", False)))
                Refresh(engine, connection, namespace, ns, applied or 0).apply()
                engine.call("close")
                marker.touch(0o600)
                marker.write_text(json.dumps(_position(connection, ns, epoch, seq)))
            engine.call("open", True)
        except BaseException:
            engine.close()
            raise
    return engine


def _position(connection: sqlite3.Connection, ns: int, epoch: int, seq: int) -> dict[str, Any]:
    """The event's key and time tell this log from another, such as a backup put in its place."""
    found = connection.execute(
        "SELECT hex(key) || recorded_at FROM events WHERE ns = ? AND seq = ?", [ns, seq]
    ).fetchone()
    return {"format": _FORMAT, "epoch": epoch, "seq": seq, "event": found and found[0]}


def _applied(marker: Path, connection: sqlite3.Connection, ns: int, epoch: int) -> int | None:
    """The last `seq` in the projection, unless it has to be built again."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        position = json.loads(marker.read_bytes())
        seq = int(position["seq"])
        if position == _position(connection, ns, epoch, seq):
            return seq
    return None

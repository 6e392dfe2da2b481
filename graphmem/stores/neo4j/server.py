"""The connection to a Neo4j server, with the driver's errors in graphmem's words."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import AuthError, ClientError, ConfigurationError, DriverError, Neo4jError

from graphmem.model.errors import InputError, StoreError
from graphmem.model.text import one_line
from graphmem.stores.forks import ForkGuard
from graphmem.stores.neo4j.queries import run

T = TypeVar("T")

_CONNECT_SECONDS = 4
_RETRY_SECONDS = 15
_CONNECTIONS = 1_000
_ALL_ROWS = -1

# Without a handler, Python would print the driver's note on each retry to stderr.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class _AlreadyDoneError(Exception):
    """Another process made the same index in the same moment, which IF NOT EXISTS does not cover."""


class Server:
    def __init__(self, uri: str, auth: tuple[str, str] | None, database: str | None) -> None:
        if re.search("@|[?&;](?:pass|pwd|auth)", uri, re.IGNORECASE):
            raise InputError(
                "a store's URI must not hold credentials; set NEO4J_USERNAME and NEO4J_PASSWORD instead"
            )
        if auth is None and "NEO4J_PASSWORD" in os.environ:
            auth = os.environ.get("NEO4J_USERNAME", "neo4j"), os.environ["NEO4J_PASSWORD"]
        self.uri = uri
        self.database = database or os.environ.get("NEO4J_DATABASE") or None
        self._closed = False
        self._connecting = threading.Lock()
        try:
            self._connect = partial(
                neo4j.GraphDatabase.driver,
                uri,
                auth=auth,
                telemetry_disabled=True,
                notifications_min_severity="OFF",
                connection_timeout=_CONNECT_SECONDS,
                connection_acquisition_timeout=_CONNECT_SECONDS,
                max_connection_pool_size=_CONNECTIONS,
                max_transaction_retry_time=_RETRY_SECONDS,
            )
            self._driver: neo4j.Driver | None = self._connect()
        except (ConfigurationError, ValueError) as error:
            raise InputError(f"{uri} is not a Neo4j URI: {error}") from None
        self._guard = ForkGuard(self, uri, self._disconnect)
        try:
            # A managed transaction would keep retrying. A mistake in the address should show at once.
            with self.errors(), self._session() as session:
                session.run("RETURN 1").consume()
        except StoreError:
            self.close()
            raise

    @property
    def driver(self) -> neo4j.Driver:
        """For use inside `errors`. After a fork it is a new one."""
        with self._connecting:
            self._driver = self._driver or self._connect()
            return self._driver

    def _session(self, access: str = neo4j.WRITE_ACCESS) -> neo4j.Session:
        # Shared bookmarks make each read see this process's earlier writes, on a cluster too.
        return self.driver.session(
            database=self.database,
            bookmark_manager=self.driver.execute_query_bookmark_manager,
            default_access_mode=access,
            fetch_size=_ALL_ROWS,
        )

    def read(self, text: str, parameters: dict[str, Any]) -> list[neo4j.Record]:
        """One round trip. A managed transaction takes three, so it is kept for the retries."""
        with self.errors(), self._session(neo4j.READ_ACCESS) as session:
            try:
                return run(session, text, parameters)
            except (DriverError, Neo4jError) as error:
                if not error.is_retryable():
                    raise
            return session.execute_read(run, text, parameters)

    def write(self, work: Callable[[neo4j.ManagedTransaction], T]) -> T:
        with self.errors(), self._session() as session:
            return session.execute_write(work)

    def define(self, statement: str) -> None:
        """Change the schema."""

        def work(transaction: neo4j.ManagedTransaction) -> None:
            try:
                run(transaction, statement, {})
            except ClientError as error:
                if (error.code or "").endswith("AlreadyExists"):
                    raise _AlreadyDoneError from error
                raise

        with suppress(_AlreadyDoneError):
            self.write(work)

    @contextmanager
    def errors(self) -> Iterator[None]:
        if self._closed:
            raise StoreError(f"the memory at {self.uri} is closed; open it again")
        try:
            with self._guard:
                yield
        except AuthError:
            raise StoreError(
                f"Neo4j at {self.uri} refused the credentials; check NEO4J_USERNAME and NEO4J_PASSWORD"
            ) from None
        except Neo4jError as error:
            raise StoreError(
                f"Neo4j at {self.uri} reports: {one_line(error.message or str(error), 400)}"
            ) from error
        except (DriverError, OSError) as error:
            cause = one_line(str(error), 200)
            raise StoreError(
                f"cannot reach Neo4j at {self.uri} ({cause}); check that it is running there"
            ) from error

    def close(self) -> None:
        self._closed = True
        if not self._guard.inherited:
            self._disconnect()

    def _disconnect(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.close()

"""The connection to a Neo4j server, with the driver's errors in graphmem's words."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import AuthError, ClientError, ConfigurationError, DriverError, Neo4jError

from graphmem.model.errors import InputError, StoreError
from graphmem.model.text import one_line
from graphmem.stores.forks import ForkGuard
from graphmem.stores.locks import locked_too_long
from graphmem.stores.neo4j import waits
from graphmem.stores.neo4j.queries import run

T = TypeVar("T")

_CONNECTIONS = 1_000
_ALL_ROWS = -1

# Without a handler, Python would print the driver's note on each retry to stderr.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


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
        self._has_answered = threading.Event()
        self._connecting = threading.Lock()
        try:
            self._new_driver = partial(
                neo4j.GraphDatabase.driver,
                uri,
                auth=auth,
                telemetry_disabled=True,
                notifications_min_severity="OFF",
                # Less than the next, so that a host that is down leaves time to try another.
                connection_timeout=waits.CONNECT_SECONDS * 0.75,
                connection_acquisition_timeout=waits.CONNECT_SECONDS,
                max_connection_pool_size=_CONNECTIONS,
                max_transaction_retry_time=0,
            )
            self._driver: neo4j.Driver | None = self._connect()
        except (ConfigurationError, ValueError) as error:
            raise InputError(f"{uri} is not a Neo4j URI: {error}") from None
        self._guard = ForkGuard(self, uri, self._disconnect)
        try:
            self.read("RETURN 1", {})
        except StoreError:
            self.close()
            raise
        self._has_answered.set()

    def _connect(self) -> neo4j.Driver:
        driver = self._new_driver()
        waits.watch_connections(driver, self._has_answered.set)
        return driver

    @property
    def driver(self) -> neo4j.Driver:
        """For use inside `errors`. After a fork it is a new one."""
        with self._connecting:
            self._driver = self._driver or self._connect()
            return self._driver

    def _session(self, access: str) -> neo4j.Session:
        # Shared bookmarks make each read see this process's earlier writes, on a cluster too.
        return self.driver.session(
            database=self.database,
            bookmark_manager=self.driver.execute_query_bookmark_manager,
            default_access_mode=access,
            fetch_size=_ALL_ROWS,
        )

    def _retried(
        self, access: str, attempt: Callable[[neo4j.Session, float], T], *, patient: bool = False
    ) -> T:
        def in_session(seconds: float) -> T:
            with self._session(access) as session:
                return attempt(session, seconds)

        with self.errors():
            return waits.retried(in_session, patient=patient, may_retry=self._may_retry)

    def _may_retry(self) -> bool:
        """Until a server has answered, the address may be a mistake, which should show at once."""
        return self._has_answered.is_set() and not self._closed

    def read(self, text: str, parameters: dict[str, Any], *, patient: bool = False) -> list[neo4j.Record]:
        """One round trip, where a managed transaction takes three."""
        return self._retried(
            neo4j.READ_ACCESS, lambda session, _: run(session, text, parameters), patient=patient
        )

    def write(self, work: Callable[[neo4j.ManagedTransaction], T]) -> T:
        """`work` runs again if the answer to its commit is lost, so it must be safe to commit twice."""

        def attempt(session: neo4j.Session, seconds: float) -> T:
            return session.execute_write(neo4j.unit_of_work(timeout=seconds)(work))

        return self._retried(neo4j.WRITE_ACCESS, attempt)

    def define(self, statement: str) -> None:
        """Run a step of a migration, which may commit in batches."""

        def attempt(session: neo4j.Session, _seconds: float) -> None:
            try:
                run(session, statement, {})
            except ClientError as error:
                # Another process made the same index in the same moment, which IF NOT EXISTS does not cover.
                if not (error.code or "").endswith("AlreadyExists"):
                    raise

        self._retried(neo4j.WRITE_ACCESS, attempt, patient=True)

    @contextmanager
    def errors(self) -> Iterator[None]:
        if self._closed:
            raise StoreError(f"the memory at {self.uri} is closed; open it again")
        try:
            with self._guard:
                yield
        except waits.LockWaitError:
            raise locked_too_long(f"the namespace in Neo4j at {self.uri}") from None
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

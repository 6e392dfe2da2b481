"""How long an operation waits for Neo4j, and when it is tried again.

An attempt is brief at first: the server ends its transaction, and so frees its lock, even if this process is
suspended, and the client hangs up on a server that stays silent. Work that really takes longer is then given
a patient attempt, on a connection that a hung server cannot make.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from neo4j import Driver
from neo4j.exceptions import ConnectionAcquisitionTimeoutError, DriverError, IncompleteCommit, Neo4jError

from graphmem.stores import locks

T = TypeVar("T")

CONNECT_SECONDS = 4
BRIEF_SECONDS = 30
PATIENT_SECONDS = 3_600
RETRY_SECONDS = 15
# The server looks for expired transactions every two seconds, and should be the first to speak.
GRACE_SECONDS = 5
_PAUSE_SECONDS = (0.05, 2.0)
_EXPIRED = ("TransactionTimedOut", "LockClientStopped", "LockAcquisitionTimeout")


@dataclass
class _Attempt:
    patient: bool
    connection: Any = None

    def limit_silence(self, *, patient: bool) -> None:
        with suppress(AttributeError):
            servers_own = self.connection.connection_hints.get("connection.recv_timeout_seconds")
            self.connection.socket.set_read_timeout(servers_own if patient else BRIEF_SECONDS + GRACE_SECONDS)


_attempt: ContextVar[_Attempt] = ContextVar("attempt")


class LockWaitError(Exception):
    """A transaction ran out of time before it had the namespace's lock."""


@contextmanager
def waiting_for_lock() -> Iterator[None]:
    """Even a patient attempt waits only briefly for a lock."""
    attempt, started = _attempt.get(), time.monotonic()
    attempt.limit_silence(patient=False)
    try:
        yield
    except (DriverError, Neo4jError) as error:
        if _has_expired(error) or (error.is_retryable() and time.monotonic() - started >= BRIEF_SECONDS):
            raise LockWaitError from error
        raise
    attempt.limit_silence(patient=attempt.patient)


def retried(attempt: Callable[[float], T], *, patient: bool, may_retry: Callable[[], bool]) -> T:
    """Call `attempt` with the seconds that it may take, until it succeeds or the time for retries is up."""
    began, failing_since = time.monotonic(), None
    pause, longest_pause = _PAUSE_SECONDS
    while True:
        started = time.monotonic()
        token = _attempt.set(_Attempt(patient))
        try:
            return attempt(PATIENT_SECONDS if patient else BRIEF_SECONDS)
        except LockWaitError:
            if time.monotonic() - began >= locks.WAIT_SECONDS:
                raise
            failing_since = None
        except (DriverError, Neo4jError) as error:
            now = time.monotonic()
            failing_since = failing_since or now
            is_passing = _is_transient(error) or (_has_expired(error) and not patient)
            if not is_passing or not may_retry() or now - failing_since >= RETRY_SECONDS:
                raise
            patient = patient or now - started >= BRIEF_SECONDS
        finally:
            _attempt.reset(token)
        time.sleep(pause * random.uniform(0.5, 1))
        pause = min(2 * pause, longest_pause)


def _is_transient(error: DriverError | Neo4jError) -> bool:
    """The driver gives up on a commit with no answer, and on a hung host that used up its time to connect."""
    return error.is_retryable() or isinstance(error, IncompleteCommit | ConnectionAcquisitionTimeoutError)


def _has_expired(error: Exception) -> bool:
    return isinstance(error, Neo4jError) and any(name in (error.code or "") for name in _EXPIRED)


def watch_connections(driver: Driver, on_connection: Callable[[], None]) -> None:
    """The driver has no option for a read time-out, and takes the server's, which is two minutes.

    So this reaches into its pool. If a later driver is built otherwise, the server's time-out stands.
    """

    def acquire(*arguments: Any, **options: Any) -> Any:
        connection = acquire_as_usual(*arguments, **options)
        on_connection()
        attempt = _attempt.get(None) or _Attempt(patient=True)
        attempt.connection = connection
        attempt.limit_silence(patient=attempt.patient)
        return connection

    with suppress(AttributeError):
        pool: Any = driver._pool
        acquire_as_usual, pool._acquire = pool._acquire, acquire

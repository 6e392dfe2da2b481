"""`Memory.batch`: many writes in one transaction, and the reads that must see them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from graphmem.log.held import HeldTransaction
from graphmem.log.sources import RecentEvents
from graphmem.log.view import View
from graphmem.log.write import Write
from graphmem.model.errors import DeltaError, StoreError
from graphmem.stores.protocol import Store

T = TypeVar("T")

_OPEN: ContextVar[tuple["OpenBatch", ...]] = ContextVar("batches", default=())


def batch_on(store: Store) -> "OpenBatch | None":
    """The one that the caller is inside. A task that was started in a batch may outlive it."""
    for batch in _OPEN.get():
        if batch.store is store and not batch.has_ended:
            return batch
    return None


@contextmanager
def batching(store: Store, namespace: str, recent: RecentEvents) -> Iterator[None]:
    batch = OpenBatch(store, namespace, recent)
    token = _OPEN.set((*_OPEN.get(), batch))
    try:
        yield
        batch.commit()
    finally:
        batch.end()
        _OPEN.reset(token)


class OpenBatch:
    def __init__(self, store: Store, namespace: str, recent: RecentEvents) -> None:
        self.store, self.namespace = store, namespace
        self.has_ended = False
        self._lock = threading.RLock()
        self._held: HeldTransaction | None = HeldTransaction(store, namespace)
        transaction = self._held.transaction
        self._write = Write(transaction, View(transaction, store.blobs, namespace), recent)

    def run(self, work: Callable[[Write], T], *, flushed: bool = True) -> T:
        """A refused delta has written nothing. Any other failure may have left half a write."""
        with self._lock:
            if self._held is None:
                raise StoreError("the batch was rolled back after an error inside it; begin another")
            try:
                if flushed:
                    self._write.flush()
                return work(self._write)
            except DeltaError:
                raise
            except BaseException as error:
                worded = self.roll_back(error if isinstance(error, Exception) else None)
                if isinstance(worded, StoreError) and worded is not error:
                    raise worded from error
                raise

    def commit(self) -> None:
        with self._lock:
            self.run(Write.flush)
            held, self._held, self.has_ended = self._held, None, True
            if held:
                held.commit()
                self._write.linker.commit()

    def roll_back(self, cause: Exception | None = None) -> BaseException | None:
        with self._lock:
            held, self._held = self._held, None
            return held.roll_back(cause) if held else None

    def end(self) -> None:
        with self._lock:
            self.roll_back()
            self.has_ended = True


class BatchAwareReader:
    """The store's reader, except to a caller inside a batch, who reads through its transaction."""

    def __init__(self, store: Store, namespace: str) -> None:
        self._store, self._namespace = store, namespace
        self._committed = store.reader(namespace)

    def __getattr__(self, name: str) -> Any:
        batch = batch_on(self._store)
        if batch is None or batch.namespace != self._namespace:
            return getattr(self._committed, name)
        return lambda *given, **named: batch.run(
            lambda write: getattr(write.transaction, name)(*given, **named)
        )

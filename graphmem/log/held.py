"""A transaction that stays open for the length of a `with` block."""

import threading
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from graphmem.model.errors import StoreError
from graphmem.stores.protocol import Store, Transaction


class HeldTransaction:
    """A store runs a write as a function, so a thread waits inside one and lends its transaction out."""

    def __init__(self, store: Store, namespace: str) -> None:
        self._lent: Future[Transaction] = Future()
        self._verdict: Future[None] = Future()
        self._ended: Future[None] = Future()
        threading.Thread(target=self._hold, args=(store, namespace), daemon=True).start()
        either: list[Future[Any]] = [self._lent, self._ended]
        try:
            wait(either, return_when=FIRST_COMPLETED)
        except BaseException:
            self._verdict.set_exception(_AbandonedError())
            raise
        if self._ended.done():
            self._ended.result()
        self.transaction = self._lent.result()

    def commit(self) -> None:
        self._verdict.set_result(None)
        self._ended.result()

    def roll_back(self, cause: Exception | None = None) -> BaseException | None:
        """Gives the `cause` in the store's own words, if it was a failure of the database."""
        self._verdict.set_exception(cause or _AbandonedError())
        return self._ended.exception()

    def _hold(self, store: Store, namespace: str) -> None:
        try:
            store.write(namespace, self._lend)
        except BaseException as error:  # noqa: BLE001 - raised again by the thread that waits
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)

    def _lend(self, transaction: Transaction) -> None:
        if self._lent.done():
            raise StoreError("the store gave up the batch's transaction, or it took too long; run it again")
        self._lent.set_result(transaction)
        self._verdict.result()


class _AbandonedError(Exception):
    """Ends the transaction without a commit."""

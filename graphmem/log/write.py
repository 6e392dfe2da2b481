"""The writing side of one transaction."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from graphmem.log.batch import Batch
from graphmem.log.entries import Entry
from graphmem.log.preparing import Prepared
from graphmem.log.sources import Linker, RecentEvents
from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.stores.protocol import Transaction

_WAITING_EVENTS = 1_000
_WAITING_BYTES = 8 * 2**20


class Write:
    def __init__(self, transaction: Transaction, view: View, recent: RecentEvents) -> None:
        self.transaction, self.view = transaction, view
        self.linker = Linker(transaction, view, recent, transaction.head().epoch)
        self._batch: Batch | None = None
        self._events = self._bytes = 0

    def append(self, entries: Sequence[Entry]) -> list[tuple[Event, bool]]:
        """Each entry's event, and whether it is new."""
        return self.store(Prepared(entries))

    def store(self, prepared: Prepared) -> list[tuple[Event, bool]]:
        written = []
        for run in _runs(prepared.under_lock(self.view)):
            self.flush()
            written += self._add(run)
        self.flush()
        prepared.clear_unused(self.view)
        return written

    def defer(self, entries: Sequence[Entry]) -> list[tuple[Event, bool]]:
        """As `append`, but the events reach the transaction only with the next `flush`."""
        if any(map(_goes_alone, entries)):
            return self.append(entries)
        written = self._add(Prepared(entries).under_lock(self.view))
        if self._events >= _WAITING_EVENTS or self._bytes >= _WAITING_BYTES:
            self.flush()
        return written

    def flush(self) -> None:
        batch, self._batch, self._events, self._bytes = self._batch, None, 0, 0
        if batch:
            batch.write(self.linker)

    def _add(self, entries: Sequence[Entry]) -> list[tuple[Event, bool]]:
        self._batch = self._batch or Batch(self.transaction, self.view, entries[0].draft.rules)
        self._events += len(entries)
        self._bytes += sum(len(entry.data) for entry in entries)
        return self._batch.add(entries)


def _goes_alone(entry: Entry) -> bool:
    """A delta reads the graph as it stands, and a setting changes the rules."""
    return entry.draft.kind in ("state_delta", "setting")


def _runs(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    for alone, run in groupby(entries, _goes_alone):
        if alone:
            yield from ([entry] for entry in run)
        else:
            yield list(run)

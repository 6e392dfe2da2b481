"""Deriving a namespace's graph again.

The log is replayed into a scratch store, and that graph is copied over this one, a page to a transaction.
So writers carry on, no transaction grows with the log, and an interruption loses nothing.
"""

import shutil
from collections.abc import Sequence
from functools import partial

from graphmem.ingest.batches import BATCH_BYTES, BATCH_EVENTS, Progress
from graphmem.log.rules import Rules
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.maintenance.replica import ALL, edges_made_by, locked_view, replay, scratch_log
from graphmem.maintenance.verifying import log_problems
from graphmem.model.errors import StoreError
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import EDGE_TYPES, state_text
from graphmem.model.states import StateFilter
from graphmem.rules import staleness
from graphmem.rules.recall import without_recalled
from graphmem.rules.terms import passages, terms
from graphmem.stores.protocol import Changes, Transaction


def rebuild(log: Log, progress: Progress | None) -> int:
    view = log.view()
    if not view.seq():
        return 0
    if problem := next(log_problems(view, view.seq()), None):
        raise StoreError(
            f"cannot rebuild from a damaged log ({problem}); restore a backup, or forget that event"
        )
    if not Rules(view).are_uniform:
        log.configure({}, retroactive=True)
    with scratch_log(log.namespace) as scratch:
        return _Rebuild(log, scratch).run(progress or (lambda _done, _total: None))


class _Rebuild:
    def __init__(self, log: Log, scratch: Log) -> None:
        self._log, self._scratch, self._derived = log, scratch, scratch.view()
        self._epoch = log.view().reader.head().epoch

    def run(self, progress: Progress) -> int:
        log, store = self._log, self._log.store
        total = replay(log.view(), self._scratch, lambda done, total: progress(done, 2 * total))
        store.write(log.namespace, self._put_grouping)
        store.scrub(log.namespace, keywords=True)
        self._epoch = log.view().reader.head().epoch
        done = 0
        while done < total or replay(log.view(), self._scratch) - done > BATCH_EVENTS:
            page = self._page_after(done)
            store.write(log.namespace, partial(self._put_events, page=page))
            done = page[-1].seq
            progress(total + min(done, total), 2 * total)
        done = store.write(log.namespace, partial(self._finish, done=done))
        shutil.rmtree(store.cache_folder(log.namespace), ignore_errors=True)
        progress(2 * total, 2 * total)
        return done

    def _page_after(self, done: int) -> list[Event]:
        events = self._derived.reader.events(EventFilter(first=done + 1), BATCH_EVENTS)
        size = 0
        for count, event in enumerate(events, 1):
            if (size := size + event.size) >= BATCH_BYTES:
                return events[:count]
        return events

    def _changes(self, transaction: Transaction) -> Changes:
        """A forget in the meantime would be undone by what the scratch store still holds."""
        if transaction.head().epoch != self._epoch:
            raise self._log.view().disturbed("rebuilt")
        return Changes(transaction.head())

    def _put_grouping(self, transaction: Transaction) -> None:
        replay(locked_view(self._log, transaction), self._scratch)
        changes = self._changes(transaction)
        changes.head = self._derived.reader.head()._replace(epoch=self._epoch + 1)
        changes.sessions = self._derived.sessions()
        changes.requests = {request.id: request for request in self._derived.requests(ALL)}
        transaction.revise(changes)

    def _put_events(self, transaction: Transaction, page: list[Event]) -> None:
        changes, derived = self._changes(transaction), self._derived
        stored = transaction.events(EventFilter(first=page[0].seq, last=page[-1].seq), len(page))
        if [event.forgotten for event in stored] != [event.forgotten for event in page]:
            raise derived.disturbed("rebuilt")
        changes.events, changes.edges = page, edges_made_by(derived, page)
        changes.touches = _touches(derived, page)
        content = {event.sha256: event for event in page if event.is_content}
        indexed = transaction.look_up([], [], [*content]).blobs
        for event, payload in derived.payloads(content[each] for each in content if not indexed[each]):
            changes.passages[event.sha256] = [*passages(without_recalled(payload))]
        transaction.revise(changes)

    def _finish(self, transaction: Transaction, done: int) -> int:
        replay(actual := locked_view(self._log, transaction), self._scratch)
        while page := self._page_after(done):
            self._put_events(transaction, page)
            done = page[-1].seq
        changes, derived = self._changes(transaction), self._derived
        changes.head = changes.head._replace(epoch=self._epoch + 1)
        changes.states = derived.states(StateFilter())
        changes.rewritten = {each.id: terms(f"{each.id} {state_text(each)}") for each in changes.states}
        changes.removed = [
            each.id for each in actual.states(StateFilter()) if each.id not in changes.rewritten
        ]
        changes.edges = derived.edges([*changes.rewritten], EDGE_TYPES, "out", ALL)
        cited = derived.events_by_id(quote.event for each in changes.states for quote in each.cites)
        changes.watches = {each.id: staleness.watched(each, cited) for each in changes.states}
        transaction.revise(changes)
        return done


def _touches(view: View, events: Sequence[Event]) -> list[tuple[str, int]]:
    found = [(resource, event.seq) for event in events for resource in {*event.reads, *event.changes}]
    for event in events:
        if event.topic and (newest := view.reader.newest([event.topic], event.seq).get(event.topic)):
            found += [(event.topic, event.seq)] * (newest.id == event.id)
    return found

"""Deriving a namespace's graph again.

The log is replayed into a scratch store, and that graph is copied over this one, a page to a transaction.
So writers carry on, no transaction grows with the log, and an interruption loses nothing.
A page brings its edges and search terms with it, so readers find every event at every moment.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from graphmem.ingest.batches import BATCH_BYTES, BATCH_EVENTS, Progress
from graphmem.log.rules import Rules
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.maintenance.forgetting import finish_forgetting
from graphmem.maintenance.intending import intending
from graphmem.maintenance.replica import ALL, edges_made_by, locked_view, replay, scratch_log, touches_of
from graphmem.maintenance.verifying import log_problems
from graphmem.model.errors import StoreError
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import EDGE_TYPES, state_text
from graphmem.model.states import StateFilter, StateNode
from graphmem.rules import staleness
from graphmem.rules.recall import without_recalled
from graphmem.rules.terms import passages, terms
from graphmem.stores.protocol import Changes, Transaction


def rebuild(log: Log, progress: Progress | None) -> int:
    view = log.view()
    if not view.seq():
        return 0
    finish_forgetting(log)
    if problem := next(log_problems(view, view.seq()), None):
        raise StoreError(
            f"cannot rebuild from a damaged log ({problem}); restore a backup, or forget that event"
        )
    with intending(log, "rebuild"):
        if not Rules(view).are_uniform:
            log.configure({}, retroactive=True)
        return derive_again(log, progress)


def derive_again(log: Log, progress: Progress | None) -> int:
    """Make the graph what a replay of the log gives."""
    with scratch_log(log.namespace) as scratch:
        return _Rebuild(log, scratch).run(progress or (lambda _done, _total: None))


class _Rebuild:
    def __init__(self, log: Log, scratch: Log) -> None:
        self._log, self._scratch, self._derived = log, scratch, scratch.view()
        self._epoch = log.view().reader.head().epoch
        self._indexed: set[str] = set()

    def run(self, progress: Progress) -> int:
        log, store = self._log, self._log.store
        total = replay(log.view(), self._scratch, lambda done, total: progress(done, 2 * total))
        store.write(log.namespace, self._put_grouping)
        self._epoch += 1
        done = 0
        while done < total or replay(log.view(), self._scratch) - done > BATCH_EVENTS:
            page = self._page_after(done)
            store.write(log.namespace, partial(self._put_events, page=page))
            self._indexed.update(event.sha256 for event in page if event.is_content)
            done = page[-1].seq
            progress(total + min(done, total), 2 * total)
        done = store.write(log.namespace, partial(self._finish, done=done))
        store.scrub(log.namespace)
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
        head = self._derived.reader.head()._replace(intents=changes.head.intents)
        changes.head = head.at(head.seq, outdated=changes.head.outdated)._replace(epoch=self._epoch + 1)
        changes.sessions = self._derived.sessions()
        changes.requests = {request.id: request for request in self._derived.requests(ALL)}
        transaction.revise(changes)

    def _put_events(self, transaction: Transaction, page: list[Event]) -> None:
        changes, derived = self._changes(transaction), self._derived
        stored = transaction.events(EventFilter(first=page[0].seq, last=page[-1].seq), len(page))
        if [event.forgotten for event in stored] != [event.forgotten for event in page]:
            raise derived.disturbed("rebuilt")
        changes.events, changes.edges = page, edges_made_by(derived, page)
        changes.touches = touches_of(derived, page)
        content = {event.sha256: event for event in page if event.is_content}
        for event, payload in derived.payloads(e for e in content.values() if e.sha256 not in self._indexed):
            changes.passages[event.sha256] = [*passages(without_recalled(payload))]
        transaction.revise(changes)
        self._watch_again(transaction, page)

    def _watch_again(self, transaction: Transaction, page: Sequence[Event]) -> None:
        """The states that cite these events must hear of new results under the events' new keys."""
        view = locked_view(self._log, transaction)
        citing = self._derived.edges([event.id for event in page], ["CITES"], "in", ALL)
        # A damaged state waits for the end, where all are replaced.
        with suppress(ValueError, LookupError, TypeError):
            states = [*view.states_by_id(edge.source for edge in citing).values()]
            transaction.apply(Changes(transaction.head(), states=states, watches=_watches(view, states)))

    def _finish(self, transaction: Transaction, done: int) -> int:
        replay(actual := locked_view(self._log, transaction), self._scratch)
        while page := self._page_after(done):
            self._put_events(transaction, page)
            done = page[-1].seq
        changes, derived = self._changes(transaction), self._derived
        changes.head = changes.head.at(done, outdated=0)._replace(epoch=self._epoch + 1)
        changes.states = derived.states(StateFilter())
        changes.rewritten = {each.id: terms(f"{each.id} {state_text(each)}") for each in changes.states}
        changes.removed = [
            each.id for each in actual.states(StateFilter()) if each.id not in changes.rewritten
        ]
        changes.edges = derived.edges([*changes.rewritten], EDGE_TYPES, "out", ALL)
        changes.watches = _watches(derived, changes.states)
        transaction.revise(changes)
        return done


def _watches(view: View, states: Sequence[StateNode]) -> dict[str, list[str]]:
    cited = view.events_by_id(quote.event for state in states for quote in state.cites)
    return {state.id: staleness.watched(state, cited) for state in states}

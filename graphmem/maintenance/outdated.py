"""Taking as given, in a replay, what other rules derived for a namespace's old events.

Those rules are gone, so that part cannot be checked. All that follows from it, and all the rest, still can.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from graphmem.log.state_changes import resettle
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.maintenance.replica import edges_made_by, locked_view, touches_of
from graphmem.model.events import Event, EventFilter, Request
from graphmem.model.states import StateFilter
from graphmem.rules.derivation import EVENT_EDGES, EVENT_FIELDS, REQUEST_FIELDS
from graphmem.stores.protocol import Changes, Transaction

T = TypeVar("T", Event, Request)


def adopt(actual: View, scratch: Log) -> None:
    """Give each event of `scratch` what the rules gave it in `actual`, and settle the states on that."""
    replayed = scratch.view()

    def put_events(transaction: Transaction, page: Sequence[Event]) -> None:
        view, stored = locked_view(scratch, transaction), actual.events_by_id(event.id for event in page)
        events = [_with(event, stored[event.id], EVENT_FIELDS) for event in page]
        changes = Changes(transaction.head(), events, touches=touches_of(actual, events))
        changes.edges += (edge for edge in edges_made_by(view, page) if edge.type not in EVENT_EDGES)
        changes.edges += (edge for edge in edges_made_by(actual, page) if edge.type in EVENT_EDGES)
        transaction.revise(changes)

    def put_the_rest(transaction: Transaction) -> None:
        view, head = locked_view(scratch, transaction), transaction.head()
        changes = Changes(head._replace(epoch=head.epoch + 1))
        resettle(changes, view.states(StateFilter()), view)
        transaction.revise(changes)

    for page in replayed.pages(EventFilter()):
        scratch.store.write(scratch.namespace, partial(put_events, page=page))
    scratch.store.write(scratch.namespace, put_the_rest)


def with_old_gists(expected: Sequence[Request], actual: Sequence[Request], outdated: int) -> list[Request]:
    old = {request.id: request for request in actual if request.seq <= outdated}
    return [_with(request, old.get(request.id, request), REQUEST_FIELDS) for request in expected]


def _with(node: T, other: T, names: Sequence[str]) -> T:
    return replace(node, **{name: getattr(other, name) for name in names})

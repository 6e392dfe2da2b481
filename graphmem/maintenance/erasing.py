"""Turning events into tombstones, and the graph into what the log would have given without their text."""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce

from graphmem.log.state_changes import judged_by, resettle
from graphmem.log.view import View
from graphmem.maintenance.damage import tried_payloads
from graphmem.maintenance.replica import ALL, edges_made_by, keys_of
from graphmem.model.events import Event, EventFilter, Request, happened_after
from graphmem.model.graph import STATE_RELATIONS, Edge
from graphmem.model.ids import event_id
from graphmem.model.states import StateFilter, StateNode, copy_with
from graphmem.rules.recall import without_recalled
from graphmem.rules.requests import advance
from graphmem.rules.terms import passages
from graphmem.rules.tombstones import tombstone
from graphmem.stores.protocol import Changes, Transaction


def erase(transaction: Transaction, view: View, seqs: Collection[int], states: Collection[str]) -> None:
    """All but the USES edges of later calls. `states` are those that the deltas among `seqs` wrote."""
    events = [event for event in view.events_by_id(map(event_id, seqs)).values() if not event.forgotten]
    ids = {event.id for event in events}
    affected = _states_affected(transaction, view, events, states)
    head = transaction.head()
    changes = Changes(head._replace(epoch=head.epoch + 1), removed=[*states])
    edges = view.edges([*ids], ["RESULT_OF", "SUPERSEDES"], "out", ALL)
    superseded = {e.source: e.target for e in edges if e.type == "SUPERSEDES" and e.source == event_id(e.seq)}
    changes.edges += (edge for edge in edges if edge.type == "RESULT_OF")
    shared = _shared_payloads(view, [event for event in events if event.seq <= head.outdated], seqs)
    for event, payload in tried_payloads(view, events):
        readable = None if isinstance(payload, Exception) else payload
        changes.events.append(tombstone(event, readable, superseded.get(event.id)))
        if readable is not None and event.sha256 in shared:
            # Older rules indexed it for this event, and nothing will be left to say so.
            changes.passages[event.sha256] = [*passages(without_recalled(readable))]
    _close_chains(changes, view, events)
    transaction.revise(changes)

    changes = Changes(changes.head)
    changes.requests = {request.id: request for request in _requests_again(view, events)}
    changes.sessions = view.sessions(list({request.session for request in changes.requests.values()}))
    resettle(changes, [_without(state, ids, states) for state in affected], view)
    transaction.revise(changes)


def _shared_payloads(view: View, events: Sequence[Event], going: Collection[int]) -> set[str]:
    """The indexed payloads of these events that another event will keep."""
    digests = list({event.sha256 for event in events if event.is_content})
    holders = view.reader.holders(digests) if digests else {}
    return {digest for digest, seqs in holders.items() if any(seq not in going for seq in seqs)}


def _states_affected(
    transaction: Transaction, view: View, events: Sequence[Event], removed: Collection[str]
) -> list[StateNode]:
    citing = view.edges([event.id for event in events], ["CITES"], "in", ALL)
    referring = view.edges([*removed], [*STATE_RELATIONS.values()], "in", ALL)
    released = view.edges([*removed], ["SUPERSEDES"], "out", ALL)
    found = view.states_by_id([*(e.source for e in citing + referring), *(e.target for e in released)])
    found |= {state.id: state for state in (*transaction.watchers(keys_of(events)), *judged_by(events, view))}
    if deltas := {event.id for event in events if event.kind == "state_delta"}:
        superseded = view.states(StateFilter(statuses=["superseded"]))
        found |= {state.id: state for state in superseded if state.superseded_by in deltas}
    return [state for id, state in found.items() if id not in removed]


def _without(state: StateNode, events: Collection[str], removed: Collection[str]) -> StateNode:
    is_released = state.superseded_by in removed or state.superseded_by in events
    return copy_with(
        state,
        cites=[
            each.model_copy(update={"text": None}) if each.event in events else each for each in state.cites
        ],
        superseded_by=None if is_released else state.superseded_by,
    )


def _close_chains(changes: Changes, view: View, gone: Sequence[Event]) -> None:
    """The remaining results of each question supersede one another as if these had never come."""
    answered = view.reader.touching(list({event.topic for event in gone if event.topic}))
    results = {event.id: event for events in answered.values() for event in events}
    before = {edge.seq: edge for edge in view.edges([*results], ["SUPERSEDES"], "out", ALL)}
    results |= view.events_by_id({edge.target for edge in before.values()} - results.keys())
    for event in gone:
        results.pop(event.id, None)
    newest: dict[str | None, Event] = {}
    moved = []
    for result in sorted(results.values(), key=lambda event: event.seq):
        last = newest.get(result.topic)
        if is_newest := last is None or happened_after(result, last):
            newest[result.topic] = result
        newer, older = (result, last) if is_newest else (last, result)
        edge = newer and older and Edge("SUPERSEDES", newer.id, older.id, result.seq)
        if edge != before.get(result.seq):
            moved.append(result)
            changes.edges += [edge] if edge else []
            resources = {*result.reads, *result.changes, result.topic if is_newest else None}
            changes.touches += ((resource, result.seq) for resource in resources if resource)
    changes.events += moved
    changes.edges += (edge for edge in edges_made_by(view, moved) if edge.type != "SUPERSEDES")


def _requests_again(view: View, events: Sequence[Event]) -> Iterator[Request]:
    ids = list({event.request for event in events if event.request})
    for request in view.requests(len(ids), ids=ids):
        where = EventFilter(session=request.session, first=request.seq, last=request.last_seq)
        start: Request | None = None
        yield reduce(advance, view.events(where), start) or request

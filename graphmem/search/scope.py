"""Which nodes a search may give: its filters, in the form that the stores apply before any limit."""

from dataclasses import dataclass, replace
from itertools import chain

from graphmem.log.selection import Names, Selection, names
from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import state_text
from graphmem.model.ids import label_of, seq_of
from graphmem.model.patterns import compile_pattern
from graphmem.model.states import STATUSES, StateFilter, StateNode
from graphmem.model.text import encode


@dataclass(frozen=True, slots=True)
class Scope:
    events: EventFilter | None
    """None if no event can be a hit, as with `states`."""
    states: StateFilter | None

    @property
    def selection(self) -> Selection:
        return Selection(self.events or EventFilter(seqs=[]), {})

    def admits(self, node: Event | StateNode) -> bool:
        if isinstance(node, Event):
            return self.events is not None and self.events.admits(node)
        return self.states is not None and self.states.admits(node)


def scope_of(
    view: View,
    selection: Selection,
    *,
    type: Names | None = None,
    status: Names | None = None,
    pattern: str | None = None,
    ids: Names | None = None,
) -> Scope:
    """A filter that only events can meet leaves states out, and the reverse. With both, each has its own."""
    types, statuses, ids = names("type", type), names("status", status, STATUSES), names("id", ids)
    where = view.bound(selection.where)
    asks_states = types is not None or statuses is not None
    asks_events = bool(selection.fields) or (where.kinds, where.tools, where.role) != (None, None, None)
    events = states = None
    if asks_events or not asks_states:
        seqs = None if ids is None else {seq_of(id) for id in ids if label_of(id) == "Event"}
        events = _events(view, replace(selection, where=replace(where, seqs=seqs)), pattern)
    if asks_states or not asks_events:
        given = None if ids is None else [id for id in ids if label_of(id) == "State"]
        states = StateFilter(ids=given, session=where.session, types=types, statuses=statuses)
        states = _states(view, states, selection.where, pattern)
    return Scope(events, states)


def _events(view: View, selection: Selection, pattern: str | None) -> EventFilter:
    """What a store cannot test becomes a list of events."""
    if pattern is None and not selection.fields:
        return selection.where
    events = chain.from_iterable(selection.pages(view))
    if pattern is not None:
        search = compile_pattern(pattern).search
        events = chain(event for event, data in view.raw_payloads(events) if search(data))
    return replace(selection.where, seqs={event.seq for event in events})


def _states(view: View, where: StateFilter, span: EventFilter, pattern: str | None) -> StateFilter:
    ranged = span.first > 1 or (span.last, span.since, span.until) != (None, None, None)
    if not ranged and pattern is None:
        return where
    states = view.states(where)
    if ranged:
        steps = {each.id for each in view.events(replace(span, kinds=["state_delta"], tools=None, role=None))}
        states = [state for state in states if state.step in steps]
    if pattern is not None:
        search = compile_pattern(pattern).search
        states = [state for state in states if search(encode(state_text(state)))]
    return replace(where, ids=[state.id for state in states])

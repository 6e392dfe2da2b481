"""Reading a namespace as it was. Events never change; states are replayed from the logged deltas."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property

from graphmem.log.deltas import load_deltas
from graphmem.log.rules import Rules
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import EventFilter, Request, SessionInfo
from graphmem.model.graph import Edge, EdgeType, edge_order, edges_of
from graphmem.model.ids import event_id, label_of
from graphmem.model.settings import Settings
from graphmem.model.states import StateFilter, StateNode
from graphmem.model.text import to_time
from graphmem.rules import isu, staleness
from graphmem.rules.mentions import mentions_of
from graphmem.rules.requests import advance
from graphmem.stores.protocol import Direction

Moment = int | str | datetime | date


def seq_at(view: View, moment: Moment) -> int:
    """The last step known at a `seq`, at an event, or at a time of recording."""
    last = view.seq()
    if isinstance(moment, str) and label_of(moment) == "Event":
        return view.event(moment).seq
    if isinstance(moment, int):
        if moment < 0:
            raise InputError(f"as_of takes a step from 0 on, an event id or a time, not {moment}")
        return min(moment, last)
    return bisect_right(
        range(1, last + 1), to_time(moment), key=lambda seq: view.event(event_id(seq)).recorded_at
    )


class PastView(View):
    def __init__(self, view: View, moment: Moment) -> None:
        super().__init__(view.reader, view.blobs, view.namespace, view.cache_folder)
        self.last = seq_at(view, moment)

    def settings(self) -> Settings:
        return self._rules.at(self.seq())

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self)

    @cached_property
    def _states(self) -> dict[str, StateNode]:
        logged = [
            *self.payloads(e for e in self.events(EventFilter(kinds=["state_delta"])) if not e.forgotten)
        ]
        states: dict[str, StateNode] = {}
        for (event, _), delta in zip(
            logged, load_deltas((payload for _, payload in logged), self), strict=True
        ):
            states |= isu.apply(delta, event, states)
            for id in delta.remove:
                states.pop(id, None)
        standing = [state for state in states.values() if not state.superseded_by]
        evidence = self.evidence(standing)
        causes = {state.id: staleness.evidence_cause(state, evidence) for state in standing}
        settled = staleness.settle(states, causes, {})
        return {
            state.id: state for state in sorted(settled.values(), key=lambda state: (state.seq, state.id))
        }

    @cached_property
    def _state_edges(self) -> list[Edge]:
        edges = (
            edge
            for state in self._states.values()
            for edge in edges_of(state) + mentions_of(state, self._rules.at(state.revised).entity_patterns)
        )
        return [edge for edge in edges if edge.target in self._states or label_of(edge.target) != "State"]

    def states(
        self, where: StateFilter, limit: int | None = None, *, newest_first: bool = False
    ) -> list[StateNode]:
        ids = None if where.ids is None else set(where.ids)
        rest = replace(where, ids=None)
        found = [
            state for id, state in self._states.items() if (ids is None or id in ids) and rest.admits(state)
        ]
        return (found[::-1] if newest_first else found)[:limit]

    def count_states(self, where: StateFilter) -> int:
        return len(self.states(where))

    def edges(
        self, ids: Sequence[str], types: Sequence[EdgeType], direction: Direction, limit: int
    ) -> list[Edge]:
        wanted = set(ids)
        replayed = [
            edge
            for edge in self._state_edges
            if edge.type in types and (edge.source if direction == "out" else edge.target) in wanted
        ]
        # A stored edge from a state is among the replayed ones too, so asking for that many more loses none.
        stored = super().edges(ids, types, direction, limit + len(replayed))
        from_events = [edge for edge in stored if label_of(edge.source) == "Event"]
        return sorted(replayed + from_events, key=edge_order)[:limit]

    def sessions(self, ids: Sequence[str] | None = None) -> list[SessionInfo]:
        return [self._session_then(session) for session in super().sessions(ids) if session.seq <= self.seq()]

    def _session_then(self, session: SessionInfo) -> SessionInfo:
        if session.last_seq <= self.seq():
            return session
        then = replace(session, events=0, last_seq=session.seq, request=None)
        for event in self.events(EventFilter(session=session.id)):
            then.events, then.last_seq, then.request = then.events + 1, event.seq, event.request
        return then

    def requests(
        self,
        limit: int,
        *,
        ids: Sequence[str] | None = None,
        session: str | None = None,
        last: int | None = None,
    ) -> list[Request]:
        last = self.seq() if last is None else min(last, self.seq())
        return [*map(self._request_then, super().requests(limit, ids=ids, session=session, last=last))]

    def _request_then(self, request: Request) -> Request:
        if request.last_seq <= self.seq():
            return request
        then: Request | None = None
        for event in self.events(EventFilter(session=request.session, first=request.seq)):
            then = advance(then, event)
        return then or request

"""Reading a namespace as if one session were all that it held."""

from collections.abc import Sequence
from dataclasses import replace

from graphmem.log.view import View
from graphmem.model.events import EventFilter, Request, SessionInfo
from graphmem.model.graph import Edge, EdgeType
from graphmem.model.ids import label_of
from graphmem.model.states import StateFilter, StateNode
from graphmem.stores.protocol import Direction

_MOST_MENTIONS = 20_000


class IsolatedView(View):
    def __init__(self, view: View, session: str) -> None:
        super().__init__(view.reader, view.blobs, view.namespace, view.cache_folder)
        self._session = session

    def bound(self, where: EventFilter) -> EventFilter:
        if where.session not in (None, self._session):
            return replace(where, seqs=[])
        return replace(where, session=self._session)

    def states(
        self, where: StateFilter, limit: int | None = None, *, newest_first: bool = False
    ) -> list[StateNode]:
        return super().states(self._own(where), limit, newest_first=newest_first)

    def count_states(self, where: StateFilter) -> int:
        return super().count_states(self._own(where))

    def sessions(self, ids: Sequence[str] | None = None) -> list[SessionInfo]:
        return super().sessions([self._session]) if ids is None or self._session in ids else []

    def requests(
        self,
        limit: int,
        *,
        ids: Sequence[str] | None = None,
        session: str | None = None,
        last: int | None = None,
    ) -> list[Request]:
        if session not in (None, self._session):
            return []
        return super().requests(limit, ids=ids, session=self._session, last=last)

    def edges(
        self, ids: Sequence[str], types: Sequence[EdgeType], direction: Direction, limit: int
    ) -> list[Edge]:
        # Entities belong to no session, so other sessions' mentions could use up a small limit.
        shared = "MENTIONS" in types and direction == "in"
        found = super().edges(ids, types, direction, max(limit, _MOST_MENTIONS) if shared else limit)
        ends = {end for edge in found for end in (edge.source, edge.target) if label_of(end) != "Entity"}
        outside = ends - self.nodes(ends).keys()
        return [edge for edge in found if outside.isdisjoint((edge.source, edge.target))][:limit]

    def _own(self, where: StateFilter) -> StateFilter:
        if where.session not in (None, self._session):
            return replace(where, ids=[])
        return replace(where, session=self._session)

"""Isolation: what one session may read. An isolated session sees itself alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from graphmem.log.view import View
from graphmem.model.errors import NotFoundError
from graphmem.model.events import Event, Request, SessionInfo
from graphmem.model.graph import Edge, EdgeType, Entity, Node
from graphmem.model.ids import label_of
from graphmem.model.settings import Settings
from graphmem.model.states import StateFilter, StateNode
from graphmem.stores.protocol import Direction

_Owned = TypeVar("_Owned", bound=Event | StateNode | Request)
_MOST_MENTIONS = 20_000


@dataclass(frozen=True, slots=True)
class IsolationScope:
    """A namespace as one session reads it."""

    view: View
    """All that the session may look up."""
    whole: View
    """The namespace, now or as of the same step. What is read here must pass `get`, `visible` or `bound`."""
    session: str
    request: str | None
    """The session's current request."""

    @classmethod
    def of(cls, whole: View, session: str, *, isolated: bool) -> Self:
        """`isolated` counts only until the session's first event has settled it."""
        request = None
        for info in whole.sessions([session]):
            if info.events:
                isolated, request = info.isolated, info.request
        return cls(_IsolatedView(whole, session) if isolated else whole, whole, session, request)

    @property
    def isolated(self) -> bool:
        return self.view is not self.whole

    def get(self, id: str) -> Node:
        node = self.whole.get(id)
        if self.isolated and not isinstance(node, Entity) and node.session != self.session:
            raise NotFoundError(f"{id!r} is not part of session {self.session!r}, which is isolated")
        return node

    def outside(self, ids: Sequence[str]) -> set[str]:
        """Those of the ids that exist, but that the session may not look up."""
        return self.whole.nodes(ids).keys() - self.view.nodes(ids).keys() if self.isolated else set()

    def visible(self, nodes: Iterable[_Owned]) -> list[_Owned]:
        """Those that the session is shown unasked. That leaves out other sessions that are isolated."""
        listed = list(nodes)
        others = [] if self.isolated else sorted({node.session for node in listed} - {self.session})
        # Isolation never changes, so a past view need not replay these sessions to know it.
        found = self.whole.present().sessions(others) if others else []
        shown = {self.session, *(info.id for info in found if not info.isolated)}
        return [node for node in listed if node.session in shown]


class _IsolatedView(View):
    """Another view, present or past, as if one session were all that it held."""

    session: str

    def __init__(self, whole: View, session: str) -> None:
        super().__init__(whole.reader, whole.blobs, whole.namespace, whole.cache_folder)
        self._whole, self.last, self.session = whole, whole.last, session

    def settings(self) -> Settings:
        return self._whole.settings()

    def states(
        self, where: StateFilter, limit: int | None = None, *, newest_first: bool = False
    ) -> list[StateNode]:
        return self._whole.states(self._own(where), limit, newest_first=newest_first)

    def count_states(self, where: StateFilter) -> int:
        return self._whole.count_states(self._own(where))

    def sessions(self, ids: Sequence[str] | None = None) -> list[SessionInfo]:
        return self._whole.sessions([self.session]) if ids is None or self.session in ids else []

    def requests(
        self,
        limit: int,
        *,
        ids: Sequence[str] | None = None,
        session: str | None = None,
        last: int | None = None,
    ) -> list[Request]:
        if session not in (None, self.session):
            return []
        return self._whole.requests(limit, ids=ids, session=self.session, last=last)

    def edges(
        self, ids: Sequence[str], types: Sequence[EdgeType], direction: Direction, limit: int
    ) -> list[Edge]:
        # Entities belong to no session, so other sessions' mentions could use up a small limit.
        shared = "MENTIONS" in types and direction == "in"
        found = self._whole.edges(ids, types, direction, max(limit, _MOST_MENTIONS) if shared else limit)
        ends = {end for edge in found for end in (edge.source, edge.target) if label_of(end) != "Entity"}
        outside = ends - self.nodes(ends).keys()
        return [edge for edge in found if outside.isdisjoint((edge.source, edge.target))][:limit]

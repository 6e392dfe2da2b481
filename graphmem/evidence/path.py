"""How two nodes are connected: the cheapest path in a subgraph that grows from both of them."""

from dataclasses import dataclass
from itertools import pairwise
from math import log2

from graphmem.evidence.entities import HUB, find_node, is_entity, mentions, node_of, nodes_of
from graphmem.evidence.subgraph import LINKS, Subgraph
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.graph import Edge

_ROUNDS = 64
_NODES_PER_ROUND = 100
_EDGES_PER_READ = 10_000
_NAMED = 10


@dataclass(frozen=True, slots=True)
class Path(Subgraph):
    """`nodes` and `edges` run from one end to the other, and are empty if no path was found.

    If it is `truncated`, a bound stopped the search, so there may be a path, or a better one.
    """

    hubs: list[str]
    """Entities that were met but are too common to pass through."""

    def __bool__(self) -> bool:
        return bool(self.nodes)


def path(view: View, a: str, b: str, *, limit: int) -> Path:
    if limit < 2:
        raise InputError(f"limit must be at least 2, not {limit}")
    start, end = find_node(view, a).id, find_node(view, b).id
    search = _Search(view, start, end)
    for _ in range(_ROUNDS):
        waiting = search.waiting()
        if not waiting or len(search.graph) > limit:
            break
        search.open(waiting)
    cut = [*search.cut, *search.waiting()][:_NAMED]
    search.graph.remove_nodes_from([id for id in search.graph if search.is_unweighed(id)])
    _, ids = search.best()
    edges = [search.graph.edges[pair]["edge"] for pair in pairwise(ids)]
    hubs = [node_of(id).name for id in search.hubs[:_NAMED]]
    return Path(start, view.whole_nodes(nodes_of(view, ids).values()), edges, cut, hubs)


class _Search:
    """An edge costs 1, either way. One of an entity's n mentions costs log2(n).

    Until an entity is opened its edges cost 1, which is too little, so no path through it is trusted.
    """

    def __init__(self, view: View, start: str, end: str) -> None:
        import networkx

        self._view, self._ends = view, (start, end)
        self._opened: set[str] = set()
        self._costs: dict[str, float] = {}
        self.graph: networkx.Graph[str] = networkx.Graph()
        self.graph.add_nodes_from(self._ends)
        self.hubs: list[str] = []
        self.cut: list[str] = []

    def is_unweighed(self, id: str) -> bool:
        return is_entity(id) and id not in self._opened and id not in self._ends

    def best(self) -> tuple[float, list[str]]:
        import networkx

        try:
            return networkx.bidirectional_dijkstra(self.graph, *self._ends)
        except networkx.NetworkXNoPath:
            return float("inf"), []

    def waiting(self) -> list[str]:
        """The nearest unopened nodes, or none if they cannot lead to a better path."""
        import networkx

        cost, ids = self.best()
        waiting = [*filter(self.is_unweighed, ids)]
        sides = [
            {id: far for id, far in reached.items() if id not in self._opened}
            for reached in (networkx.single_source_dijkstra_path_length(self.graph, e) for e in self._ends)
        ]
        # A side with nothing left to open has seen all that it can reach, unless a read was cut.
        nearest = [min(side.values(), default=0 if self.cut else float("inf")) for side in sides]
        if sum(nearest) >= cost:
            return waiting
        for side in filter(None, sides):
            reach = 1.5 * min(side.values())
            waiting += [id for id, far in side.items() if far <= reach][: _NODES_PER_ROUND // 2]
        return list(dict.fromkeys(waiting))

    def open(self, ids: list[str]) -> None:
        self._opened.update(ids)
        others = [id for id in ids if not is_entity(id)]
        outgoing = self._view.edges(others, [*LINKS, "MENTIONS"], "out", _EDGES_PER_READ)
        for edges in (outgoing, self._view.edges(others, LINKS, "in", _EDGES_PER_READ)):
            if len(edges) == _EDGES_PER_READ:
                self.cut += others
            self._add(edges)
        entities = [*filter(is_entity, ids)]
        known = mentions(self._view, entities)
        for id in entities:
            edges = known.get(id, [])
            if id in self._ends:
                self._add(edges)
                if not 0 < len(edges) <= HUB:
                    self.cut.append(id)
            elif 0 < len(edges) <= HUB:
                self._costs[id] = log2(max(len(edges), 2))
                self._add(edges)
            else:
                (self.hubs if edges else self.cut).append(id)
                self._costs[id] = float("inf")
                self.graph.remove_node(id)

    def _add(self, edges: list[Edge]) -> None:
        for edge in edges:
            if (cost := self._costs.get(edge.target, 1)) < float("inf"):
                self.graph.add_edge(edge.source, edge.target, weight=cost, edge=edge)

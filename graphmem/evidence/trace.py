"""Walking the graph: what a node rests on, what rests on it, and what it replaced."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from graphmem.evidence.entities import find_node
from graphmem.evidence.subgraph import Subgraph
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event, by_happening
from graphmem.model.graph import Edge, EdgeType, Entity, Node
from graphmem.model.states import StateFilter, StateNode
from graphmem.stores.protocol import Direction

GROUNDS: tuple[EdgeType, ...] = ("DERIVED_FROM", "CITES", "RESULT_OF", "USES")
_EDGES_PER_NODE = 64
_MOST_EDGES = 2**30
_HISTORY_STEPS = 100_000


def trace(view: View, id: str, *, depth: int | None, limit: int) -> Subgraph:
    root = _root(view, id, depth, limit)
    if isinstance(root, Entity):
        raise InputError(
            f"{root.name!r} is an entity, which rests on nothing; its timeline shows where it came from"
        )
    return _walk(view, root, GROUNDS, "out", depth=depth, limit=limit)


def impact(view: View, id: str, *, depth: int | None, limit: int) -> Subgraph:
    root = _root(view, id, depth, limit)
    types: Sequence[EdgeType] = (*GROUNDS, "MENTIONS") if isinstance(root, Entity) else GROUNDS
    return _walk(view, root, types, "in", depth=depth, limit=limit)


def _root(view: View, id: str, depth: int | None, limit: int) -> Node:
    if limit < 1 or (depth is not None and depth < 0):
        raise InputError("limit must be at least 1, and depth at least 0")
    return find_node(view, id)


def _walk(
    view: View, first: Node, types: Sequence[EdgeType], direction: Direction, *, depth: int | None, limit: int
) -> Subgraph:
    """Breadth first, so that a limit cuts what is furthest away. One read per level."""
    root = first.id
    seen, frontier = {root: 0}, [root]
    edges: list[Edge] = []
    cut: dict[str, None] = {}
    most = min(limit * _EDGES_PER_NODE, _MOST_EDGES)
    while frontier:
        found = view.edges(frontier, types, direction, most)
        if len(found) == most:
            cut |= dict.fromkeys(frontier)
        level, frontier = seen[frontier[0]] + 1, []
        for edge in found:
            near, far = (edge.source, edge.target) if direction == "out" else (edge.target, edge.source)
            if far not in seen and (len(seen) == limit or (depth is not None and level > depth)):
                cut[near] = None
                continue
            edges.append(edge)
            if far not in seen:
                seen[far] = level
                frontier.append(far)
    nodes = {root: first} | view.nodes(list(seen)[1:])
    edges = [edge for edge in edges if edge.source in nodes and edge.target in nodes]
    return Subgraph(root, view.whole_nodes(nodes.values()), edges, list(cut))


def history(view: View, id: str) -> list[Node]:
    """The states or results that supersession joins to this one, oldest first."""
    node = view.get(id)
    if isinstance(node, Event):
        results = view.events_by_id([id, *view.chain(id, _HISTORY_STEPS)])
        return view.whole_nodes(sorted(results.values(), key=by_happening))
    if not isinstance(node, StateNode):
        return [node]
    # The store has only today's edges, but a view of the past holds all its states in memory.
    ids = [id, *view.chain(id, _HISTORY_STEPS)] if view.last is None else None
    return [*_states_in_order(_joined_to(node, view.states(StateFilter(ids=ids))))]


def _joined_to(first: StateNode, states: Sequence[StateNode]) -> dict[str, StateNode]:
    """A state that is out of view breaks the chain."""
    by_id = {state.id: state for state in states}
    joined, waiting = {first.id}, [first]
    for state in waiting:
        for id in (*state.supersedes, state.superseded_by):
            if id in by_id and id not in joined:
                joined.add(id)
                waiting.append(by_id[id])
    return {id: state for id, state in by_id.items() if id in joined}


def _states_in_order(states: dict[str, StateNode]) -> list[StateNode]:
    """One delta can add a whole chain, so the edges decide, not `seq`."""
    order = TopologicalSorter({id: state.supersedes for id, state in states.items()}).static_order()
    return [states[id] for id in order if id in states]

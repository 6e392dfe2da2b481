"""Edges, and the nodes that are neither events nor states."""

from dataclasses import dataclass
from typing import Literal, get_args

from graphmem.model.events import Event, Request
from graphmem.model.ids import entity_id
from graphmem.model.states import StateNode

EdgeType = Literal[
    "DERIVED_FROM", "SUPERSEDES", "SUPPORTS", "FOLLOWS", "CITES", "RESULT_OF", "USES", "MENTIONS"
]
EDGE_TYPES: tuple[EdgeType, ...] = get_args(EdgeType)
STATE_RELATIONS: dict[str, EdgeType] = {
    "derived_from": "DERIVED_FROM",
    "supersedes": "SUPERSEDES",
    "supports": "SUPPORTS",
    "follows": "FOLLOWS",
}


@dataclass(frozen=True, slots=True)
class Edge:
    """A relation that points from the newer node to the older."""

    type: EdgeType
    source: str
    target: str
    seq: int
    """The event that made it."""
    start: int | None = None
    """With `end`, for CITES and USES: a span of the target's payload."""
    end: int | None = None
    argument: str | None = None
    """For USES: the path of the argument, such as `flights[0].number`."""
    echo: bool = False
    """For USES: no person or tool gave the value, and the target is where the agent itself had it."""


def edge_order(edge: Edge) -> tuple[int, str, str, str, int, int, str]:
    """The sort key that every store lists edges by: newest first."""
    return -edge.seq, edge.source, edge.type, edge.target, edge.start or 0, edge.end or 0, edge.argument or ""


@dataclass(frozen=True, slots=True)
class Entity:
    """An identifier that was seen in events: an order id, a path, a URL, a commit."""

    name: str

    @property
    def id(self) -> str:
        return entity_id(self.name)


Node = Event | StateNode | Request | Entity


def edges_of(state: StateNode) -> list[Edge]:
    """The edges that a state's own fields declare."""
    edges = [
        Edge("CITES", state.id, quote.event, state.revised, quote.start, quote.end) for quote in state.cites
    ]
    for relation, edge_type in STATE_RELATIONS.items():
        edges += [Edge(edge_type, state.id, target, state.revised) for target in getattr(state, relation)]
    return edges


def state_text(state: StateNode) -> str:
    """All of a state's own words."""
    return "\n".join(filter(None, (state.summary, state.content, state.purpose)))

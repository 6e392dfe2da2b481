"""A bounded piece of the graph, as `trace` and `impact` give it."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from graphmem.model.events import Event, Request
from graphmem.model.graph import Edge, Node
from graphmem.model.ids import label_of
from graphmem.model.requests import describe
from graphmem.model.states import StateNode
from graphmem.model.text import one_line

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True, slots=True)
class Subgraph:
    root: str
    nodes: list[Node]
    """The root, then the rest by distance from it."""
    edges: list[Edge]
    cut: list[str]
    """The nodes at which a limit stopped the walk. Walk on from one to see the rest."""

    @property
    def truncated(self) -> bool:
        return bool(self.cut)

    def to_networkx(self) -> "networkx.MultiDiGraph[str]":
        """Nodes are ids, and all attributes are plain values."""
        import networkx

        graph: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
        graph.add_nodes_from((node.id, _attributes(node)) for node in self.nodes)
        for edge in self.edges:
            data = {name: value for name, value in asdict(edge).items() if value is not None}
            graph.add_edge(data.pop("source"), data.pop("target"), **data)
        return graph


def caption(node: Node) -> str:
    """Any node in one line."""
    if isinstance(node, StateNode):
        return one_line(node.summary, 200)
    if isinstance(node, Event):
        return "(forgotten)" if node.forgotten else describe(node)
    return node.intent if isinstance(node, Request) else one_line(node.name, 200)


def _attributes(node: Node) -> dict[str, Any]:
    names = ("seq", "session", "kind", "role", "tool", "type", "status")
    known = {name: value for name in names if (value := getattr(node, name, None)) is not None}
    return {"label": label_of(node.id), "summary": caption(node)} | known

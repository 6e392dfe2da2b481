"""A bounded piece of the graph, as `trace` and `impact` give it."""

import io
import json
import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from graphmem.model.events import Event, Request
from graphmem.model.graph import EDGE_TYPES, Edge, EdgeType, Node
from graphmem.model.ids import label_of
from graphmem.model.states import StateNode
from graphmem.model.text import one_line, printable
from graphmem.rules.requests import describe

if TYPE_CHECKING:
    import networkx

LINKS: tuple[EdgeType, ...] = tuple(type for type in EDGE_TYPES if type != "MENTIONS")
"""The edges among events and states."""

_VERBS = {"DERIVED_FROM": "derives from", "RESULT_OF": "answers"}
_NOT_XML = re.compile("[\ufffe\uffff]")
_MERMAID_SYNTAX = re.compile(r"[^\w ,./@→…-]|(?<![^\W_])_|_(?![^\W_])|(?<=direction) ")
"""Mermaid reads `direction TB` as a statement even inside quotes."""
_MERMAID_WIDTH = 80
_MERMAID_SHAPES = {"State": '("{}")', "Entity": '{{{{"{}"}}}}'}
_MERMAID_STYLES = {"stale": "stroke:#d97706,stroke-width:3px", "superseded": "stroke-dasharray:5 5"}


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
        for data in map(_edge_attributes, self.edges):
            graph.add_edge(data.pop("source"), data.pop("target"), **data)
        return graph

    def to_json(self) -> str:
        """The attributes of `to_networkx`, in the node-link form that d3 and networkx read."""
        nodes = [{"id": node.id} | _attributes(node) for node in self.nodes]
        edges = [*map(_edge_attributes, self.edges)]
        data = {"directed": True, "root": self.root, "nodes": nodes, "edges": edges, "cut": self.cut}
        return json.dumps(data, indent=2)

    def to_graphml(self) -> str:
        """A character that XML cannot hold becomes U+FFFD."""
        import networkx

        graph: networkx.MultiDiGraph[str] = networkx.MultiDiGraph(root=_xml(self.root))
        for node in self.nodes:
            attributes = _attributes(node) | {"cut": node.id in self.cut}
            graph.add_node(_xml(node.id), **{name: _xml(value) for name, value in attributes.items()})
        for number, edge in enumerate(self.edges):
            data = {name: _xml(value) for name, value in _edge_attributes(edge).items()}
            graph.add_edge(data.pop("source"), data.pop("target"), number, **data)
        written = io.BytesIO()
        networkx.write_graphml_xml(graph, written, named_key_ids=True)
        return written.getvalue().decode()

    def to_mermaid(self) -> str:
        """A flowchart. States are rounded, and a dotted arrow is an echo or leads to what was cut."""
        names = {node.id: f"n{number}" for number, node in enumerate(self.nodes)}
        lines = []
        for node in self.nodes:
            status = getattr(node, "status", "current")
            title = node.id if status == "current" else f"{node.id} ({status})"
            label = f"<b>{_mermaid(title)}</b><br>{_mermaid(one_line(caption(node), _MERMAID_WIDTH))}"
            lines.append(names[node.id] + _MERMAID_SHAPES.get(label_of(node.id), '["{}"]').format(label))
            if status in _MERMAID_STYLES:
                lines.append(f"style {names[node.id]} {_MERMAID_STYLES[status]}")
            if node.id in self.cut:
                lines.append(f'{names[node.id]} -.- {names[node.id]}more["…"]')
        for edge in self.edges:
            label = _mermaid(one_line(f"{verb(edge)} {edge.argument or ''}", _MERMAID_WIDTH))
            lines.append(
                f'{names[edge.source]} {"-.->" if edge.echo else "-->"}|"{label}"| {names[edge.target]}'
            )
        return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def verb(edge: Edge) -> str:
    """What the edge's source does to its target."""
    return "echoes" if edge.echo else _VERBS.get(edge.type, edge.type.lower())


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


def _edge_attributes(edge: Edge) -> dict[str, Any]:
    return {name: value for name, value in asdict(edge).items() if value is not None}


def _xml(value: Any) -> Any:
    return _NOT_XML.sub("\ufffd", printable(value)) if isinstance(value, str) else value


def _mermaid(text: str) -> str:
    """Whatever Mermaid, Markdown or HTML could read as syntax is written as a character code."""
    return _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", _xml(text))

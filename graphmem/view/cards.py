"""Nodes and edges as the page draws them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from graphmem.evidence.audit import audit
from graphmem.evidence.subgraph import caption, verb
from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter, Request, SessionInfo
from graphmem.model.graph import Edge, Node
from graphmem.model.ids import ENTITY_PREFIX, request_id
from graphmem.model.states import StateNode
from graphmem.model.text import one_line, to_json
from graphmem.view.snapshot import Data

_EDGES_PER_NODE = 1_000
_ENTITIES_SHOWN = 24
_QUOTED_BYTES = 2**20


def cards(view: View, nodes: Iterable[Node]) -> list[Data]:
    """Each node in a line or two, with its status and what the audit found. Takes a fixed number of reads."""
    listed = list(nodes)
    events = [node for node in listed if isinstance(node, Event)]
    results = [event.id for event in events if event.kind == "tool_result"]
    replaced = view.edges(results, ["SUPERSEDES"], "in", len(results) * _EDGES_PER_NODE)
    successors = {edge.target: edge.source for edge in replaced}
    findings = defaultdict(list)
    if calls := [event.seq for event in events if event.kind == "tool_call"]:
        for finding in audit(view, Selection(EventFilter(seqs=calls), {}), limit=None):
            findings[finding.id].append(asdict(finding) | {"value": one_line(finding.value)})
    return [
        _event(node, successors.get(node.id), findings[node.id]) if isinstance(node, Event) else _other(node)
        for node in listed
    ]


def details(view: View, nodes: Sequence[Node]) -> list[Data]:
    """Cards, with what is shown only of the selected node."""
    entities = defaultdict(list)
    for edge in view.edges([node.id for node in nodes], ["MENTIONS"], "out", len(nodes) * _EDGES_PER_NODE):
        entities[edge.source].append(edge.target.removeprefix(ENTITY_PREFIX))
    described = cards(view, nodes)
    for node, card in zip(nodes, described, strict=True):
        card["entities"] = entities[node.id][:_ENTITIES_SHOWN]
        if isinstance(node, StateNode):
            card |= {"summary": node.summary, "content": node.content, "purpose": node.purpose}
        elif isinstance(node, Event):
            card["fields"] = {name: one_line(_plain(value)) for name, value in node.fields.items()}
    return described


def arrows(view: View, edges: Sequence[Edge]) -> list[Data]:
    """Edges, each with the start of its span's text unless that would take unpacking a large payload."""
    spanned = view.events_by_id(edge.target for edge in edges if edge.start is not None)
    quotes = {}
    spans = defaultdict(list)
    for edge in edges:
        spans[edge.target].append(edge)
    for event, payload in view.payloads(each for each in spanned.values() if each.size <= _QUOTED_BYTES):
        for edge in spans[event.id]:
            if edge.start is not None and edge.end != edge.start:
                quotes[edge] = one_line(payload[edge.start : edge.end])
    return [asdict(edge) | {"verb": verb(edge), "quote": quotes.get(edge)} for edge in edges]


def session_card(session: SessionInfo) -> Data:
    return asdict(session) | {"kind": "session"}


def _event(event: Event, successor: str | None, findings: list[Data]) -> Data:
    return {
        "id": event.id,
        "kind": event.kind,
        "seq": event.seq,
        "session": event.session,
        "title": event.tool or event.name or event.role or "",
        "role": event.role,
        "summary": "(forgotten)" if event.forgotten else event.preview,
        "opens_request": event.request == request_id(event.seq),
        "time": event.time.isoformat(),
        "size": event.size,
        "error": event.error,
        "status": "superseded" if successor else "current",
        "superseded_by": successor,
        "findings": findings,
    }


def _other(node: Node) -> Data:
    if isinstance(node, Request):
        return asdict(node) | {"kind": "request"}
    card = {"id": node.id, "kind": "entity", "summary": caption(node)}
    if not isinstance(node, StateNode):
        return card
    return card | {
        "kind": "state",
        "seq": node.seq,
        "session": node.session,
        "title": node.type,
        "status": node.status,
        "superseded_by": node.superseded_by,
        "cause": node.cause and {"text": str(node.cause), **node.cause.model_dump()},
    }


def _plain(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)

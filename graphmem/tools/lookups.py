"""The answers of grep, search and trace, as rows for a model to read."""

from collections.abc import Iterator, Sequence

from graphmem.evidence.subgraph import Subgraph, verb
from graphmem.grep.matching import Match
from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.graph import Edge
from graphmem.model.text import Payload, one_line, to_json
from graphmem.rendering import lines
from graphmem.search.ranking import Hit
from graphmem.tools.replies import Row

_LINE_CHARS = 400
_SPAN_CHARS = 120
_REREAD_BYTES = 2**20


def match_rows(view: View, matches: Sequence[Match], offset: int) -> Iterator[Row]:
    """Each line once, under the event that it is from. Rows before `offset` are only counted."""
    yield from (Row(match.id, "") for match in matches[:offset])
    ids = list({match.id for match in matches[offset:]})
    events = view.events_by_id(ids)
    newer = {edge.target: edge.source for edge in view.edges(ids, ["SUPERSEDES"], "in", 4 * len(ids))}
    last: Match | None = None
    for match in matches[offset:]:
        text = f"  {match.line_number}: {one_line(match.line, _LINE_CHARS)}"
        if last is None or last.id != match.id:
            text = f"{_head(events[match.id], newer.get(match.id))}\n{text}"
        elif last.line_number == match.line_number and match.end - last.start + last.column <= len(last.line):
            yield Row(match.id, "")
            continue
        last = match
        yield Row(match.id, text)


def hit_rows(view: View, hits: Sequence[Hit]) -> Iterator[Row]:
    nodes = view.nodes(hit.id for hit in hits)
    for hit in hits:
        if isinstance(node := nodes.get(hit.id), Event):
            yield Row(hit.id, f"{_head(node, hit.superseded_by)}\n  {one_line(hit.snippet, _LINE_CHARS)}")
        elif node:
            yield Row(hit.id, lines.line(node))


def trace_rows(view: View, graph: Subgraph) -> Iterator[Row]:
    """Nearest first, each node with its edges, and the text that an edge points to."""
    spanned = {edge.target for edge in graph.edges if edge.end}
    events = (node for node in graph.nodes if isinstance(node, Event) and node.id in spanned)
    small = (event for event in events if event.size <= _REREAD_BYTES)
    payloads = {event.id: payload for event, payload in view.payloads(small)}
    for node in graph.nodes:
        edges = [_edge(edge, payloads.get(edge.target, "")) for edge in graph.edges if edge.source == node.id]
        cut = ["trace this id to go further"] * (node.id in graph.cut)
        yield Row(node.id, lines.nested(lines.line(node), *edges, *cut))


def _head(event: Event, newer: str | None) -> str:
    asked = f" {one_line(to_json(event.arguments), 80)}" if event.call and event.arguments else ""
    return f"{event.id} {lines.event_title(event)}{asked}" + (f", SUPERSEDED by {newer}" if newer else "")


def _edge(edge: Edge, target: Payload) -> str:
    text = f"{verb(edge)} {lines.name(edge.target)}"
    if edge.end and (span := one_line(target[edge.start : edge.end], _SPAN_CHARS)):
        text += f" {lines.literal(span)}"
    return f"{text} as {lines.name(edge.argument)}" if edge.argument else text

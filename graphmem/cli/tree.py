"""A trace or an impact as a tree."""

from collections import defaultdict, deque

from rich.text import Text
from rich.tree import Tree

from graphmem.cli.nodes import ID, headline, quotation
from graphmem.cli.output import text
from graphmem.evidence.subgraph import Subgraph
from graphmem.model.events import Event
from graphmem.model.graph import Edge, Node
from graphmem.reading import MemoryView

_DEEPEST = 10
VERBS = {
    "DERIVED_FROM": ("derived from", "grounds"),
    "CITES": ("cites", "cited by"),
    "RESULT_OF": ("result of", "answered by"),
    "USES": ("uses", "used by"),
    "SUPERSEDES": ("supersedes", "superseded by"),
    "SUPPORTS": ("supports", "supported by"),
    "FOLLOWS": ("follows", "followed by"),
    "MENTIONS": ("mentions", "mentioned by"),
}
"""How an edge reads from its source, and from its target."""


def trees(memory: MemoryView, graph: Subgraph, *, inward: bool = False, mark_cuts: bool = True) -> list[Tree]:
    """Each node is opened once. A branch too deep to indent goes on as a tree of its own."""
    nodes = {node.id: node for node in graph.nodes}
    branches: dict[str, list[tuple[Edge, str]]] = defaultdict(list)
    for edge in graph.edges:
        near, far = (edge.target, edge.source) if inward else (edge.source, edge.target)
        branches[near].append((edge, far))
    forest = [Tree(headline(nodes[graph.root]), guide_style="dim")]
    waiting, opened = deque([(graph.root, forest[0], 0)]), {graph.root}
    while waiting:
        near, tree, depth = waiting.popleft()
        if depth == _DEEPEST and branches[near]:
            tree.add(Text("… continued below", "dim"))
            tree, depth = Tree(headline(nodes[near]), guide_style="dim"), 0
            forest.append(tree)
        for edge, far in branches[near]:
            branch = tree.add(_label(memory, edge, nodes, inward=inward, repeated=far in opened))
            if far not in opened:
                opened.add(far)
                waiting.append((far, branch, depth + 1))
        if mark_cuts and near in graph.cut:
            tree.add(text(f"… more: go on from {near}, or raise --depth or --limit", "dim"))
    return forest


def _label(memory: MemoryView, edge: Edge, nodes: dict[str, Node], *, inward: bool, repeated: bool) -> Text:
    far, target = nodes[edge.source if inward else edge.target], nodes[edge.target]
    verb = VERBS[edge.type][inward]
    parts = [Text(verb, "dim"), text(far.id, ID) if repeated else headline(far)]
    if isinstance(target, Event) and edge.start is not None:
        quoted = [quotation(memory, target, edge.start, edge.end), Text(f"[{edge.start}:{edge.end}]", "dim")]
        if edge.argument:
            quoted.insert(0, text(f"{edge.argument} =", "dim"))
        if inward:
            parts[:1] = [Text.assemble(Text(" ").join(quoted), (f" {verb}", "dim"))]
        else:
            origin = target.tool or target.role or target.kind
            parts[1:] = [text(far.id, ID), text(f"({origin})", "dim"), *quoted]
    if edge.echo:
        parts.append(Text("(the agent's own words)", "yellow"))
    return Text(" ").join(parts)

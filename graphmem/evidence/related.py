"""What is close to a node: by an edge, or by the entities that they share."""

from collections import defaultdict
from dataclasses import dataclass, field

from graphmem.evidence.entities import HUB, find_node, mentions, node_of, nodes_of
from graphmem.evidence.subgraph import LINKS, caption, verb
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.graph import Entity
from graphmem.model.ids import label_of, seq_of

_MOST_EDGES = 10_000
_COMPANIONS = 100
_NAMED = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Related:
    id: str
    score: float
    """1 for an edge, and up to 1 more for what is shared."""
    summary: str
    session: str | None
    why: list[str]
    shared: list[str]
    """The entities that both mention, rarest first."""


@dataclass(slots=True)
class _Tie:
    score: float = 0
    why: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)


def related(view: View, id: str, *, limit: int) -> list[Related]:
    if limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}")
    root = find_node(view, id)
    ties = _of_entity(view, root) if isinstance(root, Entity) else _of_node(view, root.id)
    here = getattr(root, "seq", 0)

    def rank(id: str) -> tuple[float, int, str]:
        return -ties[id].score, abs(seq_of(id) - here) if label_of(id) == "Event" else 0, id

    return [
        Related(
            id=id,
            score=round(ties[id].score, 4),
            summary=caption(node),
            session=getattr(node, "session", None),
            why=ties[id].why,
            shared=ties[id].shared,
        )
        for id, node in nodes_of(view, sorted(ties, key=rank)[:limit]).items()
    ]


def _of_node(view: View, root: str) -> dict[str, _Tie]:
    ties: dict[str, _Tie] = defaultdict(_Tie)
    outgoing = view.edges([root], [*LINKS, "MENTIONS"], "out", _MOST_EDGES)
    entities = mentions(view, (edge.target for edge in outgoing if edge.type == "MENTIONS"))
    weights: dict[str, float] = defaultdict(float)
    for entity, edges in sorted(entities.items(), key=lambda item: (len(item[1]), item[0])):
        for other in {edge.source for edge in edges} - {root} if len(edges) <= HUB else ():
            weights[other] += 1 / max(len(edges) - 1, 1)
            ties[other].shared.append(node_of(entity).name)
    arguments: dict[tuple[str, str], list[str]] = defaultdict(list)
    for edge in outgoing + view.edges([root], LINKS, "in", _MOST_EDGES):
        if edge.type != "MENTIONS":
            other = edge.target if edge.source == root else edge.source
            arguments[other, f"{edge.source} {verb(edge)} {edge.target}"] += filter(None, [edge.argument])
    for (other, relation), names in arguments.items():
        ties[other].score = 1
        ties[other].why.append(f"{relation} for {_few(sorted(set(names)))}" if names else relation)
    for other, weight in weights.items():
        tie = ties[other]
        tie.score += weight / (1 + weight)
        tie.why.append(f"shares {_few(tie.shared)}")
    return ties


def _few(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")


def _of_entity(view: View, root: Entity) -> dict[str, _Tie]:
    """What mentions it, the more so the less else it mentions; and the entities seldom seen apart from it."""
    holders = [edge.source for edge in view.edges([root.id], ["MENTIONS"], "in", HUB)]
    held: dict[str, list[str]] = defaultdict(list)
    for edge in view.edges(holders, ["MENTIONS"], "out", 2 * _MOST_EDGES):
        held[edge.source].append(edge.target)
    ties: dict[str, _Tie] = {}
    together: dict[str, list[str]] = defaultdict(list)
    for holder in holders:
        score = 1 if label_of(holder) == "State" else 1 / (1 + max(len(held[holder]), 1))
        ties[holder] = _Tie(score, [f"mentions {root.name}"], [root.name])
        for entity in held[holder]:
            together[entity].append(holder)
    together.pop(root.id, None)
    companions = sorted(together, key=lambda each: (-len(together[each]), each))[:_COMPANIONS]
    for entity, edges in mentions(view, companions).items():
        if (total := len(edges)) <= HUB:
            both = len(together[entity])
            why = f"beside {root.name} in {both} of its {total} mentions, last in {together[entity][0]}"
            ties[entity] = _Tie(both / (len(holders) + total - both), [why])
    return ties

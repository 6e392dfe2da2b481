"""Finding an entity by its name, and what mentions it."""

from collections import defaultdict
from collections.abc import Iterable

from graphmem.grep.matching import grep
from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Request
from graphmem.model.graph import Edge, Entity, Node
from graphmem.model.ids import ENTITY_PREFIX, entity_id, event_id, label_of
from graphmem.model.limits import NAME_CHARS
from graphmem.model.text import one_line
from graphmem.rules.identifiers import identifiers

HUB = 200
"""An entity with more mentions than this says little about what mentions it."""
_MOST_EDGES = 20_000
_READS = 4
_HINT_SECONDS = 2


def find_entity(view: View, name: str) -> Entity:
    """By its name or its id."""
    id = entity_id(_checked(name).removeprefix(ENTITY_PREFIX))
    if not view.edges([id], ["MENTIONS"], "in", 1):
        raise _unknown(view, name, "no entity is named")
    return Entity(id.removeprefix(ENTITY_PREFIX))


def find_node(view: View, name: str) -> Node:
    """By its id, or else as an entity's name. A request has no edges, so its first event stands for it."""
    for node in view.nodes([_checked(name), entity_id(name)]).values():
        return view.event(event_id(node.seq)) if isinstance(node, Request) else node
    raise _unknown(view, name, "nothing has the id")


def _checked(name: str) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > NAME_CHARS + len(ENTITY_PREFIX):
        raise InputError(f"give an id or an entity's name, not {one_line(repr(name), 60)}")
    return name


def _unknown(view: View, given: str, what: str) -> NotFoundError:
    name = given.removeprefix(ENTITY_PREFIX).strip() or given
    when = "" if view.last is None else f" as of step {view.last}"
    missing = f"{what} {given!r} in namespace {view.namespace!r}{when}"
    if label_of(given) in ("Event", "Request"):
        return NotFoundError(missing)
    matches = grep(
        view,
        name,
        Selection.of({}),
        literal=True,
        ignore_case=True,
        context=0,
        limit=50,
        timeout=_HINT_SECONDS,
    )
    patterns = view.settings().entity_patterns
    words = (word for match in matches for word in identifiers(match.line, patterns))
    alike = [entity_id(word) for word in dict.fromkeys(words) if name.lower() in word.lower()]
    if known := sorted(mentions(view, alike[:20]), key=lambda each: (len(each), each))[:5]:
        return NotFoundError(
            f"{missing}; did you mean {' or '.join(repr(node_of(id).name) for id in known)}?"
        )
    if matches:
        return NotFoundError(
            f"{missing}. That text is in {matches[0].id}, but was not taken as an identifier: "
            "grep finds it, and an entity pattern would make it one"
        )
    return NotFoundError(f"{missing}; search finds words, and grep any text")


def node_of(id: str) -> Entity:
    return Entity(id.removeprefix(ENTITY_PREFIX))


def nodes_of(view: View, ids: Iterable[str]) -> dict[str, Node]:
    """The nodes at the ends of edges. These exist, so an entity needs no read."""
    wanted = list(ids)
    read = view.nodes(id for id in wanted if label_of(id) != "Entity")
    return {id: read[id] if id in read else node_of(id) for id in wanted if id in read or is_entity(id)}


def is_entity(id: str) -> bool:
    return label_of(id) == "Entity"


def mentions(view: View, entities: Iterable[str]) -> dict[str, list[Edge]]:
    """The newest MENTIONS of each entity: all of them, or `HUB` + 1 of a hub's.

    A read has one limit for all its entities, so hubs can crowd the rest out. Those are then read again.
    After a few reads, one that is still not known whole is left out.
    """
    known: dict[str, list[Edge]] = {}
    rest = list(entities)
    for _ in range(_READS):
        most = min(len(rest) * (HUB + 1), _MOST_EDGES)
        edges = view.edges(rest, ["MENTIONS"], "in", most)
        found: dict[str, list[Edge]] = defaultdict(list)
        for edge in edges:
            found[edge.target].append(edge)
        whole = len(edges) < most
        done = {id: each[: HUB + 1] for id, each in found.items() if whole or len(each) > HUB}
        known |= done
        rest = [id for id in rest if id not in known]
        if whole or not done:
            break
    return known

"""A memory's whole graph as plain data, so that two memories can be compared."""

from graphmem.model.graph import EDGE_TYPES


def edges_of(memory, types=EDGE_TYPES):
    """Every edge of these types, in a memory or in a view of its past."""
    ids = [node.id for node in (*memory.events(), *memory.states(status=None))]
    return memory._view.edges(ids, types, "out", 10**9)


def graph_of(memory):
    """All nodes, edges, payloads and settings. Nothing in it depends on the store or the namespace."""
    events = list(memory.events())
    return {
        "events": events,
        "payloads": [None if event.forgotten else memory.read(event.id) for event in events],
        "states": list(memory.states(status=None)),
        "sessions": memory.sessions(),
        "requests": memory.requests(),
        "edges": edges_of(memory),
        "settings": memory.settings,
    }


def assert_same_graph(one, other):
    """Compares part by part, so that a failure shows the first item that differs."""
    ours, theirs = graph_of(one), graph_of(other)
    for part in ours:
        assert ours[part] == theirs[part], f"{part} differ: {_first_difference(ours[part], theirs[part])}"


def _first_difference(ours, theirs):
    pairs = zip([*ours, None], [*theirs, None], strict=False)
    return next(f"{one!r} != {other!r}" for one, other in pairs if one != other)

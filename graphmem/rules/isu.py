"""Incremental State Update: which operations of a delta are valid, and what they do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from graphmem.model.errors import Refusal
from graphmem.model.events import Event
from graphmem.model.ids import label_of
from graphmem.model.states import REFLECTED, Delta, State, StateNode, copy_with, references_of

Known = Mapping[str, StateNode]


def sift(
    delta: Delta,
    known: Known,
    request: str | None,
    refused: Sequence[Refusal] = (),
    ends: Mapping[str, str] | None = None,
) -> tuple[Delta, list[Refusal]]:
    """Split a delta into its valid part, and the refusals of the rest.

    `known` holds each state that the delta names, their successors, and every state that refers, at any
    depth, to one that is updated or removed. `refused` are operations that the caller already turned down.
    `ends` gives the last successor of some states, in which case `known` can do without those between.
    """
    refusals = list(refused)
    # Refusing one operation can strand another that points to it, so go round until nothing more falls.
    while True:
        found = (
            list(_check_ids(delta, known, request))
            or list(_check_references(delta, known, {each.id for each in refusals}))
            or list(_check_successors(delta, known, ends or {}))
            or list(_check_cycles(delta, known))
            or list(_check_removals(delta, known))
        )
        if not found:
            return delta, refusals
        refusals += found
        fallen = {(each.operation, each.id) for each in found}
        delta = replace(
            delta,
            add=[state for state in delta.add if ("add", state.id) not in fallen],
            update=[state for state in delta.update if ("update", state.id) not in fallen],
            remove=[id for id in delta.remove if ("remove", id) not in fallen],
            retire=[id for id in delta.retire if ("retire", id) not in fallen],
        )


def _writes(delta: Delta) -> Iterator[tuple[str, State]]:
    yield from (("add", state) for state in delta.add)
    yield from (("update", state) for state in delta.update)


def _after(delta: Delta, known: Known) -> dict[str, State]:
    removed = set(delta.remove)
    kept: dict[str, State] = {id: state for id, state in known.items() if id not in removed}
    return kept | {state.id: state for state in delta.written}


def _check_ids(delta: Delta, known: Known, request: str | None) -> Iterator[Refusal]:
    operations = [(name, state.id) for name, state in _writes(delta)]
    operations += [*(("remove", id) for id in delta.remove), *(("retire", id) for id in delta.retire)]
    counts = Counter(id for _, id in operations)
    for operation, id in dict.fromkeys(operations):
        state = known.get(id)
        if counts[id] > 1:
            yield Refusal(operation, id, "the delta names it more than once; give it one operation")
        elif operation == "add":
            if state:
                yield Refusal(
                    operation, id, f"the id is taken; choose a new id, with supersedes=[{id!r}] to replace it"
                )
        elif state is None:
            yield Refusal(operation, id, "there is no such state")
        elif operation == "retire":
            if state.superseded_by:
                yield Refusal(operation, id, "it is already superseded or retired", conflict=True)
        elif state.retired:
            yield Refusal(operation, id, "the user retired it")
        elif operation == "update" and delta.origin in REFLECTED:
            continue
        elif state.origin != delta.origin:
            yield Refusal(
                operation, id, f"its origin is {state.origin}; add a state with supersedes=[{id!r}]"
            )
        elif state.request != request:
            yield Refusal(
                operation, id, f"it is not of the current request; add a state with supersedes=[{id!r}]"
            )


def _check_references(delta: Delta, known: Known, refused: set[str]) -> Iterator[Refusal]:
    """Follows each refusal to those that it strands, so that a long chain falls in one round."""
    present = {*known, *(state.id for state in delta.add)}
    referrers: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for operation, state in _writes(delta):
        for id in references_of(state):
            referrers[id].append((operation, state.id))
    absent = [id for id in referrers if id not in present]
    fallen: set[str] = set()
    for missing in absent:
        if label_of(missing) == "Event":
            reason = f"{missing} is an event, not a state; put it in cites"
        else:
            why = "was refused" if missing in refused or missing in fallen else "is not a state"
            reason = f"it refers to {missing!r}, which {why}"
        for operation, id in referrers[missing]:
            if id not in fallen:
                fallen.add(id)
                yield Refusal(operation, id, reason)
                if operation == "add":
                    absent.append(id)


def _check_removals(delta: Delta, known: Known) -> Iterator[Refusal]:
    """A state that has to stay keeps those that it refers to in turn."""
    removed, staying = set(delta.remove), list(_after(delta, known).values())
    for state in staying:
        for id in references_of(state):
            if id in removed:
                removed.remove(id)
                staying.append(known[id])
                yield Refusal("remove", id, f"{state.id!r} refers to it; supersede it instead")


def _check_successors(delta: Delta, known: Known, ends: Mapping[str, str]) -> Iterator[Refusal]:
    rewritten = {state.id: state.supersedes for state in delta.update}
    rewritten |= {id: [] for id in delta.remove}
    successors = {
        id: state.superseded_by
        for id, state in known.items()
        if state.superseded_by and id in rewritten.get(state.superseded_by, [id])
    }
    for operation, state in _writes(delta):
        taken = next((id for id in state.supersedes if successors.get(id, state.id) != state.id), None)
        if taken is None:
            successors |= dict.fromkeys(state.supersedes, state.id)
            continue
        current, seen = ends.get(taken, taken), set()
        while current in successors and current not in seen:
            seen.add(current)
            current = successors[current]
        reason = f"{taken!r} is already superseded; the current state is {current!r}, so supersede that"
        if label_of(current) == "Event":
            reason = f"the user retired {taken!r}; save it anew only if they have said it again"
        yield Refusal(operation, state.id, reason, conflict=True)


def _check_cycles(delta: Delta, known: Known) -> Iterator[Refusal]:
    references = {id: list(references_of(state)) for id, state in _after(delta, known).items()}
    try:
        TopologicalSorter(references).prepare()
    except CycleError:
        cycles = _cycles(references)
        for operation, state in _writes(delta):
            if cycle := cycles.get(state.id):
                yield Refusal(operation, state.id, f"its references form a cycle ({cycle})")


def _cycles(references: dict[str, list[str]]) -> dict[str, str]:
    """Every state that lies on a cycle, with one to show. graphlib would find only one in each round."""
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_edges_from((id, other) for id, others in references.items() for other in others)
    cycles: dict[str, str] = {}
    for knot in networkx.strongly_connected_components(graph):
        first = min(knot)
        if len(knot) > 1 or graph.has_edge(first, first):
            steps = [edge[0] for edge in networkx.find_cycle(graph.subgraph(knot), first)]
            cycles |= dict.fromkeys(knot, " → ".join([*steps, steps[0]][:12]))
    return cycles


def apply(delta: Delta, event: Event, known: Known) -> dict[str, StateNode]:
    """The states that a valid delta writes, or whose successor it changes, with status yet to be settled."""
    changed: dict[str, StateNode] = {}

    def set_successor(id: str, successor: str | None) -> None:
        # A state can be missing only if the delta that added it was forgotten.
        if state := changed.get(id) or known.get(id):
            changed[id] = copy_with(state, superseded_by=successor)

    for state in delta.add:
        changed[state.id] = StateNode.model_construct(
            **dict(state),
            session=event.session,
            request=event.request,
            step=event.id,
            seq=event.seq,
            revised=event.seq,
            origin=delta.origin,
        )
    for state in delta.update:
        if state.id in known:
            changed[state.id] = copy_with(known[state.id], **dict(state), revised=event.seq)
    for id in [*(state.id for state in delta.update), *delta.remove]:
        for predecessor in known[id].supersedes if id in known else ():
            set_successor(predecessor, None)
    for state in delta.written:
        for predecessor in state.supersedes:
            set_successor(predecessor, state.id)
    for id in delta.retire:
        set_successor(id, event.id)
    for id in delta.remove:
        changed.pop(id, None)
    return changed

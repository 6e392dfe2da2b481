"""What a delta, or a new result, does to the states: found in the same transaction that logs it."""

from collections.abc import Iterable, Mapping, Sequence

from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.graph import edges_of, state_text
from graphmem.model.ids import label_of
from graphmem.model.settings import Settings
from graphmem.model.states import Delta, StateNode, references_of
from graphmem.rules import disk_reads, isu, staleness
from graphmem.rules.mentions import mentions_of
from graphmem.rules.terms import terms
from graphmem.stores.protocol import Changes

_ALL = 2**31 - 1


def named_states(delta: Delta, view: View) -> dict[str, StateNode]:
    """The stored states that a delta names, and those that the states it rewrites now supersede."""
    own = [*(state.id for state in delta.written), *delta.remove, *delta.retire]
    known = view.states_by_id([*own, *(id for state in delta.written for id in references_of(state))])
    released = (id for each in own if each in known for id in known[each].supersedes if id not in known)
    return known | view.states_by_id(released)


def add_delta(changes: Changes, delta: Delta, event: Event, view: View, settings: Settings) -> None:
    known = named_states(delta, view)
    changed = isu.apply(delta, event, known)
    for state in (changed[each.id] for each in delta.written if each.id in changed):
        changes.rewritten[state.id] = terms(f"{state.id} {state_text(state)}")
        edges = edges_of(state) + mentions_of(state, settings.entity_patterns)
        changes.edges += (
            edge
            for edge in edges
            if label_of(edge.target) != "State" or edge.target in changed or edge.target in known
        )
    changes.removed += delta.remove
    evidence = view.evidence(state for state in changed.values() if not state.superseded_by)
    changes.watches |= {id: staleness.watched(state, evidence.cited) for id, state in changed.items()}
    dependents = _dependents([id for id in changed if id in known], view)
    for id in delta.remove:
        dependents.pop(id, None)
    settled = _settle(changed, evidence, dependents, known, view)
    changes.states += (state for id, state in settled.items() if id in changed or state != dependents[id])


def recheck(watchers: Sequence[StateNode], view: View) -> list[StateNode]:
    """The states whose status or cause changes, now that new results bear on what `watchers` cite."""
    evidence = view.evidence(watchers)
    moved = {s.id: s for s in watchers if staleness.evidence_cause(s, evidence) != staleness.own_cause(s)}
    before = _dependents(list(moved), view) | moved
    return [state for id, state in _settle(moved, evidence, before, {}, view).items() if state != before[id]]


def judged_by(events: Iterable[Event], view: View) -> list[StateNode]:
    """The states whose citations the disk reads among these events pass a verdict on."""
    cited = [
        id for event in events if disk_reads.is_disk_read(event) for id in disk_reads.events_judged(event)
    ]
    citing = view.states_by_id(edge.source for edge in view.edges(cited, ["CITES"], "in", _ALL))
    return [state for state in citing.values() if not state.superseded_by]


def resettle(changes: Changes, states: Sequence[StateNode], view: View) -> None:
    """Settle these states, and all that rests on them, after something beneath them was forgotten."""
    changed = {state.id: state for state in states}
    evidence = view.evidence(state for state in states if not state.superseded_by)
    changes.watches |= {id: staleness.watched(state, evidence.cited) for id, state in changed.items()}
    changes.states += _settle(changed, evidence, _dependents([*changed], view), {}, view).values()


def _dependents(ids: Sequence[str], view: View) -> dict[str, StateNode]:
    return {state.id: state for state in view.reader.dependents(ids)} if ids else {}


def _settle(
    changed: Mapping[str, StateNode],
    evidence: staleness.Evidence,
    dependents: Mapping[str, StateNode],
    known: Mapping[str, StateNode],
    view: View,
) -> dict[str, StateNode]:
    states = {**dependents, **changed}
    causes = {id: staleness.own_cause(state) for id, state in dependents.items()}
    causes |= {
        id: staleness.evidence_cause(state, evidence)
        for id, state in changed.items()
        if not state.superseded_by
    }
    premises: Iterable[str] = (
        id for state in states.values() if not state.superseded_by for id in state.derived_from
    )
    outside = view.states_by_id(id for id in premises if id not in states and id not in known)
    return staleness.settle(states, causes, {**known, **outside})

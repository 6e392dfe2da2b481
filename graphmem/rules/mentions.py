"""The entities that a state names."""

from collections.abc import Sequence

from graphmem.model.graph import Edge, state_text
from graphmem.model.ids import entity_id
from graphmem.model.states import StateNode
from graphmem.rules.identifiers import identifiers


def mentions_of(state: StateNode, patterns: Sequence[str]) -> list[Edge]:
    names = identifiers(state_text(state), patterns)
    return [Edge("MENTIONS", state.id, entity_id(name), state.revised) for name in names]

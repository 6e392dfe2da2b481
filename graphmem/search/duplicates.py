"""Near-duplicates: calls or outputs of one tool that differ only in their numbers, as polled logs do."""

from collections.abc import Hashable

from graphmem.model.events import Event
from graphmem.rules.terms import terms
from graphmem.search.pool import Candidate
from graphmem.search.query import Query

# In a short output, the numbers are the point.
_FEWEST_BYTES = 160


def likeness(candidate: Candidate, query: Query) -> Hashable:
    """Equal for near-duplicates. A number that the query names sets an event apart."""
    node, held = candidate.node, candidate.terms
    if not isinstance(node, Event) or not node.tool or node.size < _FEWEST_BYTES:
        return node.id
    words = frozenset(filter(str.isalpha, held))
    asked = query.wanted.intersection([*held, *terms(str(node.arguments)).split()])
    return node.kind, node.tool, node.error, words, asked

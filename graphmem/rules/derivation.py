"""The version of the built-in rules, and what they derive.

Raise `VERSION` with any change to what the same log gives: previews, supersession keys, resources,
identifiers, sources, search terms, or a request's intent and outcome. A namespace then keeps what older rules
gave its events until it is rebuilt, and `verify` takes that as given.

It does not cover what a delta means, when a state is stale, or where a request begins.
Those must stay as they are for every log that is already written.
"""

from graphmem.model.graph import EdgeType

VERSION = 2

EVENT_FIELDS = ("preview", "topic", "reads", "changes")
EVENT_EDGES: tuple[EdgeType, ...] = ("SUPERSEDES", "USES", "MENTIONS")
REQUEST_FIELDS = ("intent", "outcome")

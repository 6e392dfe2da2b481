"""The plain data that ranking works on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from graphmem.model.events import Event
from graphmem.model.states import StateNode
from graphmem.model.text import Payload
from graphmem.rules.terms import terms

Values = dict[str, float]
"""By node id. A node that is absent has 0."""


@dataclass
class Candidate:
    """A node, with the part of its text that bears most on the query."""

    node: Event | StateNode
    text: Payload
    offset: int = 0
    """Where `text` begins in the node's whole text."""
    similarity: float | None = None
    """The cosine of its embedding and the query's, if it has one."""

    @cached_property
    def terms(self) -> Counter[str]:
        return Counter(terms(self.text).split())


@dataclass(slots=True)
class Pool:
    """Candidates, and how they are related. Some are only context for others, and do not pass the filters."""

    candidates: dict[str, Candidate] = field(default_factory=dict)
    rarities: dict[str, float] = field(default_factory=dict)
    """What each term of the query is worth."""
    previous: dict[str, str] = field(default_factory=dict)
    """The event before each event in its session, where it is known."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """States, each with what it cites, derives from or supports."""

    def events(self) -> Iterator[tuple[str, Event]]:
        return ((id, each.node) for id, each in self.candidates.items() if isinstance(each.node, Event))

    def working_sessions(self) -> set[str]:
        """Those in which tools were used. The others are chats."""
        return {event.session for _, event in self.events() if event.tool}

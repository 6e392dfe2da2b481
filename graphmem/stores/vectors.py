"""What a store must do with embeddings. They derive from the log, and are no part of it or of the graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from graphmem.model.events import EventFilter
from graphmem.model.states import StateFilter
from graphmem.stores.protocol import Scored

if TYPE_CHECKING:
    import numpy as np

Vector: TypeAlias = "np.typing.NDArray[np.float32]"
"""Of length 1, so that a product is a cosine."""


class Coverage(NamedTuple):
    """How far a namespace is embedded, and by which model."""

    model: str | None = None
    dimensions: int = 0
    seq: int = 0
    """Every step up to this one is embedded."""
    epoch: int = 0
    """As in `Head`."""


@dataclass(slots=True)
class Embedded:
    """The embeddings of some steps. A key is the `fingerprint` of a text, so equal texts share a vector."""

    coverage: Coverage
    vectors: dict[str, Vector] = field(default_factory=dict)
    """By key: those that the namespace lacks."""
    passages: list[tuple[int, int, int, str]] = field(default_factory=list)
    """Each as its event's `seq`, its start and end, and its key."""
    states: dict[str, str | None] = field(default_factory=dict)
    """The key of each state from now on, or None for one that was removed."""


class Nearness(Protocol):
    """How near a namespace's vectors are to one other. Each score is a cosine, and lists are best first."""

    def events(self, where: EventFilter, limit: int) -> list[Scored]:
        """The nearest passages, each as part of the newest fitting event that has it."""

    def states(self, where: StateFilter, limit: int) -> list[Scored]: ...

    def passages(self, seqs: Sequence[int]) -> list[Scored]:
        """Every embedded passage of these events."""

    def texts(self, keys: Sequence[str]) -> dict[str, float]:
        """An unknown key is left out."""


class Vectors(Protocol):
    """The embeddings of one namespace."""

    def coverage(self) -> Coverage: ...

    def known(self, keys: Sequence[str]) -> set[str]:
        """Those of the keys that have a vector."""

    def add(self, before: Coverage, embedded: Embedded) -> bool:
        """All of it, durably; or nothing, and False, if the coverage is no longer `before`."""

    def clear(self) -> None:
        """Delete every vector, forget the model, and raise the epoch."""

    def update_index(self) -> None:
        """Make `near` quick for what was added. It can take minutes, so no search calls it or needs it."""

    def near(self, vector: Vector) -> Nearness: ...

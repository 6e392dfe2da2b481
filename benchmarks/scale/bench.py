"""What every part is given: the data, the sizes, and a memory of each size on the store being measured."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple
from uuid import uuid4

from benchmarks import corpus
from benchmarks.scale.measuring import apart
from graphmem import Memory

Store = Literal["embedded", "neo4j"]


class Place(NamedTuple):
    """Where a memory is."""

    store: str
    namespace: str = "default"

    def open(self) -> Memory:
        return Memory.open(self.store, namespace=self.namespace)


@dataclass(frozen=True)
class Bench:
    data: Path
    cache: Path
    sizes: Sequence[int]
    store: Store
    neo4j: str | None = None
    peers: str | None = None
    sessions: Path | None = None

    def filled(self, events: int) -> Place:
        """A memory that begins with this many events of the corpus. Parts may add a few of their own."""
        if self.store == "embedded":
            return Place(str(apart(corpus.corpus, self.data, self.cache, events)))
        place = Place(str(self.neo4j), f"scale-{events}")
        with place.open() as memory:
            if memory.seq < events:
                apart(corpus.fill, place.store, self.data, events, place.namespace)
        return place

    @contextmanager
    def empty(self) -> Iterator[Place]:
        with self.scratch() as folder:
            if self.store == "embedded":
                yield Place(str(folder))
            else:
                yield Place(str(self.neo4j), f"scale-{uuid4().hex}")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the same disk as the memories, so that a baseline syncs as slowly."""
        with TemporaryDirectory(dir=self.cache) as folder:
            yield Path(folder)

"""A namespace's vectors as NumPy arrays, and the exact scan of them."""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphmem.stores.embedded.database import Database
from graphmem.stores.embedded.schema import PASSAGE_BITS
from graphmem.stores.vectors import Vector

STORED = "<f4"
_ROWS_PER_READ = 2_000
_EXTENT = """
    SELECT epoch, dimensions,
        coalesce((SELECT max(vector) + 1 - ?2 FROM vectors WHERE vector >= ?2 AND vector < ?3), 0)
    FROM namespaces WHERE ns = ?1"""
# A vector of another length belongs to a model that replaced this one a moment ago.
_RANGE = """
    SELECT vector - ?1, data FROM vectors WHERE vector >= ?1 + ?2 AND vector < ?1 + ?3
    AND length(data) = ?4"""
_LISTED = """
    SELECT j.key, data FROM json_each(?2) j CROSS JOIN vectors ON vector = ?1 + j.value
    WHERE length(data) = ?3"""


class Extent(NamedTuple):
    epoch: int = 0
    dimensions: int = 0
    end: int = 0
    """One more than the highest number. Within one epoch, vectors are only ever added."""


class VectorTable:
    """The stored vectors of one namespace, by number. Forgetting leaves gaps in the numbers."""

    def __init__(self, database: Database, ns: int) -> None:
        self._database, self._ns, self._first = database, ns, ns << PASSAGE_BITS

    def extent(self) -> Extent:
        with self._database.connection() as connection:
            rows = connection.execute(_EXTENT, [self._ns, self._first, self._first + 2**PASSAGE_BITS])
            return Extent(*next(iter(rows.fetchall()), ()))

    def key(self, number: int) -> str | None:
        with self._database.connection() as connection:
            rows = connection.execute("SELECT key FROM vectors WHERE vector = ?", [self._first + number])
            return next((key.hex() for (key,) in rows.fetchall()), None)

    def pages(self, start: int, end: int, dimensions: int) -> Iterator[tuple[list[int], Vector]]:
        """The numbers and vectors of a range, a few at a time."""
        for at in range(start, end, _ROWS_PER_READ):
            yield from self._read(_RANGE, [at, min(end, at + _ROWS_PER_READ)], dimensions)

    def cosines(self, numbers: Sequence[int], vector: Vector) -> Vector:
        """Reads these vectors alone. A missing one scores 0."""
        import numpy as np

        cosines = np.zeros(len(numbers), np.float32)
        for at in range(0, len(numbers), _ROWS_PER_READ):
            for places, rows in self._read(_LISTED, [str([*numbers[at : at + _ROWS_PER_READ]])], len(vector)):
                cosines[at:][places] = rows @ vector
        return cosines

    def _read(self, sql: str, given: list[object], dimensions: int) -> Iterator[tuple[list[int], Vector]]:
        import numpy as np

        size = dimensions * np.dtype(STORED).itemsize
        with self._database.connection() as connection:
            page = connection.execute(sql, [self._first, *given, size]).fetchall()
        if page:
            numbers, data = zip(*page, strict=True)
            yield [*numbers], np.frombuffer(b"".join(data), STORED).reshape(len(page), -1)


class Matrix:
    """The vectors from some number on, kept in this process and scanned whole for each query."""

    def __init__(self, table: VectorTable, start: int, dimensions: int) -> None:
        import numpy as np

        self._table, self.start = table, start
        self._rows: Vector = np.zeros((0, dimensions), STORED)
        self._filled = 0
        self._filling = threading.Lock()

    def cosines(self, vector: Vector, end: int) -> Vector:
        """With each vector from `start` to `end`."""
        count = max(0, end - self.start)
        with self._filling:
            if count > self._filled:
                self._fill(count)
            rows = self._rows[:count]
        return rows @ vector

    def _fill(self, count: int) -> None:
        import numpy as np

        dimensions = self._rows.shape[1]
        if count > len(self._rows):
            # Spare rows cost no memory until they are written.
            grown = np.zeros((2 * count, dimensions), STORED)
            grown[: self._filled] = self._rows[: self._filled]
            self._rows = grown
        for numbers, rows in self._table.pages(self.start + self._filled, self.start + count, dimensions):
            self._rows[np.array(numbers) - self.start] = rows
        self._filled = count


def best(cosines: Vector, count: int) -> list[int]:
    """The places of the `count` highest, best first."""
    import numpy as np

    places = np.argpartition(-cosines, count)[:count] if count < len(cosines) else np.arange(len(cosines))
    return [*places[np.argsort(-cosines[places], kind="stable")].tolist()]

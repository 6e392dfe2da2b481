"""A namespace's vectors as one NumPy matrix, kept in this process and scanned whole for each query."""

import threading

from graphmem.stores.embedded.database import Database
from graphmem.stores.embedded.schema import PASSAGE_BITS
from graphmem.stores.vectors import Vector

STORED = "<f4"
_ROWS_PER_READ = 2_000
_BOUNDS = """
    SELECT epoch, (SELECT max(vector) FROM vectors WHERE vector >= ?2 AND vector < ?3)
    FROM namespaces WHERE ns = ?1"""
_ROWS = "SELECT vector - ?1, data FROM vectors WHERE vector >= ?1 + ?2 AND vector < ?1 + ?3"


class Matrix:
    """Row `n` is the namespace's vector number `n`. Within one epoch, vectors are only ever added."""

    def __init__(self, database: Database, ns: int) -> None:
        import numpy as np

        self._database, self._ns = database, ns
        self._refreshing = threading.Lock()
        self._rows: Vector = np.zeros((0, 0), STORED)
        self._filled = 0
        self._epoch = -1

    def cosines(self, vector: Vector) -> Vector:
        with self._refreshing:
            self._refresh(len(vector))
            rows = self._rows[: self._filled]
        return rows @ vector

    def _refresh(self, dimensions: int) -> None:
        import numpy as np

        first = self._ns << PASSAGE_BITS
        with self._database.connection() as connection, connection:
            connection.execute("BEGIN")
            epoch, last = connection.execute(_BOUNDS, [self._ns, first, first + 2**PASSAGE_BITS]).fetchone()
            if (epoch, dimensions) != (self._epoch, self._rows.shape[1]):
                self._rows, self._filled, self._epoch = np.zeros((0, dimensions), STORED), 0, epoch
            count = 0 if last is None else last - first + 1
            if count > len(self._rows):
                # Spare rows cost no memory until they are written.
                grown = np.zeros((2 * count, dimensions), STORED)
                grown[: self._filled] = self._rows[: self._filled]
                self._rows = grown
            found = connection.execute(_ROWS, [first, self._filled, count])
            while page := found.fetchmany(_ROWS_PER_READ):
                numbers, data = zip(*page, strict=True)
                self._rows[[*numbers]] = np.frombuffer(b"".join(data), STORED).reshape(len(page), -1)
            self._filled = count

"""Finding a namespace's nearest vectors: through the segments as far as they reach, and then by a scan."""

import logging
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

from graphmem.stores.embedded.matrix import Matrix, VectorTable, best
from graphmem.stores.embedded.segments import Segment, Segments
from graphmem.stores.vectors import Vector

_log = logging.getLogger("graphmem")
# Rough cosines put near ties out of order, so this many more are scored exactly.
_SPARE_CANDIDATES = 20


class Cosines:
    """One query's cosine with each vector below `end`. Only `best` is approximate."""

    def __init__(
        self, table: VectorTable, vector: Vector, segments: list[Segment], start: int, scanned: Vector
    ) -> None:
        self._table, self._vector, self._segments = table, vector, segments
        self._start, self._scanned = start, scanned
        self.end = start + len(scanned)

    def of(self, numbers: Sequence[int]) -> Vector:
        if self._segments:
            return self._table.cosines(numbers, self._vector)
        return self._scanned[[*numbers]]

    def best(self, count: int) -> list[int]:
        """The numbers of the nearest, best first."""
        import numpy as np

        numbers = [self._start + place for place in best(self._scanned, count)]
        if not self._segments:
            return numbers
        wanted = count + _SPARE_CANDIDATES
        found = [segment.nearest(self._vector, wanted) for segment in self._segments]
        candidates, rough = map(np.concatenate, zip(*found, strict=True))
        numbers += candidates[best(rough, wanted)].tolist()
        return [numbers[place] for place in best(self.of(numbers), count)]


class VectorIndex:
    """What one process keeps of one namespace between queries."""

    def __init__(self, table: VectorTable, folder: Path) -> None:
        self._table, self._folder = table, folder
        self._segments = Segments(table, folder)
        self._matrices: dict[tuple[int, int, int], Matrix] = {}
        self._refreshing = threading.Lock()

    def cosines(self, vector: Vector) -> Cosines:
        with self._refreshing:
            extent = self._table.extent()
            segments = self._segments.current(extent) if extent.dimensions == len(vector) else []
            start = segments[-1].end if segments else 0
            if (key := (extent.epoch, start, len(vector))) not in self._matrices:
                self._matrices = {key: Matrix(self._table, start, len(vector))}
            matrix = self._matrices[key]
        return Cosines(self._table, vector, segments, start, matrix.cosines(vector, extent.end))

    def drop(self) -> None:
        """For after the epoch has risen: a build that ends later than this deletes its own file."""
        shutil.rmtree(self._folder, ignore_errors=True)
        with self._refreshing:
            self._segments, self._matrices = Segments(self._table, self._folder), {}

    def update(self) -> None:
        try:
            Segments(self._table, self._folder).update()
        except (ImportError, OSError, RuntimeError) as error:
            _log.warning("search will be slower, as the index in %s was not updated: %s", self._folder, error)

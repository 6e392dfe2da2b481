"""The approximate index on disk: USearch's HNSW graphs, each over one range of a namespace's vectors.

A file appears whole and never changes, and its name says what it holds. So readers take no lock, and
any file may be deleted at any moment. Vectors are kept at a byte a dimension, which only picks candidates.
"""

import os
import shutil
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from graphmem.stores.blobs import make_private
from graphmem.stores.embedded.matrix import Extent, VectorTable
from graphmem.stores.vectors import Vector

FEWEST_INDEXED = 20_000
"""Below this, loading and scanning every vector is quick enough."""
MOST_UNINDEXED = 2_000
"""The last segment is written anew to take more vectors, so they are left to gather."""
SEGMENT_SIZE = 250_000
"""Bounds the memory of a build, the work that a kill loses, and the file that an update rewrites."""
_CONNECTIVITY = 16
_EXPANSION_ADD = 64
_EXPANSION_SEARCH = 192
_ADDED_AT_ONCE = 16


class Segment:
    """The vectors from `start` to `end`, mapped into memory."""

    def __init__(self, path: Path, start: int, end: int, dimensions: int) -> None:
        self.path, self.start, self.end = path, start, end
        # Windows cannot delete a file that is mapped, and `forget` must.
        self._graph = _graph(dimensions, path, view=os.name != "nt")
        self._searching = threading.Lock()

    def __len__(self) -> int:
        return len(self._graph)

    def nearest(self, vector: Vector, count: int) -> tuple[Any, Vector]:
        """Numbers, and their rough cosines."""
        with self._searching:
            found = self._graph.search(_quantised(vector), count, threads=1)
        return found.keys, 1 - found.distances


class Segments:
    def __init__(self, table: VectorTable, folder: Path) -> None:
        self._table, self._folder = table, folder
        self._opened: dict[Path, Segment] = {}

    def current(self, extent: Extent) -> list[Segment]:
        """The usable segments, which cover the numbers from 0 without a gap."""
        chain: list[Segment] = []
        while segment := self._longest(extent, chain[-1].end if chain else 0):
            chain.append(segment)
        self._opened = {segment.path: segment for segment in chain}
        return chain

    def update(self) -> None:
        """Index what is new, unless another process is at it."""
        extent = self._table.extent()
        if extent.end < FEWEST_INDEXED or not find_spec("usearch"):
            return
        make_private(self._folder)
        # The folder vanishes if the namespace forgets meanwhile.
        with suppress(Timeout, FileNotFoundError), FileLock(self._folder / "lock", timeout=0, mode=0o600):
            while self._extend(extent):
                pass

    def _longest(self, extent: Extent, start: int) -> Segment | None:
        try:
            paths = [p for p in self._folder.iterdir() if p.name.startswith(f"{extent.epoch}-{start}-")]
        except OSError:
            return None
        for path in sorted(paths, reverse=True):
            if path in self._opened:
                return self._opened[path]
            with suppress(ImportError, OSError, RuntimeError, ValueError):
                end = int(path.name.split("-")[2])
                if path == self._path(extent, start, end, path.stat().st_size):
                    return Segment(path, start, end, extent.dimensions)
        return None

    def _path(self, extent: Extent, start: int, end: int, size: int) -> Path:
        """The last key tells of a database put back from a backup, and the size of a file cut short."""
        return self._folder / f"{extent.epoch}-{start}-{end:012}-{self._table.key(end - 1)}-{size}.usearch"

    def _extend(self, extent: Extent) -> bool:
        """Write one segment, if one is due."""
        is_current = self._table.extent().epoch == extent.epoch
        chain = self.current(extent) if is_current else []
        self._delete_all_but(chain)
        start = end = chain[-1].end if chain else 0
        if not is_current or extent.end - end <= MOST_UNINDEXED:
            return False
        if chain and len(chain[-1]) < SEGMENT_SIZE:
            graph, start = _graph(extent.dimensions, chain[-1].path), chain[-1].start
        else:
            graph = _graph(extent.dimensions)
        for numbers, rows in self._table.pages(end, extent.end, extent.dimensions):
            _add(graph, numbers, _quantised(rows))
            end = numbers[-1] + 1
            if len(graph) >= SEGMENT_SIZE:
                break
        with TemporaryDirectory(dir=self._folder) as scratch:
            graph.save(draft := Path(scratch, "segment"))
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            path = draft.replace(self._path(extent, start, end, draft.stat().st_size))
        if self._table.extent().epoch != extent.epoch:
            path.unlink()
        return any(segment.path == path and segment not in chain for segment in self.current(extent))

    def _delete_all_but(self, chain: list[Segment]) -> None:
        """Segments that were outgrown, and the drafts of a build that was killed."""
        for path in {*self._folder.iterdir()} - {self._folder / "lock", *(each.path for each in chain)}:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


def _graph(dimensions: int, path: Path | None = None, *, view: bool = False) -> Any:
    from usearch.index import Index

    graph = Index(
        ndim=dimensions, metric="cos", dtype="i8", connectivity=_CONNECTIVITY, enable_key_lookups=False
    )
    if path and view:
        graph.view(path)
    elif path:
        graph.load(path)
    graph.expansion_add, graph.expansion_search = _EXPANSION_ADD, _EXPANSION_SEARCH
    return graph


def _add(graph: Any, numbers: list[int], rows: Any) -> None:
    """USearch holds the GIL, so it is given little at a time, and a search in another thread goes between."""
    for at in range(0, len(numbers), _ADDED_AT_ONCE):
        graph.add(numbers[at : at + _ADDED_AT_ONCE], rows[at : at + _ADDED_AT_ONCE], threads=1)
        time.sleep(0)


def _quantised(vectors: Vector) -> Any:
    """A cosine ignores length, so each vector is stretched to use the whole of a byte."""
    import numpy as np

    return np.rint(vectors * (127 / np.abs(vectors).max(axis=-1, keepdims=True))).astype(np.int8)

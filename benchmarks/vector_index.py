"""Time the embedded store's vector index against its exact scan, and measure its recall.

    python -m benchmarks.vector_index DATA CACHE [--vectors 1000000]

The vectors are grown from real ones (see `grown_vectors`); `--vectors 0` takes the real ones alone. Half of
the queries are questions, and half are lines like the stored ones. None is stored, or was grown from.
Both methods answer `near(vector).events(filter, 10)` on the same store. Times are processor time.
"""

import argparse
import shutil
import statistics
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from benchmarks import corpus
from benchmarks.grown_vectors import grown, real_vectors
from graphmem.log.writer import Log
from graphmem.model.events import Draft, EventFilter
from graphmem.stores.embedded import segments
from graphmem.stores.embedded.store import EmbeddedStore
from graphmem.stores.vectors import Coverage, Embedded, Vector

_NAMESPACE = "default"
_PASSAGES_PER_EVENT = 100
_SESSIONS = 100
_TOP = 10


def fill(store: EmbeddedStore, batches: Iterable[Vector]) -> None:
    vectors, log, total = store.vectors(_NAMESPACE), Log(store, _NAMESPACE), 0
    for rows in batches:
        before = vectors.coverage()
        places = [divmod(n, _PASSAGES_PER_EVENT) for n in range(len(rows))]
        seqs = range(before.seq + 1, before.seq + 2 + places[-1][0])
        log.append([Draft(session=f"s{seq % _SESSIONS}", kind="reasoning", payload="x") for seq in seqs])
        keys = [f"{total + n:032x}" for n in range(len(rows))]
        passages = [(seqs[event], at, at + 1, key) for (event, at), key in zip(places, keys, strict=True)]
        after = Coverage("grown", rows.shape[1], seqs[-1], before.epoch)
        vectors.add(before, Embedded(after, dict(zip(keys, rows, strict=True)), passages))
        total += len(rows)


def answers(folder: Path, asked: list[tuple[Vector, EventFilter]]) -> list[tuple[float, set[object]]]:
    """The milliseconds and the hits of each query, in a store that is newly opened."""
    found: list[tuple[float, set[object]]] = []
    with closing(EmbeddedStore(folder, create=False)) as store:
        for query, where in asked:
            start = time.process_time()
            hits = store.vectors(_NAMESPACE).near(query).events(where, _TOP)
            found.append((1_000 * (time.process_time() - start), {(hit.id, hit.start) for hit in hits}))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    corpus.add_arguments(parser)
    parser.add_argument("--vectors", type=int, default=1_000_000)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    real, queries = real_vectors(options.data, options.cache)
    folder = options.cache / f"vectors-{options.vectors}"
    if not folder.exists():
        shutil.rmtree(unfinished := folder.with_suffix(".unfinished"), ignore_errors=True)
        with closing(EmbeddedStore(unfinished, create=True)) as store:
            fill(store, grown(real, options.vectors) if options.vectors else [real])
        unfinished.rename(folder)
    with closing(EmbeddedStore(folder, create=False)) as store, patch.object(segments, "FEWEST_INDEXED", 0):
        start = time.process_time()
        store.vectors(_NAMESPACE).update_index()
        size = sum(path.stat().st_size for path in store.cache_folder(_NAMESPACE).rglob("*.usearch"))
        print(f"{options.vectors or len(real):,} vectors. Updating the index took", end=" ")
        print(f"{time.process_time() - start:.0f} s, and it has {size / 1e6:.0f} MB.\n", flush=True)
        steps, half = store.vectors(_NAMESPACE).coverage().seq, len(queries) // 2
    groups = {
        "First query": [(queries[0], EventFilter())],
        "Questions": [(query, EventFilter()) for query in queries[:half]],
        "Lines": [(query, EventFilter()) for query in queries[half:]],
        "As of a tenth of the log": [(query, EventFilter(last=steps // 10)) for query in queries[::10]],
        "One session": [(query, EventFilter(session="s1")) for query in queries[::10]],
    }
    asked = [each for group in groups.values() for each in group]
    indexed = answers(folder, asked)
    with patch.object(segments.Segments, "current", return_value=[]):
        pairs = zip(answers(folder, asked), indexed, strict=True)
    print("| Queries | Exact scan, ms | Index, ms | Ratio | Recall@10 |\n|---|---|---|---|---|")
    for name, group in groups.items():
        rows = [next(pairs) for _ in group]
        scan, index = (statistics.median(row[method][0] for row in rows) for method in (0, 1))
        recall = statistics.mean(len(exact & found) / len(exact) for (_, exact), (_, found) in rows)
        print(f"| {name} | {scan:.1f} | {index:.1f} | {scan / index:.1f} | {recall:.3f} |")


if __name__ == "__main__":
    main()

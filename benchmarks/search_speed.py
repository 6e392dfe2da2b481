"""Time search on the embedded store, beside a plain FTS5 query over the same events.

    python -m benchmarks.search_speed DATA CACHE [--events 100000] [--embedder MODEL]

The baseline is an `OR` of the query's non-stop words, ranked by BM25, for the top 10 row ids. "Matching" is
the store's part of a search, for as many. "Keyword" and "hybrid" are whole calls of `Memory.search`. The
methods take turns on each query, and each keeps its best time. The stored vectors are random, at the model's
dimension, as an exact scan costs the same for any. Without --embedder the query's vector is random too.
"""

import argparse
import json
import random
import re
import sqlite3
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import corpus
from graphmem import Memory
from graphmem.model.events import EventFilter
from graphmem.rules.terms import terms
from graphmem.search.models import Embedding
from graphmem.search.query import Query
from graphmem.stores.embedded.segments import Segments
from graphmem.stores.vectors import Vector

_QUERIES = 30
_ROUNDS = 2
_MINILM_DIMENSIONS = 384


class Noise:
    """An embedder of random vectors. It gives a query to the real model, if there is one, and times that."""

    name = "noise"

    def __init__(self, model: str | None) -> None:
        self._model = Embedding(model) if model else None
        self._dimensions = len(self._model.of_query("warm up")) if self._model else _MINILM_DIMENSIONS
        self._random = np.random.default_rng(0)

    def embed(self, texts: list[str]) -> Vector:
        return self._random.standard_normal((len(texts), self._dimensions), np.float32)

    def embed_query(self, text: str) -> Vector:
        return self._model.of_query(text) if self._model else self.embed([text])[0]


def plain_index(memory: Memory, path: Path) -> sqlite3.Connection:
    """One row for each event, with FTS5's own stemming. It is kept beside the corpus."""
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA cache_size = -32000")
    connection.execute("CREATE VIRTUAL TABLE IF NOT EXISTS plain USING fts5(text, tokenize='porter')")
    if not connection.execute("SELECT rowid FROM plain LIMIT 1").fetchone():
        view = memory._view
        with connection:
            texts = ([payload] for _, payload in view.payloads(view.events(EventFilter())))
            connection.executemany("INSERT INTO plain VALUES (?)", texts)
    return connection


def plain_search(connection: sqlite3.Connection, query: str) -> object:
    wanted = Query(query).wanted
    words = dict.fromkeys(
        word for word in re.findall(r"\w+", query.lower()) if wanted & {*terms(word).split()}
    )
    match = " OR ".join(f'"{word}"' for word in words)
    return connection.execute("SELECT rowid FROM plain(?) ORDER BY rank LIMIT 10", [match]).fetchall()


def query_sets(data: Path, memory: Memory) -> dict[str, list[str]]:
    """Questions that people wrote, and what people asked of agents in the corpus itself."""
    chance = random.Random(0)
    calls = memory.events(kind="tool_call", limit=3_000)
    asked = (memory.get(request).intent for request in dict.fromkeys(e.request for e in calls) if request)
    sets = {"LongMemEval": corpus.questions(data), "Agents' tasks": [q for q in asked if len(q.split()) > 3]}
    for path in (data / "locomo").glob("*.json"):
        sets["LoCoMo"] = [qa["question"] for each in json.loads(path.read_bytes()) for qa in each["qa"]]
    return {name: chance.sample(each, min(_QUERIES, len(each))) for name, each in sets.items() if each}


def timed(methods: Mapping[str, Callable[[str], object]], queries: Sequence[str]) -> dict[str, list[float]]:
    """Each method's milliseconds of processor time for each query, so that a busy machine matters little."""
    best = {name: [float("inf")] * len(queries) for name in methods}
    for _ in range(_ROUNDS):
        for place, query in enumerate(queries):
            for name, method in methods.items():
                start = time.process_time()
                method(query)
                best[name][place] = min(best[name][place], 1_000 * (time.process_time() - start))
    return best


def row(name: str, times: Mapping[str, Sequence[float]]) -> str:
    plain, matching, keyword, hybrid, embedding = medians = [*map(statistics.median, times.values())]
    ratios = (plain / matching, plain / keyword, (hybrid - embedding) / keyword)
    return f"| {' | '.join([name, *(f'{each:.1f}' for each in (*medians, *ratios))])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    corpus.add_arguments(parser)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--embedder", help="a sentence-transformers model for the queries")
    options = parser.parse_args()
    folder = corpus.corpus(options.data, options.cache, options.events)
    noise = Noise(options.embedder)
    with (
        Memory.open(folder) as keyword,
        Memory.open(folder, embedder=noise) as hybrid,
        closing(plain_index(keyword, folder.with_suffix(".plain"))) as plain,
    ):
        with patch.object(Segments, "update"):  # Random vectors say nothing about the index.
            hybrid.index()
        methods: dict[str, Callable[[str], object]] = {
            "plain": lambda query: plain_search(plain, query),
            "matching": lambda query: keyword._view.match_events(Query(query).terms, EventFilter(), 10),
            "keyword": keyword.search,
            "hybrid": hybrid.search,
            "embedding": noise.embed_query,
        }
        megabytes = sum(event.size for event in keyword.events()) / 1e6
        print(f"{keyword.seq:,} events, {megabytes:.0f} MB of text. Medians, in milliseconds.\n")
        headers = [
            "queries",
            *methods,
            "plain / matching",
            "plain / keyword",
            "(hybrid - embedding) / keyword",
        ]
        print(f"| {' | '.join(headers)} |\n{'|---' * len(headers)}|")
        every: dict[str, list[float]] = {name: [] for name in methods}
        for name, queries in query_sets(options.data, keyword).items():
            times = timed(methods, queries)
            print(row(name, times), flush=True)
            for method, each in times.items():
                every[method] += each
        print(row("All", every))


if __name__ == "__main__":
    main()

"""Search.

The queries are people's questions, as in `benchmarks.search_speed`. Keyword search stands beside the
server's own top 10 for the same terms, and hybrid search beside keyword search. Vectors are random, so no
model's time is counted. Only the smallest memory is embedded, because the server is slow to index vectors.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from benchmarks.scale.bench import Bench, Place
from benchmarks.scale.figures import Figure
from benchmarks.scale.measuring import in_turns
from benchmarks.search_speed import Noise, query_sets
from graphmem import Memory
from graphmem.model.text import fingerprint
from graphmem.search.query import Query
from graphmem.stores.neo4j.server import Server

_TOP_TEN = (
    "CALL db.index.fulltext.queryNodes('graphmem_passage_terms', $terms, {limit: 10}) YIELD node "
    "RETURN node.sha256"
)
_WARM_UP = 10


def measure(bench: Bench) -> Iterator[Figure]:
    for events in bench.sizes:
        place = bench.filled(events)
        with (
            place.open() as keyword,
            Memory.open(place.store, namespace=place.namespace, embedder=Noise(None)) as hybrid,
            closing(Server(place.store, None, None)) as server,
        ):
            methods: dict[str, Callable[[str], object]] = {
                "bare": partial(_top_ten, server, place),
                "keyword": keyword.search,
            }
            if events == min(bench.sizes):
                hybrid.index()
                methods["hybrid"] = hybrid.search
            queries = [query for each in query_sets(bench.data, keyword).values() for query in each]
            in_turns(methods, queries[:_WARM_UP])
            costs = {name: cost.wall for name, cost in in_turns(methods, queries[_WARM_UP:]).items()}
        yield Figure("Keyword search", events, costs["keyword"], "bare full-text query", costs["bare"])
        if "hybrid" in costs:
            yield Figure("Hybrid search", events, costs["hybrid"], "keyword search", costs["keyword"])


def _top_ten(server: Server, place: Place, query: str) -> object:
    terms = " ".join(f'"{term}"' for term in Query(query).terms)
    return server.read(_TOP_TEN, {"terms": f'+scope:"{fingerprint(place.namespace)}"^0 +terms:({terms})'})

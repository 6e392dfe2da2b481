"""Measure speed, memory and disk as a memory grows, and print Markdown tables.

    python -m benchmarks.scale DATA [--only PART ...] [--million] [--neo4j URI] [--cache FOLDER]

Each figure stands beside a baseline from the same run. Each part runs in a process of its own, whose peak
memory it reports. Neo4j is measured when --neo4j names a server that may be written to; its user and
password come from NEO4J_USERNAME and NEO4J_PASSWORD. docs/performance.md gives the method.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scale import (
    batch,
    bulk,
    disk,
    grep,
    growth,
    large_write,
    maintenance,
    neo4j_bulk,
    neo4j_search,
    neo4j_shared,
    neo4j_write,
    peers,
    sessions,
    write,
)
from benchmarks.scale.bench import Bench, Store
from benchmarks.scale.figures import Measure, print_table
from benchmarks.scale.measuring import apart

PARTS: dict[str, dict[Store, Measure]] = {
    "write": {"embedded": write.measure, "neo4j": neo4j_write.measure},
    "batch": {"embedded": batch.measure, "neo4j": batch.measure},
    "large-write": {"embedded": large_write.measure},
    "sessions": {"embedded": sessions.measure},
    "import": {"embedded": bulk.measure, "neo4j": neo4j_bulk.measure},
    "shared": {"neo4j": neo4j_shared.measure},
    "growth": {"embedded": growth.measure, "neo4j": growth.measure},
    "grep": {"embedded": grep.measure, "neo4j": grep.measure},
    "search": {"neo4j": neo4j_search.measure},
    "disk": {"embedded": disk.measure},
    "maintenance": {"embedded": maintenance.measure},
    "peers": {"embedded": peers.measure},
}
"""Each part's measurement on each store. The first line of its module's docstring heads its table."""

SIZES = (10_000, 100_000)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of agents' runs, with longmemeval and prolong-arc")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="the parts to run")
    parser.add_argument("--store", choices=("embedded", "neo4j"), help="measure this store alone")
    parser.add_argument("--events", nargs="+", type=int, default=SIZES, help="the sizes of the memories")
    parser.add_argument("--million", action="store_true", help="add a memory of 1,000,000 events")
    parser.add_argument("--neo4j", metavar="URI", help="a server, where the memories are left for later runs")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the embedded memories between runs")
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has Mem0 and LangGraph")
    parser.add_argument("--sessions", type=Path, metavar="FOLDER", help="Claude Code transcripts to import")
    options = parser.parse_args()
    if options.store == "neo4j" and not options.neo4j:
        parser.error("--store neo4j needs --neo4j URI")
    if "peers" in (options.only or ()) and not options.peers:
        parser.error("--only peers needs --peers PYTHON")
    if "sessions" in (options.only or ()) and not options.sessions:
        parser.error("--only sessions needs --sessions FOLDER")
    needs = {"peers": options.peers, "sessions": options.sessions}
    options.only = options.only or [part for part in PARTS if needs.get(part, True)]
    if not options.data.is_dir():
        parser.error(f"there is no folder {options.data}")
    return options


def main() -> None:
    options = _arguments()
    sizes = sorted({*options.events, *([1_000_000] if options.million else [])})
    available: list[Store] = ["embedded", "neo4j"] if options.neo4j else ["embedded"]
    stores = [store for store in available if options.store in (None, store)]
    with TemporaryDirectory() as temporary:
        cache = options.cache or Path(temporary)
        cache.mkdir(parents=True, exist_ok=True)
        for part in options.only:
            for store in filter(PARTS[part].__contains__, stores):
                bench = Bench(
                    options.data, cache, sizes, store, options.neo4j, options.peers, options.sessions
                )
                apart(print_table, PARTS[part][store], bench)


if __name__ == "__main__":
    main()

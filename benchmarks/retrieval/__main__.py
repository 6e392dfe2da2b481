"""Print recall@10 and mean reciprocal rank. Run it as `python -m benchmarks.retrieval DATA`."""

import argparse
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import fmean

from benchmarks.retrieval.chats import locomo, longmemeval
from benchmarks.retrieval.measure import Answer, Setup, answers
from benchmarks.retrieval.models import CachedEmbedder, CachedReranker
from benchmarks.retrieval.tool_outputs import tool_outputs

DATA_SETS = {"locomo": locomo, "longmemeval": longmemeval, "tools": tool_outputs}


def table(found: Iterable[Answer]) -> Iterator[str]:
    methods: dict[str, list[Answer]] = defaultdict(list)
    for answer in found:
        methods[answer.method].append(answer)
    kinds = sorted({answer.question.kind for each in methods.values() for answer in each})
    yield f"| Method | Questions | Recall@10 | MRR@10 | {' | '.join(kinds)} |"
    yield "|---|" + "--:|" * (3 + len(kinds))
    for method, given in methods.items():
        figures = [
            fmean(question.recall(ids) for _, question, ids in given),
            fmean(question.reciprocal_rank(ids) for _, question, ids in given),
            *(fmean(each.recall(ids) for _, each, ids in given if each.kind == kind) for kind in kinds),
        ]
        yield f"| {method} | {len(given)} | {' | '.join(f'{figure:.3f}' for figure in figures)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.retrieval", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with locomo, longmemeval or agent runs")
    parser.add_argument("--sets", nargs="+", choices=DATA_SETS, default=DATA_SETS)
    parser.add_argument("--first", type=int, metavar="N", help="only the first N histories of each set")
    parser.add_argument("--neo4j", metavar="URI", help="also run on a scratch server; the namespaces stay")
    parser.add_argument("--embedder", metavar="NAME", help="a model or its folder, in place of MiniLM")
    parser.add_argument("--no-embeddings", action="store_true")
    parser.add_argument("--no-reranker", action="store_true")
    parser.add_argument("--no-ablation", action="store_true")
    parser.add_argument("--cache", default=":memory:", metavar="FILE", help="keep the models' answers here")
    options = parser.parse_args()
    sets = {name: loaders for name in options.sets if (loaders := DATA_SETS[name](options.data))}
    if not sets:
        parser.error(f"{options.data} holds none of: {', '.join(options.sets)}")
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(options.cache, 60)) as cache:
        setup = Setup(
            stores={"embedded": folder} | ({"Neo4j": options.neo4j} if options.neo4j else {}),
            embedder=None if options.no_embeddings else CachedEmbedder(cache, options.embedder),
            reranker=None if options.no_reranker else CachedReranker(cache),
            ablation=not options.no_ablation,
        )
        for name, loaders in sets.items():
            chosen = loaders[: options.first]
            rows = table(answer for load in chosen for answer in answers(load, setup))
            print(f"## {name}: {len(chosen)} of {len(loaders)} histories\n", *rows, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()

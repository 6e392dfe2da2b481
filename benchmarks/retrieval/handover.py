"""How often one `memory_search` reply shows the answer to a question about an agent's work so far.

Run it as `python -m benchmarks.retrieval.handover DATA`.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.replay.facts import Cut, cuts
from benchmarks.replay.runs import text_of
from benchmarks.retrieval.baselines import Baselines
from benchmarks.retrieval.corpus import Document
from graphmem import Memory
from graphmem.rendering.estimate import estimate_tokens
from graphmem.tools.toolset import MemoryTools

TUNED_ON = ("astropy-12907", "issue-114-stuck-working-a", "website")
_BUDGET, _CHUNK = 2_000, 1_000


class Answer(NamedTuple):
    run: str
    is_shown: bool
    tokens: int


def log(cut: Cut, memory: Memory) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        path.write_text(json.dumps(cut.history))
        memory.import_file(path)


def searches(cut: Cut, memory: Memory) -> Iterator[str]:
    """Each question is asked as it stands, from a new session."""
    tools = MemoryTools(memory.session("successor"))
    return (tools.call("memory_search", {"query": fact.question}).text for fact in cut.facts)


def chunks(cut: Cut) -> Iterator[str]:
    """For each question, the best chunks by BM25 that fit in a reply's budget."""
    texts = map(text_of, cut.history)
    pieces = dict.fromkeys(text[at : at + _CHUNK] for text in texts for at in range(0, len(text), _CHUNK))
    documents = [Document("", piece, "") for piece in pieces]
    with closing(Baselines(documents, None)) as plain:
        for fact in cut.facts:
            scores, shown, left = plain.bm25(fact.question), [], _BUDGET
            for row in (-scores).argsort(kind="stable"):
                if not scores[row] or (left := left - estimate_tokens(documents[row].text)) < 0:
                    break
                shown.append(documents[row].text)
            yield "\n".join(shown)


def table(methods: dict[str, list[Answer]]) -> Iterator[str]:
    yield "| Method | All | Runs tuned on | Other runs | Mean tokens |"
    yield "|---|--:|--:|--:|--:|"
    for method, every in methods.items():
        parts = [[each for each in every if (each.run in TUNED_ON) == tuned] for tuned in (True, False)]
        shares = (
            f"{fmean(each.is_shown for each in part):.3f} of {len(part)}" if part else ""
            for part in (every, *parts)
        )
        yield f"| {method} | {' | '.join(shares)} | {fmean(each.tokens for each in every):,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.retrieval.handover", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with handover and the runs that it names")
    parser.add_argument("--embedder", metavar="NAME", help="as `Memory.open` takes it")
    options = parser.parse_args()
    methods: dict[str, list[Answer]] = defaultdict(list)
    for cut in cuts(options.data):
        with (
            tempfile.TemporaryDirectory() as folder,
            Memory.open(folder, embedder=options.embedder) as memory,
        ):
            log(cut, memory)
            if options.embedder:
                memory.index()
            for method, replies in {
                "BM25 chunks": chunks(cut),
                "`memory_search`": searches(cut, memory),
            }.items():
                for fact, reply in zip(cut.facts, replies, strict=True):
                    is_shown = fact.is_in(" ".join(reply.split()))
                    methods[method].append(Answer(cut.run, is_shown, estimate_tokens(reply)))
    if not methods:
        parser.error(f"{options.data} holds no handover questions")
    print(*table(methods), sep="\n")


if __name__ == "__main__":
    main()

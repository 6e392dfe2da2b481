"""Every method's answers to the questions about one history."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple
from uuid import uuid4

from benchmarks.retrieval.baselines import Baselines
from benchmarks.retrieval.corpus import DEPTH, Corpus, Loader, Question
from benchmarks.retrieval.models import CachedEmbedder, CachedReranker
from graphmem import Memory
from graphmem.search.signals import WEIGHTS

# The histories have no states, so the signals `state` and `evidence` are not measured.
_SIGNALS = [name for name in WEIGHTS if name not in ("state", "evidence", "reranker")]


class Answer(NamedTuple):
    method: str
    question: Question
    ids: list[str]


@dataclass(frozen=True)
class Setup:
    stores: dict[str, str]
    """By name. The reranker and the ablation run on the first."""
    embedder: CachedEmbedder | None
    reranker: CachedReranker | None
    ablation: bool


def answers(load: Loader, setup: Setup) -> Iterator[Answer]:
    namespace = f"retrieval-{uuid4().hex[:12]}"
    for index, (name, store) in enumerate(setup.stores.items()):
        with Memory.open(store, namespace=namespace) as memory:
            corpus = load(memory)
            if not index:
                yield from _baselines(corpus, setup.embedder)
            yield from _searches(f"graphmem, no embeddings, {name}", memory, corpus)
        with Memory.open(
            store, namespace=namespace, embedder=setup.embedder, reranker=setup.reranker
        ) as memory:
            if setup.embedder:
                memory.index()
                yield from _searches(f"graphmem, hybrid, {name}", memory, corpus, reranker=0)
            if setup.reranker and not index:
                yield from _searches(f"graphmem, with the reranker, {name}", memory, corpus)
            if setup.ablation and not index:
                for signal in _SIGNALS:
                    yield from _searches(f"without `{signal}`", memory, corpus, reranker=0, **{signal: 0})


def _searches(method: str, memory: Memory, corpus: Corpus, **weights: float) -> Iterator[Answer]:
    for question in corpus.questions:
        hits = memory.search(question.text, DEPTH, weights=weights)
        yield Answer(method, question, [hit.id for hit in hits])


def _baselines(corpus: Corpus, embedder: CachedEmbedder | None) -> Iterator[Answer]:
    with closing(Baselines(corpus.documents, embedder)) as plain:
        methods = {"BM25 with stemming": plain.bm25_of_all_words, "BM25, less stop words": plain.bm25}
        if embedder:
            methods |= {
                "Embeddings alone": plain.embeddings,
                "Reciprocal rank fusion of the two": plain.rank_fusion,
                "Sum of standardised scores": plain.score_sum,
                "That, with neighbours, session and speaker": plain.spread,
            }
        for method, scores in methods.items():
            for question in corpus.questions:
                yield Answer(method, question, plain.best(scores(question.text)))

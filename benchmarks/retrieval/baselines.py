"""Plain retrieval over the same texts, with no code of graphmem's."""

import re
import sqlite3
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchmarks.retrieval.corpus import DEPTH, Document
from benchmarks.retrieval.models import CachedEmbedder

Scores = NDArray[np.float64]

_RRF_K = 60
STOP_WORDS = re.compile(
    r"\b(a|about|an|and|are|as|at|be|by|can|did|do|does|for|from|had|has|have|he|her|his|how|i|in|is|it|me|my"
    r"|of|on|or|s|she|that|the|their|they|this|to|was|were|what|when|where|which|who|why|with|would|you)\b"
)


class Baselines:
    """Each method gives a score for every document."""

    def __init__(self, documents: Sequence[Document], embedder: CachedEmbedder | None) -> None:
        self._documents, self._embedder = documents, embedder
        _, self._sessions = np.unique([each.session for each in documents], return_inverse=True)
        self._index = sqlite3.connect(":memory:")
        self._index.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize=porter)")
        self._index.executemany(
            "INSERT INTO texts(rowid, text) VALUES (?, ?)", enumerate(each.text for each in documents)
        )

    def close(self) -> None:
        self._index.close()

    def best(self, scores: Scores) -> list[str]:
        order = np.argsort(-scores, kind="stable")
        return list(dict.fromkeys(self._documents[row].id for row in order if scores[row]))[:DEPTH]

    def bm25(self, query: str) -> Scores:
        return self.bm25_of_all_words(STOP_WORDS.sub(" ", query.lower()))

    def bm25_of_all_words(self, query: str) -> Scores:
        match = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", query) or [""])
        scores = np.zeros(len(self._documents))
        for row, score in self._index.execute("SELECT rowid, -rank FROM texts(?)", [match]):
            scores[row] = score
        return scores

    def embeddings(self, query: str) -> Scores:
        return self._vectors @ self._embedder.embed([query])[0]

    def rank_fusion(self, query: str) -> Scores:
        both = (self.bm25(query), self.embeddings(query))
        return sum(1 / (_RRF_K + 1 + np.argsort(np.argsort(-scores))) for scores in both)

    def score_sum(self, query: str) -> Scores:
        both = (self.bm25(query), self.embeddings(query))
        return sum((scores - scores.mean()) / (scores.std() or 1) for scores in both)

    def spread(self, query: str) -> Scores:
        """A turn gains half the score of its better neighbour and of its session's best, and if named."""
        own, sessions = self.score_sum(query), self._sessions
        adjacent = sessions[1:] == sessions[:-1]
        neighbour = np.maximum(np.r_[0, own[:-1] * adjacent], np.r_[own[1:] * adjacent, 0])
        best = np.zeros(sessions.max() + 1)
        np.maximum.at(best, sessions, own)
        named = np.array([bool(each.speaker and each.speaker in query) for each in self._documents])
        return own + neighbour / 2 + best[sessions] / 2 + 2 * named

    @cached_property
    def _vectors(self) -> NDArray[np.float32]:
        return self._embedder.embed([each.text for each in self._documents])

"""What is searched, what is asked, and how an answer is scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from graphmem import Memory

DEPTH = 10


@dataclass(frozen=True)
class Question:
    text: str
    kind: str
    evidence: Sequence[set[str]]
    """The pieces that are needed, each as the events that would serve equally well."""

    def recall(self, ids: Sequence[str]) -> float:
        return fmean(not piece.isdisjoint(ids[:DEPTH]) for piece in self.evidence)

    def reciprocal_rank(self, ids: Sequence[str]) -> float:
        wanted = set().union(*self.evidence)
        return next((1 / rank for rank, id in enumerate(ids[:DEPTH], 1) if id in wanted), 0)


@dataclass(frozen=True)
class Document:
    """An event, or a part of one, as the baselines see it."""

    id: str
    text: str
    session: str
    speaker: str | None = None


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    questions: list[Question]


Loader = Callable[[Memory], Corpus]
"""Writes one history to an empty memory."""

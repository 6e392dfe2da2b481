"""Search with a memory's models. When one of them fails, search goes on without it and says so."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest

from graphmem.log.view import View
from graphmem.model.errors import InputError, ModelError, StoreError
from graphmem.model.events import Event, EventFilter
from graphmem.model.states import StateFilter, StateNode
from graphmem.model.text import fingerprint
from graphmem.rules.redaction import Redactor
from graphmem.rules.terms import PASSAGE_LENGTH
from graphmem.search.indexing import BATCH, Indexer, IndexReport, embedded_text
from graphmem.search.models import SUGGESTED_EMBEDDER, Embedding, Reranking
from graphmem.search.query import Query
from graphmem.search.ranking import Hits, search
from graphmem.search.scope import Scope
from graphmem.stores.protocol import Scored
from graphmem.stores.vectors import Nearness, Vectors

_log = logging.getLogger("graphmem")


@dataclass(frozen=True, slots=True)
class Searcher:
    """One namespace's vectors and models. Whichever view is searched, it is `present` that is embedded."""

    present: View
    vectors: Vectors
    embedding: Embedding | None
    reranking: Reranking | None
    is_read_only: Callable[[], bool] = bool
    """Whether the caller is inside a batch, whose events may never be committed."""

    def load_models(self) -> None:
        for model in (self.embedding, self.reranking):
            if model:
                model.load()

    def backlog(self) -> int:
        return self.present.seq() - self.vectors.coverage().seq

    def index(self, *, rebuild: bool, progress: Callable[[int, int], None] | None) -> IndexReport:
        if self.embedding is None:
            model = self.vectors.coverage().model
            which = "this namespace is embedded with" if model else "a good first one is"
            raise InputError(
                f"indexing needs an embedder, given as embedder= or --embedder; "
                f"{which} {model or SUGGESTED_EMBEDDER}"
            )
        return Indexer(self.present, self.vectors, self.embedding).catch_up(
            rebuild=rebuild, progress=progress
        )

    def search(
        self,
        view: View,
        query: Query,
        limit: int,
        scope: Scope,
        weights: Mapping[str, float] | None = None,
        *,
        rank: Callable[..., Hits] = search,
    ) -> Hits:
        """`rank` takes the arguments of `ranking.search`."""
        notices: list[str] = []
        meaning, backlog = None, 0
        if self.embedding and query.text and limit:
            meaning, backlog = self._meaning(self.embedding, view, query, notices)
        elif not self.embedding and (model := self.vectors.coverage().model):
            notices.append(f"searched by keyword only; to use the embeddings, give the embedder {model}")
        rerank = (
            partial(_rerank, self.reranking, self.present.redactor(), notices) if self.reranking else None
        )
        hits = rank(view, query, limit, scope, meaning=meaning, rerank=rerank, weights=weights)
        hits.backlog, hits.notices = backlog, tuple(notices)
        return hits

    def _meaning(
        self, embedding: Embedding, view: View, query: Query, notices: list[str]
    ) -> tuple["_Meaning | None", int]:
        """How near the embedded texts are to the query, and how many steps in view are still not embedded."""
        indexer = Indexer(self.present, self.vectors, embedding)
        meaning, last = None, view.seq()
        try:
            coverage = indexer.coverage()
        except ModelError as error:
            _warn(notices, f"searched by keyword only: {error}")
            return None, max(0, last - self.vectors.coverage().seq)
        try:
            if 0 < last - coverage.seq <= BATCH and not self.is_read_only():
                coverage = indexer.advance(coverage, last)
        except (ModelError, StoreError) as error:
            _warn(notices, f"the newest events could not be embedded: {error}")
        try:
            if coverage.model:
                text = self.present.redactor().text(query.text)[:PASSAGE_LENGTH]
                meaning = _Meaning(view, self.vectors.near(indexer.of_query(coverage, text)))
        except ModelError as error:
            _warn(notices, f"searched by keyword only: {error}")
        if backlog := max(0, last - coverage.seq):
            notices.append(f"{backlog:,} of {last:,} events await embedding; run index() or `graphmem index`")
        return meaning, backlog


class _Meaning:
    """A store knows only the present form of each state, so those of the past are looked up by their text."""

    def __init__(self, view: View, nearness: Nearness) -> None:
        self._view, self._nearness = view, nearness

    def events(self, where: EventFilter, limit: int) -> list[Scored]:
        return self._nearness.events(where, limit)

    def states(self, where: StateFilter, limit: int) -> list[Scored]:
        if self._view.last is None:
            return self._nearness.states(where, limit)
        return nlargest(limit, self.of(self._view.states(where)).values(), key=lambda each: each.score)

    def of(self, nodes: Sequence[Event | StateNode]) -> dict[str, Scored]:
        seqs = [node.seq for node in nodes if isinstance(node, Event)]
        keys = {node.id: fingerprint(embedded_text(node)) for node in nodes if isinstance(node, StateNode)}
        found = {each.id: each for each in reversed(self._nearness.passages(seqs))} if seqs else {}
        cosines = self._nearness.texts([*keys.values()]) if keys else {}
        return found | {id: Scored(id, cosines[key]) for id, key in keys.items() if key in cosines}


def _rerank(
    reranking: Reranking, redactor: Redactor, notices: list[str], query: str, texts: Sequence[str]
) -> list[float]:
    try:
        return reranking.scores(redactor.text(query), [*map(redactor.text, texts)])
    except ModelError as error:
        _warn(notices, f"the hits are not reranked: {error}")
        return [0] * len(texts)


def _warn(notices: list[str], message: str) -> None:
    notices.append(message)
    _log.warning(message)

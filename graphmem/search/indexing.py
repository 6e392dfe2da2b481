"""Embedding the log. Writes never wait for a model: this follows behind them, a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from graphmem.log.deltas import load_deltas
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import state_text
from graphmem.model.states import StateNode
from graphmem.model.text import Payload, as_text, fingerprint
from graphmem.rules.recall import without_recalled
from graphmem.rules.terms import PASSAGE_LENGTH, passages
from graphmem.search.models import Embedding
from graphmem.stores.vectors import Coverage, Embedded, Vector, Vectors

BATCH = 256
"""The most events in a batch, and the number of texts at which it takes no more events."""
# Of a long output, the beginning says what it is and the end says how it went.
_HEAD = 24 * PASSAGE_LENGTH
_TAIL = 8 * PASSAGE_LENGTH
# Halving ends here, in case a prefix or a speaker's name fills the window by itself.
_SHORTEST = 32
_PROBES = 3
# Two runtimes differ by rounding. Another prefix, or quantised weights, differ by more than this.
_AGREEMENT = 0.999


@dataclass(frozen=True, slots=True)
class IndexReport:
    """What one call of `Memory.index` did."""

    model: str
    events: int
    """How many steps of the log it covered."""
    texts: int
    """How many texts it gave to the embedder."""


def embedded_text(state: StateNode) -> str:
    return state_text(state)[:PASSAGE_LENGTH]


def embedded_passages(
    event: Event, payload: Payload, fits: Callable[[str], bool]
) -> Iterator[tuple[int, int, str]]:
    """The spans of a payload that are embedded, each with the text that stands for it."""
    speaker = f"{event.name}: " if event.kind == "message" and event.name else ""
    payload, size = without_recalled(payload), len(payload)

    def fitted(start: int, end: int) -> Iterator[tuple[int, int, str]]:
        text = speaker + as_text(payload[start:end])
        if end - start <= _SHORTEST or fits(text):
            yield start, end, text
        else:
            middle = start + _middle(payload[start:end])
            yield from fitted(start, middle)
            yield from fitted(middle, end)

    for first, last in [(0, size)] if size <= _HEAD + _TAIL else [(0, _HEAD), (size - _TAIL, size)]:
        found = [*passages(payload[first:last])]
        if not found:
            return
        for start, end, _ in found:
            yield from fitted(first + start, first + end)


def _middle(passage: Payload) -> int:
    """Where to halve a passage: after a line, a sentence or a word, if one ends near its middle."""
    text = passage if isinstance(passage, str) else passage.decode("latin-1")
    half, reach = len(text) // 2, len(text) // 8
    breaks = (text.find(mark, half - reach, half + reach) for mark in ("\n", ". ", " ", ","))
    return next((position + 1 for position in breaks if position >= 0), half)


class Indexer:
    """Any number of them can work on a namespace at once: a batch that another stored first is dropped."""

    def __init__(self, view: View, vectors: Vectors, embedding: Embedding) -> None:
        self._view, self._vectors, self._embedding = view, vectors, embedding
        self._texts = 0

    def catch_up(self, *, rebuild: bool, progress: Callable[[int, int], None] | None) -> IndexReport:
        if rebuild:
            # The old vectors are not given up for a model that does not work.
            self._embedding.of_query("graphmem")
            self._vectors.clear()
        coverage = self.coverage()
        first, last = coverage.seq, max(coverage.seq, self._view.seq())
        while coverage.seq < last:
            coverage = self.advance(coverage, last)
            if progress:
                progress(max(0, min(coverage.seq, last) - first), last - first)
        self._vectors.update_index()
        return IndexReport(self._embedding.name, last - first, self._texts)

    def coverage(self) -> Coverage:
        coverage = self._vectors.coverage()
        if coverage.model is not None and not self._embedding.is_named(coverage.model):
            if not self._embedding.is_local:
                raise self._mismatch(coverage.model, self._embedding.name)
            self._agreeing(coverage)
        return coverage

    def of_query(self, coverage: Coverage, text: str) -> Vector:
        vector = self._agreeing(coverage).of_query(text)
        self._check_dimensions(coverage, len(vector))
        return vector

    def _agreeing(self, coverage: Coverage) -> Embedding:
        """The embedder, once it has given the stored vectors for some stored texts. A name proves little."""
        given = self._embedding
        if coverage.model is None or not given.is_local:
            return given
        key = (self._view.namespace, coverage.model, coverage.epoch)
        if key not in given.agreeing:
            found = next((each for each in given.variants() if self._agrees(coverage, each)), None)
            if found is None:
                raise self._mismatch(
                    coverage.model, f"{given.name} as it is now set up, whose vectors differ"
                )
            given.agreeing[key] = found
        return given.agreeing[key]

    def _agrees(self, coverage: Coverage, embedding: Embedding) -> bool:
        probes = self._probes(coverage, embedding)
        if not probes:
            return embedding.is_named(coverage.model or "")
        vectors = embedding.of_texts([*probes.values()])
        self._check_dimensions(coverage, vectors.shape[1])
        cosines = (
            self._vectors.near(vector).texts([key]).get(key, 0)
            for key, vector in zip(probes, vectors, strict=True)
        )
        return median(cosines) >= _AGREEMENT

    def _probes(self, coverage: Coverage, embedding: Embedding) -> dict[str, str]:
        """Some texts that have vectors, by key. Short ones are quick, and show a prefix most."""
        reached, redactor = Coverage(), self._view.redactor()
        while reached.seq < coverage.seq:
            # The first release did not halve passages.
            for fits in (lambda _text: True, embedding.fits):
                batch, texts = self._read(reached, coverage.seq, fits, enough=4 * _PROBES)
                if known := sorted(self._vectors.known([*texts]), key=lambda key: (len(texts[key]), key)):
                    return {key: redactor.text(texts[key]) for key in known[:_PROBES]}
            reached = batch.coverage
        return {}

    def _check_dimensions(self, coverage: Coverage, dimensions: int) -> None:
        if coverage.dimensions not in (0, dimensions):
            raise self._mismatch(
                f"{coverage.model} ({coverage.dimensions} dimensions)",
                f"{self._embedding.name} ({dimensions} dimensions)",
            )

    def advance(self, before: Coverage, last: int) -> Coverage:
        """Embed one batch of the steps up to `last`."""
        embedding = self._agreeing(before)
        batch, texts = self._read(before, last, embedding.fits, enough=BATCH)
        known = self._vectors.known([*texts])
        new = [key for key in texts if key not in known]
        # For events from before redaction was turned on.
        redactor = self._view.redactor()
        for start in range(0, len(new), BATCH):
            keys = new[start : start + BATCH]
            vectors = embedding.of_texts([redactor.text(texts[key]) for key in keys])
            self._check_dimensions(batch.coverage, vectors.shape[1])
            batch.coverage = batch.coverage._replace(
                model=before.model or self._embedding.name, dimensions=vectors.shape[1]
            )
            batch.vectors.update(zip(keys, vectors, strict=True))
            self._texts += len(keys)
        return batch.coverage if self._vectors.add(before, batch) else self.coverage()

    def _read(
        self, before: Coverage, last: int, fits: Callable[[str], bool], *, enough: int
    ) -> tuple[Embedded, dict[str, str]]:
        """The next batch, as yet without vectors, and its texts by key."""
        view, batch = self._view, Embedded(before)
        texts: dict[str, str] = {}

        def keyed(text: str) -> str:
            texts[key := fingerprint(text)] = text
            return key

        events = view.select(EventFilter(first=before.seq + 1, last=last), BATCH)
        reached = events[-1].seq if len(events) == BATCH else last
        deltas = []
        wanted = (e for e in events if e.is_content or (e.kind == "state_delta" and not e.forgotten))
        for event, payload in view.payloads(wanted):
            if event.is_content:
                spans = embedded_passages(event, payload, fits)
                batch.passages += ((event.seq, start, end, keyed(text)) for start, end, text in spans)
            else:
                deltas.append(payload)
            if len(texts) >= enough:
                reached = event.seq
                break
        for delta in load_deltas(deltas, view):
            batch.states |= dict.fromkeys([*(each.id for each in (*delta.add, *delta.update)), *delta.remove])
        batch.states |= {id: keyed(embedded_text(s)) for id, s in view.states_by_id(batch.states).items()}
        batch.coverage = before._replace(seq=reached)
        return batch, texts

    def _mismatch(self, stored: str, given: str) -> InputError:
        return InputError(
            f"namespace {self._view.namespace!r} is embedded with {stored}, not {given}; use that embedder, "
            "or embed it again with index(rebuild=True) or `graphmem index --rebuild`"
        )

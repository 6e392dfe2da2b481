"""The one way of finding that a part is already in the log, whichever route brought it there.

A history is matched against its session from left to right. A part takes the event that has its key, or else
the next one that says the same, and no event is taken twice. What finds none is new. So a history may have
been trimmed, edited or folded since, and words that are said twice are logged twice.

The routes differ only in which events they may take: see `routes`.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from graphmem.ingest.index import Known, Label, SessionIndex
from graphmem.ingest.pairing import Item
from graphmem.messages.model import Part

_MOST_TRIED = 64
_UNMISTAKABLE_CHARS = 80


@dataclass(slots=True)
class Cursor:
    """How far the matching has come."""

    seq: int = 0
    """The last event that was matched in order."""
    floor: int = 0
    """The history begins after this event, or has a digest in place of those up to it."""


class Matcher:
    def __init__(self, index: SessionIndex) -> None:
        self.index, self.cursor = index, Cursor()
        self.taken: set[int] = set()

    def match(self, item: Item) -> None:
        """Give the item the `seq` and key of its event, if it has one."""
        if known := self.index.by_key.get(item.key) or self._find(item):
            item.seq, item.key = known.seq, known.key
            self.taken.add(known.seq)

    def _may_take(self, known: Known, item: Item) -> bool:
        raise NotImplementedError

    def _find(self, item: Item) -> Known | None:
        if not self.index.seqs:
            return None
        labels = [*self._labels(item.part)]
        known = self._result_of_its_call(item, labels) or self._by_words(item, labels)
        return known and self._pass(known)

    def _pass(self, known: Known) -> Known:
        if known.is_in_order:
            self.cursor.seq = max(self.cursor.seq, known.seq)
        return known

    def _labels(self, part: Part) -> Iterator[Label]:
        yield from self.index.labels(part)
        if part.kind == "tool_call" and part.call_id:
            yield "", part.call_id

    def _result_of_its_call(self, item: Item, labels: list[Label]) -> Known | None:
        """Parallel calls end in any order, and a hook does not get the text that the model saw."""
        for seq in self.index.results.get(item.call.seq, ()) if item.call else ():
            known = self.index.by_seq[seq]
            if seq not in self.taken and (self._is_hooked(known) or self._says(seq, labels)):
                return known
        return None

    def _by_words(self, item: Item, labels: list[Label]) -> Known | None:
        index, cursor = self.index, self.cursor
        # The first release logged an early result where it stood.
        start = cursor.floor if item.is_early else cursor.seq
        in_order = self._first(item, labels, index.in_order, start)
        unordered = self._first(item, labels, index.unordered, cursor.floor)
        if not (in_order and unordered):
            return in_order or unordered
        # The history may still come to the steps that lie between.
        skips = bisect_right(index.steps, in_order.seq - 1) > bisect_right(index.steps, cursor.seq)
        return unordered if skips or (unordered.call_id and not in_order.call_id) else in_order

    def _first(
        self, item: Item, labels: list[Label], filed: dict[Label, list[int]], after: int
    ) -> Known | None:
        found: list[Known] = []
        for words, id in labels:
            seqs = filed.get((words, id), ())
            later = (seqs[at] for at in range(bisect_right(seqs, after), len(seqs)))
            free = (self.index.by_seq[seq] for seq in later if seq not in self.taken)
            fitting = (
                known
                for known in islice(free, _MOST_TRIED)
                if (words or self._is_hooked(known)) and _agree(known, item) and self._may_take(known, item)
            )
            found += islice(fitting, 1)
        return min(found, key=lambda known: known.seq, default=None)

    def _says(self, seq: int, labels: list[Label]) -> bool:
        filed = self.index.in_order if self.index.by_seq[seq].is_in_order else self.index.unordered
        alike = (filed.get(label, ()) for label in labels)
        return any(seqs and seqs[bisect_right(seqs, seq) - 1] == seq for seqs in alike)

    def _is_hooked(self, known: Known) -> bool:
        """Whether either account is a hook's, so that an id must do where the words differ."""
        return known.hooked


def is_unmistakable(part: Part) -> bool:
    """Whether another conversation is unlikely to say this too, as it may well say "yes"."""
    if part.kind == "tool_call":
        return bool(part.call_id)
    return part.role not in ("system", "developer") and len(part.payload) >= _UNMISTAKABLE_CHARS


def _agree(known: Known, item: Item) -> bool:
    """Whether nothing that both accounts know tells them apart."""
    part = item.part
    if part.kind == "tool_result" and item.call and known.call:
        return known.call_id == (part.call_id or "") and (bool(known.call_id) or not item.call.seq)
    return not (part.kind == "message" and part.name and known.name and part.name != known.name)

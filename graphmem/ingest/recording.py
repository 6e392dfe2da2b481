"""Logging what is new in a message list, once.

A list is matched against its session's log from left to right: each item takes the first equal event after
the one before it took. What finds none is new. So it does not matter who logged the earlier part, and a list
may have been trimmed, edited or folded since.
"""

from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.messages.markers import handles_in
from graphmem.messages.model import Part
from graphmem.model.events import HISTORY_KINDS, Draft, Event, EventFilter
from graphmem.model.text import encode, fingerprint
from graphmem.rules.redaction import Redactor
from graphmem.rules.tombstones import MARK, mark_of
from graphmem.stores.blobs import digest_of

_Content = tuple[str, str, str, str]
"""An item's kind, its speaker or tool, the hash of its payload, and its call's id."""


class _Logged(NamedTuple):
    key: str
    kind: str
    call_id: str
    inserted: bool
    """It came in ahead of messages that were already logged, so the log does not give its place."""


@dataclass(slots=True)
class Place:
    """How far the matching of a list has come."""

    seq: int = 0
    """The last event that was matched in order."""
    folded: int = 0
    """The list has a digest in place of the events up to this one."""


@dataclass(slots=True)
class Match:
    """An item of the list, and its event."""

    item: Part
    call: "Match | None" = None
    seq: int = 0
    """0 while it is not logged."""
    key: str = field(default="", repr=False)


class Recorder:
    """Knows one session's log by content."""

    def __init__(self, log: Log, session: str, *, isolated: bool, parent: str | None) -> None:
        self._log, self._session, self._isolated, self._parent = log, session, isolated, parent
        self._read_to = 0
        self._redactor = Redactor(on=False)
        self._logged: dict[int, _Logged] = {}
        self._in_order: dict[_Content, list[int]] = defaultdict(list)
        self._inserted: dict[_Content, list[int]] = defaultdict(list)
        self._forgotten: dict[str, int] = {}
        self._marked: dict[str, list[int]] = defaultdict(list)
        self.seqs: list[int] = []
        self.asked: list[int] = []
        """The events that are the user's own words, or instructions."""

    def catch_up(self, view: View, head: int) -> None:
        where = EventFilter(session=self._session, kinds=HISTORY_KINDS, first=self._read_to + 1, last=head)
        for event in view.events(where) if head > self._read_to else ():
            self._know(event)
        self._read_to, self._redactor = head, view.redactor()

    def has(self, seq: int) -> bool:
        return seq in self._logged

    def match(self, entry: Match, place: Place, taken: set[int]) -> None:
        """Give the entry its event, if it has one. `taken` has the inserted events that are in use."""
        for seq in self._candidates(entry.item, place):
            logged = self._logged[seq]
            if seq > place.folded and seq not in taken if logged.inserted else seq > place.seq:
                entry.seq, entry.key = seq, logged.key
                if logged.inserted:
                    taken.add(seq)
                else:
                    place.seq = seq
                return

    def record(self, entries: Sequence[Match], taken: set[int]) -> None:
        """Log those of the entries that have no event, in one transaction."""
        last = max((at for at, each in enumerate(entries) if self.is_in_order(each.seq)), default=-1)
        repeats: Counter[_Content] = Counter()
        new, drafts = [], []
        for at, entry in enumerate(entries):
            if not entry.seq:
                content = self._as_logged(entry.item)
                known = len(self._in_order.get(content, ())) + len(self._inserted.get(content, ()))
                entry.key = self._key(content, known + repeats[content])
                repeats[content] += 1
                new.append(entry)
                drafts.append(self._draft(entry, inserted=at < last))
        for entry, (event, _) in zip(new, self._log.append(drafts), strict=True):
            entry.seq = event.seq
            self._know(event, self._as_logged(entry.item))
            if self._logged[event.seq].inserted:
                taken.add(event.seq)

    def is_in_order(self, seq: int) -> bool:
        return seq in self._logged and not self._logged[seq].inserted

    def _candidates(self, item: Part, place: Place) -> Iterator[int]:
        # It may have been logged before redaction was turned on.
        contents = dict.fromkeys((_content(item), *([self._as_logged(item)] if self._redactor else [])))
        for content in contents:
            self._place_forgotten(content)
        # An event that was logged by other means has no call id.
        for each in dict.fromkeys((*contents, *((*content[:3], "") for content in contents))):
            yield from self._inserted.get(each, ())
            seqs = self._in_order.get(each, [])
            yield from seqs[(at := bisect_right(seqs, place.seq)) : at + 1]
        if self._marked:
            # A forgotten event that was logged by other means has a key that says nothing of its text.
            for payload in (item.payload, self._redactor.payload(item.payload)):
                yield from self._marked.get(mark_of(self._session, item.kind, item.role, payload), ())
        for seq in handles_in(item):
            logged = self._logged.get(seq)
            if logged and logged.kind in (item.kind, "message") and logged.call_id in (item.call_id, ""):
                yield seq

    def _as_logged(self, item: Part) -> _Content:
        return _content(
            replace(item, payload=self._redactor.payload(item.payload)) if self._redactor else item
        )

    def _place_forgotten(self, content: _Content) -> None:
        """A tombstone has only its key. Finding it keeps the text from being logged again."""
        seqs = self._in_order[content] if self._forgotten else []
        for number in count():
            if seq := self._forgotten.pop(self._key(content, number), None) if self._forgotten else None:
                insort(seqs, seq)
            elif number >= len(seqs):
                return

    def _know(self, event: Event, content: _Content | None = None) -> None:
        if event.seq in self._logged:
            return
        call_id, inserted = str(event.fields.get("call_id", "")), event.fields.get("inserted") is True
        self._logged[event.seq] = _Logged(event.key, event.kind, call_id, inserted)
        insort(self.seqs, event.seq)
        if event.forgotten and content is None:
            self._forgotten[event.key] = event.seq
            self._marked[str(event.fields.get(MARK))].append(event.seq)
            return
        content = content or (event.kind, _who(event), event.sha256, call_id)
        insort((self._inserted if inserted else self._in_order)[content], event.seq)
        if is_asked(event):
            insort(self.asked, event.seq)

    def _key(self, content: _Content, number: int) -> str:
        """Two processes that are handed the same list give its messages the same keys."""
        return fingerprint(self._session, *content, str(number))

    def _draft(self, entry: Match, *, inserted: bool) -> Draft:
        item, call = entry.item, entry.call
        fields = item.fields | ({"call_id": item.call_id} if item.call_id else {})
        # A result that was edited, as by masking it, is not what the tool said, and must supersede nothing.
        answers = call and not (inserted and call.seq)
        return Draft(
            session=self._session,
            kind=item.kind,
            payload=item.payload,
            key=entry.key,
            role=item.role,
            name=item.name,
            tool=call.item.tool if call else item.tool,
            call=call.key if call and answers else None,
            error=item.error,
            at=item.at,
            fields=fields | {"inserted": True} if inserted else fields,
            injected=item.injected,
            isolated=self._isolated,
            parent=self._parent,
        )


def is_asked(said: Event | Part) -> bool:
    return said.kind == "message" and said.role in ("user", "system", "developer") and not said.injected


def _content(item: Part) -> _Content:
    return item.kind, _who(item), digest_of(encode(item.payload)), item.call_id or ""


def _who(said: Event | Part) -> str:
    if said.kind == "message":
        return f"{said.role} {said.name or ''}"
    return said.tool or "" if said.kind == "tool_call" else ""

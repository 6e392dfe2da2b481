"""A session's logged history, looked up by what was said."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from graphmem.ingest.recording import is_asked
from graphmem.log.view import View, parse_arguments
from graphmem.messages.model import Part
from graphmem.model.events import HISTORY_KINDS, Event, EventFilter
from graphmem.model.ids import seq_of
from graphmem.model.text import Payload, encode, fingerprint, to_json
from graphmem.rules.redaction import Redactor
from graphmem.rules.tombstones import MARK, mark_of
from graphmem.stores.blobs import digest_of

HOOK_FIELD = "hook"
"""True in the fields of every event that a hook recorded."""
INSERTED_FIELD = "inserted"
"""True in the fields of an event that came in ahead of messages that were already logged."""
CALL_ID_FIELD = "call_id"

Label = tuple[str, str]
"""What an event is filed under: its words and its call's id, of which either may be blank."""

_Content = tuple[str, str, str, str]
"""A kind, a speaker or tool, the hash of a payload, and a call's id."""


@dataclass(slots=True)
class Known:
    """What matching needs of an event."""

    seq: int
    key: str
    kind: str
    name: str | None
    call: int
    call_id: str
    content: _Content | None
    """None once it is forgotten."""
    hooked: bool
    inserted: bool

    @property
    def is_in_order(self) -> bool:
        """Whether its place in the log is its place in the history. Hooks miss some events."""
        return not (self.hooked or self.inserted)


class SessionIndex:
    def __init__(self, session: str) -> None:
        self.session = session
        self.by_seq: dict[int, Known] = {}
        self.by_key: dict[str, Known] = {}
        self.in_order: dict[Label, list[int]] = defaultdict(list)
        self.unordered: dict[Label, list[int]] = defaultdict(list)
        self.results: dict[int, list[int]] = defaultdict(list)
        """Those of each call."""
        self.seqs: list[int] = []
        self.asked: list[int] = []
        """The events that are the user's own words, or instructions."""
        self.steps: list[int] = []
        """The prompts, replies and calls that are in order. Every whole account has these."""
        self._redactor = Redactor(on=False)
        self._has_tombstones = False
        self._read_to = 0
        self._numbers: dict[_Content, int] = {}
        self._list_keys: dict[_Content, set[str]] = {}

    def catch_up(self, view: View, head: int) -> None:
        self._redactor = view.redactor()
        if head > self._read_to:
            where = EventFilter(session=self.session, kinds=HISTORY_KINDS, first=self._read_to + 1, last=head)
            for page in view.pages(where):
                self.read(view, page)
        self._read_to = head

    def read(self, view: View, events: Sequence[Event]) -> None:
        new = [event for event in events if event.seq not in self.by_seq]
        worded = (event for event in new if event.kind == "message" or _is_abridged_call(event))
        words = {event.seq: self._words(event, payload) for event, payload in view.payloads(worded)}
        for event in new:
            self._file(event, words.get(event.seq))

    def add(self, event: Event, part: Part) -> None:
        """An event that was just logged for this part."""
        if event.seq not in self.by_seq:
            self._file(event, self._words(part, self._redactor.payload(part.payload)))

    def labels(self, part: Part) -> Iterator[Label]:
        """Where the part's event may be filed, the likeliest first."""
        for payload in self._spellings(part):
            words = self._words(part, payload)
            if part.call_id and part.kind != "message":
                yield words, part.call_id
            yield words, ""
            if self._has_tombstones and part.kind != "message":
                spellings = (payload, _arguments(payload)) if part.kind == "tool_call" else (payload,)
                yield from ((mark_of(self.session, part.kind, part.role, each), "") for each in spellings)
            if self._has_tombstones:
                yield self._list_key(_content(part, payload), 0), ""

    def new_key(self, part: Part) -> str:
        """For a part of a live list. Two processes that are handed the same list choose the same keys."""
        content = _content(part, self._redactor.payload(part.payload))
        for number in count(self._numbers.get(content, 0)):
            if (key := self._list_key(content, number)) not in self.by_key:
                break
        self._numbers[content] = number + 1
        return key

    def is_from_a_list(self, known: Known, part: Part) -> bool:
        """Whether an event that says the same as the part has a key that `new_key` gives."""
        contents = (
            [known.content] if known.content else [_content(part, each) for each in self._spellings(part)]
        )
        return any(known.key in self._keys_of(content, part) for content in contents)

    def _spellings(self, part: Part) -> dict[Payload, None]:
        """It may have been logged before redaction was turned on, or by the first release's rules."""
        redactor, payload = self._redactor, part.payload
        return dict.fromkeys((payload, redactor.payload(payload), redactor.first_payload(payload)))

    def _keys_of(self, content: _Content, part: Part) -> set[str]:
        if content not in self._list_keys:
            alike = (filed.get(each, ()) for each in {*self.labels(part)} for filed in self._files())
            self._list_keys[content] = {self._list_key(content, n) for n in range(sum(map(len, alike)) + 1)}
        return self._list_keys[content]

    def _files(self) -> tuple[dict[Label, list[int]], ...]:
        return self.in_order, self.unordered

    def _list_key(self, content: _Content, number: int) -> str:
        return fingerprint(self.session, *content, str(number))

    def _words(self, said: Event | Part, payload: Payload) -> str:
        """The same however a route spells it: hooks trim messages, and frameworks rewrite JSON."""
        if said.kind == "message":
            return mark_of(self.session, said.kind, said.role, payload)
        if said.kind == "tool_call":
            return fingerprint(said.tool or "", _arguments(payload))
        return said.kind + digest_of(encode(payload))

    def _file(self, event: Event, words: str | None) -> None:
        fields, call_id = event.fields, str(event.fields.get(CALL_ID_FIELD, ""))
        known = self.by_seq[event.seq] = self.by_key[event.key] = Known(
            seq=event.seq,
            key=event.key,
            kind=event.kind,
            name=event.name,
            call=seq_of(event.call) if event.call else 0,
            call_id=call_id,
            content=None if event.forgotten else (event.kind, _who(event), event.sha256, call_id),
            hooked=fields.get(HOOK_FIELD) is True,
            inserted=fields.get(INSERTED_FIELD) is True,
        )
        if event.forgotten:
            # A payload that was damaged has left no mark.
            words, self._has_tombstones = str(fields.get(MARK, event.key)), True
        elif words is None and event.kind == "tool_call":
            text = event.arguments if isinstance(event.arguments, str) else to_json(event.arguments)
            words = fingerprint(event.tool or "", text)
        filed = self.in_order if known.is_in_order else self.unordered
        label = words or event.kind + event.sha256, "" if event.kind == "message" else call_id
        insort(filed[label], event.seq)
        insort(self.seqs, event.seq)
        if call_id and event.kind == "tool_call":
            insort(filed["", call_id], event.seq)
        if known.call:
            insort(self.results[known.call], event.seq)
        if is_asked(event) and not event.forgotten:
            insort(self.asked, event.seq)
        if known.is_in_order and _is_step(event):
            insort(self.steps, event.seq)


def _is_step(event: Event) -> bool:
    is_spoken = event.kind == "message" and event.role in ("user", "assistant") and not event.injected
    return is_spoken or event.kind == "tool_call"


def _is_abridged_call(event: Event) -> bool:
    return event.kind == "tool_call" and event.abridged


def _arguments(payload: Payload) -> str:
    arguments = parse_arguments(payload)
    return arguments if isinstance(arguments, str) else to_json(arguments)


def _content(part: Part, payload: Payload) -> _Content:
    return part.kind, _who(part), digest_of(encode(payload)), part.call_id or ""


def _who(said: Event | Part) -> str:
    if said.kind == "message":
        return f"{said.role} {said.name or ''}"
    return said.tool or "" if said.kind == "tool_call" else ""

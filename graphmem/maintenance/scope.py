"""Which events a forget takes: those asked for, and those that hold their text again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from graphmem.log.selection import Time
from graphmem.log.view import PAGE, View
from graphmem.maintenance.damage import tried_payloads
from graphmem.maintenance.lineage import Life, Lineage
from graphmem.maintenance.replica import ALL
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Event, EventFilter, Request
from graphmem.model.ids import event_id, seq_of
from graphmem.model.states import StateNode
from graphmem.model.text import Payload, as_text, fingerprint, to_time
from graphmem.rules import recall
from graphmem.rules.disk_reads import events_judged, is_disk_read

ONE_WAY = "say what to forget in one way: by ids, by a session or a time, or everything"
_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\[nrt]")


@dataclass(frozen=True, slots=True)
class Wanted:
    """What the caller named. `session` and `before` narrow each other."""

    ids: Sequence[str] = ()
    session: str | None = None
    before: datetime | None = None
    everything: bool = False

    def __bool__(self) -> bool:
        return bool(self.ids or self.session is not None or self.before or self.everything)

    @property
    def fingerprint(self) -> str:
        return fingerprint(repr((sorted(self.ids), self.session, self.before, self.everything)))

    @classmethod
    def of(
        cls, ids: Sequence[str], session: str | None, before: Time | None, *, everything: bool
    ) -> "Wanted":
        if not all(isinstance(id, str) for id in ids):
            raise InputError('give each id as text, as in forget("e3", "e4")')
        if bool(ids) + (session is not None or before is not None) + bool(everything) > 1:
            raise InputError(ONE_WAY)
        return cls(ids, session, None if before is None else to_time(before), everything)


class Scope:
    def __init__(self, view: View, wanted: Wanted, left: Sequence[int] = ()) -> None:
        """`left` is what an interrupted forget had yet to erase."""
        self.seqs: set[int] = set()
        self.copies: set[int] = set()
        """Those of `seqs` that were taken for recalling the others."""
        self.deltas: set[int] = set()
        self.states: set[str] = set()
        """Those that go with `deltas`."""
        self._names: set[str] = set()
        self._resources: set[str] = set()
        self._state_names: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._lineage = Lineage()
        self._lives: set[Life] = set()
        for page in _named(view, wanted):
            self._take(view, page)
        for start in range(0, len(left), PAGE):
            self._take(view, view.events_by_id(map(event_id, left[start : start + PAGE])).values())
        self._read_to = min(self.seqs, default=view.seq())

    def follow(self, view: View) -> None:
        """Read the log on from where the last call stopped, since a copy is newer than what it copies."""
        for page in view.pages(EventFilter(first=self._read_to + 1)) if self.seqs else ():
            others = [event for event in page if event.seq not in self.seqs and _may_go(event)]
            for event, payload in tried_payloads(view, others):
                if event.seq in self.seqs or isinstance(payload, Exception):
                    continue
                if event.kind == "state_delta":
                    if event.seq > self._lineage.read_to:
                        self._take_states(view, self._lineage.read_on(view))
                elif event.call and seq_of(event.call) in self.seqs:
                    self._take(view, [event])
                elif self._recalls(event, payload):
                    calls = view.events_by_id([event.call] if event.call else []).values()
                    self.copies |= self._take(view, [event, *(call for call in calls if call.recalled)])
            self._read_to = page[-1].seq

    def _take(self, view: View, events: Iterable[Event]) -> set[int]:
        new = [event for event in events if event.seq not in self.seqs and _may_go(event)]
        # A result carries its call's arguments, and often repeats them.
        calls = [event.id for event in new if event.kind == "tool_call"]
        results = view.events_by_id(edge.source for edge in view.edges(calls, ["RESULT_OF"], "in", ALL))
        new += filter(_may_go, results.values())
        self.seqs.update(event.seq for event in new)
        self._names.update(event.id for event in new)
        self._names.update(event.request for event in new if event.request and event.is_content)
        self._resources.update(key for e in new if e.is_content for key in (*e.reads, *e.changes))
        cited = view.edges([event.id for event in new], ["CITES"], "in", ALL)
        self._name_states(edge.source for edge in cited)
        if new and not self._lineage.read_to:
            self._lineage.read_on(view)
        self.deltas.update(event.seq for event in new if event.kind == "state_delta")
        self._take_states(view, self._lineage.spread(event.id for event in new))
        return {event.seq for event in new}

    def _take_states(self, view: View, deltas: set[str]) -> None:
        self.seqs.update(map(seq_of, deltas))
        self.deltas.update(map(seq_of, deltas))
        lives = self._lineage.lives - self._lives
        self._lives |= lives
        stored = view.states_by_id(life.id for life in lives)
        self.states.update(id for id, state in stored.items() if Life(id, state.request) in lives)
        self._name_states(life.id for life in lives)

    def _name_states(self, ids: Iterable[str]) -> None:
        for words in filter(None, (frozenset(_WORD.findall(id)) for id in ids)):
            self._state_names[max(words, key=len)].add(words)

    def _recalls(self, event: Event, payload: Payload) -> bool:
        """The memory shows nothing without its id, except in what a model's own code or query prints."""
        if is_disk_read(event):
            # No search would find this copy of the file, so it goes with what read or changed it.
            return bool(
                self._resources.intersection(event.reads[:1]) or self._names & {*events_judged(event)}
            )
        spans = recall.recalled_spans(payload)
        if not spans and not event.recalled:
            return False
        if event.kind == "tool_result" and (event.tool or "").endswith(("memory_python", "memory_cypher")):
            return True
        parts = [payload] if event.recalled else [payload[start:end] for start, end in spans]
        words = {word for part in parts for word in _WORD.findall(_ESCAPE.sub(" ", as_text(part)))}
        # An adapter's notes speak of no state, though one of their words may be a state's id.
        of_states = words if spans or event.kind != "message" else set()
        return not words.isdisjoint(self._names) or any(
            name <= words for word in of_states for name in self._state_names.get(word, ())
        )


def _may_go(event: Event) -> bool:
    return event.kind != "setting" and not event.forgotten


def _named(view: View, wanted: Wanted) -> Iterator[list[Event]]:
    found = view.nodes(wanted.ids)
    events = []
    for node in (found.get(id) or view.get(id) for id in wanted.ids):
        if isinstance(node, Request):
            yield from view.pages(EventFilter(session=node.session, first=node.seq, last=node.last_seq))
        elif isinstance(node, StateNode):
            events.append(view.event(node.step))
        elif isinstance(node, Event) and node.kind != "setting":
            events.append(node)
        else:
            raise InputError(f"{node.id} cannot be forgotten; name an event, a request or a state")
    yield events
    until = wanted.before and wanted.before - timedelta(microseconds=1)
    if wanted.session is not None:
        for session in _family(view, wanted.session):
            yield from view.pages(EventFilter(session=session, until=until))
    elif until or wanted.everything:
        yield from view.pages(EventFilter(until=until))


def _family(view: View, session: str) -> list[str]:
    """A session, those that its calls started at any depth, and the notes that adapters keep beside each."""
    sessions = view.sessions()
    if all(each.id != session for each in sessions):
        raise NotFoundError(
            f"namespace {view.namespace!r} has no session {session!r}; see `graphmem sessions`"
        )
    parents = view.events_by_id(each.parent for each in sessions if each.parent)
    below: dict[str, list[str]] = defaultdict(list)
    for each in sessions:
        if each.parent:
            below[parents[each.parent].session].append(each.id)
        elif each.isolated and each.request is None and ":" in each.id:
            first = view.reader.events(EventFilter(session=each.id), 1)
            below[each.id.rpartition(":")[0]] += [each.id for event in first if event.recalled]
    family = [session]
    for id in family:
        family += below.pop(id, ())
    return family

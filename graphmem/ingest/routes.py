"""Which events each route may take for its own: a live list, a file and a hook."""

from collections.abc import Iterator
from dataclasses import replace

from graphmem.ingest.duplicates import Cursor, Matcher, is_unmistakable
from graphmem.ingest.index import Known, SessionIndex
from graphmem.ingest.pairing import Item, is_prompt
from graphmem.log.view import View
from graphmem.messages.markers import handles_in, without_handles
from graphmem.messages.model import Part
from graphmem.model.events import HISTORY_KINDS, Event, EventFilter
from graphmem.model.text import as_text

_RECENT_EVENTS = 128


class ListMatcher(Matcher):
    """A live list has no keys of its own. It takes any event, also for a preview of it."""

    def __init__(self, index: SessionIndex) -> None:
        super().__init__(index)
        self.said_anew: set[Item] = set()
        """These take no forgotten event."""

    def _may_take(self, known: Known, item: Item) -> bool:
        return known.content is not None or item not in self.said_anew

    def _find(self, item: Item) -> Known | None:
        return super()._find(item) or self._previewed(item) or self._stood_in_for(item)

    def _previewed(self, item: Item) -> Known | None:
        part, cursor = item.part, self.cursor
        for known in self._named_in(part):
            is_its_result = item.call is not None and known.call == item.call.seq != 0
            after = cursor.seq if known.is_in_order and not is_its_result else cursor.floor
            if (
                known.seq > after
                and known.kind in (part.kind, "message")
                and known.call_id in (part.call_id, "")
            ):
                return self._pass(known)
        return None

    def _stood_in_for(self, item: Item) -> Known | None:
        """A call or result that cannot be sent gives way to a text of handles, joined to any beside it."""
        part = item.part
        named = [known for known in self._named_in(part) if known.kind != "message"]
        if not named or part.kind != "message":
            return None
        if rest := without_handles(as_text(part.payload)):
            return super()._find(Item(replace(part, payload=rest), item.message))
        return named[0]

    def _named_in(self, part: Part) -> Iterator[Known]:
        by_seq = self.index.by_seq
        return (by_seq[seq] for seq in handles_in(part) if seq in by_seq and seq not in self.taken)


class FileMatcher(Matcher):
    """A file takes what hooks and lists logged. What was imported under another key is another run's."""

    def __init__(self, view: View, session: str) -> None:
        super().__init__(SessionIndex(session))
        self._view, self._head = view, view.seq()
        where = EventFilter(session=session, kinds=HISTORY_KINDS, last=self._head)
        self._unread: Iterator[Event] | None = view.events(where)
        self._fence = 0
        """The events before this one came before the run's last prompt, so may be of another conversation."""

    def match(self, item: Item) -> None:
        if not self._follows_the_log(item):
            key = item.key
            super().match(item)
            if item.key != key:
                self._fence = 0
                return
        if is_prompt(item.part):
            self._fence = item.seq or self._head + 1

    def _follows_the_log(self, item: Item) -> bool:
        """While the session holds nothing but this run, which may be huge, none of it is kept in memory."""
        if self._unread is None:
            return False
        event = next(self._unread, None)
        if event is None or event.key == item.key:
            if event:
                item.seq, self.cursor = event.seq, Cursor(event.seq, event.seq)
            return True
        self._unread = None
        self.index.catch_up(self._view, self._head)
        return False

    def _may_take(self, known: Known, item: Item) -> bool:
        part = item.part
        if known.hooked:
            # A call or result that a hook knows by the same id has the same key.
            return part.kind == "message" or not part.identity
        is_near = known.seq >= self._fence or known.seq in self.index.steps[:1] or is_unmistakable(part)
        return is_near and self.index.is_from_a_list(known, part)


class HookMatcher(Matcher):
    """A hook takes what an import or a list got to first.

    Once hooks have recorded a prompt or a resumption, what came before it is past, and the same words are
    said anew.
    """

    def __init__(self, view: View, session: str) -> None:
        super().__init__(SessionIndex(session))
        self._view, self._has_floor = view, False
        where = EventFilter(session=session, kinds=HISTORY_KINDS)
        self._pages = view.pages(where, newest_first=True, size=_RECENT_EVENTS)
        self._floor = self._reached = 0
        self._keys: dict[str, str] = {}
        """The key of the event that each of a hook's took, since hooks tell of a call twice."""
        self._read_back()

    def match(self, item: Item) -> None:
        if item.part.kind != "message":
            self._match_by_id(item)
            return
        while not self._has_floor:
            self._read_back()
        self.cursor = Cursor(max(self._reached, self._floor), self._floor)
        super().match(item)
        self._reached = self.cursor.seq
        if not item.seq and _begins_a_turn(item.part):
            self._floor = max(self.index.seqs[-1:], default=0)

    def _match_by_id(self, item: Item) -> None:
        key = item.key
        item.key, self.cursor = self._keys.get(key, key), Cursor()
        super().match(item)
        self._keys[key] = item.key
        if item.seq and self.index.by_seq[item.seq].is_in_order:
            self._reached = max(self._reached, item.seq)

    def _read_back(self) -> None:
        page = next(self._pages, [])
        self.index.read(self._view, page)
        hooked = (event for event in page if self.index.by_seq[event.seq].hooked)
        self._floor = next((event.seq for event in hooked if _begins_a_turn(event)), 0)
        self._has_floor = bool(self._floor) or not page

    def _may_take(self, known: Known, item: Item) -> bool:
        part = item.part
        return not known.hooked and (part.kind == "message" or known.call_id == part.call_id)

    def _is_hooked(self, known: Known) -> bool:
        return True


def _begins_a_turn(said: Event | Part) -> bool:
    return said.kind == "message" and said.role not in ("assistant", "tool")

"""Following the message list of a running agent, and logging what is new in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from graphmem.ingest.duplicates import Cursor
from graphmem.ingest.forgotten import said_anew
from graphmem.ingest.index import CALL_ID_FIELD, INSERTED_FIELD, SessionIndex
from graphmem.ingest.pairing import Item, Pairing
from graphmem.ingest.recording import draft_of, is_asked
from graphmem.ingest.routes import ListMatcher
from graphmem.log.writer import Log
from graphmem.messages.markers import BRIDGE, FoldMarker, read_marker
from graphmem.messages.model import Part
from graphmem.model.errors import InputError
from graphmem.model.events import Draft
from graphmem.model.sizes import check_payload
from graphmem.model.text import as_text


@dataclass(slots=True)
class Logged:
    """What became of one message of the list."""

    needs: int
    """The position of the earliest call that it answers, or early result that answers it, or else its own."""
    seqs: list[int] = field(default_factory=list)
    """The event of each part. A digest and its bridge have none."""
    marker: FoldMarker | None = None
    """That of the digest, if it is one of ours or the bridge before one."""
    is_bridge: bool = False
    has_orphan: bool = False
    """Whether it holds a result that has no call in the list."""


class LiveList:
    """One session's list. All that it holds can be worked out again from the list and the log."""

    def __init__(self, log: Log, session: str, *, isolated: bool = False, parent: str | None = None) -> None:
        self._log, self._session, self._isolated, self._parent = log, session, isolated, parent
        self.epoch: int | None = None
        """The log's epoch at the last update. It changes when something is forgotten."""
        self.messages: list[Logged] = []
        self._matcher = ListMatcher(SessionIndex(session))
        self._items: list[list[Item]] = []
        self._cursors = [Cursor()]
        """Before each message, and after the last."""
        self._unanswered: list[Item] = []

    @property
    def seqs(self) -> Sequence[int]:
        """All of the session's history, whether it is in the list or not."""
        return self._matcher.index.seqs

    @property
    def asked(self) -> Sequence[int]:
        """Those of `seqs` that are the user's own words, or instructions."""
        return self._matcher.index.asked

    def is_in_order(self, seq: int) -> bool:
        """False for an event that came in ahead of messages that were already logged."""
        known = self._matcher.index.by_seq.get(seq)
        return known is not None and not known.inserted

    def update(self, messages: Sequence[Sequence[Part]], same: int = 0, *, after: int = 0) -> int:
        """Log what is new in the list, whose first `same` messages are as they were last time.

        A list that begins `after` an event is not taken for an earlier one that says the same.
        Gives how many of `self.messages` stayed as they were, which may be fewer than `same`.
        """
        # What it remembers of the log would be wrong after a rollback.
        self._log.refuse_in_batch("logging a message list")
        view = self._log.view()
        head = view.head()
        # If the log refuses a message, or is away, the next call starts afresh.
        epoch, self.epoch = self.epoch, None
        if epoch != head.epoch:
            self._matcher = ListMatcher(SessionIndex(self._session))
        same = min(same, len(self.messages)) if (epoch, self._cursors[0].floor) == (head.epoch, after) else 0
        for at in range(same, len(messages)):
            _check(messages[at], at)
        self._matcher.index.catch_up(view, head.seq)
        same = self._go_back(same, after)
        groups = self._pair(messages[same:])
        self._log_new(self._match(messages[same:], groups))
        self._describe(same)
        self.epoch = head.epoch
        return same

    def _go_back(self, same: int, after: int) -> int:
        """Undo all from the message at `same` on, or from an early result whose call is among that."""
        for at in range(same - 1, -1, -1) if same < len(self.messages) else ():
            if any(item.call and item.call.message >= same for item in self._items[at]):
                same = at
        undone = [item for items in self._items[same:] for item in items]
        self._matcher.taken -= {item.seq for item in undone}
        calls = {*self._unanswered, *(item.call for item in undone if item.call)}
        self._unanswered = sorted((c for c in calls if c.message < same), key=lambda c: (c.message, c.seq))
        del self.messages[same:], self._items[same:], self._cursors[same + 1 :]
        if not same:
            self._cursors = [Cursor(after, after)]
        return same

    def _pair(self, messages: Sequence[Sequence[Part]]) -> list[list[Item]]:
        """Each message's items in the order of the log, in which an early result goes with its call."""
        first, pairing = len(self._items), Pairing(self._unanswered)
        ordered: list[Item] = []
        for at, parts in enumerate(messages, first):
            self._items.append([Item(part, at) for part in parts])
            ordered += (each for item in self._items[at] for each in pairing.add(item))
        ordered += pairing.finish()
        self._unanswered = [*pairing.unanswered]
        groups: list[list[Item]] = [[] for _ in messages]
        for item in ordered:
            groups[max(item.message, item.call.message if item.call else 0) - first].append(item)
        return groups

    def _match(self, messages: Sequence[Sequence[Part]], groups: list[list[Item]]) -> list[Item]:
        """Give each item its event, if it has one. Gives the items, but for those of digests and bridges."""
        first, matcher, items = len(self.messages), self._matcher, []
        markers = [*map(self._marker_in, messages), None]
        for at, (parts, group) in enumerate(zip(messages, groups, strict=True)):
            logged, cursor = Logged(needs=first + at), replace(self._cursors[-1])
            if (marker := markers[at]) and marker.through >= cursor.seq:
                resume = max(marker.resume, cursor.seq)
                logged.marker, cursor = marker, Cursor(resume, resume)
            elif markers[at + 1] and [part.payload for part in parts] == [BRIDGE]:
                logged.marker, logged.is_bridge = markers[at + 1], True
            else:
                matcher.cursor = cursor
                for item in group:
                    matcher.match(item)
                items += group
            self.messages.append(logged)
            self._cursors.append(cursor)
        if not matcher.said_anew and (anew := said_anew(items, matcher.index)):
            for item in items:
                matcher.taken.discard(item.seq)
                item.seq, item.key = 0, ""
            del self.messages[first:], self._cursors[first + 1 :]
            matcher.said_anew = anew
            return self._match(messages, groups)
        matcher.said_anew = set()
        return items

    def _log_new(self, items: Sequence[Item]) -> None:
        """In one transaction."""
        index = self._matcher.index
        last = max((at for at, item in enumerate(items) if self.is_in_order(item.seq)), default=-1)
        new = {item: self._draft(item, inserted=at < last) for at, item in enumerate(items) if not item.seq}
        for item, (event, _) in zip(new, self._log.append([*new.values()]), strict=True):
            item.seq = event.seq
            index.add(event, item.part)
            self._matcher.taken.add(event.seq)

    def _draft(self, item: Item, *, inserted: bool) -> Draft:
        part, call = item.part, item.call
        item.key = self._matcher.index.new_key(part)
        draft = draft_of(part, self._session, item.key, isolated=self._isolated)
        draft.parent = self._parent
        draft.fields = part.fields | ({CALL_ID_FIELD: part.call_id} if part.call_id else {})
        if inserted:
            draft.fields[INSERTED_FIELD] = True
        if call:
            # An edited result, such as a masked one, is not what the tool said, and must supersede nothing.
            is_edited = inserted and call.seq in self._matcher.index.results
            draft.tool, draft.call = call.part.tool, None if is_edited else call.key
        return draft

    def _describe(self, first: int) -> None:
        known = self._matcher.index.by_seq
        for at in range(first, len(self.messages)):
            logged, items, cursor = self.messages[at], self._items[at], self._cursors[at + 1]
            logged.seqs = [item.seq for item in items if item.seq]
            logged.has_orphan = any(item.part.kind == "tool_result" and not item.call for item in items)
            for item in items:
                if item.call:
                    earlier, later = sorted((at, item.call.message))
                    self.messages[later].needs = min(self.messages[later].needs, earlier)
            in_order = (item.seq for item in items if item.seq and known[item.seq].is_in_order)
            cursor.seq = max(cursor.seq, self._cursors[at].seq, *in_order)

    def _marker_in(self, parts: Sequence[Part]) -> FoldMarker | None:
        marker = read_marker(as_text(parts[0].payload)) if len(parts) == 1 and is_asked(parts[0]) else None
        return marker if marker and marker.through in self._matcher.index.by_seq else None


def _check(parts: Sequence[Part], at: int) -> None:
    try:
        for part in parts:
            check_payload(part.payload)
    except InputError as error:
        raise InputError(f"message {at + 1}: {error}") from None

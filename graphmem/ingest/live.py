"""Following the message list of a running agent, and logging what is new in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from graphmem.ingest.pairing import call_of
from graphmem.ingest.recording import Match, Place, Recorder, is_asked
from graphmem.log.writer import Log
from graphmem.messages.markers import BRIDGE, FoldMarker, read_marker
from graphmem.messages.model import Part
from graphmem.model.errors import InputError
from graphmem.model.sizes import check_payload
from graphmem.model.text import as_text

_MOST_WAITING = 1_000


@dataclass(slots=True)
class Logged:
    """What became of one message of the list."""

    needs: int
    """The position of the earliest call that it answers, or else its own."""
    seqs: list[int] = field(default_factory=list)
    """The event of each part. A digest and its bridge have none."""
    marker: FoldMarker | None = None
    """That of the digest, if it is one of ours or the bridge before one."""
    is_bridge: bool = False
    has_orphan: bool = False
    """Whether it holds a result that has no call in the list."""


@dataclass(frozen=True, slots=True)
class _After:
    """What the next message needs to know of those up to here."""

    place: Place
    waiting: tuple[tuple[int, Match], ...] = ()


class LiveList:
    """One session's list. All that it holds can be worked out again from the list and the log."""

    def __init__(self, log: Log, session: str, *, isolated: bool = False, parent: str | None = None) -> None:
        self._log, self._session, self._isolated, self._parent = log, session, isolated, parent
        self.epoch: int | None = None
        """The log's epoch at the last update. It changes when something is forgotten."""
        self.messages: list[Logged] = []
        self._recorder = Recorder(log, session, isolated=isolated, parent=parent)
        self._start = 0
        self._after = [_After(Place())]
        self._taken: set[int] = set()

    @property
    def seqs(self) -> Sequence[int]:
        """All of the session's history, whether it is in the list or not."""
        return self._recorder.seqs

    @property
    def asked(self) -> Sequence[int]:
        """Those of `seqs` that are the user's own words, or instructions."""
        return self._recorder.asked

    def is_in_order(self, seq: int) -> bool:
        """False for an event that came in ahead of messages that were already logged."""
        return self._recorder.is_in_order(seq)

    def update(self, messages: Sequence[Sequence[Part]], same: int = 0, *, after: int = 0) -> int:
        """Log what is new in the list, whose first `same` messages are as they were last time.

        A list that begins `after` an event is not taken for an earlier one that says the same.
        Gives how many of `self.messages` stayed as they were, which may be fewer than `same`.
        """
        view = self._log.view()
        head = view.head()
        # If the log refuses a message, or is away, the next call starts afresh.
        epoch, self.epoch = self.epoch, None
        if epoch != head.epoch:
            self._recorder = Recorder(self._log, self._session, isolated=self._isolated, parent=self._parent)
        same = min(same, len(self.messages)) if (epoch, self._start) == (head.epoch, after) else 0
        for at in range(same, len(messages)):
            _check(messages[at], at)
        self._recorder.catch_up(view, head.seq)
        self._taken -= {seq for message in self.messages[same:] for seq in message.seqs}
        del self.messages[same:], self._after[same + 1 :]
        if not same:
            self._start, self._after = after, [_After(Place(after, after))]
        self._record(messages[same:])
        self.epoch = head.epoch
        return same

    def _record(self, messages: Sequence[Sequence[Part]]) -> None:
        first, markers = len(self.messages), [self._marker_in(parts) for parts in messages]
        groups = [self._add(*each) for each in zip(messages, markers, [*markers[1:], None], strict=False)]
        self._recorder.record([match for group in groups for match in group], self._taken)
        for at, group in enumerate(groups, first):
            self.messages[at].seqs = [match.seq for match in group]
            place = self._after[at + 1].place
            in_order = filter(self.is_in_order, self.messages[at].seqs)
            place.seq = max(place.seq, self._after[at].place.seq, *in_order)

    def _marker_in(self, parts: Sequence[Part]) -> FoldMarker | None:
        marker = read_marker(as_text(parts[0].payload)) if len(parts) == 1 and is_asked(parts[0]) else None
        return marker if marker and self._recorder.has(marker.through) else None

    def _add(
        self, parts: Sequence[Part], marker: FoldMarker | None, following: FoldMarker | None
    ) -> list[Match]:
        at, before = len(self.messages), self._after[-1]
        logged, place, waiting = (
            Logged(needs=at),
            replace(before.place),
            list(before.waiting[-_MOST_WAITING:]),
        )
        matches: list[Match] = []
        if marker and marker.through >= place.seq:
            resume = max(marker.resume, place.seq)
            logged.marker, place, waiting = marker, Place(resume, resume), []
        elif following and [part.payload for part in parts] == [BRIDGE]:
            logged.marker, logged.is_bridge = following, True
        else:
            matches = [Match(part) for part in parts]
        for match in matches:
            self._recorder.match(match, place, self._taken)
            if match.item.kind == "tool_call":
                waiting.append((at, match))
            elif match.item.kind == "tool_result":
                found = call_of(match.item, [(position, call.item) for position, call in waiting])
                if found is None:
                    logged.has_orphan = True
                else:
                    position, match.call = waiting.pop(found)
                    logged.needs = min(logged.needs, position)
        self.messages.append(logged)
        self._after.append(_After(place, tuple(waiting)))
        return matches


def _check(parts: Sequence[Part], at: int) -> None:
    try:
        for part in parts:
            check_payload(part.payload)
    except InputError as error:
        raise InputError(f"message {at + 1}: {error}") from None

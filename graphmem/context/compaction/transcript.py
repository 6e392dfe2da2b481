"""A session's message list as it was last seen, so that each call reads only what has changed."""

from bisect import bisect_left
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from graphmem.context.compaction.previews import least_size
from graphmem.context.compaction.turns import Sized, is_signed, role_of, size_of
from graphmem.context.tokens import Counter
from graphmem.ingest.recording import Match, Place, Recorder, is_asked
from graphmem.messages.dialects import read_live
from graphmem.messages.markers import BRIDGE, FoldMarker, read_marker
from graphmem.messages.model import Part
from graphmem.model.errors import InputError
from graphmem.model.sizes import check_payload
from graphmem.model.text import as_text


@dataclass(frozen=True, slots=True)
class _After:
    """What the next message needs to know of those up to here."""

    place: Place
    waiting: tuple[tuple[int, Match], ...] = ()
    """The unanswered calls, each with its position."""
    opening: int | None = None
    """The last step of the model's present turn that began with signed thinking."""
    is_whole: bool = False
    """Whether the last message is a whole reply, and not one of several items that make one."""
    notice: FoldMarker | None = None


_MOST_WAITING = 1_000


class MessageList:
    def __init__(self, recorder: Recorder, count: Counter) -> None:
        self.recorder, self.count = recorder, count
        self.turns: list[Sized] = []
        self.asked = [0]
        """Before each position, how many tokens the user has written."""
        self.asking: list[int] = []
        """The positions at which the user wrote."""
        self._seen: list[Any] = []
        self._after = [_After(Place())]
        self._taken: set[int] = set()

    def notice(self, end: int) -> FoldMarker | None:
        """That of our own digest, if there is one among the first `end` messages."""
        return self._after[end].notice

    def update(self, messages: list[Any]) -> int:
        """Read and log what differs from the last list. Gives how many messages did not."""
        same = len(self._seen)
        if messages[:same] != self._seen:
            pairs = enumerate(zip(messages, self._seen, strict=False))
            same = next((at for at, (now, before) in pairs if now != before), len(messages))
        read = [_read(messages[at], at) for at in range(same, len(messages))]
        self._taken -= {seq for turn in self.turns[same:] for seq in turn.seqs}
        del self.turns[same:], self._seen[same:], self._after[same + 1 :], self.asked[same + 1 :]
        del self.asking[bisect_left(self.asking, same) :]
        notices = [self._notice_in(items) for _, items in read]
        groups = [
            self._add(data, items, notice, following)
            for (data, items), notice, following in zip(read, notices, [*notices[1:], None], strict=False)
        ]
        self.recorder.record([entry for group in groups for entry in group], self._taken)
        for at, group in enumerate(groups, same):
            self.turns[at].seqs = [entry.seq for entry in group]
            in_order = filter(self.recorder.is_in_order, self.turns[at].seqs)
            place = self._after[at + 1].place
            place.seq = max(place.seq, self._after[at].place.seq, *in_order)
        self._seen += deepcopy(messages[same:])
        return same

    def _notice_in(self, items: Sequence[Part]) -> FoldMarker | None:
        notice = read_marker(as_text(items[0].payload)) if len(items) == 1 and is_asked(items[0]) else None
        return notice if notice and self.recorder.has(notice.through) else None

    def _add(
        self,
        data: dict[str, Any],
        items: Sequence[Part],
        notice: FoldMarker | None,
        following: FoldMarker | None,
    ) -> list[Match]:
        at, before = len(self.turns), self._after[-1]
        role, tokens = role_of(data, items), size_of(data, items, self.count)
        least = tokens if role == "system" else min(tokens, least_size(data, items, self.count))
        turn = Sized(tokens, least, role, needs=at)
        after = replace(before, place=replace(before.place))
        entries: list[Match] = []
        if notice and notice.through >= before.place.seq:
            turn = Sized(tokens, tokens, "digest", needs=at, asked=self.count(notice.asked))
            resume = max(notice.resume, before.place.seq)
            after = _After(Place(resume, resume), notice=notice)
        elif following and [item.payload for item in items] == [BRIDGE]:
            turn.role = "digest"
        else:
            entries = [Match(item) for item in items]
            for entry in entries:
                self.recorder.match(entry, after.place, self._taken)
            after = _follow(after, self.turns[-1].role if at else "", turn, data, entries, at)
            said = (as_text(item.payload) for item in items if is_asked(item))
            turn.asked = min(turn.tokens, sum(self.count(text) + 4 for text in said))
        self.asking += [at] * bool(turn.asked)
        self.turns.append(turn)
        self._after.append(after)
        self.asked.append(self.asked[-1] + turn.asked)
        return entries


def _follow(
    before: _After, previous: str, turn: Sized, data: dict[str, Any], entries: Sequence[Match], at: int
) -> _After:
    """Pair the turn's results with their calls, and place it in its step."""
    waiting = list(before.waiting[-_MOST_WAITING:])
    for entry in entries:
        if entry.item.kind == "tool_call":
            waiting.append((at, entry))
        elif entry.item.kind == "tool_result" and (found := _call_of(entry.item, waiting)) is not None:
            position, entry.call = waiting.pop(found)
            turn.needs = min(turn.needs, position)
    opening = before.opening
    if turn.role == "assistant":
        turn.starts_step = previous != "assistant" or (before.is_whole and "role" in data)
        opening = at if is_signed(data) and turn.starts_step else opening
        turn.opening = None if is_signed(data) else opening
    elif turn.role != "tool":
        turn.starts_step = previous not in ("assistant", "tool")
        opening = None
    is_whole = "role" in data and "id" not in data and all(each.item.kind == "message" for each in entries)
    return replace(before, waiting=tuple(waiting), opening=opening, is_whole=is_whole)


def _call_of(result: Part, waiting: Sequence[tuple[int, Match]]) -> int | None:
    """The first fitting call of the latest message that has one. Ids repeat, and some calls go unanswered."""
    fitting = [
        (-position, at)
        for at, (position, call) in enumerate(waiting)
        if (call.item.call_id == result.call_id if result.call_id else result.tool in (None, call.item.tool))
    ]
    return min(fitting)[1] if fitting else None


def _read(message: Any, at: int) -> tuple[dict[str, Any], list[Part]]:
    try:
        data, items = read_live(message)
        for item in items:
            check_payload(item.payload)
        return data, items
    except InputError as error:
        raise InputError(f"message {at + 1}: {error}") from None

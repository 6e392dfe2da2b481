"""A session's message list as it was last seen, so that each call reads only what has changed."""

from bisect import bisect_left
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from graphmem.context.compaction.previews import least_size
from graphmem.context.compaction.turns import Sized, is_signed, role_of, size_of
from graphmem.ingest.live import LiveList
from graphmem.ingest.recording import is_asked
from graphmem.messages.dialects import read_live
from graphmem.messages.markers import FoldMarker
from graphmem.messages.model import Part
from graphmem.model.errors import InputError
from graphmem.model.text import as_text
from graphmem.rendering.budget import Counter


@dataclass(frozen=True, slots=True)
class _After:
    """What the next message needs to know of those up to here."""

    opening: int | None = None
    """The last step of the model's present turn that began with signed thinking."""
    is_whole: bool = False
    """Whether the last message is a whole reply, and not one of several items that make one."""
    notice: FoldMarker | None = None


class MessageList:
    def __init__(self, live: LiveList, count: Counter) -> None:
        self.live, self.count = live, count
        self.turns: list[Sized] = []
        self.asked = [0]
        """Before each position, how many tokens the user has written."""
        self.asking: list[int] = []
        """The positions at which the user wrote."""
        self._seen: list[Any] = []
        self._parts: list[list[Part]] = []
        self._after = [_After()]

    def notice(self, end: int) -> FoldMarker | None:
        """That of our own digest, if there is one among the first `end` messages."""
        return self._after[end].notice

    def update(self, messages: list[Any], *, after: int = 0) -> int:
        """Read and log what differs from the last list. Gives how many messages did not."""
        same = len(self._seen)
        if messages[:same] != self._seen:
            pairs = enumerate(zip(messages, self._seen, strict=False))
            same = next((at for at, (now, before) in pairs if now != before), len(messages))
        self._parts[same:] = [_read(messages[at], at)[1] for at in range(same, len(messages))]
        self._seen[same:] = deepcopy(messages[same:])
        same = self.live.update(self._parts, same, after=after)
        del self.turns[same:], self._after[same + 1 :], self.asked[same + 1 :]
        del self.asking[bisect_left(self.asking, same) :]
        for at in range(same, len(messages)):
            self._add(*_read(messages[at], at))
        return same

    def _add(self, data: dict[str, Any], items: Sequence[Part]) -> None:
        at, after = len(self.turns), self._after[-1]
        logged = self.live.messages[at]
        role, tokens = role_of(data, items), size_of(data, items, self.count)
        least = tokens if role == "system" else min(tokens, least_size(data, items, self.count))
        turn = Sized(tokens, least, role, needs=logged.needs, seqs=logged.seqs)
        if logged.is_bridge:
            turn.role = "digest"
        elif logged.marker:
            turn = Sized(tokens, tokens, "digest", needs=at, asked=self.count(logged.marker.asked))
            after = _After(notice=logged.marker)
        else:
            after = _follow(after, self.turns[-1].role if at else "", turn, data, items, at)
            said = (as_text(item.payload) for item in items if is_asked(item))
            turn.asked = min(turn.tokens, sum(self.count(text) + 4 for text in said))
        self.asking += [at] * bool(turn.asked)
        self.turns.append(turn)
        self._after.append(after)
        self.asked.append(self.asked[-1] + turn.asked)


def _follow(
    before: _After, previous: str, turn: Sized, data: dict[str, Any], items: Sequence[Part], at: int
) -> _After:
    """Place the turn in its step."""
    opening = before.opening
    if turn.role == "assistant":
        turn.starts_step = previous != "assistant" or (before.is_whole and "role" in data)
        opening = at if is_signed(data) and turn.starts_step else opening
        turn.opening = None if is_signed(data) else opening
    elif turn.role != "tool":
        turn.starts_step = previous not in ("assistant", "tool")
        opening = None
    is_whole = "role" in data and "id" not in data and all(item.kind == "message" for item in items)
    return _After(opening, is_whole, before.notice)


def _read(message: Any, at: int) -> tuple[dict[str, Any], list[Part]]:
    try:
        return read_live(message)
    except InputError as error:
        raise InputError(f"message {at + 1}: {error}") from None

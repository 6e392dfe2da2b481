"""When to fold, and what to keep.

A fold depends only on the sizes of the messages before it. So another process, given the same list, folds
at the same places, and the provider's cache outlives a restart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmem.compaction.turns import Turn

# Shares of the room that the budget leaves after the opening. Rewriting the prefix costs about twelve times
# as much as reading it from the cache, so a fold frees most of the room, and the next is far off.
_KEPT = 0.40
_RECENT = 0.10
_ASKED = 0.25
_LEAST_DIGEST = 0.12
_PREVIEW = 0.30
_MOST_FOR_THE_TASK = 0.5
_OPENING_MESSAGES = 3


@dataclass(frozen=True, slots=True)
class Part:
    """Messages that stay, and the tokens that they may take. If that is too few, they become previews."""

    positions: tuple[int, ...]
    tokens: int


@dataclass(frozen=True, slots=True)
class Fold:
    """The first `end` messages become the opening, a digest and the recent steps."""

    end: int
    opening: Part
    digest: int
    """The digest's tokens, or 0 if nothing is folded away."""
    recent: Part
    cut: int
    """Where the unbroken run of recent steps begins."""

    @property
    def tokens(self) -> int:
        return self.opening.tokens + self.digest + self.recent.tokens


def fold(turns: Sequence[Turn], end: int, budget: int, *, asked: int, least_digest: int) -> Fold:
    """A fold that is over the budget only if none can be within it.

    `asked` is how many tokens the user has written since the opening.
    """
    head = range(opening_length(turns, end))
    system = sum(turns[at].tokens for at in head if turns[at].role == "system")
    opening = _part(turns, head, system + int(_MOST_FOR_THE_TASK * (budget - system)))
    room = budget - opening.tokens
    roomy = _after(opening, turns, end, room, min(asked, int(_ASKED * room)), least_digest)
    return roomy if roomy.tokens <= budget else _after(_part(turns, head, 0), turns, end, 0, 0, least_digest)


def _after(opening: Part, turns: Sequence[Turn], end: int, room: int, asked: int, least_digest: int) -> Fold:
    first = len(opening.positions)
    cut = _cut(turns, first, end, int(_RECENT * room))
    positions = (*_signed_step(turns, cut, end), *range(cut, end))
    folds_any = first + len(positions) < end
    least = least_digest + asked + int(_LEAST_DIGEST * room) if folds_any else 0
    recent = _part(turns, positions, room - least)
    if recent.tokens < sum(turns[at].tokens for at in positions):
        # What cannot be whole may as well be short, or the next message would bring another fold.
        recent = _part(turns, positions, min(int(_PREVIEW * room), recent.tokens))
    if not folds_any:
        return Fold(end, opening, 0, recent, cut)
    wanted = max(int(_KEPT * room) - min(recent.tokens, int(_RECENT * room)), least)
    return Fold(end, opening, max(least_digest, min(wanted, room - recent.tokens)), recent, cut)


def opening_length(turns: Sequence[Turn], end: int) -> int:
    """The system prompt and the task. They lead every list, so they stay in the provider's cache."""
    others = 0
    for at in range(end):
        others += turns[at].role != "system" or others > 0
        if turns[at].role not in ("system", "user") or others > _OPENING_MESSAGES:
            return at
    return end


def _cut(turns: Sequence[Turn], first: int, end: int, wanted: int) -> int:
    """The earliest step from which the rest is within `wanted`, or else the last step."""
    cut, tokens, needs = None, 0, end
    for at in range(end - 1, first - 1, -1):
        tokens, needs = tokens + turns[at].tokens, min(needs, turns[at].needs)
        if tokens > wanted and cut is not None:
            break
        if turns[at].starts_step and needs >= at:
            cut = at
    return first if cut is None else cut


def _signed_step(turns: Sequence[Turn], cut: int, end: int) -> range:
    """Anthropic refuses a turn in progress that does not begin with thinking, so that step stays too."""
    start = turns[cut].opening if cut < end else None
    if start is None or any(turns[at].role == "user" for at in range(cut, end)):
        return range(0)
    return range(start, next(at for at in range(start + 1, cut + 1) if turns[at].starts_step))


def _part(turns: Sequence[Turn], positions: Sequence[int], wanted: int) -> Part:
    whole, least = sum(turns[at].tokens for at in positions), sum(turns[at].least for at in positions)
    return Part(tuple(positions), max(least, min(whole, wanted)))

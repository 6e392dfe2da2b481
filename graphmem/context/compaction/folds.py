"""When to fold, and what to keep.

Text that is written anew costs about twelve times what it costs from the provider's cache. So a fold frees
much room at once, and mostly adds a short digest after the earlier ones, which stay as they are. Only when
those have piled up does one new digest replace them.

A fold depends only on the sizes of the messages before it. So another process, given the same list, folds
at the same places, and the cache outlives a restart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile
from statistics import median_low

from graphmem.context.compaction.turns import Sized

# Shares of the room that the budget leaves after the opening.
_DIGEST, _ADDED, _ALL_DIGESTS = 0.4, 0.12, 0.8
_RECENT, _SIGNED = 0.08, 0.02
_LEAST_FREED = 0.1
_ASKED = 0.25
_LEAST_DIGEST = 0.12
_PREVIEW = 0.30
_MOST_FOR_THE_TASK = 0.5
_OPENING_MESSAGES = 3
_SMALLEST_ADDED = 500
_STEPS_SEEN, _STEPS_AHEAD = 11, 4


@dataclass(frozen=True, slots=True)
class Segment:
    """Messages that stay, and the tokens that they may take. If that is too few, they become previews."""

    positions: tuple[int, ...]
    tokens: int


@dataclass(frozen=True, slots=True)
class Fold:
    """The first `end` messages become the opening, the digests and the recent steps."""

    end: int
    opening: Segment
    digest: int
    """The tokens of the new digest, or 0 if nothing is folded away."""
    signed: Segment
    """An earlier step that the provider needs."""
    recent: Segment
    cut: int
    """Where the recent steps begin."""
    given: Segment = Segment((), 0)
    """The digests that came with the list, and stay."""
    before: "Fold | None" = None
    """The fold whose digests stay."""

    @property
    def digests(self) -> int:
        return self.digest + (self.before.digests if self.before else self.given.tokens)

    @property
    def layers(self) -> list["Fold"]:
        """The folds whose digests are shown, oldest first."""
        return [*(self.before.layers if self.before else ()), *([self] if self.digest else ())]

    @property
    def tokens(self) -> int:
        return self.opening.tokens + self.digests + self.signed.tokens + self.recent.tokens

    @property
    def start(self) -> int:
        """The first position that no earlier digest stands for."""
        return self.before.cut if self.before else len(self.opening.positions) + len(self.given.positions)


def fold(
    turns: Sequence[Sized],
    end: int,
    budget: int,
    last: Fold | None,
    *,
    asked: Sequence[int],
    least_digest: int,
) -> Fold:
    """The fold after `last`. It is over the budget only if none can be within it.

    `asked` has, for each position, how many tokens the user has written before it.
    """
    head = range(opening_length(turns, end))
    system = sum(turns[at].tokens for at in head if turns[at].role == "system")
    opening = _part(turns, head, system + int(_MOST_FOR_THE_TASK * (budget - system)))
    room = budget - opening.tokens
    words = min(asked[end] - asked[len(head)], int(_ASKED * room))
    afresh = _afresh(opening, turns, end, room, words, least_digest)
    if afresh.tokens > budget:
        return _afresh(_part(turns, head, 0), turns, end, 0, 0, least_digest)
    if last is None:
        given = [*takewhile(lambda at: turns[at].role == "digest", range(len(head), end))]
        added = replace(afresh, given=_part(turns, given, budget))
    else:
        added = replace(afresh, given=last.given, before=last)
    if added.digests == added.digest or added.start >= added.cut or (last and last.opening != opening):
        return afresh
    # An earlier digest may have been squeezed by a large step, and this one makes up for it.
    wanted = max(int(_ADDED * room), afresh.digest - (added.digests - added.digest))
    added = replace(added, digest=wanted + asked[added.cut] - asked[added.start])
    most = min(_ALL_DIGESTS * room, room - _next_steps(turns, end))
    fits = added.digests <= most and added.tokens <= budget - _LEAST_FREED * room
    return added if fits and added.digest >= max(_SMALLEST_ADDED, least_digest) else afresh


def _afresh(
    opening: Segment, turns: Sequence[Sized], end: int, room: int, asked: int, least_digest: int
) -> Fold:
    first = len(opening.positions)
    cut = _cut(turns, first, end, int(_RECENT * room))
    signed = _part(turns, _signed_step(turns, cut, end), int(_SIGNED * room))
    room -= signed.tokens
    folds_any = first + len(signed.positions) < cut
    least = least_digest + asked + int(_LEAST_DIGEST * room) if folds_any else 0
    recent = _part(turns, range(cut, end), room - least)
    if recent.tokens < sum(turns[at].tokens for at in recent.positions):
        # What cannot be whole may as well be short, or the next message would bring another fold.
        recent = _part(turns, recent.positions, min(int(_PREVIEW * room), recent.tokens))
    wanted = min(int(_DIGEST * room), room - _next_steps(turns, end))
    digest = max(least_digest, min(max(wanted, least), room - recent.tokens))
    return Fold(end, opening, digest if folds_any else 0, signed, recent, cut)


def opening_length(turns: Sequence[Sized], end: int) -> int:
    """The system prompt and the task. They lead every list, so they stay in the provider's cache."""
    others = 0
    for at in range(end):
        others += turns[at].role != "system" or others > 0
        if turns[at].role not in ("system", "user") or others > _OPENING_MESSAGES:
            return at
    return end


def _cut(turns: Sequence[Sized], first: int, end: int, wanted: int) -> int:
    """The earliest step from which the rest is within `wanted`, or else the last step."""
    cut, tokens, needs = None, 0, end
    for at in range(end - 1, first - 1, -1):
        tokens, needs = tokens + turns[at].tokens, min(needs, turns[at].needs)
        if tokens > wanted and cut is not None:
            break
        if turns[at].starts_step and needs >= at:
            cut = at
    return first if cut is None else cut


def _next_steps(turns: Sequence[Sized], end: int) -> int:
    """What the next few steps will take, if they are like the last. A fold leaves room for them."""
    starts = [*islice((at for at in range(end - 1, -1, -1) if turns[at].starts_step), _STEPS_SEEN)]
    sizes = [sum(turn.tokens for turn in turns[start:stop]) for stop, start in pairwise([end, *starts])]
    return _STEPS_AHEAD * median_low(sizes or [0])


def _signed_step(turns: Sequence[Sized], cut: int, end: int) -> range:
    """Anthropic refuses a turn in progress that does not begin with thinking, so that step stays too."""
    start = turns[cut].opening if cut < end else None
    if start is None or any(turns[at].role == "user" for at in range(cut, end)):
        return range(0)
    return range(start, next(at for at in range(start + 1, cut + 1) if turns[at].starts_step))


def _part(turns: Sequence[Sized], positions: Sequence[int], wanted: int) -> Segment:
    whole, least = sum(turns[at].tokens for at in positions), sum(turns[at].least for at in positions)
    return Segment(tuple(positions), max(least, min(whole, wanted)))

"""When to fold, and what to keep.

Text that is written anew costs about twelve times what it costs from the provider's cache. So a fold frees
many tokens at once, and between folds the list only grows at its end.

A fold depends only on the sizes of the messages before it. So another process, given the same list, folds
at the same places, and the cache outlives a restart.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_low

from graphmem.context.compaction.sizes import Sized

# Shares of the tokens that the budget leaves after the opening.
_DIGEST = 0.38
_RECENT, _SIGNED = 0.06, 0.02
_ASKED, _INSTRUCTIONS = 0.25, 0.2
_LEAST_DIGEST = 0.12
_PREVIEW = 0.30
_MOST_FOR_THE_TASK = 0.5
_OPENING_MESSAGES = 3
_MOST_SETTINGS = 1_000
_STEPS_SEEN, _STEPS_AHEAD = 11, 4
# A fold is near within a share of the budget, or within a share of the steps ahead if they are large.
_NEAR, _MOST_NEAR, _WARNED = 0.15, 0.35, 0.6


@dataclass(frozen=True, slots=True)
class Segment:
    """Messages that stay, and the tokens that they may take. If that is too few, they become previews."""

    positions: tuple[int, ...]
    tokens: int


@dataclass(frozen=True, slots=True)
class Fold:
    """The first `end` messages become the opening, a digest and the recent steps."""

    end: int
    opening: Segment
    digest: int
    """The tokens of the digest, or 0 if nothing is folded away."""
    signed: Segment
    """An earlier step that the provider needs."""
    recent: Segment
    cut: int
    """Where the recent steps begin."""
    settings: Segment
    """The folded messages whose settings stay in force. They follow the opening."""

    @property
    def tokens(self) -> int:
        kept = (self.opening, self.settings, self.signed, self.recent)
        return self.digest + sum(each.tokens for each in kept)


def fold(
    sized: Sequence[Sized],
    end: int,
    budget: int,
    asked: Sequence[int],
    settings: Sequence[int],
    least_digest: int,
) -> Fold:
    """The fold of the first `end` messages. It is over the budget only if none can be within it.

    `asked` has, for each position, how many tokens the user has written before it. `settings` are the
    positions of the messages that hold one.
    """
    head = range(opening_length(sized, end))
    system = sum(sized[at].tokens for at in head if sized[at].role == "system")
    opening = _segment(sized, head, system + int(_MOST_FOR_THE_TASK * (budget - system)))
    free = budget - opening.tokens
    words = min(asked[end] - asked[len(head)], int(_ASKED * free))
    wanted = _fold(opening, sized, settings, end, free, words, least_digest)
    if wanted.tokens <= budget:
        return wanted
    return _fold(_segment(sized, head, 0), sized, settings, end, 0, 0, least_digest)


def _fold(
    opening: Segment,
    sized: Sequence[Sized],
    settings: Sequence[int],
    end: int,
    free: int,
    asked: int,
    least_digest: int,
) -> Fold:
    first = len(opening.positions)
    cut = _cut(sized, first, end, int(_RECENT * free))
    signed = _segment(sized, _signed_step(sized, cut, end), int(_SIGNED * free))
    lasting = _lasting(sized, settings[bisect_left(settings, first) : bisect_left(settings, cut)], free)
    free -= signed.tokens + lasting.tokens
    folds_any = first + len(signed.positions) < cut
    least = least_digest + asked + int(_LEAST_DIGEST * free) if folds_any else 0
    recent = _segment(sized, range(cut, end), free - least)
    if recent.tokens < sum(sized[at].tokens for at in recent.positions):
        # What cannot be whole may as well be short, or the next message would bring another fold.
        recent = _segment(sized, recent.positions, min(int(_PREVIEW * free), recent.tokens))
    wanted = min(int(_DIGEST * free), free - _next_steps(sized, end))
    digest = max(least_digest, min(max(wanted, least), free - recent.tokens))
    return Fold(end, opening, digest if folds_any else 0, signed, recent, cut, lasting)


def _lasting(sized: Sequence[Sized], positions: Sequence[int], free: int) -> Segment:
    """The last setting in each slot. Only the latest instructions stay: the digest quotes the rest."""
    kept: dict[str, int] = {}
    left = int(_INSTRUCTIONS * free)
    for at in reversed(positions[-_MOST_SETTINGS:]):
        each, setting = sized[at], sized[at].message.setting
        if setting is None or setting.slot in kept or (each.asked and each.setting > left):
            continue
        kept[setting.slot], left = at, left - each.setting * bool(each.asked)
    return Segment(tuple(sorted(kept.values())), sum(sized[at].setting for at in kept.values()))


def opening_length(sized: Sequence[Sized], end: int) -> int:
    """The system prompt and the task. They lead every list, so they stay in the provider's cache."""
    others = 0
    for at in range(end):
        others += sized[at].role != "system" or others > 0
        if sized[at].role not in ("system", "user") or others > _OPENING_MESSAGES:
            return at
    return end


def _cut(sized: Sequence[Sized], first: int, end: int, wanted: int) -> int:
    """The earliest step from which the rest is within `wanted`, or else the last step."""
    cut, tokens, needs = None, 0, end
    for at in range(end - 1, first - 1, -1):
        tokens, needs = tokens + sized[at].tokens, min(needs, sized[at].needs)
        if tokens > wanted and cut is not None:
            break
        if sized[at].starts_step and needs >= at:
            cut = at
    return first if cut is None else cut


def is_near(sized: Sequence[Sized], end: int, tokens: int, budget: int) -> bool:
    """Whether a list of `tokens` will be folded within a few steps, if they are like the last."""
    left = budget - tokens
    return left < _NEAR * budget or (left < _MOST_NEAR * budget and left < _next_steps(sized, end) * _WARNED)


def _next_steps(sized: Sequence[Sized], end: int) -> int:
    """What the next few steps will take, if they are like the last. A fold leaves tokens for them."""
    starts = [*islice((at for at in range(end - 1, -1, -1) if sized[at].starts_step), _STEPS_SEEN)]
    sizes = [sum(each.tokens for each in sized[start:stop]) for stop, start in pairwise([end, *starts])]
    return _STEPS_AHEAD * median_low(sizes or [0])


def _signed_step(sized: Sequence[Sized], cut: int, end: int) -> range:
    """Anthropic's older models refuse a turn in progress that does not begin with thinking."""
    start = sized[cut].opening if cut < end else None
    if start is None or any(sized[at].role == "user" for at in range(cut, end)):
        return range(0)
    return range(start, next(at for at in range(start + 1, cut + 1) if sized[at].starts_step))


def _segment(sized: Sequence[Sized], positions: Sequence[int], wanted: int) -> Segment:
    whole, least = sum(sized[at].tokens for at in positions), sum(sized[at].least for at in positions)
    return Segment(tuple(positions), max(least, min(whole, wanted)))

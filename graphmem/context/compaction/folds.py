"""When to fold, and what to keep.

Text that is written anew costs about twelve times what it costs from the provider's cache. So a fold frees
many tokens at once, and mostly adds a short digest after the earlier ones, which stay as they are. Only when
those have piled up does one new digest replace them.

A fold depends only on the sizes of the messages before it. So another process, given the same list, folds
at the same places, and the cache outlives a restart.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile
from statistics import median_low

from graphmem.context.compaction.sizes import Sized

# Shares of the tokens that the budget leaves after the opening.
_DIGEST, _ADDED, _ALL_DIGESTS = 0.4, 0.12, 0.8
_RECENT, _SIGNED = 0.08, 0.02
_LEAST_FREED = 0.1
_ASKED, _INSTRUCTIONS = 0.25, 0.2
_LEAST_DIGEST = 0.12
_PREVIEW = 0.30
_MOST_FOR_THE_TASK = 0.5
_OPENING_MESSAGES = 3
_MOST_SETTINGS = 1_000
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
    settings: Segment = Segment((), 0)
    """The folded messages whose settings stay in force. They follow the opening."""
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
        kept = (self.opening, self.settings, self.signed, self.recent)
        return self.digests + sum(each.tokens for each in kept)

    @property
    def start(self) -> int:
        """The first position that no earlier digest stands for."""
        if self.before:
            return self.before.cut
        return self.given.positions[-1] + 1 if self.given.positions else len(self.opening.positions)


def fold(
    sized: Sequence[Sized],
    end: int,
    budget: int,
    last: Fold | None,
    asked: Sequence[int],
    settings: Sequence[int],
    least_digest: int,
) -> Fold:
    """The fold after `last`. It is over the budget only if none can be within it.

    `asked` has, for each position, how many tokens the user has written before it. `settings` are the
    positions of the messages that hold one.
    """
    head = range(opening_length(sized, end))
    system = sum(sized[at].tokens for at in head if sized[at].role == "system")
    opening = _segment(sized, head, system + int(_MOST_FOR_THE_TASK * (budget - system)))
    free = budget - opening.tokens
    words = min(asked[end] - asked[len(head)], int(_ASKED * free))
    afresh = _afresh(opening, sized, settings, end, free, words, least_digest)
    if afresh.tokens > budget:
        return _afresh(_segment(sized, head, 0), sized, settings, end, 0, 0, least_digest)
    if last is None:
        after = range(len(head) + len(afresh.settings.positions), end)
        # A setting from after these digests cannot go ahead of them, so then one new digest replaces them.
        in_place = afresh.settings.positions == tuple(range(len(head), after.start))
        given = [*takewhile(lambda at: sized[at].role == "digest", after)] if in_place else []
        added = replace(afresh, given=_segment(sized, given, budget))
    else:
        added = replace(afresh, given=last.given, before=last)
    if added.digests == added.digest or added.start >= added.cut:
        return afresh
    if last and (last.opening, last.settings) != (opening, afresh.settings):
        return afresh
    # An earlier digest may have been squeezed by a large step, and this one makes up for it.
    wanted = max(int(_ADDED * free), afresh.digest - (added.digests - added.digest))
    added = replace(added, digest=wanted + asked[added.cut] - asked[added.start])
    most = min(_ALL_DIGESTS * free, free - _next_steps(sized, end))
    fits = added.digests <= most and added.tokens <= budget - _LEAST_FREED * free
    return added if fits and added.digest >= max(_SMALLEST_ADDED, least_digest) else afresh


def _afresh(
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
    return Fold(end, opening, digest if folds_any else 0, signed, recent, cut, settings=lasting)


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

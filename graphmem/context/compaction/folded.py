"""Which events a fold takes out of the list."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from graphmem.context.compaction.folds import Fold
from graphmem.context.compaction.message_list import MessageList
from graphmem.messages.markers import FoldMarker

# These bound the work of a fold, however long the run.
_LATEST = 800
_FIRST_ASKED, _LAST_ASKED = 100, 200


@dataclass(frozen=True, slots=True)
class Folded:
    """The events that a digest is made from, by `seq`."""

    marker: FoldMarker
    latest: tuple[int, ...]
    asked: tuple[int, ...]
    in_view: tuple[int, ...]
    """Those that stay in the list, and so need not be repeated."""

    @property
    def is_long(self) -> bool:
        """Whether there may be events before the `latest`."""
        return len(self.latest) >= _LATEST


def folded_by(fold: Fold, listed: MessageList) -> Folded:
    """The list's own events, and those that a digest in it stands for. What was edited out stays out."""
    sized, live = listed.sized, listed.live

    def events(positions: Sequence[int]) -> list[int]:
        return [seq for at in positions for seq in sized[at].seqs]

    opening, recent = events(fold.opening.positions), events(fold.recent.positions)
    given = marker.through if (marker := listed.marker(fold.end)) else 0
    gone = range(fold.cut - 1, len(fold.opening.positions) - 1, -1)
    own = islice((seq for at in gone for seq in reversed(sized[at].seqs)), _LATEST)
    last_given = bisect_right(live.seqs, given)
    latest = sorted({*live.seqs[max(0, last_given - _LATEST) : last_given], *own} - {*opening})[-_LATEST:]
    first, last = (bisect_left(listed.asking, at) for at in (len(fold.opening.positions), fold.cut))
    asked = set(events(_ends(listed.asking[first:last])))
    asked.update(_ends(live.asked[: bisect_right(live.asked, given)]))
    through = max(filter(live.is_in_order, latest), default=max([*latest, *opening], default=0))
    kept = next(iter(events(fold.signed.positions)), None)
    if fold.recent.tokens < sum(sized[at].tokens for at in fold.recent.positions):
        # Previews hide most of them, so the digest may draw on these too.
        latest, recent = [*latest, *recent], []
    asking = tuple(sorted(asked - {*opening, *events(fold.settings.positions)}))
    return Folded(FoldMarker(through, kept), tuple(latest), asking, (*opening, *recent))


def _ends(many: Sequence[int]) -> list[int]:
    return [*many[:_FIRST_ASKED], *many[-_LAST_ASKED:]]

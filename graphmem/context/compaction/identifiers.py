"""The identifiers in play that are no longer in view, each under an event that has it in context."""

from collections import defaultdict
from collections.abc import Sequence

from graphmem.context.compaction.sources import Source
from graphmem.model.events import Event
from graphmem.rendering.budget import TokenBudget
from graphmem.rules.identifiers import identifiers

_PER_EVENT = 300
_HALF_AGE = 60
_FEW = 20
_OVERHEAD_CHARS = 20
_MOST_MISSES = 20


def identifiers_in_play(texts: Sequence[Source], budget: TokenBudget, shown: str) -> list[str]:
    worth: dict[str, float] = defaultdict(float)
    sources: dict[str, Event] = {}
    for each in texts:
        if each.weight(_HALF_AGE):
            names = identifiers(each.text, limit=_PER_EVENT)
            for name in names:
                # One of a long listing is less likely to be picked than one of a few.
                worth[name] += each.weight(_HALF_AGE) * min(1, _FEW / len(names)) ** 0.5
                sources[name] = each.event
    by_event: dict[int, list[str]] = defaultdict(list)
    labels: dict[int, str] = {}
    misses = 0
    for name in sorted(worth, key=lambda name: -worth[name] / (len(name) + _OVERHEAD_CHARS)):
        if name in shown:
            continue
        event = sources[name]
        label = f"{event.id}:"
        # Counted after a word, as it will stand, and without the cost that any text has for being one.
        tokens = budget.count(f"{label} {name}") - (budget.count(label) if event.seq in labels else -1)
        if budget.spend(tokens):
            labels[event.seq] = label
            by_event[event.seq].append(name)
            shown += f" {name}"
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    return [" ".join([labels[seq], *by_event[seq]]) for seq in sorted(by_event)]

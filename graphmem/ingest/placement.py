"""Finding the session of a run that has no id, by its content alone.

Each event has a link: the fingerprint of its run up to it. The first session to log a link holds it as that
event's key, and a later run with the same opening logs its own copy under keys scoped by its session. So the
last of a run's links that is taken leads to the one session that the run can be a continuation of.
"""

import re
from collections.abc import Container, Iterator
from itertools import count
from typing import NamedTuple

from graphmem.ingest.batches import BATCH_EVENTS, Batches
from graphmem.model.events import HISTORY_KINDS, EventFilter
from graphmem.model.text import fingerprint

_LINK_BYTES = 16


class Chain:
    """The links of a run, packed, since a run may have millions."""

    def __init__(self) -> None:
        self._packed = bytearray()

    def __len__(self) -> int:
        return len(self._packed) // _LINK_BYTES

    def __getitem__(self, position: int) -> str:
        return self._packed[position * _LINK_BYTES : (position + 1) * _LINK_BYTES].hex()

    def append(self, link: str) -> None:
        self._packed += bytes.fromhex(link)


class Placement(NamedTuple):
    session: str
    prefix: str
    shared: int
    """How many of the run's first links other sessions hold."""

    def key(self, position: int, link: str) -> str:
        if position < self.shared:
            return fingerprint(self.prefix, self.session, link)
        return fingerprint(self.prefix, link)


def place(chain: Chain, label: str, prefix: str, claimed: Container[str], batches: Batches) -> Placement:
    """Where a run goes. `claimed` are the sessions of the file's earlier runs, which are other runs."""
    head = batches.view.seq()
    session, seq, shared, taken = "", None, 0, 0
    for holder, held_at in _holders(chain, prefix, batches):
        if holder != session:
            session, seq, shared = holder, 0, taken
        # An early result is logged after its call, so the last link need not be the latest event.
        seq = None if held_at is None or seq is None else max(seq, held_at)
        taken += 1
    if seq is not None and session not in claimed:
        # Bounded by `head`, or another import of the same file would look like a different continuation.
        later = EventFilter(session=session, kinds=HISTORY_KINDS, first=seq + 1, last=head)
        if taken == len(chain) or not batches.view.select(later, 1):
            return Placement(session, prefix, shared)
    words = re.findall(r"[\w.]+", label[:60])
    name = "-".join(filter(None, [prefix, *words, chain[len(chain) - 1][:10]]))
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return Placement(next(each for each in names if each not in claimed), prefix, taken)


def _holders(chain: Chain, prefix: str, batches: Batches) -> Iterator[tuple[str, int | None]]:
    for start in range(0, len(chain), BATCH_EVENTS):
        keys = [fingerprint(prefix, chain[at]) for at in range(start, min(start + BATCH_EVENTS, len(chain)))]
        holders = batches.holders(keys)
        for key in keys:
            if key not in holders:
                return
            yield holders[key]

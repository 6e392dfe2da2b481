"""Verifying, rebuilding and forgetting, in processor time.

The baseline is the migration that made the copy on which they run, which is one replay of the log.
"""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.scale.bench import Bench
from benchmarks.scale.figures import Figure
from benchmarks.scale.measuring import timed


def measure(bench: Bench) -> Iterator[Figure]:
    for events in bench.sizes:
        with bench.filled(events).open() as source, bench.empty() as place, place.open() as memory:
            replay = timed(source.migrate, memory).processor / 1_000
            first, *_, last = (session.id for session in memory.sessions())
            works = {
                "`forget` of the newest session": partial(memory.forget, session=last),
                "`forget` of the oldest session": partial(memory.forget, session=first),
                "`verify`": lambda: memory.verify() or sys.exit("the memory does not verify"),
                "`rebuild`": memory.rebuild,
            }
            for name, work in works.items():
                yield Figure(name, events, timed(work).processor / 1_000, "`migrate`", replay, "s")

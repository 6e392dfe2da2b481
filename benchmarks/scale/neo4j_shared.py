"""Importing sessions that all share one identifier.

Each session has ten events, and its first call names an account that only other sessions' results hold, so
the store is asked where that came from. The baseline is the cost of an event at the smallest size.
"""

import json
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.scale.bench import Bench, Place
from benchmarks.scale.figures import Figure
from benchmarks.scale.measuring import Cost, apart, timed

_TARGET = 1.5
_ACCOUNT = "acct_7731"
_CALLS = 4


def measure(bench: Bench) -> Iterator[Figure]:
    smallest = None
    for events in bench.sizes:
        with bench.scratch() as folder, bench.empty() as place:
            transcript = folder / "transcript.jsonl"
            transcript.write_text("\n".join(map(json.dumps, islice(_lines(), events))))
            cost = Cost(*(each / events for each in apart(_import, transcript, place)))
        smallest = smallest or cost
        yield Figure.timed(
            "Import, for each event", events, cost, f"at {bench.sizes[0]:,}", smallest, _TARGET
        )


def _import(transcript: Path, place: Place) -> Cost:
    with place.open() as memory:
        return timed(memory.import_file, transcript)


def _lines() -> Iterator[dict[str, Any]]:
    for session in count():
        for number, (role, block) in enumerate(_blocks(session)):
            about = {"type": role, "sessionId": f"s{session}", "uuid": f"{session}-{number}"}
            yield about | {"message": {"role": role, "content": [block]}}


def _blocks(session: int) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "user", {"type": "text", "text": f"Where are the parcels of customer_{session}?"}
    for call in range(_CALLS):
        order = f"order_{session}_{call}"
        given = {"account": _ACCOUNT, "order": order}
        yield "assistant", {"type": "tool_use", "id": order, "name": "track", "input": given}
        yield (
            "user",
            {"type": "tool_result", "tool_use_id": order, "content": f"{order} of {_ACCOUNT} has left"},
        )
    yield "assistant", {"type": "text", "text": "They are on their way."}

"""Maintenance that has begun and not finished, as a namespace's head records it.

An intent is committed before the work's first change and removed after its last, so it outlives a crash.
It holds steps and hashes, never text.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Literal
from uuid import uuid4

from graphmem.stores.protocol import Changes, Head, Transaction

Command = Literal["forget", "rebuild", "migrate"]
Runs = Sequence[Sequence[int]]
"""Steps, as the first and last of each unbroken run."""

_MEANING = {
    "forget": "its text may still be in the store; `graphmem forget` finishes it",
    "rebuild": "some events may follow the old rules; `graphmem rebuild` finishes it",
    "migrate": "this copy may lack events; run the same `graphmem migrate` again",
}


@dataclass(frozen=True, slots=True)
class Intent:
    command: Command
    events: Runs = ()
    """What a forget has yet to erase."""
    calls: Runs = ()
    """The calls that it has yet to trace again, which only the erased events could have led to."""
    requests: Sequence[str] = ()
    """Fingerprints of what it was asked, to know the same request when its states are gone."""
    id: str = field(default_factory=lambda: uuid4().hex)

    def __str__(self) -> str:
        return f"a {self.command} was interrupted or is still running, so {_MEANING[self.command]}"


def unfinished(head: Head, command: Command | None = None) -> list[Intent]:
    intents = (Intent(**each) for each in json.loads(head.intents))
    return [intent for intent in intents if command in (None, intent.command)]


def record(transaction: Transaction, intent: Intent | None, replacing: Iterable[Intent]) -> None:
    """Others' intents stay, since another process may be in the middle of its own work."""
    head, gone = transaction.head(), {each.id for each in (*replacing, intent) if each}
    kept = [each for each in unfinished(head) if each.id not in gone] + ([intent] if intent else [])
    transaction.apply(Changes(head._replace(intents=json.dumps([*map(asdict, kept)]))))


def runs_of(seqs: Iterable[int]) -> Runs:
    runs = ([seq for _, seq in run] for _, run in groupby(enumerate(sorted(seqs)), lambda at: at[1] - at[0]))
    return [(run[0], run[-1]) for run in runs]


def seqs_of(runs: Iterable[Sequence[int]]) -> list[int]:
    return sorted({seq for first, last in runs for seq in range(first, last + 1)})

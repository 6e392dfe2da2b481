"""The facts that someone who takes over a run would need, and whether a policy keeps them in view.

`DATA/handover` lists them at two cuts of each of six runs. They are model-labelled.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from benchmarks.replay.measure import Policy
from benchmarks.replay.runs import Message, blocks_of, run_in, text_of


class Fact(NamedTuple):
    kind: str
    question: str
    answer: str
    quotes: list[str]

    def is_in(self, text: str) -> bool:
        """`text` has its runs of white space made one space."""
        return any(" ".join(quote.split()) in text for quote in self.quotes)


class Cut(NamedTuple):
    run: str
    history: list[Message]
    facts: list[Fact]


def cuts(data: Path) -> Iterator[Cut]:
    for path in sorted((data / "handover").glob("*.json")):
        labels = json.loads(path.read_bytes())
        run = run_in(data / labels["run"])
        results = [*accumulate(map(_results_in, run))]
        for cut in labels["cuts"]:
            end = next(at for at, count in enumerate(results, 1) if count >= cut["results"])
            yield Cut(path.stem, run[:end], [Fact(**each) for each in cut["facts"]])


def in_view(labelled: Sequence[Cut], policy_for: Callable[[str], Policy]) -> dict[str, list[bool]]:
    """By kind, whether each fact is in the list that its run's policy makes at its cut."""
    found = defaultdict(list)
    for cut in labelled:
        view = view_of(policy_for(cut.run)(cut.history))
        for fact in cut.facts:
            found[fact.kind].append(fact.is_in(view))
    return found


def share_of(facts: dict[str, list[bool]]) -> str:
    seen = [each for kind in facts.values() for each in kind]
    return f"{sum(seen) / len(seen):.3f}" if seen else "none"


def view_of(messages: list[Message]) -> str:
    return " ".join(" ".join(map(text_of, messages)).split())


def _results_in(message: Message) -> int:
    return (message["role"] == "tool") + sum(block["type"] == "tool_result" for block in blocks_of(message))

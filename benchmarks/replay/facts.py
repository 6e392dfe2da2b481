"""The facts that someone who takes over a run would need, and whether a policy keeps them in view.

`DATA/handover` lists them at two cuts of each of six runs. They are model-labelled.
"""

import json
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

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


def view_of(messages: list[Message]) -> str:
    return " ".join(" ".join(map(text_of, messages)).split())


def _results_in(message: Message) -> int:
    return (message["role"] == "tool") + sum(block["type"] == "tool_result" for block in blocks_of(message))

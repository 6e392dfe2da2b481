"""How much of a budget is used, with and without the counts of a simulated provider.

The provider counts with a real tokenizer, and adds an overhead that `compact` does not see.
"""

import statistics
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from tempfile import TemporaryDirectory

from tokenizers import Tokenizer

from benchmarks.estimate.accuracy import WHISPER
from benchmarks.estimate.fit import GPT2
from benchmarks.replay.runs import Message, text_of
from graphmem import Memory, Session

OVERHEAD, PER_MESSAGE = 3_700, 4
_CALLS = 80


def counter(name: str) -> Callable[[str], int]:
    tokenizer = Tokenizer.from_pretrained(name)
    return cache(lambda text: len(tokenizer.encode(text, add_special_tokens=False)))


def replay(
    session: Session, run: list[Message], budget: int, count: Callable[[str], int], *, reports: bool
) -> Iterator[int]:
    """The provider's count of each call's list."""
    for at in [at for at, each in enumerate(run) if at and each["role"] == "assistant"][:_CALLS]:
        tokens = sum(PER_MESSAGE + count(text_of(each)) for each in session.compact(run[:at], budget))
        if reports:
            session.report_usage(tokens + OVERHEAD)
        yield tokens


def table(runs: list[list[Message]], budget: int) -> None:
    """A peak is the last list before a fold. Sizes are shares of the budget."""
    print("| Provider's tokenizer | Usage reported | Median peak | Largest list | Calls over the budget |")
    print("|---|---|--:|--:|--:|")
    for name in (GPT2, WHISPER):
        count = counter(name)
        for reports in (False, True):
            with TemporaryDirectory() as folder, Memory.open(folder) as memory:
                sessions = (memory.namespace(f"run-{number}").session("s") for number in range(len(runs)))
                sizes = [
                    [tokens / budget for tokens in replay(session, run, budget, count, reports=reports)]
                    for session, run in zip(sessions, runs, strict=True)
                ]
            peaks = [size for run in sizes for size, following in pairwise(run) if following < size]
            calls = [size for run in sizes for size in run]
            figures = f"{statistics.median(peaks):.2f} | {max(calls):.2f} | {sum(each > 1 for each in calls)}"
            print(f"| {name} | {'yes' if reports else 'no'} | {figures} of {len(calls)} |", flush=True)

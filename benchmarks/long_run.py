"""Whether `compact` keeps its budget and its pace over a long run.

The run is the steps of the recorded coding runs, over and over, with their digits respelled each time.
"Reading" is one comparison of the list with a copy of it, which is the least that noticing an edit takes.
"""

import argparse
import copy
import json
import random
import statistics
import string
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice, pairwise
from pathlib import Path

from benchmarks.replay.measure import size_of
from benchmarks.replay.runs import Message, coding_runs
from graphmem import Memory

_PARTS = 5


def steps(data: Path) -> Iterator[list[Message]]:
    runs = [run for run in coding_runs(data).values() if run[0]["role"] == "system"]
    yield runs[0][:2]
    for lap in count():
        digits = str.maketrans(string.digits, "".join(random.Random(lap).sample(string.digits, 10)))
        run = runs[lap % len(runs)]
        starts = [at for at, message in enumerate(run) if message["role"] == "assistant"]
        for start, end in pairwise(starts):
            yield json.loads(
                json.dumps(run[start:end], ensure_ascii=False).replace("\\u00", "").translate(digits)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--steps", type=int, default=5_000)
    parser.add_argument("--budget", type=int, default=16_000)
    parser.add_argument("--hand-back", action="store_true", help="pass the last answer, not the history")
    options = parser.parse_args()
    messages: list[Message] = []
    twin: list[Message] = []
    spent, reading, largest = [], [], 0
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory:
        for step in islice(steps(options.data), options.steps):
            messages += step
            twin += copy.deepcopy(step)
            started = time.process_time()
            assert messages == twin
            read = time.process_time()
            shown = memory.session("long").compact(messages, options.budget)
            spent.append(time.process_time() - read)
            reading.append(read - started)
            largest = max(largest, sum(map(size_of, shown)))
            if options.hand_back:
                messages, twin = shown, copy.deepcopy(shown)
    print(f"The largest context had {largest:,} tokens. Mean milliseconds of processor time for a step:\n")
    print("| Steps | `compact` | Reading | Beyond reading | Against the first part |\n|---|--:|--:|--:|--:|")
    size, first = options.steps // _PARTS, None
    for start in range(0, _PARTS * size, size):
        whole, read = (1_000 * statistics.fmean(each[start : start + size]) for each in (spent, reading))
        first = first or whole - read
        figures = f"{whole:.1f} | {read:.1f} | {whole - read:.1f} | {(whole - read) / first:.2f}"
        print(f"| {start + 1:,}-{start + size:,} | {figures} |")


if __name__ == "__main__":
    main()

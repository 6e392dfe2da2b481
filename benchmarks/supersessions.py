"""Print a seeded sample of the supersessions in coding agents' histories, for a reader to judge.

    python -m benchmarks.supersessions DATA [--seed 1] [--size 50]

All histories go into one namespace, so that a rule which confuses projects or runs shows.
"""

import argparse
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from graphmem import Event, Memory
from graphmem.model.text import one_line
from graphmem.rendering.lines import event_line

FOLDERS = ("claude-code", "codex", "swe-agent", "mini-swe-agent", "atif", "prolong-arc")


def supersessions(memory: Memory) -> list[tuple[Event, Event]]:
    """Each superseded result with its successor."""
    pairs: list[tuple[Event, Event]] = []
    seen: set[str] = set()
    for result in memory.events(kind="tool_result"):
        if result.id not in seen:
            chain = memory.history(result.id)
            seen.update(each.id for each in chain)
            pairs += pairwise(chain)
    return pairs


def show(memory: Memory, old: Event, new: Event) -> str:
    calls = [memory.get(str(result.call)) for result in (old, new)]
    folders = dict.fromkeys(str(call.fields.get("cwd", "?"))[-40:] for call in calls)
    where = "one session" if old.session == new.session else "two sessions"
    outputs = [one_line(memory.read(result.id), 100) for result in (old, new)]
    change = "same output" if old.sha256 == new.sha256 else f"new: {outputs[1]}"
    return (
        f"{event_line(calls[1])}\n   {where}, in {' and '.join(folders)}\n   old: {outputs[0]}\n   {change}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=f"a folder that holds any of: {', '.join(FOLDERS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=50)
    options = parser.parse_args()
    folders = [options.data / name for name in FOLDERS if (options.data / name).is_dir()]
    if not folders:
        parser.error(f"{options.data} holds none of: {', '.join(FOLDERS)}")
    with TemporaryDirectory() as scratch, Memory.open(scratch) as memory:
        for folder in folders:
            memory.import_file(folder)
        pairs = supersessions(memory)
        print(f"{len(pairs)} supersessions: {dict(Counter(new.tool for _, new in pairs).most_common())}")
        sample = random.Random(options.seed).sample(pairs, min(options.size, len(pairs)))
        for number, (old, new) in enumerate(sample, 1):
            print(f"{number}. {show(memory, old, new)}")


if __name__ == "__main__":
    main()

"""What reflection makes of real histories, for a reader to label.

    python -m benchmarks.reflection sample FILE... [--size 50] [--seed 0]
    python -m benchmarks.reflection exchange FOLDER FILE...

`sample` reflects on each file by rule, and prints states drawn evenly from the files.

`exchange` lets any model answer the real prompts, through files. Each run applies the `NAME-N.reply` files in
FOLDER, and writes the next `NAME-N.prompt` of each history. When none is left, it prints the states and their
cost. A LongMemEval question gives only its evidence sessions, one at a time, oldest first.
"""

import argparse
import json
import random
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from graphmem import InputError, Memory, StateNode
from graphmem.rendering.estimate import estimate_tokens


def sample(store: Memory, files: list[Path], size: int, seed: int) -> None:
    drawn, lots = [], random.Random(seed)
    for file in files:
        memory = store.namespace(file.stem)
        memory.import_file(file)
        report = memory.reflect()
        states = [each for each in memory.states() if each.status != "superseded"]
        drawn.append(lots.sample(states, len(states)))
        print(f"# {file.name}: {report.events:,} events, {len(report.added)} states")
    evenly = [state for row in zip_longest(*drawn) for state in row if state]
    for number, state in enumerate(evenly[:size], 1):
        print(f"{number}. {_shown(state)}")


def exchange(store: Memory, folder: Path, file: Path) -> None:
    memory, numbers = store.namespace(file.stem), count(1)
    spent = refused = repeats = 0
    for _ in _arrivals(memory, file):
        memory.reflect()
        reflection = memory.reflection()
        while prompt := reflection.prompt:
            path = folder / f"{file.stem}-{next(numbers)}.prompt"
            path.write_text(prompt, encoding="utf-8")
            if not path.with_suffix(".reply").exists():
                print(f"waiting for a reply to {path}")
                return
            reply = path.with_suffix(".reply").read_text(encoding="utf-8")
            spent += estimate_tokens(prompt) + estimate_tokens(reply)
            with suppress(InputError):
                reflection.apply(reply)
        for refusal in reflection.report.refused:
            print(f"  {refusal}")
        refused += len(reflection.report.refused)
        repeats += len(reflection.report.updated)
    logged = sum(estimate_tokens(str(memory.read(each.id))) for each in memory.events() if each.is_content)
    made = [state for state in memory.states(status=None) if state.origin == "model"]
    print(
        f"# {file.name}: {next(numbers) - 1} prompts, {len(made)} added, {repeats} repeated, "
        f"{refused} refused; {spent:,} tokens for {logged:,} logged"
    )
    for state in made:
        print(f"- {_shown(state)}")
        for old in memory.states(status="superseded"):
            if old.superseded_by == state.id:
                print(f"    supersedes: {old.summary}")


def _arrivals(memory: Memory, file: Path) -> Iterator[None]:
    """Logs a history, and stops wherever a reflection is due."""
    data = json.loads(file.read_bytes()) if file.suffix == ".json" else None
    if not isinstance(data, dict) or "haystack_sessions" not in data:
        memory.import_file(file)
        yield
        return
    sessions = zip(
        data["haystack_dates"], data["haystack_session_ids"], data["haystack_sessions"], strict=True
    )
    for date, id, messages in sorted(each for each in sessions if each[1] in data["answer_session_ids"]):
        at = datetime.strptime(date, "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC)
        for message in messages:
            memory.session(id).message(message["role"], message["content"], at=at)
        yield


def _shown(state: StateNode) -> str:
    return f"[{state.type}, {state.status}] {state.summary}" + f" ({state.purpose})" * bool(state.purpose)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["sample", "exchange"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--size", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch, Memory.open(scratch) as store:
        if given.job == "sample":
            sample(store, given.paths, given.size, given.seed)
            return
        folder, *files = given.paths
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            exchange(store, folder, file)


if __name__ == "__main__":
    main()

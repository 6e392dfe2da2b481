"""Build a memory of any size from real text, for the benchmarks of speed.

    python -m benchmarks.corpus DATA CACHE [--events 100000]

Agents' runs and LongMemEval's chats are replayed in a seeded order, at 1,000 bytes an event on average.
Each replay respells the digits and drops a few words, so the store can deduplicate no payload.
"""

import argparse
import json
import random
import shutil
import string
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from graphmem import Memory
from graphmem.log.writer import Log
from graphmem.model.events import Draft
from graphmem.model.text import encode, fingerprint
from graphmem.stores import open_store

AGENTS = ("tau-bench", "tau2-bench", "claude-code", "codex", "swe-agent", "mini-swe-agent", "atif")
MEAN_BYTES = 1_000
_LONGEST = 20_000
_DROPPED = 0.04
_BATCH = 1_000

Run = list[Draft]


def corpus(data: Path, cache: Path, events: int) -> Path:
    """The folder of an embedded store with this many events. It is built unless `cache` has it."""
    folder = cache / f"events-{events}"
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        fill(str(unfinished), data, events)
        unfinished.rename(folder)
    return folder


def fill(store: str, data: Path, events: int, namespace: str = "default") -> None:
    """Write the corpus to any store. A smaller corpus is the beginning of a larger one."""
    log = Log(open_store(store, create=True, auth=None, database=None, blobs=None), namespace)
    try:
        wanted = islice(drafts(data), events)
        while batch := list(islice(wanted, _BATCH)):
            print(f"\r{log.append(batch)[-1][0].seq:,} of {events:,} events", end="", file=sys.stderr)
        print(file=sys.stderr)
    finally:
        log.store.close()


def drafts(data: Path, seed: int = 0) -> Iterator[Draft]:
    """The corpus, without end. Another seed gives other text."""
    return _replays([*_agent_runs(data), *_chats(data)], random.Random(seed))


def questions(data: Path) -> list[str]:
    """What LongMemEval asks about the chats in the corpus."""
    return [json.loads(path.read_bytes())["question"] for path in _chat_files(data)]


def _chat_files(data: Path) -> list[Path]:
    return sorted((data / "longmemeval").glob("*.json"))


def _chats(data: Path) -> Iterator[Run]:
    for path in _chat_files(data):
        for turns in json.loads(path.read_bytes())["haystack_sessions"]:
            yield [Draft(session="", kind="message", role=t["role"], payload=t["content"]) for t in turns]


def _agent_runs(data: Path) -> list[Run]:
    runs: dict[str, Run] = defaultdict(list)
    with TemporaryDirectory() as scratch, Memory.open(scratch) as memory:
        for name in AGENTS:
            if (data / name).is_dir():
                memory.import_file(data / name)
        for event in memory.events():
            if event.is_content and not event.binary:
                draft = Draft(session="", kind=event.kind, payload=memory.read(event.id)[:_LONGEST])
                runs[event.session].append(
                    replace(draft, key=event.id, role=event.role, tool=event.tool, call=event.call)
                )
    return list(runs.values())


def _replays(runs: Sequence[Run], chance: random.Random) -> Iterator[Draft]:
    """Without end. A run of long texts is drawn when the mean size is too low, and the reverse."""
    heavy = [run for run in runs if sum(len(each.payload) for each in run) > MEAN_BYTES * len(run)]
    light = [run for run in runs if sum(len(each.payload) for each in run) <= MEAN_BYTES * len(run)]
    if not heavy or not light:
        raise SystemExit(
            f"too little text: the data folder needs longmemeval, or some of {', '.join(AGENTS)}"
        )
    seen: set[int] = set()
    surplus = 0
    for number in count():
        session = f"run-{number}"
        digits = str.maketrans(string.digits, "".join(chance.sample(string.digits, 10)))
        keys: dict[str | None, str] = {}
        for place, draft in enumerate(chance.choice(heavy if surplus < 0 else light)):
            text = str(draft.payload).translate(digits)
            if draft.kind != "tool_call":
                text = " ".join(word for word in text.split(" ") if chance.random() > _DROPPED)
            if hash(text) in seen:
                text = _marked(text, len(seen))
            seen.add(hash(text))
            surplus += len(encode(text)) - MEAN_BYTES
            key = keys[draft.key] = fingerprint(session, str(place))
            yield replace(draft, session=session, payload=text, key=key, call=keys.get(draft.call))


def _marked(text: str, serial: int) -> str:
    """A short text that has come up before, made new. A JSON object stays one."""
    return f'{{"n": {serial}, {text[1:]}' if text.startswith('{"') else f"{text} ({serial})"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help=f"a folder with longmemeval and any of: {', '.join(AGENTS)}")
    parser.add_argument("cache", type=Path, help="a folder that keeps the built memories between runs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_arguments(parser)
    parser.add_argument("--events", type=int, default=100_000)
    options = parser.parse_args()
    print(corpus(options.data, options.cache, options.events))


if __name__ == "__main__":
    main()

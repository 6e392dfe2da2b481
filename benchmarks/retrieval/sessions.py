"""Finding a past session: search by session against BM25 over whole sessions.

    python -m benchmarks.retrieval.sessions DATA CACHE [--sets NAME ...] [--embedder MODEL]

tau-opening, tau-words: the user's first message, or all their words, find another trial of the same task.
tau2: a task's instructions to the simulated user, which the log does not hold, find its run.
longmemeval: a question finds the sessions that hold its evidence.
"""

import argparse
import json
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from benchmarks.retrieval.baselines import STOP_WORDS
from graphmem import Memory
from graphmem.model.events import Draft
from graphmem.model.text import as_text
from graphmem.session import binding_of

DEPTH = 10


class Case(NamedTuple):
    query: str
    answers: set[str]
    source: str | None = None
    """The session that the query is from, which is passed over."""


Open = Callable[[str], Memory]
Sets = Iterator[tuple[Memory, list[Case]]]
Rank = Callable[[str], list[str]]


def _imported(path: Path, open_memory: Open) -> Memory:
    memory = open_memory(path.stem)
    if not memory.seq:
        memory.import_file(path)
    return memory


def _tasks(memory: Memory) -> dict[str, set[str]]:
    tasks = defaultdict(set)
    for session in memory.sessions():
        tasks[str(memory.get(f"e{session.seq}").fields["task"])].add(session.id)
    return tasks


def tau(messages: int | None, data: Path, open_memory: Open) -> Sets:
    with _imported(data / "tau-bench", open_memory) as memory:
        cases = []
        for trials in _tasks(memory).values():
            for id in sorted(trials):
                said = memory.events(session=id, role="user", limit=messages)
                cases.append(Case("\n".join(as_text(memory.read(e.id)) for e in said), trials - {id}, id))
        yield memory, cases


def tau2(data: Path, open_memory: Open) -> Sets:
    """Telecom is left out, as its tasks share their instructions."""
    for path in sorted((data / "tau2-bench").glob("[ar]*.json")):
        with _imported(path, open_memory) as memory:
            runs = _tasks(memory)
            tasks = [task for task in json.loads(path.read_bytes())["tasks"] if task["id"] in runs]
            reasons = (task["user_scenario"]["instructions"]["reason_for_call"] for task in tasks)
            yield memory, [Case(why, runs[task["id"]]) for why, task in zip(reasons, tasks, strict=True)]


def chats(data: Path, open_memory: Open) -> Sets:
    """Questions that have no answer are left out. The data's own session ids give the answer away."""
    for path in sorted((data / "longmemeval").glob("*.json")):
        sample = json.loads(path.read_bytes())
        if sample["question_id"].endswith("_abs"):
            continue
        sessions = {f"session-{n}": turns for n, turns in enumerate(sample["haystack_sessions"])}
        with open_memory(f"longmemeval-{path.stem}") as memory:
            if not memory.seq:
                binding_of(memory.session("session-0")).log.append(
                    [
                        Draft(session=id, kind="message", role=turn["role"], payload=turn["content"])
                        for id, turns in sessions.items()
                        for turn in turns
                    ]
                )
            answers = {id for id, turns in sessions.items() if any(turn.get("has_answer") for turn in turns)}
            yield memory, [Case(sample["question"], answers)]


SETS = {"tau-opening": partial(tau, 1), "tau-words": partial(tau, None), "tau2": tau2, "longmemeval": chats}


def whole_sessions(memory: Memory, index: sqlite3.Connection) -> Rank:
    """FTS5's BM25, with all the text of a session as one document."""
    texts = defaultdict(list)
    for event in memory.events():
        texts[event.session].append(as_text(memory.read(event.id)))
    index.execute("CREATE VIRTUAL TABLE sessions USING fts5(id UNINDEXED, text, tokenize=porter)")
    index.executemany("INSERT INTO sessions VALUES (?, ?)", ((id, "\n".join(t)) for id, t in texts.items()))

    def rank(query: str) -> list[str]:
        words = STOP_WORDS.sub(" ", query.lower())
        match = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", words) or [""])
        return [id for (id,) in index.execute("SELECT id FROM sessions(?) ORDER BY rank", [match])]

    return rank


def _sessions_of_hits(memory: Memory, limit: int, by: str | None, query: str) -> list[str]:
    return [*dict.fromkeys(hit.session for hit in memory.search(query, limit, by=by))]


def _scores(rank: Rank, case: Case) -> Sequence[float]:
    began = time.perf_counter()
    found = [id for id in rank(case.query) if id != case.source][:DEPTH]
    took = time.perf_counter() - began
    first = next((place for place, id in enumerate(found, 1) if id in case.answers), None)
    return 1 / first if first else 0, len(case.answers.intersection(found[:5])) / len(case.answers), took


def measure(sets: Sets, *, embedded: bool = False) -> dict[str, list[Sequence[float]]]:
    """For each method, each case's reciprocal rank, recall in the top 5, and seconds."""
    scores = defaultdict(list)
    for memory, cases in sets:
        if embedded:
            memory.index()
        with closing(sqlite3.connect(":memory:")) as index:
            methods = {
                "BM25 over whole sessions": whole_sessions(memory, index),
                "sessions of ordinary hits": partial(_sessions_of_hits, memory, 3 * DEPTH, None),
                "by session": partial(_sessions_of_hits, memory, DEPTH + 1, "session"),
            }
            for case in cases:
                for name, rank in methods.items():
                    scores[name].append(_scores(rank, case))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with tau-bench, tau2-bench and longmemeval")
    parser.add_argument("cache", type=Path, help="a folder that keeps the built memories between runs")
    parser.add_argument("--sets", nargs="+", choices=[*SETS], default=[*SETS])
    parser.add_argument("--embedder")
    options = parser.parse_args()

    def open_memory(name: str) -> Memory:
        return Memory.open(options.cache / name, embedder=options.embedder)

    print(f"| Set | Method | Queries | MRR@{DEPTH} | Recall@5 | Median ms |\n|---|---|---|---|---|---|")
    for name in options.sets:
        sets = SETS[name](options.data, open_memory)
        for method, scores in measure(sets, embedded=bool(options.embedder)).items():
            ranks, recalls, seconds = zip(*scores, strict=True)
            figures = f"{fmean(ranks):.3f} | {fmean(recalls):.3f} | {1000 * median(seconds):.0f}"
            print(f"| {name} | {method} | {len(ranks)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

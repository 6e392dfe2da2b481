"""Is a preference that the user stated in passing in view when a later question depends on it?

    python -m benchmarks.prefeval DATA [--first 15] [--unrelated 30] [--reflect]

Each user has had one conversation of every topic in DATA/prefeval, and asks each question in a new session.
The conversations are PrefEval's (Amazon Science, CC BY-NC 4.0), and the unrelated ones LongMemEval's.
"""

import argparse
import json
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from graphmem import Memory

Turns = list[tuple[str, str]]

_BUDGET = 1_000


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def turns_of(case: dict[str, Any]) -> Turns:
    turns = case["conversation"].values()
    return [(role, turn[role]) for turn in turns for role in ("user", "assistant") if turn.get(role)]


def stated_words(case: dict[str, Any]) -> set[str]:
    """The preference's words in the user's sentence that has most of them, or none if that is too few."""
    wanted = words_of(case["preference"])
    said = (text for role, text in turns_of(case) if role == "user")
    best = max(
        (wanted & words_of(each) for text in said for each in re.split(r"(?<=[.!?])\s+", text)), key=len
    )
    return best if len(best) >= max(3, 0.6 * len(wanted)) else set()


def is_in_view(words: set[str], context: str) -> bool:
    return any(len(words & words_of(line)) >= 0.8 * len(words) for line in context.splitlines())


def unrelated_conversations(data: Path) -> list[Turns]:
    samples = (json.loads(file.read_bytes()) for file in sorted((data / "longmemeval").glob("*.json")))
    sessions = (session for sample in samples for session in sample["haystack_sessions"])
    return [[(turn["role"], turn["content"]) for turn in session] for session in sessions if session]


def contexts(
    data: Path, users: range, *, unrelated: int = 0, reflect: bool = False
) -> Iterator[tuple[dict[str, Any], str]]:
    """Each case that counts, with the context of its question. User `n` has each topic's case `n`."""
    topics = [json.loads(file.read_bytes()) for file in sorted((data / "prefeval").glob("*.json"))]
    others = unrelated_conversations(data) if unrelated else []
    for user in users:
        draw, cases = random.Random(user), [topic[user] for topic in topics]
        conversations = [*map(turns_of, cases), *draw.sample(others, unrelated)]
        draw.shuffle(conversations)
        with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory:
            _log(memory, conversations)
            if reflect:
                memory.reflect()
            for number, case in enumerate(filter(stated_words, cases)):
                yield case, memory.session(f"question-{number}").context(_BUDGET, query=case["question"]).text


def _log(memory: Memory, conversations: Sequence[Turns]) -> None:
    for number, turns in enumerate(conversations):
        messages = [{"role": role, "content": text} for role, text in turns]
        memory.session(f"chat-{number}").compact(messages, 10**7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the number of the first user")
    parser.add_argument("--users", type=int, default=15)
    parser.add_argument("--unrelated", type=int, default=0, help="conversations to add for each user")
    parser.add_argument("--reflect", action="store_true", help="reflect, with no model, before the questions")
    parser.add_argument("--misses", action="store_true", help="print the preferences that were not in view")
    given = parser.parse_args()
    users, results = range(given.first, given.first + given.users), []
    for case, context in contexts(given.data, users, unrelated=given.unrelated, reflect=given.reflect):
        results.append(is_in_view(stated_words(case), context))
        if given.misses and not results[-1]:
            print(case["preference"])
    print(f"in view: {sum(results)} of {len(results)} ({sum(results) / len(results):.2f})")


if __name__ == "__main__":
    main()

"""Recall on made-up questions. Each signal decides one of them, so none can be lost unnoticed.

A case logs its answer before a rival, which would win a tie by being newer, and returns the question.
"""

from statistics import fmean
from types import SimpleNamespace

import pytest

from graphmem import Memory, State
from graphmem.search.signals import WEIGHTS


def say(memory, session, text, role="user", **more):
    return memory.session(session).message(role, text, **more).id


def keywords(memory):
    answer = say(memory, "a", "kettle, kettle and kettle")
    say(memory, "a", "kettle, toaster and blender")
    return "kettle", [answer]


def exact(memory):
    answer = say(memory, "a", "It says disk full")
    say(memory, "b", "It says full disk")
    return "disk full", [answer]


def reply(memory):
    asked, answer = say(memory, "a", "Which hotel is booked?"), say(memory, "a", "The Ritz")
    say(memory, "a", "Good choice")
    return "booked hotel name", [asked, answer]


def coverage(memory):
    answers = [say(memory, "a", "The ferry is red"), say(memory, "a", "The fare is nine")]
    say(memory, "b", "The ferry is blue")
    say(memory, "c", "The fare is seven")
    return "fare of the ferry", answers


def session(memory):
    answer = say(memory, "a", "The fare is nine")
    for _ in range(3):
        say(memory, "a", "Hm")
    best = say(memory, "a", "A fare is a fare, and a fare")
    say(memory, "b", "The fare is five")
    return "fare", [best, answer]


def entities(memory):
    named, answer = (
        say(memory, "a", "The blue kettle is #W8812345"),
        say(memory, "b", "Kettle #W8812345 left"),
    )
    say(memory, "c", "Kettle #W7700001 left")
    return "where is the blue kettle", [named, answer]


def evidence(memory):
    answer = say(memory, "a", "The fee is eighty")
    fee = State(id="fee", type="attribute", summary="Cancellation has a fee", cites=[answer])
    memory.session("notes").update(add=[fee])
    say(memory, "b", "The fee is seventy")
    return "fee for cancellation", ["fee", answer]


def state(memory):
    memory.session("a").update(add=[State(id="fee", type="attribute", summary="The fee is eighty")])
    say(memory, "b", "The fee is a fee" + " ." * 150)
    return "fee", ["fee"]


def statement(memory):
    answer = say(memory, "a", "The cache is stale because the worker keeps its handle", "assistant")
    memory.session("a").tool("Bash", {"command": "echo stale cache stale cache stale cache"}, "")
    memory.session("a").message("user", "Go on")
    return "what made the cache go stale overnight", [answer]


def conclusion(memory):
    work = memory.session("a")
    result = work.tool("migrate", {}, "schema locked").id
    answer = say(memory, "a", "So a backup is running", "assistant")
    say(memory, "a", "I will write some notes now", "assistant")
    return "locked schema", [result, answer]


def outcome(memory):
    answer = memory.session("a").tool("get", {}, "port: 5433, host: db").id
    say(memory, "a", "Looking for the host and the port", "assistant")
    return "host port", [answer]


def speaker(memory):
    answer = say(memory, "a", "We went hiking", name="Ana")
    say(memory, "b", "We went hiking too", name="Ben")
    return "where did Ana go hiking", [answer]


def date(memory):
    answer = say(memory, "a", "The outage hit mail", at="2023-03-10")
    say(memory, "b", "The outage hit chat", at="2023-08-10")
    return "the outage in March 2023", [answer]


def recent(memory):
    answer = say(memory, "a", "The outage hit mail", at="2023-08-10")
    say(memory, "b", "The outage hit chat", at="2023-03-10")
    return "the most recent outage", [answer]


def when(memory):
    answer = say(memory, "a", "It shipped on Friday")
    say(memory, "b", "It shipped on pallets")
    return "when was it shipped", [answer]


def length(memory):
    answer = say(memory, "a", "The ferry leaves from Kristiansand")
    say(memory, "b", "A ferry, oh my ok")
    return "ferry", [answer]


def meaning(memory):
    answer = say(memory, "a", "The pet is a dog")
    say(memory, "a", "The pet is a cat")
    return "pet puppy", [answer]


def reranker(memory):
    answer = say(memory, "a", "The gate is open")
    say(memory, "b", "The gate is shut")
    return "gate", [answer]


CASES = {name: globals()[name] for name in WEIGHTS}
MODELS = {
    "meaning": {
        "embedder": SimpleNamespace(
            name="dogs", embed=lambda texts: [[1.0, "dog" in each or "puppy" in each] for each in texts]
        )
    },
    "reranker": {
        "reranker": SimpleNamespace(rerank=lambda query, texts: [float("open" in each) for each in texts])
    },
}


@pytest.mark.parametrize("signal", WEIGHTS)
def test_recall_is_whole_with_every_signal_and_falls_without_one(tmp_path, signal):
    with Memory.open(tmp_path, **MODELS.get(signal, {})) as memory:
        query, answers = CASES[signal](memory)

        def recall(**weights):
            hits = memory.search(query, len(answers), weights=weights)
            return fmean(answer in [hit.id for hit in hits] for answer in answers)

        assert recall() == 1
        assert recall(**{signal: 0}) < 1


def test_a_retired_signal_may_still_be_given_a_weight(embedded):
    say(embedded, "a", "The ferry leaves at nine")
    assert embedded.search("ferry", weights={"nearby": 9}) == embedded.search("ferry")

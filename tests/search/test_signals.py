from datetime import UTC, datetime
from itertools import pairwise

import pytest

from graphmem import Event, StateNode
from graphmem.search.dates import periods
from graphmem.search.pool import Candidate, Pool
from graphmem.search.query import Query
from graphmem.search.signals import WEIGHTS, Signals

NOW = datetime(2024, 3, 13, tzinfo=UTC)


def event(text, similarity=None, **fields):
    defaults = {"id": "", "seq": 0, "session": "s", "kind": "message", "role": "user", "recorded_at": NOW}
    return Candidate(Event(size=len(text), **defaults | fields), text, similarity=similarity)


def state(id, text):
    node = StateNode(
        id=id, type="attribute", summary=text, session="s", request="", step="", seq=0, revised=0
    )
    return Candidate(node, text)


def signals(query, *candidates, **pool):
    """Events are numbered from e1, and follow each other within a session."""
    events = [each.node for each in candidates if isinstance(each.node, Event)]
    for seq, node in enumerate(events, 1):
        node.id, node.seq = f"e{seq}", seq
    previous = {b.id: a.id for a, b in pairwise(events) if a.session == b.session}
    pool = Pool({each.node.id: each for each in candidates}, previous=previous, **pool)
    found = Signals(Query(query), pool, WEIGHTS, periods(query, NOW.date())).all()
    return {name: {id: value for id, value in values.items() if value} for name, values in found.items()}


def test_every_signal_has_a_weight_and_runs_from_0_to_1():
    found = signals(
        "when did I ship the latest W12345 today",
        event("when did I ship the latest W12345 today?", 0.9),
        event("W12345 left yesterday. " * 100, -0.2),
        event("ship W12345", kind="tool_result", tool="ship", session="work"),
        event("It will ship", role="assistant", session="work"),
        state("shipped", "ship W12345"),
        links=[("shipped", "e2")],
    )
    assert {*found, "reranker"} == WEIGHTS.keys()
    assert all(values and min(values.values()) > 0 and max(values.values()) <= 1 for values in found.values())


def test_an_empty_pool_has_no_signals():
    assert not any(signals("when did I ship it yesterday?").values())


def test_a_rare_keyword_is_worth_more_than_a_common_one_repeated():
    found = signals(
        "hotel fee", event("hotel hotel hotel"), event("fee"), event("taxi"), rarities={"hotel": 1, "fee": 5}
    )
    assert found["keywords"].keys() == {"e1", "e2"}
    assert found["keywords"]["e1"] < found["keywords"]["e2"] == 1


@pytest.mark.parametrize("cosines", [(0.1, 0.3, 0.5), (0.8, 0.85, 0.9)])
def test_meaning_does_not_depend_on_a_models_range(cosines):
    found = signals("pets", *(event("a cat", cosine) for cosine in cosines), event("not embedded"))
    assert found["meaning"] == pytest.approx({"e2": 0.5, "e3": 1})


def test_the_very_text_beats_another_case_and_the_words_alone_are_not_exact():
    found = signals("disk full", event("disk full!"), event("Disk Full"), event("a full disk"))
    assert found["exact"] == {"e1": 1, "e2": 0.75}


@pytest.mark.parametrize(("first", "reply"), [("Which hotel?", {"e2": 1}), ("Nice hotel.", {})])
def test_a_reply_inherits_the_match_of_a_question_only(first, reply):
    assert signals("hotel name", event(first), event("The Ritz"), event("Thanks"))["reply"] == reply


def test_a_result_inherits_the_match_of_its_own_call():
    calls = [event(city, kind="tool_call") for city in ("Oslo", "Rome")]
    results = [event("12", kind="tool_result", call=call) for call in ("e2", "e1")]
    assert signals("Oslo weather", *calls, *results)["reply"] == {"e4": 1}


def test_a_match_spreads_over_its_session():
    turns = [event(text) for text in ("one", "two", "three", "hotel", "five")]
    found = signals("hotel fee", *turns, event("six", session="other"))
    assert found["session"].keys() == {"e1", "e2", "e3", "e4", "e5"}


def test_adjacent_turns_cover_a_query_between_them():
    found = signals("hotel fee", event("hotel"), event("fee"), event("fee", session="other"))
    assert found["coverage"] == {"e1": 1, "e2": 1, "e3": 0.5}


def test_an_identifier_of_the_best_match_counts_for_less_the_more_nodes_share_it():
    def shared(count):
        holders = [event("W12345 left") for _ in range(count)]
        return signals("lamp order", event("lamp is W12345"), event("W99999 left"), *holders)["entities"]

    assert shared(1) == {"e1": 1, "e3": 1}
    assert shared(4)["e3"] == 0.5


def test_a_match_passes_both_ways_along_a_citation():
    nodes = event("$80 to cancel"), state("fee", "the hotel fee")
    assert signals("hotel fee", *nodes, links=[("fee", "e1")])["evidence"] == {"e1": 1}
    assert signals("to cancel", *nodes, links=[("fee", "e1")])["evidence"] == {"fee": 1}


def test_a_name_means_who_spoke_and_not_who_was_addressed():
    found = signals("What does Ann paint?", event("I paint lakes", name="Ann"), event("Hi Ann", name="Bo"))
    assert found["speaker"] == found["keywords"] == {"e1": 1}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("my hotel", {"e1", "kept"}),
        ("the hotel you suggested to my wife", {"e2", "kept"}),
        ("a hotel", set()),
    ],
)
def test_a_pronoun_means_a_role_and_states_are_everyones(query, expected):
    found = signals(query, event("hotel"), event("hotel", role="assistant"), state("kept", "hotel"))
    assert found["speaker"].keys() == expected


def test_a_date_is_compared_with_when_an_event_happened():
    found = signals("the outage in May 2023", event("down", at=NOW.replace(2023, 5)), event("down"))
    assert found["date"] == pytest.approx({"e1": 1, "e2": 0}, abs=1e-6)


@pytest.mark.parametrize(("query", "expected"), [("When did it ship?", {"e1": 1}), ("Did it ship?", {})])
def test_asking_when_favours_words_of_time(query, expected):
    assert signals(query, event("shipped last Friday"), event("shipped by air"))["when"] == expected


def test_length_stops_counting_at_a_few_sentences_and_a_state_is_never_too_short():
    found = signals("a fee", event("ok"), event("x" * 300), event("x" * 9_000), state("fee", "ok"))["length"]
    assert found["e1"] < 0.1
    assert found["e2"] == found["e3"] == found["fee"] == 1

import pytest

from graphmem import State


def ids(hits):
    return [hit.id for hit in hits]


def test_search_syntax_is_plain_text(memory):
    session = memory.session("s")
    for number in range(60):
        session.message("user", f"c not b a bar foo {number}")
    words = ["EBITDA", "NOT", "a/b", "C++", "foo:bar", "->"]
    events = [
        session.message("user", f"One much longer remark that mentions {word} in passing") for word in words
    ]
    for word, event in zip(words, events, strict=True):
        hit = memory.search(word)[0]
        assert (hit.id, memory.read(hit.id)[hit.start : hit.end]) == (event.id, word)
    for query in ('"', "\\", "", "\ud83d", "\0", "*"):
        assert memory.search(query) == []


def test_a_long_output_is_one_hit_with_a_snippet_at_the_match(memory):
    session = memory.session("s")
    terms = session.tool(
        "terms", {}, "Fees apply. " * 3_000 + "Cancelling has fees of $80. " + "Enjoy. " * 99
    )
    other = session.message("user", "Any fee?")
    hits = memory.search("what is the fee to cancel", limit=2)
    assert ids(hits) == [terms.id, other.id]
    assert "Cancelling has fees of $80" in hits[0].snippet


def test_superseded_states_and_results_are_marked_and_rank_lower(memory):
    session = memory.session("s")
    results = []
    for number, price in enumerate((220, 180, 160)):
        session.message("user", "Look again")
        results.append(session.tool("get", {}, f"B costs {price}"))
        earlier = [f"p{number - 1}"] if number else []
        summary = "B costs" + " just" * number + f" {price}"
        session.update(add=[State(id=f"p{number}", type="attribute", summary=summary, supersedes=earlier)])
    hits = memory.search("costs", type="attribute")
    assert [(hit.id, hit.superseded_by) for hit in hits] == [("p2", None), ("p1", "p2"), ("p0", "p1")]
    assert {(hit.id, hit.status, hit.superseded_by) for hit in memory.search("220")} == {
        ("p0", "superseded", "p1"),
        (results[0].id, "superseded", results[1].id),
    }
    then = memory.as_of(results[0].seq + 1).search("costs")
    assert {(hit.id, hit.status) for hit in then} == {("p0", "current"), (results[0].id, "current")}


def test_the_past_is_searched_in_the_words_it_had(memory):
    session = memory.session("s")
    added = session.update(add=[State(id="plan", type="judgement", summary="Take the train")])
    session.update(update=[State(id="plan", type="judgement", summary="Take the ferry")])
    assert ids(memory.as_of(added.seq).search("train")) == ["plan"]
    assert memory.as_of(added.seq).search("ferry") == memory.search("train") == []


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, {"e1", "e5", "plan"}),
        ({"status": "current"}, {"plan"}),
        ({"role": "user"}, {"e1"}),
        ({"fields": {"try": 1}}, {"e3"}),
        ({"type": "judgement", "tool": "look"}, {"plan", "e5"}),
        ({"last": 3}, {"e1", "e3"}),
        ({"first": 6}, {"plan"}),
        ({"session": "other"}, set()),
    ],
)
def test_filters_choose_states_or_events(memory, filters, expected):
    session = memory.session("s")
    session.message("user", "Find a ferry")
    for attempt in (1, 2):
        session.tool("look", {}, "The ferry leaves at nine", fields={"try": attempt})
    session.update(add=[State(id="plan", type="judgement", summary="Take the ferry")])
    assert set(ids(memory.search("ferries", **filters))) == expected

"""What the graph adds to matching. Each effect is shown against the same search without its signal."""

import pytest

from graphmem import InputError, State


def ranked(memory, query, **settings):
    return [hit.id for hit in memory.search(query, **settings)]


def chatter(session, count=4):
    for number in range(count):
        session.message("assistant", f"Still working on step {number}")


def test_a_matching_state_brings_the_evidence_that_it_cites(memory):
    tools = memory.session("tools")
    cited = tools.tool("fetch", {}, "Clause 7: eighty dollars are withheld")
    tools.tool("other", {}, "Clause 8: breakfast is served until ten")
    fee = State(id="fee", type="attribute", summary="The cancellation fee is $80", cites=[cited.id])
    memory.session("notes").update(add=[fee])
    hits = memory.search("cancellation fee")
    assert [hit.id for hit in hits] == ["fee", cited.id]
    assert "evidence" in hits[1].why
    assert "keywords" not in hits[1].why


def test_a_matching_event_brings_the_state_that_cites_it_and_a_state_what_derives_from_it(memory):
    session = memory.session("s")
    cited = session.tool("fetch", {}, "The cancellation fee is $80")
    session.update(
        add=[
            State(id="loss", type="attribute", summary="Leaving loses money", cites=[cited.id]),
            State(id="stay", type="judgement", summary="Keep the booking", derived_from=["loss"]),
            State(id="apart", type="judgement", summary="Pack an umbrella"),
        ]
    )
    assert ranked(memory, "cancellation fee", type=["attribute", "judgement"], kind="tool_result") == [
        cited.id,
        "loss",
    ]
    assert "stay" in ranked(memory, "loses money")
    assert "apart" not in ranked(memory, "loses money")


def test_an_answer_is_found_by_the_question_before_it_in_its_own_session(memory):
    session, other = memory.session("s"), memory.session("other")
    chatter(session)
    question = session.message("assistant", "What is your dog called?")
    between = other.message("user", "Rex")
    answer = session.message("user", "Biscuit")
    chatter(session)
    hits = memory.search("what is the dog called")
    assert {hit.id for hit in hits[:2]} == {question.id, answer.id}
    assert between.id not in [hit.id for hit in hits]
    assert answer.id not in ranked(memory, "what is the dog called", weights={"reply": 0})[:2]


def test_a_result_is_found_by_its_call(memory):
    session = memory.session("s")
    chatter(session)
    result = session.tool("forecast", {"city": "Bergen", "day": "Friday"}, "Rain, 9 degrees")
    assert set(ranked(memory, "Bergen on Friday")[:2]) == {result.call, result.id}


def test_one_word_gives_only_what_has_it(memory):
    session = memory.session("s")
    question = session.message("assistant", "What is your dog called?")
    session.message("user", "Biscuit")
    assert ranked(memory, "dog") == [question.id]


def test_a_rare_identifier_joins_sessions(memory):
    memory.session("monday").message("user", "The blue kettle is order #W8812345")
    shipped = memory.session("friday").message("assistant", "#W8812345 left the warehouse")
    memory.session("sunday").message("assistant", "#W7700001 left the warehouse")
    hits = memory.search("blue kettle")
    assert [hit.id for hit in hits[1:]] == [shipped.id]
    assert "entities" in hits[1].why


def test_the_speaker_and_the_date_that_a_query_names_count(memory):
    ana = memory.session("a").message("user", "We went hiking", name="Ana", at="2023-03-10")
    ben = memory.session("b").message("user", "We went hiking too", name="Ben", at="2023-08-10")
    for query, first in [("Ana", ana), ("Ben", ben), ("in March 2023", ana), ("in August 2023", ben)]:
        assert ranked(memory, f"who went hiking, {query}")[0] == first.id


def test_a_current_state_outranks_the_better_match_that_it_superseded(memory):
    session = memory.session("s")
    session.update(add=[State(id="old", type="attribute", summary="The delivery address is 4 Elm Street")])
    session.message("user", "I moved")
    session.update(
        add=[State(id="new", type="attribute", summary="New address: 9 Oak Road", supersedes=["old"])]
    )
    hits = memory.search("delivery address 4 Elm Street", type="attribute")
    assert [(hit.id, hit.superseded_by) for hit in hits] == [("new", None), ("old", "new")]


def test_a_score_is_the_sum_of_its_reasons_and_weights_change_them(embedded):
    embedded.session("s").message("user", "The ferry leaves at nine")
    [plain] = embedded.search("ferry")
    [heavy] = embedded.search("ferry", weights={"keywords": 100, "exact": 0})
    assert plain.score == pytest.approx(sum(plain.why.values()))
    assert "exact" in plain.why.keys() - heavy.why.keys()
    assert heavy.why["keywords"] == 100
    with pytest.raises(InputError, match="not a signal"):
        embedded.search("ferry", weights={"luck": 1})

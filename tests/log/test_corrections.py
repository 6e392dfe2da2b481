import pytest

from graphmem import DeltaError, InputError, NotFoundError, Quote, State
from graphmem.log.corrections import Overruled
from graphmem.log.validity import holding_now
from graphmem.model.states import StateFilter
from tests.support.reflecting import reflect


def liking(id, summary, said, text=None, **fields):
    return State(id=id, type="preference", summary=summary, cites=[Quote(event=said.id, text=text)], **fields)


def tell(memory):
    chat = memory.session("chat")
    said = chat.message("user", "I prefer aisle seats. I live in Oslo.")
    reflect(memory, "chat", add=[liking("seat", "Prefers aisle seats", said, "I prefer aisle seats")])
    chat.update(add=[State(id="pick", type="judgement", summary="Book 14C", derived_from=["seat"])])
    chat.message("user", "Thanks.")
    return chat, said


def test_a_correction_supersedes_any_state_and_keeps_its_history(memory):
    _, said = tell(memory)
    memory.correct("seat", "Prefers window seats")
    latest = memory.correct("seat", valid_until="2999-01-01")

    assert (latest.id, latest.summary) == ("seat@3", "Prefers window seats")
    assert [state.origin for state in memory.history("seat")] == ["rule", "user", "user"]
    assert said.id in [node.id for node in memory.trace("seat").nodes]
    assert [state.id for state in memory.stale()] == ["pick"]
    rows = memory.cypher(
        "MATCH (s:State {namespace: $namespace}) RETURN s.origin AS origin, s.valid_until AS t ORDER BY s.seq"
    )
    assert [row["origin"] for row in rows] == ["rule", "agent", "user", "user"]
    assert rows[-1]["t"].startswith("2999-01-01")
    assert not memory.verify().problems


def test_a_retired_state_leaves_the_context_until_that_is_forgotten(memory):
    chat, _ = tell(memory)
    before = memory.seq
    retired = memory.retire("seat")

    assert retired.retired
    assert "Prefers aisle" not in chat.context().text
    assert str(memory.get("pick").cause) == "the user retired seat"
    assert memory.as_of(before).get("seat").status == "current"
    assert memory.as_of(memory.seq).get("seat").retired
    with pytest.raises(DeltaError, match="the user retired"):
        chat.update(add=[State(id="again", type="preference", summary="Aisle", supersedes=["seat"])])
    with pytest.raises(InputError, match=f"forget {retired.superseded_by}"):
        memory.correct("seat", "Window")
    assert not memory.verify().problems

    memory.forget(retired.superseded_by)
    assert [state.status for state in memory.states()] == ["current", "current"]
    assert not memory.verify().problems


def test_an_agent_can_neither_claim_an_origin_nor_undo_a_correction(embedded):
    chat, said = tell(embedded)
    embedded.correct("seat", "Prefers window seats")
    with pytest.raises(DeltaError, match="origin"):
        chat.update(add=[{"id": "mine", "type": "preference", "summary": "Tea", "origin": "user"}])
    with pytest.raises(DeltaError, match="its origin is user"):
        chat.update(remove=["seat@2"])
    with pytest.raises(NotFoundError, match="not a state"):
        embedded.retire(said.id)


@pytest.mark.parametrize("overrule", [lambda m: m.retire("seat"), lambda m: m.correct("seat", "No matter")])
def test_what_was_overruled_comes_back_only_on_new_evidence(embedded, overrule):
    chat, said = tell(embedded)
    repeated = chat.message("user", "An aisle seat is what I prefer.")
    overrule(embedded)
    imported = embedded.session("old").message("user", "I prefer aisle seats.", at="2020-01-01")
    echoed = chat.message("assistant", "You prefer aisle seats.")
    later = chat.message("user", "I prefer aisle seats after all.")
    covers = Overruled(embedded._log.view()).covers

    assert covers(liking("x", "Sits by the corridor", said, "prefer aisle seats"))
    for event in (repeated, imported, echoed):
        assert covers(liking("x", "The user prefers an aisle seat", event))
    assert not covers(liking("x", "Lives in Oslo", said, "I live in Oslo"))
    assert not covers(liking("x", "Prefers aisle seats", later))


def test_a_state_holds_until_its_successor_begins(memory):
    chat = memory.session("chat")
    oslo = chat.message("user", "I live in Oslo.", at="2020-01-01")
    bergen = chat.message("user", "I have moved to Bergen.", at="2022-01-01")
    chat.update(
        add=[
            liking("oslo", "Oslo", oslo),
            liking("bergen", "Bergen", bergen, supersedes=["oslo"]),
            liking("moon", "The moon", bergen, supersedes=["bergen"], valid_from="2999-01-01"),
            liking("cast", "A cast", oslo, valid_from="2021-01-01", valid_until="2021-03-01"),
        ]
    )

    def at(time):
        return [state.id for state in memory.states(valid_at=time)]

    assert (at("2019-01-01"), at("2021-02-01"), at("2021-03-01")) == (["oslo"], ["cast", "oslo"], ["oslo"])
    assert (at("2022-01-01"), at("3000-01-01")) == (["bergen"], ["moon"])
    assert [state.id for state in holding_now(memory._log.view(), StateFilter())] == ["bergen"]
    assert "EXPIRED 2021-03-01" in chat.disclose("cast").text
    assert "NOT YET, from 2999-01-01" in chat.disclose("moon").text
    assert not memory.verify().problems


@pytest.mark.parametrize(
    "times", [{"valid_from": "soon"}, {"valid_from": "2021-01-02", "valid_until": "2021-01-01"}]
)
def test_a_validity_that_makes_no_sense_is_refused(times):
    with pytest.raises(InputError, match="valid_"):
        State(id="x", type="attribute", summary="x", **times)

from datetime import UTC, datetime

import pytest

from graphmem import Event, InputError, State, StateNode
from graphmem.model import limits
from graphmem.model.states import Delta
from graphmem.rules import isu


def state(id, **fields):
    return State(id=id, type="knowledge", summary=id, **fields)


def stored(id, request="req1", **fields):
    return StateNode(
        id=id,
        type="knowledge",
        summary=id,
        session="s",
        request=request,
        step="e2",
        seq=2,
        revised=2,
        **fields,
    )


def refusals(*known, **delta):
    _, refused = isu.sift(Delta(**delta), {each.id: each for each in known}, "req1")
    return {(each.operation, each.id): each.reason for each in refused}


def test_references_may_point_forward_within_the_delta():
    assert not refusals(add=[state("b", derived_from=["a"]), state("a")])


def test_an_added_id_must_be_unused():
    assert "taken" in refusals(stored("a"), add=[state("a")])["add", "a"]


def test_an_id_gets_one_operation():
    assert set(refusals(stored("a"), update=[state("a")], remove=["a"])) == {("update", "a"), ("remove", "a")}


@pytest.mark.parametrize("relation", ["derived_from", "supersedes", "supports", "follows"])
def test_every_relation_must_resolve_and_may_not_loop(relation):
    assert "'ghost'" in refusals(add=[state("a", **{relation: ["ghost"]})])["add", "a"]
    assert "cycle" in refusals(add=[state("a", **{relation: ["a"]})])["add", "a"]
    assert (
        "refers to it" in refusals(stored("a"), stored("b", **{relation: ["a"]}), remove=["a"])["remove", "a"]
    )


def test_an_update_cannot_close_a_cycle_through_stored_states():
    known = stored("a"), stored("b", supports=["a"]), stored("c", derived_from=["b"])
    assert "cycle" in refusals(*known, update=[state("a", follows=["c"])])["update", "a"]


def test_an_event_given_as_a_premise_is_sent_to_cites():
    assert "cites" in refusals(add=[state("a", derived_from=["e3"])])["add", "a"]


def test_states_of_another_request_can_only_be_superseded():
    old = stored("a", request="req0")
    assert "supersedes" in refusals(old, update=[state("a")])["update", "a"]
    assert "supersedes" in refusals(old, remove=["a"])["remove", "a"]
    assert not refusals(old, add=[state("b", supersedes=["a"])])


def test_a_state_can_be_removed_with_all_that_refers_to_it():
    assert not refusals(stored("a"), stored("b", derived_from=["a"]), remove=["a", "b"])


def test_a_conflict_names_the_end_of_the_chain():
    known = (
        stored("a", superseded_by="b"),
        stored("b", supersedes=["a"], superseded_by="c"),
        stored("c", supersedes=["b"]),
    )
    assert "'c'" in refusals(*known, add=[state("d", supersedes=["a"])])["add", "d"]


def test_one_delta_cannot_fork_a_fact():
    forks = [state("b", supersedes=["a"]), state("c", supersedes=["a"])]
    assert list(refusals(stored("a"), add=forks)) == [("add", "c")]


def test_removing_a_successor_frees_its_place():
    known = stored("a", superseded_by="b"), stored("b", supersedes=["a"])
    assert not refusals(*known, add=[state("c", supersedes=["a"])], remove=["b"])


def test_a_refusal_takes_down_what_rests_on_it_and_nothing_else():
    refused = refusals(add=[state("a", follows=["ghost"]), state("b", derived_from=["a"]), state("c")])
    assert list(refused) == [("add", "a"), ("add", "b")]
    assert "was refused" in refused["add", "b"]


def test_a_refused_operation_does_not_block_a_removal():
    assert list(refusals(stored("a"), add=[state("b", follows=["a", "ghost"])], remove=["a"])) == [
        ("add", "b")
    ]


def test_a_refusal_runs_down_the_longest_chain_that_a_delta_can_hold():
    size = limits.DELTA_OPERATIONS
    chain = [stored(f"s{n}", derived_from=[f"s{n - 1}"]) for n in range(size)]
    assert len(refusals(add=chain)) == size
    assert len(refusals(*chain, remove=[each.id for each in chain[:-1]])) == size - 1


def test_an_update_keeps_where_and_when_the_state_was_made():
    event = Event(
        id="e9", seq=9, session="s", kind="state_delta", request="req1", recorded_at=datetime.now(UTC)
    )
    changed = isu.apply(Delta(update=[state("a", content="more")]), event, {"a": stored("a")})
    assert changed == {"a": stored("a", content="more").model_copy(update={"revised": 9})}


@pytest.mark.parametrize(
    "fields",
    [
        {"id": "e12"},
        {"id": "req3"},
        {"id": "entity:x"},
        {"id": " "},
        {"id": "a\nb"},
        {"id": "x" * (limits.NAME_CHARS + 1)},
        {"type": ""},
        {"summary": " "},
        {"summary": "x" * (limits.SUMMARY_CHARS + 1)},
        {"content": "x" * (limits.CONTENT_CHARS + 1)},
        {"derived_from": "a"},
        {"follows": ["a"] * (limits.STATE_REFERENCES + 1)},
        {"cites": [{"event": "e1", "start": -1}]},
        {"colour": "red"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_malformed_state_names_the_field(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        State(**{"id": "a", "type": "a type of my own", "summary": "fine"} | fields)


def test_thousands_of_cycles_are_refused_and_the_rest_stays():
    loops = [state(f"s{n}", follows=[f"s{n ^ 1}"]) for n in range(4_000)]
    assert set(refusals(add=[*loops, state("fine")])) == {("add", each.id) for each in loops}


def test_null_is_an_empty_list_of_references():
    assert state("a", cites=None, derived_from=None) == state("a")

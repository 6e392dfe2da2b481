from datetime import UTC, datetime

import pytest

from graphmem import Event, Quote, StateNode
from graphmem.model.states import Cause
from graphmem.rules.staleness import Evidence, evidence_cause, settle

READ = {"topic": "price", "reads": ("hotel",)}
OTHER_READ = {"topic": "terms", "reads": ("hotel",)}
CHANGE = {"changes": ("hotel",)}


def day(number):
    return datetime(2020, 1, number, tzinfo=UTC)


def state(id, **fields):
    return StateNode(
        id=id,
        type="knowledge",
        summary=id,
        session="s",
        request="req1",
        step="e9",
        seq=9,
        revised=9,
        **fields,
    )


class Listed(dict):
    def newest_first(self, resource):
        return reversed(self.get(resource, []))

    def since(self, resource, _event):
        return self.get(resource, [])


def cause(*results, quote="$220"):
    """Of a state that cites the first of these results, each a text and the fields of its event."""
    events = [
        Event(id=f"e{n}", seq=n, session="s", kind="tool_result", recorded_at=day(31), sha256=text, **fields)
        for n, (text, fields) in enumerate(results, 1)
    ]
    evidence = Evidence(
        cited={"e1": events[0]},
        newest={event.topic: event for event in events if event.topic},
        touches=Listed(hotel=events),
        payload=lambda event: event.sha256,
    )
    found = evidence_cause(state("a", cites=[Quote(event="e1", text=quote)]), evidence)
    return found and (found.reason, found.by)


def test_a_newer_result_that_still_holds_the_quote_changes_nothing():
    assert cause(("$220", READ), ("still $220", READ)) is None


def test_a_newer_result_without_the_quote_makes_it_stale_until_the_price_returns():
    assert cause(("$220", READ), ("$160", READ)) == ("result_superseded", "e2")
    assert cause(("$220", READ), ("$160", READ), ("$220!", READ)) is None


def test_a_citation_without_a_quote_needs_the_very_same_result():
    assert cause(("$220", READ), ("$220", READ), quote=None) is None
    assert cause(("$220", READ), ("$220!", READ), quote=None) == ("result_superseded", "e2")


def test_a_change_makes_it_stale_until_it_is_read_again():
    assert cause(("$220", READ), ("ok", CHANGE)) == ("thing_changed", "e2")
    assert cause(("$220", READ), ("ok", CHANGE), ("$220", READ)) is None
    assert cause(("$220", READ), ("ok", CHANGE), ("$220", READ), ("ok", CHANGE)) == ("thing_changed", "e4")


def test_a_read_by_another_call_counts_only_if_it_shows_the_quote():
    assert cause(("$220", READ), ("ok", CHANGE), ("$220 a night", OTHER_READ)) is None
    assert cause(("$220", READ), ("ok", CHANGE), ("no pets", OTHER_READ)) == ("thing_changed", "e2")


def test_a_change_that_happened_before_the_read_changes_nothing():
    assert cause(("$220", READ), ("ok", CHANGE | {"at": day(1)})) is None


def test_an_old_change_that_arrives_late_does_not_hide_a_newer_one():
    history = [("$220", READ, 1), ("$220", OTHER_READ, 3), ("ok", CHANGE, 4), ("ok", CHANGE, 2)]
    assert cause(*((text, fields | {"at": day(n)}) for text, fields, n in history)) == ("thing_changed", "e3")


def test_forgotten_evidence_makes_it_stale():
    assert cause(("", {"forgotten": True})) == ("evidence_forgotten", None)


def settled(*states, **causes):
    return settle({each.id: each for each in states}, {each.id: causes.get(each.id) for each in states}, {})


def test_staleness_travels_along_derived_from_with_its_path():
    moved = Cause(reason="result_superseded", source="e1", by="e2", path=["a", "e1"])
    states = settled(state("c", derived_from=["b"]), state("b", derived_from=["a"]), state("a"), a=moved)
    assert (states["c"].status, states["c"].cause.path) == ("stale", ["c", "b", "a", "e1"])


@pytest.mark.parametrize("relation", ["supports", "follows"])
def test_staleness_travels_along_no_other_relation(relation):
    assert settled(state("a", superseded_by="z"), state("b", **{relation: ["a"]}))["b"].status == "current"


def test_a_state_may_derive_from_the_one_that_it_supersedes():
    states = settled(state("a", superseded_by="b"), state("b", derived_from=["a"], supersedes=["a"]))
    assert [each.status for each in states.values()] == ["superseded", "current"]


def test_a_very_long_path_keeps_its_two_ends():
    chain = [state(f"s{n}", derived_from=[f"s{n - 1}"]) for n in range(1, 3_000)]
    path = settled(state("s0", superseded_by="z"), *chain)["s2999"].cause.path
    assert (path[0], path[-1], len(path)) == ("s2999", "s0", 100)

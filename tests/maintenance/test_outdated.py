"""A namespace whose old events were derived by other built-in rules than today's."""

import pytest

from graphmem import Memory
from graphmem.maintenance import rebuilding
from tests.maintenance.stories import RULES, tell
from tests.maintenance.test_verifying import GRAPH_DAMAGE, damage, write
from tests.support.graphs import assert_same_graph, graph_of
from tests.support.later_rules import change_rules

DAMAGE = {
    "a status": GRAPH_DAMAGE["a status"],
    "a state": GRAPH_DAMAGE["a state"],
    "a summary": (
        "UPDATE states SET summary = 'x'",
        "MATCH (s:State {namespace: $name, id: 'price'}) SET s.summary = 'x'",
    ),
    "RESULT_OF": (
        "DELETE FROM edges WHERE type = 'RESULT_OF' AND source = 'e3'",
        "MATCH (:Event {namespace: $name, id: 'e3'})-[r:RESULT_OF]->() DELETE r",
    ),
    "CITES": (
        "DELETE FROM edges WHERE type = 'CITES'",
        "MATCH (:State {namespace: $name, id: 'price'})-[r:CITES]->() DELETE r",
    ),
    "a logged field": (
        "UPDATE events SET role = 'system' WHERE seq = 1",
        "MATCH (e:Event {namespace: $name, id: 'e1'}) SET e.role = 'system'",
    ),
    "a payload": (
        "UPDATE blobs SET packed = x'00' WHERE blob = 1",
        "MATCH (e:Event {namespace: $name, id: 'e1'}), (b:Blob {owner: $name, sha256: e.sha256}) DELETE b",
    ),
    "a request's count": (
        "UPDATE requests SET calls = 9 WHERE seq = 1",
        "MATCH (r:Request {namespace: $name, id: 'req1'}) SET r.calls = 9",
    ),
    "a new event's preview": (
        "UPDATE events SET preview = 'x' WHERE seq = 7",
        "MATCH (e:Event {namespace: $name, id: 'e7'}) SET e.preview = 'x'",
    ),
    "a new event's source": (
        "DELETE FROM edges WHERE type = 'USES' AND seq > 6",
        "MATCH (:Event {namespace: $name, id: 'e8'})-[r:USES]->() DELETE r",
    ),
    "a new intent": (
        "UPDATE requests SET intent = 'x' WHERE seq = 7",
        "MATCH (r:Request {namespace: $name, id: 'req7'}) SET r.intent = 'x'",
    ),
    "new keywords": GRAPH_DAMAGE["keywords"],
}


def mixed(memory, patch, seed, steps=30):
    """Gives the number of old events."""
    memory.configure(tool_rules=RULES)
    tell(memory, seed, steps)
    old = memory.verify().events
    change_rules(patch)
    tell(memory, seed + 100, steps, prefix="later")
    return old


def verdict(memory):
    report = memory.verify()
    return report.problems, report.outdated


def test_other_rules_fail_verify_unless_the_version_is_raised(embedded, monkeypatch):
    tell(embedded, 1)
    change_rules(monkeypatch, raise_version=False)
    found = " ".join(problem.what for problem in embedded.verify().problems)
    assert all(word in found for word in ("preview", "topic", "MENTIONS"))


def test_old_and_new_events_pass_together_until_a_rebuild_makes_them_one(memory, monkeypatch, tmp_path):
    old = mixed(memory, monkeypatch, 1, steps=15)
    assert verdict(memory) == ((), old)
    memory.export(path := tmp_path / "log.jsonl")
    with Memory.open(tmp_path / "copies") as imported:
        imported.import_file(path)
        memory.migrate(migrated := imported.namespace("migrated"))
        assert graph_of(memory) != graph_of(imported)
        memory.rebuild()
        for each in (imported, migrated, memory):
            assert verdict(each) == ((), 0)
            assert_same_graph(memory, each)


@pytest.mark.parametrize("seed", range(4))
def test_a_mixed_namespace_has_a_past_and_can_forget(embedded, monkeypatch, seed):
    embedded.configure(tool_rules=RULES)
    chance = tell(embedded, seed)
    old, then = embedded.verify().events, [*embedded.states(status=None)]
    change_rules(monkeypatch)
    tell(embedded, seed + 100, prefix="later")
    assert [*embedded.as_of(old).states(status=None)] == then
    embedded.forget(*(event.id for event in chance.sample([*embedded.events(kind="tool_result")], 6)))
    assert verdict(embedded) == ((), old)


def test_a_payload_that_outlives_its_old_event_is_found_by_todays_terms(memory, monkeypatch):
    first = memory.session("a").message("user", "zebra")
    change_rules(monkeypatch)
    second = memory.session("b").message("user", "zebra")
    assert verdict(memory) == ((), 1)
    memory.forget(first.id)
    assert (verdict(memory), [hit.id for hit in memory.search("zebra")]) == (((), 1), [second.id])


def test_an_earlier_graphmem_may_write_after_a_later_one(embedded, monkeypatch):
    with monkeypatch.context() as patch:
        mixed(embedded, patch, 2, steps=10)
    total = embedded.verify().events
    tell(embedded, 3, 10, prefix="again")
    assert verdict(embedded) == ((), total)


def test_it_stays_outdated_until_a_rebuild_ends(embedded, monkeypatch):
    monkeypatch.setattr(rebuilding, "BATCH_EVENTS", 16)
    old = mixed(embedded, monkeypatch, 2, steps=15)
    with pytest.raises(ZeroDivisionError):
        embedded.rebuild(progress=lambda done, total: 1 / (2 * done <= total))
    assert embedded.verify().outdated == old


def test_migrate_brings_an_earlier_copy_up_to_date(embedded, monkeypatch):
    tell(embedded, 2, 10)
    embedded.migrate(copy := embedded.namespace("copy"))
    change_rules(monkeypatch)
    embedded.migrate(copy)
    assert (verdict(copy), embedded.verify().outdated > 0) == (((), 0), True)


@pytest.mark.parametrize("what", DAMAGE)
def test_damage_is_still_found(store, memory, monkeypatch, what):
    write(memory)
    change_rules(monkeypatch)
    memory.session("s").message("user", "And hotel_8?")
    memory.session("s").tool("price", {"id": "hotel_8"}, "It costs $90")
    assert verdict(memory) == ((), 6)
    damage(store, memory, *DAMAGE[what])
    assert not memory.verify().ok

import pytest

from graphmem import Memory, StoreError
from graphmem.maintenance import rebuilding
from tests.maintenance.stories import RULES, tell
from tests.support.graphs import assert_same_graph, edges_of, graph_of


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(rebuilding, "BATCH_EVENTS", 16)


def test_new_rules_reach_old_events_and_survive_an_export(memory, tmp_path):
    tell(memory, 3, steps=25)
    memory.configure(tool_rules=RULES, entity_patterns=[r"\bsee\b", "About"])
    before = edges_of(memory)
    assert memory.verify()

    memory.rebuild()

    assert {edge.source[0] for edge in set(edges_of(memory)) - set(before) if edge.type == "MENTIONS"} == {
        "e",
        "f",
    }
    assert all(event.reads for event in memory.events(kind="tool_result", tool="read") if not event.error)
    assert memory.verify().problems == ()
    last = memory.rebuild()
    assert edges_of(memory.as_of(last)) == edges_of(memory)
    memory.export(path := tmp_path / "log.jsonl")
    with Memory.open(tmp_path / "copy") as copy:
        copy.import_file(path)
        assert_same_graph(memory, copy)


def test_with_no_new_rules_it_changes_nothing(embedded):
    embedded.configure(tool_rules=RULES)
    tell(embedded, 4)
    tell(other := embedded.namespace("other"), 5, steps=10)
    before = graph_of(embedded), embedded.search("order_1x"), other.search("order_1x")
    embedded.rebuild()
    assert (graph_of(embedded), embedded.search("order_1x"), other.search("order_1x")) == before


def test_writers_may_carry_on(embedded):
    tell(embedded, 4)
    embedded.configure(tool_rules=RULES)
    embedded.rebuild(
        progress=lambda done, _: embedded.session("a").tool("edit", {"path": "order_1x"}, str(done))
    )
    assert embedded.verify().problems == ()


def test_an_interrupted_one_is_finished_by_the_next(embedded):
    tell(embedded, 4)
    embedded.configure(tool_rules=RULES)
    with pytest.raises(ZeroDivisionError):
        embedded.rebuild(progress=lambda done, total: 1 / (2 * done <= total))
    assert {problem.part for problem in embedded.verify().problems} == {"graph"}
    embedded.rebuild()
    assert embedded.verify().problems == ()


@pytest.mark.parametrize("share", [0.5, 0.6])
def test_it_never_undoes_a_forget_that_overtakes_it(embedded, share):
    tell(embedded, 4)
    with pytest.raises(StoreError, match="while it was being rebuilt"):
        embedded.rebuild(
            progress=lambda done, total: done >= share * total and embedded.forget(everything=True)
        )
    assert "order_" not in repr(graph_of(embedded))

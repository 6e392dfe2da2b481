import subprocess
import sys
import tempfile

import pytest

from graphmem import Memory, Quote, State, StoreError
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
    first, *rest = embedded.verify().problems
    assert (first[:2], {problem.part for problem in rest}) == (("maintenance", "rebuild"), {"graph"})
    embedded.rebuild()
    assert embedded.verify().problems == ()


def interrupt(memory, share=0.5):
    with pytest.raises(ZeroDivisionError):
        memory.rebuild(progress=lambda done, total: 1 / (done <= share * total))


def test_readers_find_everything_during_a_rebuild_and_after_an_interrupted_one(memory):
    tell(memory, 4, steps=20)

    def answers():
        hits = memory.search("see order_1x", limit=100)
        return sorted(hit.id for hit in hits), [*memory.events()], edges_of(memory)

    before, seen = answers(), []
    assert len(before[0]) > 10
    interrupt(memory)
    assert (answers(), [problem.id for problem in memory.verify().problems]) == (before, ["rebuild"])
    memory.rebuild(progress=lambda *_: seen.append(answers() == before))
    assert len(seen) > 3
    assert all(seen)


def test_a_state_hears_of_new_results_after_an_interrupted_one(memory):
    session = memory.session("s")
    read = session.tool("read", {"path": "a"}, "old text")
    session.update(add=[State(id="a", type="knowledge", summary="Old", cites=[Quote(event=read.id)])])
    tell(memory, 4, steps=15)
    memory.configure(tool_rules=RULES)
    interrupt(memory)
    session.tool("edit", {"path": "a"}, "done")
    assert memory.get("a").status == "stale"


def test_a_forget_after_an_interrupted_one_leaves_no_old_terms(embedded, tmp_path):
    secret = embedded.session("s").message("user", "zanzibar")
    tell(embedded, 4)
    interrupt(embedded)
    embedded.forget(secret.id)
    files = [path for path in (tmp_path / "embedded").rglob("*") if path.is_file()]
    assert [path for path in files if b"zanzibar" in path.read_bytes()] == []


def test_the_scratch_store_of_a_killed_one_goes_with_the_next_forget(embedded, tmp_path, monkeypatch):
    secret = embedded.session("s").message("user", "zanzibar")
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    program = """import os, sys, graphmem
graphmem.Memory.open(sys.argv[1], namespace=sys.argv[2]).rebuild(progress=lambda *_: os._exit(0))"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "embedded", embedded.name], check=True)
    assert len([*temporary.iterdir()]) == 1
    embedded.forget(secret.id)
    assert [*temporary.iterdir()] == []


@pytest.mark.parametrize("share", [0.5, 0.6])
def test_it_never_undoes_a_forget_that_overtakes_it(embedded, share):
    tell(embedded, 4)
    with pytest.raises(StoreError, match="while it was being rebuilt"):
        embedded.rebuild(
            progress=lambda done, total: done >= share * total and embedded.forget(everything=True)
        )
    assert "order_" not in repr(graph_of(embedded))

import pytest

from graphmem import InputError
from graphmem.maintenance import migrating, replica
from tests.maintenance.stories import RULES, tell
from tests.support.graphs import assert_same_graph


def test_a_memory_goes_to_neo4j_and_back_unchanged(embedded, neo4j):
    tell(embedded, 6, steps=15)
    embedded.session("a").message("user", b"\xff\x00 bytes", fields={"n": 2**70})
    embedded.migrate(neo4j)
    assert_same_graph(embedded, neo4j)
    neo4j.migrate(back := embedded.namespace("back"))
    assert_same_graph(embedded, back)


def test_it_resumes_where_it_was_interrupted(embedded, monkeypatch):
    monkeypatch.setattr(replica, "BATCH_EVENTS", 10)
    tell(embedded, 6)
    copy, told = embedded.namespace("copy"), []
    with pytest.raises(ZeroDivisionError):
        embedded.migrate(copy, progress=lambda done, _: 1 / (done < 20))
    report = embedded.migrate(copy, progress=lambda *step: told.append(step))
    total = report.copied + 20
    assert (report.already_there, told[0], told[-1]) == (20, (30, total), (total, total))
    assert_same_graph(embedded, copy)


def test_a_copy_catches_up_with_a_forget_and_a_rebuild(embedded):
    tell(embedded, 6)
    embedded.migrate(copy := embedded.namespace("copy"))
    gone = embedded.forget(session="b").events
    embedded.configure(tool_rules=RULES)
    embedded.rebuild()
    assert embedded.migrate(copy).forgotten == len(gone)
    assert_same_graph(embedded, copy)


def test_a_copy_that_was_interrupted_as_it_repeated_a_rebuild_is_finished(embedded, monkeypatch):
    tell(embedded, 6)
    embedded.migrate(copy := embedded.namespace("copy"))
    embedded.configure(tool_rules=RULES)
    embedded.rebuild()
    with monkeypatch.context() as patch:
        patch.setattr(migrating, "derive_again", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            embedded.migrate(copy)
    assert embedded.migrate(copy).copied == 0
    assert_same_graph(embedded, copy)


def test_a_target_with_another_log_is_refused(embedded):
    for memory in (embedded, other := embedded.namespace("other")):
        memory.session("s").message("user", "hello")
    with pytest.raises(InputError, match="migrate into an empty namespace"):
        embedded.migrate(other)

"""A long history of one identifier, file or state does not make the next step dearer."""

import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from graphmem import ConflictError, Quote, State
from graphmem.log.versions import version_named
from graphmem.stores.embedded.reader import EmbeddedReader
from graphmem.stores.neo4j.queries import migrations
from graphmem.stores.neo4j.reader import Neo4jReader
from tests.support.meter import Meter

START = datetime(2026, 1, 5, tzinfo=UTC)


@pytest.fixture
def work(monkeypatch):
    """Ask for it before the memory, whose connections it must see being made."""
    return Meter(monkeypatch)


@pytest.fixture
def queries(monkeypatch):
    sent = []

    def counted(run):
        return lambda reader, text, /, **given: sent.append(text) or run(reader, text, **given)

    for reader in (EmbeddedReader, Neo4jReader):
        monkeypatch.setattr(reader, "_all", counted(reader._all))

    def count(call, *arguments):
        sent.clear()
        call(*arguments)
        return len(sent)

    return count


def import_calls(memory, calls):
    """Each is a session, a minute or None, a tool, its arguments and its output."""
    lines = []
    for n, (session, minute, tool, given, output) in enumerate(calls, memory.seq):
        about = {"sessionId": session}
        if minute is not None:
            about["timestamp"] = (START + timedelta(minutes=minute)).isoformat()
        call = {"type": "tool_use", "id": f"t{n}", "name": tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": output}
        for role, block in (("assistant", call), ("user", result)):
            lines.append({"type": role, "uuid": f"{role}{n}", **about, "message": {"content": [block]}})
    memory.import_file(io.BytesIO("\n".join(map(json.dumps, lines)).encode()))


def test_an_identifier_that_every_session_shares_costs_each_the_same(work, memory):
    def import_sessions(numbers):
        given = {"account": "acct_7731"}
        import_calls(memory, [(f"s{n}", n, "open", given | {"n": n}, f"acct_7731 has {n}") for n in numbers])

    import_sessions(range(10))
    early = work(import_sessions, range(10, 20))
    import_sessions(range(20, 120))
    assert 0 < work(import_sessions, range(120, 130)) < 1.3 * early
    assert f"e{memory.seq - 2}" in [edge.target for edge in memory.trace(f"e{memory.seq - 1}").edges]


@pytest.mark.parametrize("dated", [False, True], ids=["undated", "dated"])
def test_an_edit_of_a_cited_file_costs_the_same_after_many(work, memory, dated):
    def edit(*minutes):
        given = {"file_path": "/r/app.py", "old_string": "a", "new_string": "b"}
        import_calls(memory, [(f"s{n}", n if dated else None, "Edit", given, "ok") for n in minutes])

    import_calls(memory, [("s", 0 if dated else None, "Read", {"file_path": "/r/app.py"}, "PORT = 80")])
    port = State(id="port", type="attribute", summary="Port 80", cites=[Quote(event="e2", text="PORT = 80")])
    memory.session("s").update(add=[port])
    edit(*range(1, 20))
    # Now and then a write merges the keyword index.
    early = min(work(edit, minute) for minute in (20, 21))
    edit(*range(22, 80))
    assert 0 < min(work(edit, minute) for minute in (80, 81)) < 1.2 * early
    assert memory.get("port").cause.by == f"e{memory.seq}"


def version(name, number, **fields):
    return State(id=f"{name}{number}", type="knowledge", summary="A price", **fields)


def add_chain(memory, name, length):
    later = [version(name, n, supersedes=[f"{name}{n - 1}"]) for n in range(1, length)]
    memory.session("s").update(add=[version(name, 0), *later])


def test_a_chain_is_not_read_link_by_link(queries, memory):
    def history(name, length):
        found = memory.history(f"{name}{length // 2}")
        assert [state.id for state in found] == [f"{name}{n}" for n in range(length)]

    def conflict(name, length):
        with pytest.raises(ConflictError, match=f"the current state is '{name}{length - 1}'"):
            memory.session("s").update(add=[version("rival", 0, supersedes=[f"{name}0"])])

    def update_the_first(name, _length):
        memory.session("s").update(update=[{"id": f"{name}0", "summary": "An old price"}])

    chains = {"short": 4, "long": 60}
    for name, length in chains.items():
        add_chain(memory, name, length)
    for task in (history, conflict, update_the_first):
        short, long = (queries(task, *chain) for chain in chains.items())
        assert 0 < long <= short, task.__name__


def test_the_current_version_is_not_found_link_by_link(queries, memory):
    counts = []
    for name, length in (("short", 3), ("long", 40)):
        ids = [name, *(f"{name}@{n}" for n in range(2, length + 1))]
        memory.session("s").update(add=[version(id, "", supersedes=ids[:n][-1:]) for n, id in enumerate(ids)])
        view = memory._log.view()
        counts.append(queries(version_named, view, name))
        assert version_named(view, name).id == ids[-1]
    assert counts[0] == counts[1]


def test_the_history_of_a_result_is_not_read_link_by_link(queries, memory):
    counts = []
    for length in (3, 40):
        import_calls(memory, [("s", n, "price", {"of": length}, f"${n}") for n in range(length)])
        counts.append(queries(memory.history, f"e{memory.seq - 2}"))
        assert len(memory.history(f"e{memory.seq - 2}")) == length
    assert counts[0] == counts[1]


def test_a_conflict_names_the_end_of_the_chain_as_the_delta_would_leave_it(memory):
    add_chain(memory, "v", 6)
    with pytest.raises(ConflictError, match="the current state is 'v3'"):
        memory.session("s").update(
            add=[version("rival", 0, supersedes=["v0"])], update=[{"id": "v4", "supersedes": []}]
        )


def test_an_edit_that_was_logged_first_but_happened_last_stays_the_cause(memory):
    edit = {"file_path": "/r/app.py", "old_string": "a", "new_string": "b"}
    import_calls(memory, [("s", 0, "Read", {"file_path": "/r/app.py"}, "PORT = 80")])
    memory.session("s").update(add=[State(id="port", type="attribute", summary="Port 80", cites=["e2"])])
    import_calls(memory, [("late", 99, "Edit", edit, "ok")])
    last_to_happen = f"e{memory.seq}"
    import_calls(memory, [("early", minute, "Edit", edit, "ok") for minute in range(1, 20)])
    assert memory.get("port").cause.by == last_to_happen


def test_the_upgrade_of_neo4j_indexes_the_mentions_and_touches_that_are_there(neo4j):
    import_calls(neo4j, [("s", 5, "Read", {"file_path": "/r/app.py"}, "acct_7731")])
    store, name = neo4j._log.store, neo4j.name
    events, touches = f"(e:Event {{namespace: '{name}'}})", f"(t:Touch {{owner: '{name}'}})"

    def found():
        mentions = store.write(name, lambda transaction: transaction.mentions(["acct_7731"], "other", 4))
        return [*mentions], store.reader(name).first_touch_after(neo4j.get("e2").reads[0], START, 9)

    store._server.define(f"MATCH {events}-[m:MENTIONS]->() SET m = {{seq: m.seq}}")
    store._server.define(f"MATCH {touches} REMOVE t.time")
    assert found() == ([], None)
    for statement in migrations()[1]:
        if statement.startswith("MATCH"):
            store._server.define(statement.replace("(e:Event)", events).replace("(t:Touch)", touches))
    assert found() == (["acct_7731"], 2)

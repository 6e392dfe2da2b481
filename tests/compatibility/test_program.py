"""A program that uses only the public API, as the first release had it. Add to it, but never change it."""

import io
import json
from datetime import UTC, datetime

import pytest

from graphmem import (
    ConflictError,
    GraphmemError,
    Memory,
    MemoryTools,
    NotFoundError,
    Quote,
    State,
    ToolRule,
    types,
)
from tests.compatibility.topics import Topics


class Shortest:
    def rerank(self, query, texts):
        return [-len(text) for text in texts]


def ids(nodes):
    return [node.id for node in nodes]


@pytest.fixture
def memory(store, namespace):
    with Memory.open(store, namespace=namespace, embedder=Topics(), reranker=Shortest()) as memory:
        trip = memory.session("trip")
        trip.message("user", "Book hotel A, but switch if B gets cheaper.")
        terms = trip.tool("get_terms", {"hotel": "A"}, "A costs $200. Cancelling costs $80. Offer OFF-4471.")
        price = trip.tool("get_price", {"hotel": "B"}, "B costs $220")
        fee = Quote(event=terms.id, text="Cancelling costs $80")
        cost = Quote(event=price.id, text="$220")
        trip.update(
            add=[
                State(id="fee-a", type="attribute", summary="Cancelling A costs $80", cites=[fee]),
                State(id="price-b", type="attribute", summary="B costs $220", cites=[cost]),
                State(id="book-a", type="judgement", summary="Book A", derived_from=["fee-a", "price-b"]),
            ]
        )
        trip.message("user", "Has anything changed?")
        trip.tool("get_price", {"hotel": "B"}, "B costs $160")
        yield memory


def test_events_are_written_and_read_back(memory):
    session, then = memory.session("run", isolated=True), datetime(2026, 3, 1, tzinfo=UTC)
    said = session.message("user", "Grüße", name="Ann", at=then, fields={"level": 2})
    assert (said.kind, said.role, said.name, said.session) == ("message", "user", "Ann", "run")
    assert (said.at, said.fields, said.seq) == (then, {"level": 2}, 10)
    assert memory.get(said.id) == said
    data = session.tool("look", {}, {"city": "Köln"}, fields={"score": 1})
    failed = session.tool("shoot", {}, b"\x00\xff", error=True)
    call = session.call("get_price", {"hotel": "B"})
    result = session.result(call, "B costs $220")
    assert json.loads(memory.read(data.id)) == {"city": "Köln"}
    assert (memory.read(failed.id), failed.error, result.call) == (b"\x00\xff", True, call.id)
    assert ids(memory.events(session="run", kind="tool_result", tool="get_price")) == [result.id]
    assert ids(memory.history(result.id)) == [result.id]
    assert list(memory.namespace(f"{memory.name}-other").events()) == []
    with pytest.raises(NotFoundError):
        memory.get("e999")


def test_state_changes_by_deltas(memory):
    trip = memory.session("trip")
    new = State(id="price-b2", type="attribute", summary="B costs $160", supersedes=["price-b"])
    note = State(id="note", type="knowledge", summary="Draft", supports=["fee-a"], follows=["book-a"])
    assert trip.update(add=[new, note]).added == ("price-b2", "note")
    trip.update(update=[State(id="note", type="knowledge", summary="Final")])
    assert memory.get("note").summary == "Final"
    trip.update(remove=["note"])
    assert ids(memory.states(type="attribute")) == ["fee-a", "price-b2"]
    assert ids(memory.history("price-b")) == ["price-b", "price-b2"]
    with pytest.raises(ConflictError, match="price-b2") as raised:
        trip.update(add=[State(id="fork", type="attribute", summary="B", supersedes=["price-b"])])
    assert isinstance(raised.value, GraphmemError)


def test_stale_states_have_causes_and_a_past(memory):
    causes = {state.id: (state.status, state.cause.source, state.cause.by) for state in memory.stale()}
    assert causes == dict.fromkeys(["price-b", "book-a"], ("stale", "e5", "e9"))
    assert memory.as_of(6).stale() == []
    assert len(memory.as_of(datetime.now(UTC)).stale()) == 2


def test_evidence_is_traced_both_ways(memory):
    graph: types.Subgraph = memory.trace("book-a")
    cited = {e.source: memory.read(e.target)[e.start : e.end] for e in graph.edges if e.type == "CITES"}
    assert cited == {"fee-a": "Cancelling costs $80", "price-b": "$220"}
    assert set(graph.to_networkx()) == set(ids(graph.nodes))
    assert {"price-b", "book-a"} <= set(ids(memory.impact("e5").nodes))
    call = memory.session("trip").call("book", {"offer": "OFF-4471", "card": "CARD-9090"})
    assert [edge.target for edge in memory.trace(call.id).edges if edge.type == "USES"] == ["e3"]
    assert [(finding.id, finding.value) for finding in memory.audit()] == [(call.id, "CARD-9090")]


def test_a_model_is_shown_what_fits(memory):
    trip = memory.session("trip")
    assert "book-a" in trip.context(budget=2000).text
    assert "Cancelling A costs $80" in trip.disclose("fee-a").text
    assert "e3" in MemoryTools(trip).call("memory_grep", {"pattern": "OFF-4471"}).text
    messages = [
        {"role": role, "content": f"Turn {turn}. " + "word " * 200}
        for turn, role in enumerate(["user", "assistant"] * 10 + ["user"])
    ]
    fitted = memory.session("chat").compact(messages, budget=2000)
    assert len(fitted) < len(messages)
    assert fitted[-1] == messages[-1]


def test_the_log_is_searched(memory):
    [match] = memory.grep(r"\$1\d+")
    assert memory.read(match.id)[match.start : match.end] == "$160"
    assert memory.index().events > 0
    [hit] = memory.search("refund", limit=1)
    assert (hit.status, "Cancelling" in hit.snippet, hit.score > 0) == ("current", True, True)
    assert memory.python("len(events(kind='tool_result'))").value == 3
    query = "MATCH (s:State {namespace: $namespace, status: $status}) RETURN s.id AS id ORDER BY id"
    assert memory.cypher(query, {"status": "stale"}) == [{"id": "book-a"}, {"id": "price-b"}]


def test_a_memory_is_imported_and_looked_after(memory, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": "Is there a ferry?"}]))
    assert memory.import_file(tmp_path / "chat.json", session="old").added == 1
    settings = memory.configure(tool_rules=[ToolRule(tool="get_price", action=True)], redact=True)
    assert settings.redact
    memory.rebuild()
    assert memory.stale() == []
    assert memory.forget(session="old", dry_run=True).dry_run
    assert memory.grep("ferry")
    memory.forget(session="old")
    assert memory.grep("ferry") == []
    assert memory.verify().ok
    backup, copy = io.BytesIO(), memory.namespace(f"{memory.name}-copy")
    assert memory.export(backup) == memory.seq
    copy.import_file(io.BytesIO(backup.getvalue()))
    assert list(copy.states()) == list(memory.states())

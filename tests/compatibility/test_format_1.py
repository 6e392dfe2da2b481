"""A store and an export of format 1, as `make_store` once wrote them, open whole."""

import hashlib
import shutil
from pathlib import Path

import pytest

from graphmem import Memory
from tests.compatibility.topics import Topics
from tests.support.graphs import assert_same_graph, graph_of

FOLDER = Path(__file__).with_name("format_1")
EVENTS = 19
PHOTO_SHA256 = "82c88115e8c477c169365459f200329979a6a21a25a654830de35f86b06cc0a7"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FOLDER / "store", tmp_path / "format_1")


def assert_whole(memory):
    assert memory.verify().problems == ()
    assert memory.read("e2") == "Book Hotel A in Köln, but switch if B gets cheaper."
    assert memory.get("e2").at.isoformat() == "2026-03-01T09:00:00+00:00"
    assert hashlib.sha256(memory.read("e18")).hexdigest() == PHOTO_SHA256
    assert {state.id: state.cause.reason for state in memory.stale()} == {
        "price-b": "result_superseded",
        "book-a": "result_superseded",
        "free": "thing_changed",
        "door": "evidence_forgotten",
        "ask": "premise_superseded",
    }
    assert [state.id for state in memory.history("quiet")] == ["view", "quiet"]
    assert memory.as_of(10).get("book-a").status == "current"
    [quote] = memory.get("fee-a").cites
    assert memory.read(quote.event)[quote.start : quote.end] == "Cancelling costs $80"
    assert ("USES", "e4") in [(edge.type, edge.target) for edge in memory.trace("e7").edges]
    assert "e2" in [entry.id for entry in memory.timeline("Hotel A")]
    assert "e19" in [hit.id for hit in memory.search("leaving")]
    assert memory.get("e9").forgotten
    assert memory.grep("sesame") == []
    settings = memory.settings
    assert (settings.redact, [rule.tool for rule in settings.tool_rules]) == (True, ["get_room", "book_room"])

    # New results must still be recognised as answers to the old questions.
    memory.session("trip").tool("get_price", {"hotel": "B"}, {"price": 220})
    memory.session("trip").tool("get_room", {"room": "ROOM-4471"}, "It is free")
    assert {state.id for state in memory.stale()} == {"door", "ask"}


def test_the_store_opens_whole_and_takes_in_its_waiting_record(folder):
    with Memory.open(folder, create=False) as memory:
        [waiting] = memory.events(session="hooked")
        assert (waiting.seq, memory.read(waiting.id)) == (EVENTS + 1, "Is breakfast included?")
        assert memory.namespace("other").read("e1") == "Hello"
        assert_whole(memory)


def test_its_vectors_are_used_as_they_are(folder):
    embedder = Topics()
    with Memory.open(folder, embedder=embedder) as memory:
        assert memory.search("boat")[0].id == "e19"
    assert set(embedder.seen) <= {"boat", "Is breakfast included?"}


def test_its_export_gives_the_same_graph_on_every_store(folder, memory):
    assert memory.import_file(FOLDER / "export.jsonl").added == EVENTS
    shutil.rmtree(folder / "spool")
    with Memory.open(folder) as original:
        # The first release took bytes of the photo for identifiers. Nothing else may differ.
        old = graph_of(original)
        old["edges"] = [edge for edge in old["edges"] if (edge.type, edge.source) != ("MENTIONS", "e18")]
        assert graph_of(memory) == old
        original.rebuild()
        assert_same_graph(original, memory)
    assert_whole(memory)

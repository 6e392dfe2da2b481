import pytest

from graphmem import InputError, NotFoundError, State
from graphmem.evidence.entities import HUB
from graphmem.log.view import View
from graphmem.model.events import Draft


@pytest.fixture
def shop(memory):
    monday = memory.session("monday")
    monday.message("user", "Where is order ORD-1042?")
    monday.tool("get_order", {"id": "ORD-1042"}, {"parcel": "PCL-7731", "state": "packed"})
    monday.tool("locate", {"parcel": "PCL-7731"}, "in the depot")
    monday.update(add=[State(id="packed", type="attribute", summary="PCL-7731 is packed", cites=["e3"])])
    memory.session("friday").tool("get_order", {"id": "ORD-1042"}, {"parcel": "PCL-7731", "state": "lost"})
    return memory


def say(memory, texts, session="talk"):
    drafts = [Draft(session=session, kind="message", role="user", payload=each) for each in texts]
    memory._log.append(drafts)


def ids(found):
    return [each.id for each in found]


def test_a_timeline_says_how_each_entry_bears_on_the_entity(shop):
    entries = shop.timeline("PCL-7731")
    assert [(e.id, e.session, e.relation, e.by, e.source, e.status) for e in entries] == [
        ("e3", "monday", "returned", "get_order", None, "superseded"),
        ("e4", "monday", "used", "locate", "e3", "current"),
        ("packed", "monday", "concluded", "attribute", None, "stale"),
        ("e8", "friday", "returned", "get_order", None, "current"),
    ]
    assert {shop.read(e.id)[e.start : e.end] for e in entries if e.id != "packed"} == {"PCL-7731"}
    assert all("PCL-7731" in entry.snippet for entry in entries)
    assert shop.timeline("entity:PCL-7731") == entries
    assert not entries.truncated


def test_a_timeline_keeps_to_its_step_session_and_limit(shop):
    assert [(e.id, e.status) for e in shop.as_of(4).timeline("PCL-7731")] == [
        ("e3", "current"),
        ("e4", "current"),
    ]
    assert ids(shop.timeline("PCL-7731", session="friday")) == ["e8"]
    last = shop.timeline("PCL-7731", limit=2)
    assert (ids(last), last.truncated) == (["packed", "e8"], True)


def test_a_timeline_tells_a_read_and_an_edit_of_a_file_from_a_mention(memory):
    work = memory.session("work")
    work.tool("Read", {"file_path": "/app/main.py"}, "print(1)")
    work.tool("Edit", {"file_path": "/app/main.py", "old_string": "1", "new_string": "2"}, "done")
    work.tool("Edit", {"file_path": "/app/notes.md", "old_string": "x", "new_string": "/app/main.py"}, "done")
    work.tool("Edit", {"file_path": "/app/main.py", "old_string": "3", "new_string": "4"}, "no", error=True)
    entries = memory.timeline("/app/main.py")
    assert [(e.relation, e.error) for e in entries] == [
        ("read", False),
        ("changed", False),
        ("used", False),
        ("used", True),
    ]


def test_a_timeline_holds_a_source_that_is_deep_in_a_long_output(memory):
    work = memory.session("work")
    listing = work.tool("list", {}, " ".join(f"ORD-{n}" for n in range(1000, 2500)))
    work.tool("open", {"id": "ORD-2499"}, "ok")
    assert ids(memory.timeline("ORD-2499")) == [listing.id, "e3"]


def test_an_unknown_entity_gets_a_hint(shop):
    with pytest.raises(NotFoundError, match="did you mean 'PCL-7731'"):
        shop.timeline("pcl-77")
    with pytest.raises(NotFoundError, match="in e5, but was not taken as an identifier"):
        shop.related("depot")
    with pytest.raises(NotFoundError, match="as of step 2; search"):
        shop.as_of(2).path("e1", "PCL-7731")
    with pytest.raises(InputError, match="entity's name"):
        shop.timeline(" ")


def test_an_entity_has_an_impact_but_no_trace(shop):
    assert set(ids(shop.impact("PCL-7731").nodes)) == {"entity:PCL-7731", "e3", "e4", "e5", "packed", "e8"}
    with pytest.raises(InputError, match="timeline"):
        shop.trace("PCL-7731")


def test_related_gives_edges_with_their_reasons(shop):
    assert {each.id: each.why for each in shop.related("e3")} == {
        "e2": ["e3 answers e2"],
        "e4": ["e4 uses e3 for parcel", "shares PCL-7731"],
        "packed": ["packed cites e3", "shares PCL-7731"],
        "e8": ["e8 supersedes e3", "shares PCL-7731"],
    }
    assert ids(shop.as_of(4).related("e3")) == ["e4", "e2"]


def test_a_rare_entity_counts_for_more_and_a_hub_for_nothing(memory):
    say(memory, ["RARE-0001 USUAL-0001 HUB-00001", "USUAL-0001", "USUAL-0001", "RARE-0001"])
    say(memory, ["HUB-00001"] * 4 * HUB)
    assert [(each.id, each.shared) for each in memory.related("e1")] == [
        ("e4", ["RARE-0001"]),
        ("e2", ["USUAL-0001"]),
        ("e3", ["USUAL-0001"]),
    ]
    assert set(ids(memory.related("RARE-0001"))) == {"e1", "e4", "entity:USUAL-0001"}


def test_a_path_runs_from_one_end_to_the_other(shop):
    found = shop.path("e5", "e1")
    assert ids(found.nodes) == ["e5", "e4", "e3", "e2", "e1"]
    assert [edge.type for edge in found.edges] == ["RESULT_OF", "USES", "RESULT_OF", "USES"]
    assert not found.truncated
    assert ids(shop.path("ORD-1042", "packed").nodes) == ["entity:ORD-1042", "e2", "e3", "packed"]
    assert ids(shop.path("e1", "e1").nodes) == ["e1"]


def test_a_path_prefers_rare_entities_to_a_short_cut_through_a_common_one(memory):
    say(memory, ["USUAL-0001 LINK-0001", "LINK-0001 LINK-0002", "LINK-0002 USUAL-0001"])
    say(memory, ["USUAL-0001"] * 30)
    assert ids(memory.path("e1", "e3").nodes) == ["e1", "entity:LINK-0001", "e2", "entity:LINK-0002", "e3"]
    assert ids(memory.as_of(3).path("e1", "e3").nodes) == ["e1", "entity:USUAL-0001", "e3"]


def test_a_hub_connects_nothing_but_can_be_an_end(memory):
    say(memory, ["HUB-00001"] * 2 * HUB)
    found = memory.path("e1", "e2")
    assert (bool(found), found.hubs, found.truncated) == (False, ["HUB-00001"], False)
    assert ids(memory.path("HUB-00001", "e1").nodes) == ["entity:HUB-00001", "e1"]


def test_a_search_that_meets_its_bound_says_so(memory):
    say(memory, [f"LINK-{1000 + n} LINK-{1001 + n}" for n in range(12)])
    stopped = memory.path("e1", "e12", limit=8)
    assert (bool(stopped), stopped.truncated) == (False, True)
    assert len(memory.path("e1", "e12").edges) == 22


def test_reads_do_not_grow_with_the_number_of_nodes(embedded, monkeypatch):
    say(embedded, [" ".join(f"ITEM-{1000 + n}" for n in range(60))])
    say(embedded, [f"ITEM-{1000 + n} LIST-0001" for n in range(60)])
    reads = []
    for name in ("edges", "events_by_id"):
        read = getattr(View, name)
        monkeypatch.setattr(View, name, lambda *args, read=read: reads.append(1) or read(*args))
    assert len(embedded.related("e1", limit=100)) == len(embedded.timeline("LIST-0001")) == 60
    assert len(embedded.related("LIST-0001", limit=200)) == 120
    assert embedded.path("e1", "LIST-0001")
    assert len(reads) < 55


def test_changes_follows_each_session_apart(memory):
    for session, score in [("a", 0), ("b", 5), ("a", 0.0), ("a", None), ("b", 5), ("a", 1), ("a", True)]:
        memory.session(session).message("user", "x", fields={} if score is None else {"score": score})
    assert [(c.id, c.session, c.before, c.after, c.previous) for c in memory.changes("score")] == [
        ("e6", "a", 0, 1, "e3"),
        ("e7", "a", 1, True, "e6"),
    ]
    assert memory.changes("score", session="b") == memory.as_of(5).changes("score") == []

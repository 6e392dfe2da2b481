"""Each filter is tried against more, and better, matches than a search ever weighs."""

import uuid

import pytest

from graphmem import InputError, Memory, State

CROWD = 150
WORDY = "Among much else that was said at length that day, somebody mentioned a ferry to Oban"


@pytest.fixture(scope="module", params=["embedded", pytest.param("neo4j", marks=pytest.mark.neo4j)])
def crowded(request, tmp_path_factory):
    """One poor match of each sort, and then the crowd."""
    on_neo4j = request.param == "neo4j"
    store = request.getfixturevalue("neo4j_uri") if on_neo4j else tmp_path_factory.mktemp("crowded")
    with Memory.open(store, namespace=f"test-{uuid.uuid4().hex[:12]}") as memory:
        quiet = memory.session("quiet")
        quiet.message("user", f"{WORDY}, sailing 41", at="2020-01-01")
        quiet.tool("timetable", {}, f"{WORDY}, sailing 42", at="2020-06-01", fields={"pier": 2})
        quiet.update(add=[State(id="wish", type="preference", summary=WORDY)])
        quiet.message("user", "Forget that")
        quiet.update(add=[State(id="fly", type="preference", summary="Fly", supersedes=["wish"])])
        crowd = memory.session("crowd")
        for number in range(CROWD):
            crowd.message("assistant", f"ferry times, ferry times {number}")
        crowd.update(add=[State(id=f"n{n}", type="knowledge", summary="ferry times") for n in range(CROWD)])
        yield memory


def found(memory, limit=3, **filters):
    """Those that have the word. A question also brings their neighbours."""
    return {hit.id for hit in memory.search("ferry times", limit, **filters) if "keywords" in hit.why}


def test_with_no_filter_the_crowd_hides_the_rest(crowded):
    assert not found(crowded, limit=30) & {"e1", "e3", "wish"}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"session": "quiet"}, {"e1", "e3", "wish"}),
        ({"kind": "tool_result"}, {"e3"}),
        ({"tool": ["timetable", "other"]}, {"e3"}),
        ({"role": "user"}, {"e1"}),
        ({"fields": {"pier": 2}}, {"e3"}),
        ({"type": "preference"}, {"wish"}),
        ({"status": "superseded"}, {"wish"}),
        ({"until": "2020-03-01"}, {"e1"}),
        ({"since": "2020-03-01", "until": "2021-01-01"}, {"e3"}),
        ({"first": 2, "last": 4}, {"e3", "wish"}),
        ({"pattern": "Oban"}, {"e1", "e3", "wish"}),
        ({"pattern": r"sailing \d2$"}, {"e3"}),
        ({"ids": ["e1", "wish", "e999", "req1", "unknown"]}, {"e1", "wish"}),
        ({"ids": "e3"}, {"e3"}),
        ({"ids": []}, set()),
        ({"ids": ["e1", "e3"], "pattern": "41"}, {"e1"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_a_filter_applies_before_the_limit(crowded, filters, expected):
    assert found(crowded, **filters) == expected


def test_as_of_applies_before_the_limit(crowded):
    assert found(crowded.as_of(4)) == {"e1", "e3", "wish"}
    assert found(crowded.as_of(1)) == {"e1"}
    assert found(crowded.as_of(4), status="current") == {"wish"}


def test_the_graph_brings_in_nothing_that_a_filter_bars(crowded):
    assert {"e2", "e5"} <= {hit.id for hit in crowded.search("ferry to Oban", session="quiet")}
    assert [hit.id for hit in crowded.search("ferry to Oban", kind="tool_result")] == ["e3"]
    assert [hit.id for hit in crowded.as_of(1).search("ferry to Oban")] == ["e1"]


@pytest.mark.parametrize("filters", [{"pattern": "("}, {"status": "old"}, {"kind": "state"}, {"limit": -1}])
def test_a_bad_filter_is_refused(embedded, filters):
    with pytest.raises(InputError):
        embedded.search("ferry", **filters)

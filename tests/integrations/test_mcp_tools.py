from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from graphmem import Memory
from graphmem.integrations import mcp_tools
from graphmem.integrations.mcp_tools import REQUEST_BYTES, ServedTools


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def beside(folder):
    """Another client of the served store."""
    with Memory.open(folder) as memory:
        yield memory


@pytest.fixture
def serve(folder):
    served = []

    def serve(store=folder, namespace="default", **options):
        served.append(ServedTools(partial(Memory.open, store, namespace=namespace), **options))
        return served[-1]

    yield serve
    for each in served:
        each.close()


def save(tools, id, **rest):
    reply = tools.call("memory_update", {"add": [{"id": id, "summary": f"About {id}", **rest}]})
    assert not reply.error, reply.text


def test_a_host_without_hooks_gets_citations_and_staleness(serve, memory, store, namespace):
    tools = serve(store, namespace)
    [asked] = tools.call("memory_record", {"text": "Never book above $200.", "source": "user"}).ids
    tools.call("memory_record", {"text": "B costs $220", "source": "hotels.example/b"})
    tools.call("memory_record", {"text": "C costs $300", "source": "hotels.example/c"})
    save(tools, "cap", cites=["above $200"])
    save(tools, "price-b", cites=["$220"])
    save(tools, "price-c", cites=["$300"])
    save(tools, "uncited")
    tools.call("memory_record", {"text": "B costs $160", "source": "hotels.example/b"})

    assert memory.get("cap").cites[0].event == asked
    assert memory.get(asked).fields == {"relayed": True}
    assert [state.id for state in memory.stale()] == ["price-b"]
    assert len(memory.sessions()) == 1
    assert "uncited" in serve(store, namespace).call("memory_disclose", {}).ids


def test_a_note_is_found_once_though_a_hook_records_its_call_too(serve, beside):
    note = {"text": "The key is under the mat"}
    reply = serve().call("memory_record", note)
    beside.session("coding").tool("mcp__graphmem__memory_record", note, reply.text)
    assert [match.id for match in beside.grep("under the mat")] == [*reply.ids]
    assert beside.get(reply.ids[0]).role == "assistant"


def test_what_was_recalled_is_not_recorded_again(serve, beside):
    tools = serve()
    tools.call("memory_record", {"text": "The key is under the mat"})
    assert tools.call("memory_record", {"text": tools.call("memory_grep", {"pattern": "key"}).text}).error
    assert beside.seq == 1


def test_states_and_disclosures_follow_the_session_that_wrote_last(serve, beside):
    tools = serve()
    for name in ("one", "two", "one"):
        asked = beside.session(name).message("user", "Go on")
        save(tools, id := f"fact-{asked.seq}", content="The long form")
        assert (beside.get(id).session, beside.get(id).request) == (name, asked.request)

    beside.session("two").message("user", "Something new")
    assert "The long form" not in tools.call("memory_disclose", {}).text
    tools.call("memory_disclose", {"id": "fact-1"})
    assert "The long form" in tools.call("memory_disclose", {}).text
    beside.session("three").message("user", "Another conversation")
    assert "The long form" not in tools.call("memory_disclose", {}).text


def test_a_given_session_is_kept_whoever_writes(serve, beside):
    tools = serve(session="desk")
    tools.call("memory_record", {"text": "A note"})
    beside.session("coding").message("user", "Hello")
    save(tools, "fact")
    assert beside.get("fact").session == beside.get("e1").session == "desk"


@pytest.mark.parametrize("other", ["quiet", "isolated", "another server's", "settings"])
def test_a_session_that_is_not_the_hosts_is_left_alone(serve, beside, other):
    if other == "another server's":
        serve().call("memory_record", {"text": "Hello"})
    elif other == "settings":
        beside.configure(entity_patterns=["x+"])
    else:
        at = datetime.now(UTC) - timedelta(hours=other == "quiet")
        beside.session("s", isolated=other == "isolated").message("user", "Hello", at=at)
    save(serve(), "fact")
    assert beside.get("fact").session.startswith("mcp-")
    assert beside.get("fact").session != beside.get("e1").session


def test_a_relayed_message_begins_no_request_in_a_hosts_session(serve, beside):
    beside.session("coding").message("user", "Fix the build")
    serve().call("memory_record", {"text": "Plan my trip", "source": "user"})
    assert len(beside.requests(session="coding")) == 1


def test_a_pause_begins_a_new_session(serve, beside, monkeypatch):
    monkeypatch.setattr(mcp_tools, "QUIET", timedelta(seconds=-1))
    tools = serve()
    save(tools, "before")
    save(tools, "after")
    assert beside.get("before").session != beside.get("after").session


def test_read_only_neither_writes_nor_creates_and_waits_for_the_store(serve, folder):
    tools = serve(read_only=True)
    assert "there is no store" in tools.call("memory_grep", {"pattern": "hello"}).text
    assert not folder.exists()
    with Memory.open(folder) as memory:
        memory.session("s").message("user", "hello")
        assert tools.call("memory_grep", {"pattern": "hello"}).ids == ("e1",)
        assert tools.call("memory_record", {"text": "A note"}).error
        assert tools.call("memory_update", {"add": [{"id": "a", "summary": "A"}]}).error
        assert memory.seq == 1


def test_a_store_that_was_away_is_used_once_it_is_back(serve, folder):
    folder.write_text("in the way")
    tools = serve()
    reply = tools.call("memory_record", {"text": "A note"})
    assert reply.error
    assert str(folder) in reply.text
    folder.unlink()
    assert tools.call("memory_record", {"text": "A note"}).ids == ("e1",)


def test_a_server_sees_one_namespace_unless_cypher_is_on(serve, neo4j, neo4j_uri):
    neo4j.session("s").message("user", "A secret")
    count = {"query": f"MATCH (e:Event {{namespace: '{neo4j.name}'}}) RETURN count(e) AS n"}
    bound = serve(neo4j_uri, f"{neo4j.name}-other")
    assert bound.call("memory_grep", {"pattern": "secret"}).ids == ()
    assert "there is no tool" in bound.call("memory_cypher", count).text
    assert '"n": 1' in serve(neo4j_uri, f"{neo4j.name}-other", cypher=True).call("memory_cypher", count).text


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("memory_forget", {}, "use memory_record, memory_update"),
        ("memory_record", {}, "text is missing"),
        ("memory_record", {"text": " \n"}, "blank"),
        ("memory_record", {"text": "é" * (REQUEST_BYTES // 2)}, "at most 4 MiB"),
        ("memory_trace", {"id": "nothing"}, "nothing has the id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_call_is_told_its_cause(serve, name, arguments, cause):
    reply = serve().call(name, arguments)
    assert reply.error
    assert cause in reply.text


def test_first_calls_at_once_share_one_new_store_and_session(serve, folder):
    tools = serve()
    with ThreadPoolExecutor(8) as pool:
        replies = [*pool.map(lambda n: tools.call("memory_record", {"text": f"Note {n}"}), range(16))]
    assert {reply.ids for reply in replies} == {(f"e{n}",) for n in range(1, 17)}
    with Memory.open(folder) as memory:
        assert len(memory.sessions()) == 1

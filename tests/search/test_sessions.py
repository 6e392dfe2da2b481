import pytest

from graphmem import InputError, Memory, MemoryTools
from graphmem.rules.recall import is_lookup
from graphmem.search import telling_terms


def ask(memory, id, request, reply="The work is finished and the change is merged.", at=None, **options):
    session = memory.session(id, **options)
    session.message("user", request, at=at)
    session.message("assistant", reply, at=at)
    return session


def found(memory, query, *limit, **options):
    return [hit.session for hit in memory.search(query, *limit, by="session", **options)]


def fill(memory):
    reply = "The proxy closed idle sockets, so I raised its keepalive."
    ask(memory, "upload", "The upload stalls behind the proxy", reply, at="2026-03-01T10:00:00Z")
    ask(memory, "docs", "Rewrite the guide to the proxy", at="2026-03-05T10:00:00Z")
    ask(memory, "colours", "Make the buttons green", at="2026-03-09T10:00:00Z")


def test_each_session_is_given_once_with_its_best_hit_and_a_dated_line(memory):
    fill(memory)
    first, second = memory.search("proxy idle sockets", by="session")
    assert (first.session, second.session) == ("upload", "docs")
    assert "idle sockets" in memory.read(first.id)[first.start : first.end]
    assert first.summary == (
        "2026-03-01 user: The upload stalls behind the proxy → "
        "agent: The proxy closed idle sockets, so I raised its keepalive."
    )
    assert first.score == pytest.approx(sum(first.why.values()))


def test_the_line_of_a_long_session_tells_of_the_request_that_has_the_hit(embedded):
    session = ask(embedded, "long", "Review the branch")
    session.message("user", "Why does the push fail?")
    session.tool("shell", {"command": "git push"}, "HTTP 413")
    session.message("assistant", "The pack is larger than the server allows.")
    ask(embedded, "long", "Write the changelog")
    assert embedded.search("413", by="session")[0].summary == (
        "user: Review the branch; later, user: Why does the push fail? → "
        "agent: The pack is larger than the server allows."
    )


def test_the_embedder_and_the_reranker_are_consulted(tmp_path):
    class Topics:
        def embed(self, texts):
            return [[1, 0] if "stalls" in text or "hangs" in text else [0, 1] for text in texts]

        def rerank(self, query, texts):
            return [float("guide" in text) for text in texts]

    with Memory.open(tmp_path, embedder=Topics(), reranker=Topics()) as memory:
        fill(memory)
        assert found(memory, "transfer hangs", weights={"reranker": 0})[0] == "upload"
        assert found(memory, "proxy", weights={"reranker": 10})[0] == "docs"


def test_words_spread_over_a_session_outrank_one_better_hit(embedded):
    spread = embedded.session("spread")
    for word in ("kafka", "rebalance", "offset", "lag", "consumer"):
        spread.message("assistant", f"Now the {word}.")
    ask(embedded, "single", "Hello", "Now the kafka rebalance.")
    assert found(embedded, "kafka rebalance offset lag consumer") == ["spread", "single"]


def test_what_was_asked_outranks_what_was_only_read(embedded):
    ask(embedded, "asked", "Fix the checksum mismatch")
    reader = ask(embedded, "read", "Tidy up")
    for name in "abc":
        reader.tool("read", {"path": name}, f"{name}: checksum mismatch")
    assert found(embedded, "checksum mismatch") == ["asked", "read"]


def test_a_subagent_counts_for_the_session_that_started_it(memory):
    call = memory.session("main").call("Task", {"prompt": "look around"})
    inner = memory.session("child", parent=call.id).call("Task", {"prompt": "look deeper"})
    said = memory.session("grandchild", parent=inner.id).message("assistant", "The semaphore leaks.")
    assert [(hit.session, hit.id) for hit in memory.search("semaphore", by="session")] == [("main", said.id)]
    assert "No other session" in search_tool(memory.session("child"), "semaphore")


def test_filters_and_the_past_hold(memory):
    fill(memory)
    assert found(memory, "proxy", since="2026-03-04") == ["docs"]
    assert found(memory, "proxy", role="assistant") == ["upload"]
    assert found(memory, "proxy", session="docs") == ["docs"]
    [hit] = memory.as_of(1).search("proxy keepalive", by="session")
    assert hit.summary == "2026-03-01 user: The upload stalls behind the proxy"


def test_a_state_finds_its_session(memory):
    fill(memory)
    memory.session("colours").update(add=[{"id": "hue", "type": "decision", "summary": "Use viridian"}])
    assert [(hit.session, hit.id) for hit in memory.search("viridian", by="session")] == [("colours", "hue")]
    assert found(memory, "viridian proxy", type="decision") == ["colours"]


def test_sessions_that_hold_the_same_text_are_all_found(memory):
    for id in "abc":
        ask(memory, id, "Rotate the certificates")
    assert found(memory, "certificates") == ["c", "b", "a"]


def test_the_order_is_the_same_on_both_stores_whatever_the_limit(embedded, neo4j):
    words = ["cache", "queue", "retry", "socket", "index", "lease", "shard"]
    for memory in (embedded, neo4j):
        for n in range(12):
            ask(memory, f"s{n}", f"{words[n % 7]} {words[n * 3 % 5]}", f"{words[n * 2 % 7]} number {n}")
    every = found(embedded, "cache retry lease queue", 100)
    assert len(every) > 8
    for limit in (1, 4, 100):
        assert found(neo4j, "cache retry lease queue", limit) == every[:limit]
        assert found(embedded, "cache retry lease queue", limit) == every[:limit]


def test_a_telling_word_at_the_end_of_a_long_report_counts(embedded):
    fill(embedded)
    report = " ".join(f"frame{n}" for n in range(2_500))
    assert found(embedded, f"{report} keepalive") == ["upload"]


def test_words_too_common_to_look_up_and_symbols_still_find_sessions(embedded, monkeypatch):
    fill(embedded)
    ask(embedded, "arrows", "What does -> mean here?")
    monkeypatch.setattr(telling_terms, "COMMON", 2)
    assert set(found(embedded, "proxy")) == {"upload", "docs"}
    assert found(embedded, "->") == ["arrows"]


def test_bad_arguments_are_named(embedded):
    with pytest.raises(InputError, match="by must be 'session'"):
        embedded.search("proxy", by="day")
    with pytest.raises(InputError, match="limit must be"):
        embedded.search("proxy", -1, by="session")
    assert found(embedded, "proxy") == found(embedded, " ") == []


def search_tool(session, query, **arguments):
    return MemoryTools(session).call("memory_search", {"query": query, "by": "session", **arguments}).text


def test_the_tool_leaves_out_the_session_that_asks(embedded):
    fill(embedded)
    text = search_tool(ask(embedded, "now", "The upload stalls again"), "upload stalls")
    assert "session upload: 2026-03-01 user: The upload stalls" in text
    assert "again" not in text
    assert is_lookup("memory_search", {"query": "upload", "by": "session"})


def test_an_isolated_session_finds_no_other(embedded):
    fill(embedded)
    text = search_tool(ask(embedded, "alone", "The upload stalls again", isolated=True), "upload stalls")
    assert "is isolated" in text
    assert "proxy" not in text


def test_sandboxed_code_can_search_by_session(embedded):
    fill(embedded)
    assert (
        "raised its keepalive" in embedded.python("print(search('upload', by='session')[0].summary)").output
    )

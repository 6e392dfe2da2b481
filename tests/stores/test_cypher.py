"""One query gives one answer on both stores, and neither lets a query do more than read."""

import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from graphmem import Memory, Quote, State
from graphmem.model.errors import InputError, QueryError
from graphmem.stores import cypher_limits

ODD_TEXT = "nul \x00, half \ud83d, whole 😀, `'// (#1:0)"
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
ARGUMENTS = {
    "evidence-chain": {"id": "book-a"},
    "supersession-history": {"id": "price-b"},
    "what-rests-on": {"id": "price-b"},
    "session-requests": {"session": "trip"},
    "entity-timeline": {"name": "HOTEL_B7"},
    "value-sources": {"id": "e5"},
}


def fact(id, summary, **more):
    return State(id=id, type="attribute", summary=summary, **more)


def begin_story(memory):
    memory.configure(entity_patterns=[r"room \d"])
    trip = memory.session("trip")
    trip.message("user", "Book HOTEL_A1, but switch if HOTEL_B7 gets cheaper.", at=NOON)
    terms = trip.tool("get_terms", {"hotel": "HOTEL_A1"}, "It costs $200. Cancelling costs $80.")
    price = trip.tool("get_price", {"hotel": "HOTEL_B7"}, "HOTEL_B7 costs $220")
    trip.update(
        add=[
            fact("fee-a", "Cancelling costs $80", cites=[Quote(event=terms.id, text="$80")]),
            fact("price-b", "HOTEL_B7 costs $220", cites=[Quote(event=price.id, text="$220")]),
            State(id="book-a", type="judgement", summary="Book A", derived_from=["fee-a", "price-b"]),
        ]
    )
    helper = memory.session("helper", parent=price.call)
    helper.message("system", "Look for a room.")
    helper.tool("book", {"hotel": "HOTEL_A1"}, "Sold out", error=True, fields={"code": 409})
    trip.message("user", "Has anything changed?")
    price = trip.tool("get_price", {"hotel": "HOTEL_B7"}, "HOTEL_B7 costs $160")
    trip.update(
        add=[
            fact("price-b2", "HOTEL_B7 costs $160", cites=[price.id], supersedes=["price-b"]),
            fact("odd", "Odd text", content=ODD_TEXT),
            fact("draft", "Try CODE_111", purpose="A guess", derived_from=["fee-a"]),
            fact("mistake", "Try CODE_222", cites=[terms.id]),
            fact("reborn", "Try CODE_333", follows=["fee-a"]),
        ]
    )


def continue_story(memory):
    trip = memory.session("trip")
    trip.update(
        update=[{"id": "draft", "summary": "Try CODE_444", "purpose": None, "derived_from": ["price-b2"]}],
        remove=["mistake", "reborn"],
    )
    trip.update(add=[fact("reborn", "Again", supports=["price-b2"])])
    trip.tool("get_terms", {"hotel": "HOTEL_A1"}, "It costs $200. Cancelling costs $95.")
    trip.message("assistant", "The fee went up.")
    memory.session("later").message("user", "What about HOTEL_B7?")


@contextmanager
def told(store):
    with Memory.open(store, namespace=f"test-{uuid.uuid4().hex[:12]}") as memory:
        begin_story(memory)
        memory.cypher("RETURN 1")
        continue_story(memory)
        # A query that forgot its namespace would see this on Neo4j.
        begin_story(memory.namespace(f"{memory.name}-other"))
        yield memory


@pytest.fixture(scope="module")
def on_embedded(tmp_path_factory):
    """Its projection was built halfway through the story, so the rest arrives as a refresh."""
    with told(str(tmp_path_factory.mktemp("cypher") / "store")) as memory:
        yield memory


@pytest.fixture(scope="module")
def on_neo4j(neo4j_uri):
    with told(neo4j_uri) as memory:
        yield memory


@pytest.fixture(params=["embedded", pytest.param("neo4j", marks=pytest.mark.neo4j)])
def story(request):
    return request.getfixturevalue(f"on_{request.param}")


def comparable(value):
    """Without what differs between two tellings of the story."""
    if isinstance(value, dict):
        differing = ("namespace", "recorded_at", "key", "checksum")
        return {k: comparable(v) for k, v in value.items() if k not in differing}
    return [comparable(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", [query.name for query in Memory.queries()])
def test_a_named_query_gives_the_same_rows_on_both_stores(on_embedded, on_neo4j, name):
    rows = on_embedded.cypher(name, ARGUMENTS.get(name))
    assert rows
    assert rows == on_neo4j.cypher(name, ARGUMENTS.get(name))


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (n {namespace: $namespace}) RETURN n ORDER BY n.id",
        "MATCH (a {namespace: $namespace})-[r]->(b) RETURN r ORDER BY a.id, type(r), b.id, r.start",
        """MATCH p = (:Event {namespace: $namespace, id: 'e4'})<-[:CITES]-()<-[rs:DERIVED_FROM*1..2]-()
        RETURN p, rs, length(p) AS length, [n IN nodes(p) | n.id] AS ids""",
        """MATCH (a:State {namespace: $namespace, id: 'book-a'}), (b:Event {namespace: $namespace, id: 'e3'})
        RETURN shortestPath((a)-[:DERIVED_FROM|CITES|RESULT_OF*]->(b)) AS path""",
        """MATCH (s:State {namespace: $namespace}) WHERE NOT EXISTS { (s)<-[:DERIVED_FROM]-() }
        OPTIONAL MATCH (s)-[:CITES]->(e) WITH s, e ORDER BY s.id
        RETURN s.status, collect(s {.id, tool: e.tool}) AS states, avg(s.seq), count(e) ORDER BY s.status""",
        """MATCH (e:Event {namespace: $namespace}) WHERE e.seq > 3 AND e.seq <= 14
        AND e.preview =~ '(?i).*hotel.*'
        RETURN e.id, e.tool, COUNT { (e)-[:MENTIONS]->() } AS n ORDER BY e.tool DESC, e.seq SKIP 1 LIMIT 5""",
        """RETURN date('2026-01-02') AS a, datetime('2026-01-02T03:04:05.120+02:00') AS b,
        localtime('03:00') AS c, 7 / 2 AS i, 0.1 AS j,
        datetime('2026-01-02T00:00:00Z') AS d, localdatetime('2026-01-02T03:04:05.000001') AS e,
        time('03:04:05-01:00') AS f, duration('P1DT2H') AS g, point({x: 1, y: 2}) AS h""",
    ],
    ids=["nodes", "edges", "paths", "shortest", "aggregates", "filters", "values"],
)
def test_a_query_gives_the_same_plain_values_on_both_stores(on_embedded, on_neo4j, query):
    rows = on_embedded.cypher(query)
    assert rows
    assert comparable(rows) == comparable(on_neo4j.cypher(query))


def test_the_evidence_chain_ends_at_the_quoted_spans(story):
    rows = story.cypher("evidence-chain", {"id": "book-a"})
    quoted = [(row["state"], story.read(row["event"])[row["start"] : row["end"]]) for row in rows]
    assert quoted == [("fee-a", "$80"), ("price-b", "$220")]


def test_named_queries_visit_each_state_once_however_many_paths_lead_to_it(memory):
    chat = memory.session("chat")
    ground = chat.message("user", "Begin.")
    steps = [
        fact(f"step-{n}", "A step", cites=[ground.id], derived_from=[f"step-{m}" for m in range(n)[-2:]])
        for n in range(50)
    ]
    chat.update(add=steps)
    assert len(memory.cypher("evidence-chain", {"id": "step-49"}, timeout=60)) == 50
    assert len(memory.cypher("what-rests-on", {"id": ground.id}, timeout=60)) == 50
    assert len(memory.cypher("what-rests-on", {"id": "step-0"}, timeout=60)) == 49


def test_parameters_and_literals_compare_with_stored_values(story):
    query = r"""MATCH (s:State {namespace: $namespace, content: $text}),
        (e:Event {namespace: $namespace, at: $at})
        WHERE s.content CONTAINS 'nul \u0000' AND s.content CONTAINS '\uD83D\uDE00'
        RETURN s.content AS text, e.id AS event, $data AS data"""
    data = {"list": [1, 2.5, None, True, ODD_TEXT], "large": 2**62}
    rows = story.cypher(query, {"text": ODD_TEXT, "at": NOON, "data": data})
    assert rows == [{"text": ODD_TEXT, "event": "e2", "data": data}]


def test_rows_past_the_cap_are_cut_and_flagged(story):
    cut = story.cypher("UNWIND range(1, 100000) AS n RETURN n", max_rows=2)
    whole = story.cypher("UNWIND range(1, 2) AS n RETURN n", max_rows=2)
    assert cut == whole == [{"n": 1}, {"n": 2}]
    assert (cut.truncated, whole.truncated) == (True, False)


def test_a_result_past_the_size_limit_is_refused(story, monkeypatch):
    monkeypatch.setattr(cypher_limits, "RESULT_CHARS", 1_000)
    with pytest.raises(QueryError, match="result is larger"):
        story.cypher("UNWIND range(1, 1000) AS n RETURN n")


def test_an_engines_error_names_its_cause(story):
    with pytest.raises(QueryError, match=r"the query failed: .*nobody"):
        story.cypher("RETURN nobody")


@pytest.mark.parametrize(
    ("query", "options", "error", "cause"),
    [
        ("RETURN $a", {}, QueryError, r"needs a value for \$a"),
        ("evidence-chain", {}, QueryError, r"needs a value for \$id"),
        ("evidence-chain", {"params": {"di": 1}}, QueryError, "no parameter 'di'; it takes id"),
        ("evidence", {}, QueryError, "no query named 'evidence'.*evidence-chain"),
        ("RETURN $namespace", {"params": {"namespace": "other"}}, QueryError, "is always"),
        ("RETURN $a", {"params": {"a": 2**64}}, InputError, "64 bits"),
        ("RETURN $a", {"params": {"a": object()}}, InputError, "pass JSON data"),
        ("RETURN 1", {"timeout": 0}, InputError, "timeout"),
        ("RETURN 1", {"max_rows": 0}, InputError, "max_rows"),
    ],
)
def test_a_mistaken_call_gets_a_clear_error(story, query, options, error, cause):
    with pytest.raises(error, match=cause):
        story.cypher(query, **options)


def unguarded(memory, query, **params):
    return memory._log.store.cypher(memory.name, query, params, timeout=60, max_rows=10)


def test_a_write_is_refused_by_the_guard_and_again_by_the_store(story):
    write = "MATCH (s:State {namespace: $namespace, id: 'odd'}) SET s.summary = 'changed' RETURN s"
    with pytest.raises(QueryError, match="SET is refused"):
        story.cypher(write)
    with pytest.raises(QueryError):
        unguarded(story, write)
    assert story.cypher("MATCH (s:State {namespace: $namespace, summary: 'changed'}) RETURN s") == []


@pytest.fixture
def sources(tmp_path):
    """The URLs of a file and of a server of this test's own, and the requests that the server got."""
    file = tmp_path / "rows.csv"
    file.write_text("a,b\n")
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"a,b\n")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield [file.as_uri(), f"http://127.0.0.1:{server.server_port}/rows.csv"], requests
        server.shutdown()


def test_a_load_is_refused_before_anything_is_fetched(story, sources):
    urls, requests = sources
    for url in urls:
        for load in ("LOAD CSV", r"\u004COAD/**/csv"):
            with pytest.raises(QueryError, match="LOAD CSV is refused"):
                story.cypher(f"WITH $url AS url {load} FROM url AS row RETURN row", {"url": url})
    assert requests == []


def test_the_embedded_engine_loads_nothing_even_without_the_guard(on_embedded, sources):
    urls, requests = sources
    for url in urls:
        with pytest.raises(QueryError, match=r"disabled|not allowed"):
            unguarded(on_embedded, "LOAD CSV FROM $url AS row RETURN row", url=url)
    assert requests == []


def test_a_runaway_is_stopped_and_the_next_query_runs(story):
    runaway = """MATCH (a:Event {namespace: $namespace}) WITH collect(a) AS events
        UNWIND events AS a UNWIND events AS b UNWIND events AS c UNWIND events AS d UNWIND events AS e
        UNWIND events AS f MATCH (f)-[:PART_OF]->(whole) RETURN sum(whole.seq) AS total"""
    with pytest.raises(QueryError, match=r"time-out of 0\.3 s"):
        story.cypher(runaway, timeout=0.3)
    assert story.cypher("MATCH (s:Session {namespace: $namespace}) RETURN count(s) > 2 AS ok") == [
        {"ok": True}
    ]

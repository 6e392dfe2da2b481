import pytest

from graphmem import Memory, State


@pytest.fixture
def prices(memory):
    session = memory.session("s")
    session.tool("get", {"hotel": "B"}, "B costs $220")
    session.update(add=[State(id="old", type="attribute", summary="B costs $220", cites=["e2"])])
    session.message("user", "Look again")
    session.tool("get", {"hotel": "B"}, "B costs $160")
    session.update(add=[State(id="new", type="attribute", summary="B costs $160", supersedes=["old"])])


def ids(cli, *arguments):
    return {hit["id"] for hit in cli.json("search", *arguments)}


def test_hits_name_their_successors_and_explain_their_scores(any_cli, prices):
    plain = any_cli("search", "costs").stdout
    assert "old state · s [superseded by new]" in plain
    assert "e2 tool_result · s [superseded by e6]" in plain
    assert "score" not in plain
    explained = any_cli("search", "costs", "--explain").stdout
    assert explained.count("score ") == explained.count("keywords +") == 4
    assert "superseded -" in " ".join(explained.split())


def test_a_pattern_or_a_cypher_query_narrows_a_search(any_cli, prices):
    assert ids(any_cli, "costs", "--pattern", r"\$1\d\d") == {"new", "e6"}
    cited = "MATCH (s:State {namespace: $namespace})-[:CITES]->(e) WHERE s.id = $id RETURN "
    for returned, expected in [("e.id", {"e2"}), ("s", {"old"}), ("s.id, collect(e)", {"old", "e2"})]:
        assert ids(any_cli, "costs", "--cypher", cited + returned, "-p", "id=old") == expected
    nothing = any_cli("search", "costs", "--cypher", cited + "e.id", "-p", "id=new")
    assert (nothing.stdout, "--cypher" in nothing.stderr) == ("", True)


def test_a_parameter_needs_a_query(told):
    assert "--cypher" in told("search", "hotel", "-p", "id=x", code=2).stderr


def test_notices_stay_out_of_the_json(cli, embedded, tmp_path, namespace):
    class Flat:
        def embed(self, texts):
            return [[1, 0]] * len(texts)

    embedded.session("s").message("user", "The ferry leaves at nine")
    with Memory.open(tmp_path / "embedded", namespace=namespace, embedder=Flat()) as memory:
        memory.index()
    assert ids(cli, "ferry") == {"e1"}
    assert "by keyword only" in cli("search", "ferry", "--json").stderr


def test_context_takes_a_query(cli, embedded):
    said = embedded.session("old").message("assistant", "The ferry leaves at nine")
    embedded.session("s").message("user", "Go on")
    assert said.id not in cli.json("context")["ids"]
    assert said.id in cli.json("context", "--query", "ferry")["ids"]

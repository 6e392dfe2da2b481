"""The guard alone: nothing here reaches a database."""

import pytest

from graphmem.model.errors import QueryError
from graphmem.stores.cypher_guard import QUERY_CHARS, check


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("CREATE (:X)", "CREATE is refused"),
        ("MATCH (n) set n.x = 1", "SET is refused"),
        ("MATCH (order) SET order.x = 1", "SET is refused"),
        ("MATCH (n) SET`n`.x = 1", "SET is refused"),
        ("MATCH (n) DETACH DELETE n", "DETACH is refused"),
        ("MATCH (n) REMOVE n:Event", "REMOVE is refused"),
        ("WITH 1 AS x MERGE p = (:X)", "MERGE is refused"),
        ("WITH 1 AS x INSERT (:X)", "INSERT is refused"),
        ("WITH [1] AS xs FOREACH (x IN xs | CREATE (:X))", "FOREACH is refused"),
        ("CALL { CREATE (:X) } RETURN 1", "CREATE is refused"),
        ("LOAD CSV FROM $url AS row RETURN row", "LOAD CSV"),
        ("WITH 1 AS x load/* */Csv FROM $url AS row RETURN row", "LOAD CSV"),
        ("WITH 1 AS x // a note\rLOAD CSV FROM $url AS row RETURN row", "LOAD CSV"),
        ("WITH '//' AS x LOAD\u00a0CSV FROM $url AS row RETURN row", "LOAD CSV"),
        (r"WITH '\\' AS x LOAD CSV FROM $url AS row RETURN '' AS y", "LOAD CSV"),
        ("WITH 1 AS `'` LOAD CSV FROM $url AS row RETURN 1 AS `'`", "LOAD CSV"),
        (r"WITH 1 AS x \u004COAD CSV FROM $url AS row RETURN row", "LOAD CSV"),
        (r"WITH 'a\u0027 AS x LOAD CSV FROM $url AS row RETURN \u0027b'", "LOAD CSV"),
        (r"WITH 1 AS x // \u000A LOAD CSV FROM $url AS row RETURN row", "LOAD CSV"),
        (r"WITH 1 AS x // \\u000A LOAD CSV FROM $url AS row RETURN row", "LOAD CSV"),
        (r"WITH 1 AS x \u005Cu004COAD CSV FROM $url AS row RETURN row", "spells another"),
        ("WITH 1 AS x LIMIT 1LOAD CSV FROM $url AS row RETURN row", "cannot read"),
        ("USE system MATCH (n) RETURN n", "USE is refused"),
        ("CALL { USE `other` MATCH (n) RETURN n } RETURN n", "USE is refused"),
        ("RETURN 1 AS x UNION USE end RETURN 1 AS x", "USE is refused"),
        ("SHOW DATABASES", "SHOW is refused"),
        ("STOP DATABASE other", "begins with 'STOP'"),
        ("CYPHER runtime=slotted RETURN 1", "begins with 'CYPHER'"),
        ("RETURN 1; RETURN 2", "several statements"),
        ("CALL dbms.components", "procedure 'dbms.components'"),
        ("WITH 1 AS x CALL `apoc` . /* */ `help`('x') YIELD name RETURN name", "procedure 'apoc.help'"),
        ("CALL `apoc.help`('x')", "procedure 'apoc.help'"),
        ("CALL db.labels.more()", "procedure 'db.labels.more'"),
        ("RETURN apoc.date.format(1)", "function 'apoc.date.format'"),
        ("RETURN `sql.eval`('1')", "function 'sql.eval'"),
        ("RETURN 'open", "close the quote"),
        ("RETURN 1 /* open", "close the quote or the comment"),
        (" // nothing\n", "empty"),
        pytest.param("RETURN " + "(" * 500, "nests", id="deep"),
        pytest.param("RETURN " + "1" * QUERY_CHARS, "more than 100,000", id="long"),
    ],
)
def test_a_query_that_does_more_than_read_is_refused(query, cause):
    with pytest.raises(QueryError, match=cause):
        check(query)


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (n) WHERE n.set = 1 AND n.delete IS NULL RETURN n.create AS remove ORDER BY remove DESC",
        "MATCH (call:Event) WHERE call.call IN ['e1'] WITH call MATCH (call)--(use) RETURN use LIMIT 1",
        "RETURN 'CREATE (n); LOAD CSV', \"it's \\\" SET n.x\", {set: 1, use: 2} AS `DELETE n`;",
        "// DROP INDEX x\nMATCH (n:Set) /* CALL dbms.components() */ RETURN n",
        "MATCH (n) CALL (n) { MATCH (n)-[*1..3]->(m) RETURN m } RETURN m",
        "CALL db.labels() YIELD label RETURN label",
        "RETURN duration.between(date('2026-01-01'), date()), 1.5e-3, 0x1F, [1, 2][0..1]",
        r"RETURN 'C:\\users\\u0041'",
    ],
)
def test_an_innocent_query_passes_unchanged(query):
    assert check(query).text == query


def test_parameters_are_found_in_code_only():
    assert check("RETURN $a, $`b c`, $0, '$d' // $e").parameters == {"a", "b c", "0"}

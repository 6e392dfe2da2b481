import json
import re

import networkx
import pytest

from graphmem import State

AWKWARD = '"] --> x["<b>&amp;</b> `a` %% #1; direction LR \x1b\x00\ud83d\uffff 日本'
SHOWN = AWKWARD.replace("\x1b\x00\ud83d", "\ufffd" * 3)
ID = 'a"<&>|end'


@pytest.fixture
def graph(memory):
    session = memory.session("s")
    session.message("user", "Use ORD-1042")
    result = session.tool("t", {'k"|\x01\ud83d': "ORD-1042"}, "ok")
    session.update(add=[State(id=ID, type="knowledge", summary=AWKWARD, cites=[result.id])])
    return memory.trace(ID)


def test_json_reads_back_as_the_same_graph(graph):
    read = networkx.node_link_graph(json.loads(graph.to_json().encode()), edges="edges")
    assert networkx.utils.graphs_equal(read, graph.to_networkx())
    assert read.nodes[ID]["summary"] == SHOWN


def test_graphml_reads_back_with_its_text_and_spans(graph):
    read = networkx.parse_graphml(graph.to_graphml())
    assert read.nodes[ID]["summary"] == SHOWN.replace("\uffff", "\ufffd")
    assert list(read.edges) == [(ID, "e3"), ("e3", "e2"), ("e2", "e1")]
    assert (read.edges["e2", "e1"]["start"], read.edges["e2", "e1"]["end"]) == (4, 12)


def test_recorded_text_is_never_mermaid_syntax(graph):
    head, *lines = graph.to_mermaid().splitlines()
    words = r"(?:[\w ,./@→…-]|#\d+;)*"
    shape = rf'    n\d[\[(]"<b>{words}</b><br>{words}"[\])]|    n\d -->\|"{words}"\| n\d'
    assert (head, len(lines)) == ("flowchart TD", 7)
    assert [line for line in lines if not re.fullmatch(shape, line) or "direction LR" in line] == []
    assert SHOWN.replace("\uffff", "\ufffd") in re.sub(r"#(\d+);", lambda code: chr(int(code[1])), lines[0])

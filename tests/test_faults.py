"""Ways in which memory systems are known to fail their users."""

import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from graphmem import DeltaError, NotFoundError, Quote, State
from tests.support.graphs import assert_same_graph, graph_of


def fact(id, summary="a fact", **fields):
    return State(**{"id": id, "type": "knowledge", "summary": summary} | fields)


def ids(nodes):
    return [node.id for node in nodes]


def exported(memory):
    file = BytesIO()
    memory.export(file)
    return file.getvalue()


def assert_survives_export(memory):
    copy = memory.namespace(f"{memory.name}-copy")
    copy.import_file(BytesIO(exported(memory)))
    assert_same_graph(memory, copy)


def test_search_syntax_does_not_leak_into_queries(memory):
    chat = memory.session("chat")
    events = {
        word: chat.message("user", f"about {word} here")
        for word in ("EBITDA", "NOT", "a/b", "C++", "foo:bar")
    }
    for word, event in events.items():
        assert ids(memory.search(word))[:1] == ids(memory.grep(word, literal=True)) == [event.id]
    for mark in ('"', "'", "\\", "*", "(", "~^"):
        assert ids(memory.search(mark)) == ids(memory.grep(mark, literal=True)) == []
        assert ids(memory.search(f"EBITDA {mark}")) == [events["EBITDA"].id]


def test_a_regex_cannot_pin_the_cpu_and_a_partial_scan_says_so(memory):
    memory.session("chat").tool("dump", {}, "a" * 2**20 + "!")
    whole = memory.grep("(a+)+$")
    assert (list(whole), bool(whole.partial)) == ([], False)
    some = memory.grep("a", limit=2)
    assert (len(some), bool(some.partial)) == (2, True)


def test_names_stay_text(memory):
    name = "a`b'c\"d // e\\ {$x}) RETURN 1"
    odd = memory.namespace(memory.name + name)
    session = odd.session(name)
    result = session.tool(name, {name: name}, name)
    session.update(add=[fact(name, type=name, cites=[result.id]), fact("next", derived_from=[name])])
    assert ids(odd.states(session=name, type=name)) == [name]
    assert ids(odd.events(session=name, tool=name)) == [result.call, result.id]
    assert ids(odd.trace("next").nodes) == ["next", name, result.id, result.call]
    query = "MATCH (s:State {namespace: $namespace, id: $id}) RETURN s.type AS type, s.namespace AS namespace"
    assert odd.cypher(query, {"id": name}) == [{"type": name, "namespace": odd.name}]
    assert odd.name in memory.namespaces()
    assert memory.seq == 0


def test_interleaved_writers_stay_in_their_own_namespaces(memory):
    words = ["alpha", "bravo", "charlie", "delta", "foxtrot"]
    tenants = {word: memory.namespace(f"{memory.name}-{word}") for word in words}

    def write(number):
        word = words[number % 5]
        session = tenants[word].session(f"writer-{number // 5}")
        result = session.tool("get", {"n": number // 5}, f"shared ORDER_1 {word}")
        session.update(
            add=[fact(f"s{number // 5}", f"shared {word}", cites=[Quote(event=result.id, text=word)])]
        )

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(write, range(50)))

    for word, tenant in tenants.items():
        assert [event.seq for event in tenant.events()] == list(range(1, 31))
        assert (len(tenant.grep("shared ORDER_1")), len(tenant.sessions()), tenant.stale()) == (10, 10, [])
        assert len(tenant.trace("s0").nodes) == 3
        session = tenant.session("writer-0")
        reads = (
            graph_of(tenant),
            list(tenant.as_of(30).states()),
            tenant.search("shared", 100),
            tenant.grep("shared.*"),
            tenant.trace("s0"),
            tenant.history("s0"),
            session.context().text,
            session.disclose("s0").text,
            exported(tenant),
        )
        for read in reads:
            assert [each for each in words if f" {each}" in repr(read)] == [word]


def test_half_an_emoji_nul_and_invalid_utf8_round_trip(memory):
    text, raw = "needle \ud83d \x00 \ufdd00041 \udc00\x1b[31m end", b"needle \xff\xfe\x00\xed\xa0\x80 end"
    chat = memory.session("chat")
    said = chat.message("user", text, name=text, fields={text: text})
    result = chat.tool(text, {text: [text, "ORDER_1"]}, raw)
    cites = [Quote(event=said.id, text="\ud83d \x00"), Quote(event=result.id, start=7, end=10)]
    chat.update(add=[fact("odd", text, content=text, purpose=text, cites=cites)])

    assert (memory.read(said.id), memory.read(result.id)) == (text, raw)
    assert (memory.get(said.id), memory.get(result.id)) == (said, result)
    assert (said.name, said.fields, result.tool, [*result.arguments]) == (text, {text: text}, text, [text])
    state = memory.get("odd")
    assert (state.summary, state.content, state.cites[0].text) == (text, text, "\ud83d \x00")
    assert memory.as_of(memory.seq).get("odd") == state
    assert ids(memory.events(tool=text)) == [result.call, result.id]
    assert {said.id, result.id} <= set(ids(memory.grep("needle")))
    assert {said.id, "odd"} <= set(ids(memory.search(text)))
    assert len(memory.trace("odd").to_networkx()) == 4
    for shown in (
        chat.context(),
        *(chat.disclose(id) for id in ("odd", said.id, result.id) for _ in range(4)),
    ):
        assert not {0, 0x1B} & set(shown.text.encode())
    assert len(memory.cypher("MATCH (e:Event {namespace: $namespace}) RETURN e")) == 4
    with pytest.raises(NotFoundError):
        memory.get(text)
    assert_survives_export(memory)


def test_nested_values_read_back_equal(memory):
    data = {
        "deep": {"a": [{"b": None}]},
        "mixed": [1, "1", 1.5, True, None, []],
        "huge": -(10**40),
        "none": None,
    }
    result = memory.session("chat").tool("get", data, data, fields=data)
    stored = memory.get(result.id)
    assert stored.arguments == stored.fields == json.loads(memory.read(result.id)) == data
    assert ids(memory.events(fields={"huge": -(10**40), "none": None})) == [result.id]
    assert_survives_export(memory)


@pytest.mark.parametrize("relation", ["derived_from", "supersedes", "supports", "follows", "cites"])
def test_an_edge_is_either_refused_or_can_be_walked(memory, relation):
    chat = memory.session("chat")
    said = chat.message("user", "hi")
    target, unknown = (said.id, "e99") if relation == "cites" else ("old", "ghost")
    with pytest.raises(DeltaError, match=unknown):
        chat.update(add=[fact("old"), fact("new", **{relation: [target, unknown]})])
    assert (memory.seq, list(memory.states())) == (1, [])
    chat.update(add=[fact("new", **{relation: [target]}), fact("old")])
    [edge] = graph_of(memory)["edges"]
    assert (edge.type, edge.source, edge.target) == (relation.upper(), "new", target)


def test_superseding_one_of_a_thousand_similar_states_retires_that_one(memory):
    chat = memory.session("chat")
    chat.update(add=[fact(f"room-{n}", "The room costs $100") for n in range(1_000)])
    chat.update(add=[fact("dearer", "The room costs $120", supersedes=["room-500"])])
    assert ids(memory.states(status=["superseded", "stale"])) == ["room-500"]
    assert len(list(memory.states())) == 1_000


def test_old_and_new_facts_do_not_come_back_side_by_side(memory):
    chat, steps, before = memory.session("chat"), [], []
    for id, city in zip("abc", ("Aarhus", "Bergen", "Cork"), strict=True):
        steps.append(chat.update(add=[fact(id, f"Lives in {city}", supersedes=before)]).seq)
        before = [id]
    assert ids(memory.states()) == ["c"]
    assert [ids(memory.as_of(seq).states()) for seq in steps] == [["a"], ["b"], ["c"]]
    assert [(hit.id, hit.status) for hit in memory.search("Aarhus")] == [("a", "superseded")]
    assert [(hit.id, hit.status) for hit in memory.as_of(steps[0]).search("lives")] == [("a", "current")]
    assert ids(memory.history("b")) == ["a", "b", "c"]


def test_a_conclusion_does_not_outlive_its_premise(memory):
    chat = memory.session("chat")
    chat.update(add=[fact("a"), *(fact(id, derived_from=[premise]) for premise, id in ("ab", "bc", "cd"))])
    step = chat.update(add=[fact("new", supersedes=["a"])]).seq
    assert memory.seq == step
    assert ["".join(state.cause.path) for state in memory.stale()] == ["ba", "cba", "dcba"]
    assert (memory.as_of(step - 1).stale(), memory.as_of(step).stale()) == ([], memory.stale())

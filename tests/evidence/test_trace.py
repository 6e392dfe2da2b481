import networkx as nx
import pytest

from graphmem import InputError, NotFoundError, Quote, State


def ids(nodes):
    return [node.id for node in nodes]


def chain(memory, length, relation="derived_from"):
    states = [
        State(id=f"s{n}", type="knowledge", summary="x", **{relation: [f"s{n + 1}"][: length - 1 - n]})
        for n in range(length)
    ]
    memory.session("chat").update(add=states)


def test_the_hotel_decision_goes_stale_and_leads_down_to_the_fee(memory):
    trip = memory.session("trip")
    trip.message("user", "Book hotel A, but switch if B gets cheaper.")
    terms = trip.tool("get_terms", {"hotel": "A"}, "A costs $200. Cancelling costs $80.")
    price = trip.tool("get_price", {"hotel": "B"}, "B costs $220")
    trip.update(add=[
        State(id="fee-a", type="attribute", summary="Cancelling A costs $80",
              cites=[Quote(event=terms.id, text="Cancelling costs $80")]),
        State(id="price-b", type="attribute", summary="B costs $220",
              cites=[Quote(event=price.id, text="$220")]),
        State(id="book-a", type="judgement", summary="Book A: it is cheaper",
              derived_from=["fee-a", "price-b"]),
    ])  # fmt: skip

    trip.message("user", "Has anything changed?")
    newer = trip.tool("get_price", {"hotel": "B"}, "B costs $160")

    assert {state.id: (state.cause.by, state.cause.path) for state in memory.stale()} == {
        "price-b": (newer.id, ["price-b", price.id]),
        "book-a": (newer.id, ["book-a", "price-b", price.id]),
    }
    cited = [edge for edge in memory.trace("book-a").edges if edge.type == "CITES"]
    assert {memory.read(e.target)[e.start : e.end] for e in cited} == {"Cancelling costs $80", "$220"}
    assert ids(memory.impact(price.id).nodes) == [price.id, "price-b", "book-a"]
    context = trip.context(budget=2000).text
    assert "book-a" in context
    assert "stale" in context.lower()


def test_a_call_leads_to_where_each_value_came_from_and_not_to_the_agents_echo(memory):
    chat = memory.session("chat")
    said = chat.message("user", "I am mia_li_3668")
    found = chat.tool("get_user", {"user": "mia_li_3668"}, {"id": "mia_li_3668", "trips": ["NO6JO3"]})
    chat.message("assistant", "Shall I cancel NO6JO3 for mia_li_3668?")
    call = chat.call("cancel", {"user": "mia_li_3668", "trips": ["NO6JO3"], "code": "MADE_UP"})
    edges = memory.trace(call.id, depth=1).edges
    assert {(e.argument, e.target, memory.read(e.target)[e.start : e.end]) for e in edges} == {
        ("user", said.id, "mia_li_3668"),
        ("trips[0]", found.id, "NO6JO3"),
    }


def test_values_are_traced_across_shared_sessions_only(memory):
    shared = memory.session("one").message("user", "ORDER_1")
    memory.session("alone", isolated=True).message("user", "ORDER_2")
    both = {"a": "ORDER_1", "b": "ORDER_2"}
    assert [edge.target for edge in memory.trace(memory.session("two").call("get", both).id).edges] == [
        shared.id
    ]
    assert memory.trace(memory.session("apart", isolated=True).call("get", both).id).edges == []


@pytest.mark.parametrize("bound", [{"depth": 2}, {"limit": 3}])
def test_a_walk_that_is_cut_says_where_to_go_on(memory, bound):
    chain(memory, 5)
    start = memory.trace("s0", **bound)
    assert (ids(start.nodes), start.cut) == (["s0", "s1", "s2"], ["s2"])
    rest = memory.trace("s2", **bound)
    assert (ids(rest.nodes), rest.truncated) == (["s2", "s3", "s4"], False)


def test_a_walk_exports_to_networkx(memory):
    chain(memory, 3)
    graph = memory.impact("s2", limit=2**63).to_networkx()
    assert nx.shortest_path(graph, "s0", "s2") == ["s0", "s1", "s2"]
    assert (graph.nodes["s0"]["status"], graph["s0"]["s1"][0]["type"]) == ("current", "DERIVED_FROM")


def test_a_walk_needs_a_node_and_sane_limits(embedded):
    with pytest.raises(NotFoundError, match="ghost"):
        embedded.trace("ghost")
    with pytest.raises(InputError, match="limit"):
        embedded.impact("ghost", limit=0)


def test_history_orders_a_chain_that_one_delta_made(memory):
    chain(memory, 3, "supersedes")
    assert ids(memory.history("s1")) == ["s2", "s1", "s0"]


def test_history_puts_a_late_arrival_where_it_happened_and_leaves_errors_out(memory):
    chat = memory.session("chat")
    today = chat.tool("price", {}, "$2")
    chat.tool("price", {}, "timed out", error=True)
    last_year = chat.tool("price", {}, "$1", at="2020-01-01")
    assert memory.history(today.id) == [last_year, today]


def test_history_ends_with_the_result_that_stands_even_if_a_clock_ran_ahead(memory):
    chat = memory.session("chat")
    results = [chat.tool("price", {}, "$1", at="2999-01-01"), chat.tool("price", {}, "$2")]
    assert memory.history(results[0].id) == results

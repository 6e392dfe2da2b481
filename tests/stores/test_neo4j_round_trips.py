"""A server may be far away, so the number of queries must not grow with the number of nodes."""

import neo4j as driver
import pytest

from graphmem import Quote, State

READS = {
    "context": lambda memory: memory.session("shop").context(budget=20_000).text,
    "disclose": lambda memory: memory.session("other").disclose("total").text,
    "trace": lambda memory: str(memory.trace("total").nodes),
    "impact": lambda memory: str(memory.impact("e1").nodes),
    "search": lambda memory: str(memory.search("what does the item cost", limit=100)),
}


@pytest.fixture
def sent(monkeypatch):
    """The text of every query, in a transaction or not."""
    texts = []

    def counted(run):
        return lambda runner, text, *rest, **named: texts.append(text) or run(runner, text, *rest, **named)

    for runner in (driver.Session, driver.ManagedTransaction):
        monkeypatch.setattr(runner, "run", counted(runner.run))
    return texts


def with_prices(memory, count):
    """A total that rests on `count` prices, each of which has since changed."""
    shop = memory.session("shop")
    items = [f"ITEM-{number:04}" for number in range(count)]
    asked = shop.message("user", f"Price {' and '.join(items)}")
    results = [shop.tool("price", {"item": item}, f"{item} costs $5") for item in items]
    prices = [
        State(id=f"price-{e.seq}", type="attribute", summary=e.preview, cites=[Quote(event=e.id, text="$5")])
        for e in results
    ]
    total = State(
        id="total",
        type="judgement",
        summary="The cost is low",
        cites=[Quote(event=asked.id)],
        derived_from=[price.id for price in prices],
    )
    shop.update(add=[*prices, total])
    for item in items:
        shop.message("user", f"And {item} now?")
        shop.tool("price", {"item": item}, f"{item} costs $6")
    return memory


def test_reads_take_no_more_queries_for_more_nodes(neo4j, sent):
    few, many = (with_prices(neo4j.namespace(f"{neo4j.name}-{count}"), count) for count in (2, 8))
    for name, read in READS.items():
        answers, counts = [], []
        for memory in (few, many):
            sent.clear()
            answers.append(read(memory))
            counts.append(len(sent))
        assert len(answers[1]) > len(answers[0]), name
        assert 0 < counts[1] <= counts[0], name


def test_a_tool_result_takes_three_queries_and_a_message_two(neo4j, sent):
    shop = neo4j.session("shop")
    shop.message("user", "Price ITEM-0001")
    assert len(sent) == 2
    shop.tool("price", {"item": "ITEM-0001"}, "ITEM-0001 costs $5")
    assert len(sent) == 2 + 3


def test_a_read_that_loses_its_connection_is_tried_again(neo4j, monkeypatch):
    neo4j.session("shop").message("user", "kept")

    def lost(*_, **__):
        monkeypatch.undo()
        raise driver.exceptions.ServiceUnavailable("lost")

    monkeypatch.setattr(driver.Session, "run", lost)
    assert neo4j.read("e1") == "kept"

"""What the Neo4j reader makes of the server's rows."""

from graphmem.stores.neo4j.reader import _by_own_rarities
from graphmem.stores.protocol import Scored


def test_the_namespaces_own_rarities_order_an_events_passages_and_leave_the_events_in_place():
    rows = [["e1", 3.0, 0, 9, ["fee"]], ["e2", 2.0, 0, 5, ["cancel"]], ["e1", 1.0, 9, 20, ["cancel"]]]
    assert _by_own_rarities(rows, {"fee": 0.1, "cancel": 3.0}) == [
        Scored("e1", 3.0, 9, 20),
        Scored("e2", 2.0, 0, 5),
        Scored("e1", 1.0, 0, 9),
    ]

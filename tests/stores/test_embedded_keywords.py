"""The way that the embedded store chooses passages for a query's terms."""

import pytest

from graphmem.model.events import EventFilter


@pytest.fixture
def match(embedded):
    embedded.session("old").message("user", "common 0")
    session = embedded.session("s")
    for text in ["rare common", "rare", *(f"common {number}" for number in range(1, 41)), "neither"]:
        session.message("user", text)

    def ids(limit, **where):
        found = embedded._view.reader.match_events(["rare", "common", "absent"], EventFilter(**where), limit)
        return [each.id for each in found.passages]

    return ids


def test_rarer_terms_come_first_and_then_the_newer(match):
    everything = ["e2", "e3", *(f"e{seq}" for seq in range(43, 3, -1)), "e1"]
    for limit in (1, 2, 5, 100):
        assert match(limit) == everything[:limit]


def test_a_filter_reaches_the_worst_match(match):
    assert match(2, session="old") == ["e1"]

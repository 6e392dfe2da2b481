from datetime import UTC, datetime, timedelta

import pytest

from graphmem import InputError, MemoryTools
from graphmem.rules.recall import is_lookup
from graphmem.tools.periods import period

OLD = "3680252d-d4e3-4416-bddd-8f5b5b4fdb7f"
LOOKUPS = [("memory_search", "query"), ("memory_grep", "pattern")]


@pytest.fixture
def tools(memory):
    old, then = memory.session(OLD), "2025-03-01T14:30:20Z"
    old.message("user", "Why is the deploy slow?", at=then)
    old.tool("Bash", {"command": "make"}, "deploy took 90 s", at=then)
    memory.session(f"{OLD}/helper").message("assistant", "The deploy is cached.", at="2025-03-02T09:00Z")
    new = memory.session("new")
    new.tool("mcp__ci__status", {}, "deploy is green", at=datetime.now(UTC) - timedelta(hours=1))
    new.message("assistant", "The deploy is fast now.")
    return MemoryTools(new)


@pytest.mark.parametrize(("name", "argument"), LOOKUPS)
def test_hits_are_stamped_and_filters_narrow_them(tools, name, argument):
    text = tools.call(name, {argument: "deploy"}).text
    assert "e1 user message [2025-03-01 14:30, session 3680252d]" in text
    assert "e7 assistant message [this session]" in text
    for filters, expected in [
        ({"role": "Human"}, {"e1"}),
        ({"role": "tool"}, {"e3", "e6"}),
        ({"tool": "bash"}, {"e3"}),
        ({"tool": "status, Bash"}, {"e3", "e6"}),
        ({"session": "3680"}, {"e1", "e3"}),
        ({"session": "3680252d/helper"}, {"e4"}),
        ({"session": "current", "role": "any"}, {"e6", "e7"}),
        ({"since": "3d"}, {"e6", "e7"}),
        ({"until": "2025-03-01"}, {"e1", "e3"}),
        ({"since": "2025-03-02", "until": "March 2025"}, {"e4"}),
    ]:
        reply = tools.call(name, {argument: "deploy"} | filters)
        assert set(reply.ids) - {"e2", "e5"} == expected, (filters, reply.text)
    assert "filtered by when they were logged" in tools.call(name, {argument: "deploy", "since": "3d"}).text


@pytest.mark.parametrize(("name", "argument"), LOOKUPS)
def test_a_filter_that_matches_nothing_says_what_would(tools, name, argument):
    for filters, advice in [
        ({"role": "user", "session": "new"}, "(role user, this session). Without them there are hits"),
        ({"tool": "shell"}, "use one of mcp__ci__status, Bash"),
        ({"session": "zz"}, "use current, new, 3680252d/helper, 3680252d"),
        ({"role": "boss"}, "role is user, assistant"),
        ({"since": "a while back"}, "write it like 3d"),
        ({"since": "today", "until": "2020"}, "swap them"),
    ]:
        reply = tools.call(name, {argument: "deploy"} | filters)
        assert (reply.ids, advice in reply.text) == ((), True), reply.text


@pytest.mark.parametrize(("name", "argument"), LOOKUPS)
def test_no_filter_or_advice_shows_an_isolated_session_another(tools, memory, name, argument):
    alone = memory.session("alone", isolated=True)
    alone.message("user", "Is the deploy done?")
    for filters in ({"session": "new"}, {"session": "previous"}, {"tool": "bash"}, {"role": "assistant"}):
        reply = MemoryTools(alone).call(name, {argument: "deploy"} | filters)
        assert not reply.ids
        assert not any(word in reply.text for word in ("3680", "Bash", "status", "e4", "e7")), reply.text


def test_a_search_with_filters_is_known_as_a_lookup():
    assert is_lookup("memory_search", {"query": "x", "since": "3d", "role": "user"})
    assert not is_lookup("memory_search", {"query": "x", "maxResults": 3})


NOW = datetime(2025, 3, 12, 10, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("given", "first", "last"),
    [
        *((each, "03-09 10:00", "03-09 10:00") for each in ("3d", "3 days ago", "last 3 days", "-3d", "72H")),
        ("last week", "03-05 10:00", "03-05 10:00"),
        ("an hour ago", "03-12 09:00", "03-12 09:00"),
        ("30s", "03-12 09:59", "03-12 09:59"),
        ("Yesterday", "03-11 00:00", "03-11 23:59"),
        ("monday", "03-10 00:00", "03-10 23:59"),
        *((each, "03-01 00:00", "03-01 23:59") for each in ("2025-03-01", "March 1", "1 Mar 2025")),
        ("2025-02", "02-01 00:00", "02-28 23:59"),
        ("2025-03-01T14:30+02:00", "03-01 12:30", "03-01 12:30"),
        ("9:15", "03-12 09:15", "03-12 09:15"),
    ],
)
def test_times_are_read_as_a_model_writes_them(given, first, last):
    assert [f"{each:%Y-%m-%d %H:%M}" for each in period("since", given, NOW)] == [
        f"2025-{first}",
        f"2025-{last}",
    ]


@pytest.mark.parametrize("given", ["03/04/2025", "soon", "3", "9" * 30 + "d", "\0"])
def test_a_time_that_is_unclear_is_refused(given):
    with pytest.raises(InputError, match="not a time"):
        period("since", given, NOW)

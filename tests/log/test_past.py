import pytest

from graphmem import InputError, NotFoundError


def test_the_past_shows_earlier_versions_and_removed_states(memory):
    chat = memory.session("chat")
    added = chat.update(add=[{"id": "a", "type": "knowledge", "summary": "first"}])
    updated = chat.update(update=[{"id": "a", "summary": "second"}])
    removed = chat.update(remove=["a"])
    chat.update(add=[{"id": "a", "type": "knowledge", "summary": "third"}])
    views = memory.as_of(added.seq), memory.as_of(updated.id), memory
    assert [view.get("a").summary for view in views] == ["first", "second", "third"]
    with pytest.raises(NotFoundError, match="as of step 3"):
        memory.as_of(removed.seq).get("a")


def test_a_time_means_when_it_was_recorded_not_when_it_happened(memory):
    chat = memory.session("chat")
    first = chat.message("user", "now")
    chat.message("assistant", "long ago", at="2001-01-01")
    then = memory.as_of(first.recorded_at)
    assert list(then.events()) == [first]
    assert (then.sessions()[0].events, then.requests()[0].outcome) == (1, "")
    assert memory.as_of("2002-01-01").seq == 0


def test_a_view_of_the_past_stays_put(memory):
    memory.session("chat").message("user", "one")
    view = memory.as_of(99)
    memory.session("chat").message("user", "two")
    assert [event.id for event in view.as_of(99).events()] == ["e1"]


def test_the_past_has_the_settings_of_its_time(memory):
    memory.configure(entity_patterns=["first"])
    memory.configure(entity_patterns=["second"])
    assert [memory.as_of(seq).settings.entity_patterns for seq in range(3)] == [[], ["first"], ["second"]]


@pytest.mark.parametrize("moment", [-1, "soon", None])
def test_what_is_no_moment_is_refused(embedded, moment):
    with pytest.raises(InputError):
        embedded.as_of(moment)

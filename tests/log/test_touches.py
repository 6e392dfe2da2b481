"""Reading only the end of a resource's history gives the verdict that all of it gives."""

import random
from datetime import UTC, datetime, timedelta

from graphmem import Quote
from graphmem.log import touches
from graphmem.model.events import Event, by_happening, happened_after
from graphmem.model.states import StateNode
from graphmem.rules.staleness import Evidence, evidence_cause

START = datetime(2026, 1, 5, tzinfo=UTC)


class ListReader:
    def __init__(self, events):
        self.events = events

    def touching(self, resources, last, limit):
        return dict.fromkeys(resources, self.events[:last][-limit:])

    def first_touch_after(self, _resource, time, last):
        return next((event.seq for event in self.events[:last] if event.time > time), None)


def result(seq, chance, *, reads, changes):
    """Undated, in order, late or dated in the future, and often in the same minute as another."""
    minute = chance.choice([None, seq // 2, seq // 2, chance.randrange(12)])
    return Event(
        id=f"e{seq}",
        seq=seq,
        session="s",
        kind="tool_result",
        at=None if minute is None else START + timedelta(minutes=minute),
        recorded_at=START + timedelta(minutes=seq // 2),
        sha256=chance.choice(["as cited", "other", "other"]),
        reads=("file",) * reads,
        changes=("file",) * changes,
    )


def change_by_the_whole_history(events, cited):
    since = [event for event in events if happened_after(event, cited)]
    action = max((event for event in since if event.changes), key=by_happening, default=None)
    rereads = [event for event in since if action and event.reads and not happened_after(action, event)]
    return None if any(event.sha256 == cited.sha256 for event in rereads) else action and action.id


def test_any_order_of_reads_and_edits_gives_the_same_cause(monkeypatch):
    monkeypatch.setattr(touches, "_FIRST_PAGE", 1)
    chance, causes = random.Random(0), set()
    for _ in range(1_500):
        kinds = chance.choices(
            [(True, False), (False, True), (True, True)], [4, 4, 1], k=chance.randrange(16)
        )
        kinds.insert(place := chance.randint(0, len(kinds)), (True, False))
        events = [result(seq, chance, reads=r, changes=c) for seq, (r, c) in enumerate(kinds, 1)]
        cited = events[place]
        stored = touches.StoredTouches(ListReader(events), ["file"], None)
        state = StateNode.model_construct(id="a", cites=[Quote(event=cited.id)])
        cause = evidence_cause(state, Evidence({cited.id: cited}, {}, stored, lambda event: event.sha256))
        assert (cause and cause.by) == change_by_the_whole_history(events, cited)
        causes.add(cause and cause.by)
    assert len(causes) > 10

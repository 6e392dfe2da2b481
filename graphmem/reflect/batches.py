"""The next events for a model to reflect on, with the states that bear on them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.ids import seq_of
from graphmem.model.states import StateFilter, StateNode
from graphmem.reflect.committing import in_scope
from graphmem.reflect.progress import Progress
from graphmem.reflect.prompt import prompt_for
from graphmem.reflect.replies import OF_THE_USER, TYPES
from graphmem.reflect.transcript import Line, lines_of
from graphmem.reflect.turns import Turn, by_session, read_turns
from graphmem.rendering.estimate import estimate_tokens
from graphmem.rules.terms import terms

_WINDOW, _SESSION_EVENTS = 3_000, 1_000
_LOG_TOKENS = 4_000
_KNOWN_OF_THE_USER, _KNOWN_OTHERS, _STATES_READ = 30, 15, 2_000


@dataclass(frozen=True, slots=True)
class Batch:
    epoch: int
    pending: list[Event]
    taken: set[int]
    """The steps of `pending` that it stands for."""
    turns: list[Turn]
    known: set[str]
    """The states that the prompt shows."""
    prompt: str
    """Empty if the events hold nothing to show."""


def next_batch(view: View, passed_over: Collection[int], limit: int | None) -> Batch | None:
    """Whole turns, oldest session first. An isolated session shares a batch with no other."""
    epoch, progress = view.head().epoch, Progress.of(view)
    pending = progress.pending(view, "model", min(limit or _WINDOW, _WINDOW) + len(passed_over))
    wanted = [event for event in pending if event.seq not in passed_over]
    if not wanted:
        return None
    turns: list[Turn] = []
    lines: list[Line] = []
    tokens = 0
    for turn, shown in _turns(view, wanted):
        tokens += sum(estimate_tokens(f"{line}\n") for line in shown)
        if turns and (tokens > _LOG_TOKENS or turn.scope != turns[0].scope):
            break
        turns.append(turn)
        lines += shown
    taken = {event.seq for turn in turns for event in turn.events}
    taken |= {event.seq for event in wanted if not event.is_content}
    known = _related(view, lines, turns[0].scope, progress, taken) if lines else []
    prompt = prompt_for(lines, known) if lines else ""
    return Batch(epoch, pending, taken, turns, {state.id for state, _ in known}, prompt)


def _turns(view: View, events: Sequence[Event]) -> Iterator[tuple[Turn, list[Line]]]:
    for session in by_session(events):
        for start in range(0, len(session), _SESSION_EVENTS):
            work, turns = read_turns(view, session[start : start + _SESSION_EVENTS])
            yield from ((turn, lines_of(turn, work)) for turn in turns)


def _related(
    view: View, lines: Sequence[Line], scope: str, progress: Progress, taken: set[int]
) -> list[tuple[StateNode, datetime | None]]:
    """A new preference may share no word with the one it ends, so as many of those are shown as can be."""
    words = set(terms(" ".join(line.text for line in lines)).split())

    def likeness(state: StateNode) -> float:
        own = set(terms(state.summary).split())
        return len(own & words) / (len(own) + 2)

    def best(types: Sequence[str], most: int, least: float) -> list[StateNode]:
        where = StateFilter(session=scope or None, types=types, statuses=["current", "stale"])
        states = in_scope(view, view.states(where, _STATES_READ, newest_first=True), scope)
        # What the rules made of events that the model has yet to come to would only confuse it.
        seen = (
            state
            for state in states
            if state.origin != "rule"
            or any((seq := seq_of(q.event)) in taken or progress.covers("model", seq) for q in state.cites)
        )
        return sorted((each for each in seen if likeness(each) >= least), key=likeness, reverse=True)[:most]

    others = [type for type in TYPES if type not in OF_THE_USER]
    chosen = [*best(OF_THE_USER, _KNOWN_OF_THE_USER, 0), *best(others, _KNOWN_OTHERS, 0.25)]
    cited = view.events_by_id(quote.event for state in chosen for quote in state.cites)
    return [
        (state, max((cited[quote.event].time for quote in state.cites), default=None))
        for state in sorted(chosen, key=lambda state: state.seq)
    ]

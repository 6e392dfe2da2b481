"""The user's standing rules, in their own words."""

from collections.abc import Iterable, Sequence
from itertools import chain

from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter
from graphmem.model.text import as_text
from graphmem.rules.recall import without_recalled
from graphmem.rules.standing import SEARCH_WORDS, rules_in
from graphmem.rules.statements import statements_in
from graphmem.rules.terms import terms
from graphmem.summary.ended import citing_states, has_ended, present_of, rested_on
from graphmem.summary.excerpts import in_order_of_time
from graphmem.summary.model import Note
from graphmem.summary.steps import is_by_the_user

_LONGEST_BYTES = 20_000
_MATCHES = 1_000


def search_for_rules(view: View, session: str | None = None) -> list[Event]:
    """The user's messages, however old, that have a word such as "never"."""
    where = EventFilter(session=session, kinds=["message"], role="user")
    found = view.match_events(sorted(set(terms(SEARCH_WORDS).split())), where, _MATCHES).passages
    return [*view.events_by_id(each.id for each in found).values()]


def typed_by_the_user(events: Iterable[Event]) -> list[Event]:
    return [
        event
        for event in events
        if is_by_the_user(event) and event.is_content and not event.binary and event.size <= _LONGEST_BYTES
    ]


def standing_rules(view: View, *messages: Iterable[Event]) -> Sequence[Note]:
    """Oldest first. A rule that was repeated shows once, at its last time."""
    typed = typed_by_the_user(in_order_of_time(chain(*messages)))
    found: dict[str, Note] = {}
    for event, payload in view.payloads(typed):
        for place, (text, sureness) in enumerate(rules_in(as_text(without_recalled(payload)))):
            found.pop(key := text.casefold().strip(".! "), None)
            found[key] = Note("requests", event, text, sureness, place=place, status="rule")
    return _in_force(view, [*found.values()])


def _in_force(view: View, rules: Sequence[Note]) -> list[Note]:
    """Without those whose state was superseded or retired, or has expired."""
    events = {note.event.id: note.event for note in rules}
    citing = citing_states(view, [*events.values()])
    now, ended = present_of(view), set[tuple[str, str]]()
    for event, payload in view.payloads(events[id] for id in citing if id in events):
        said = [*statements_in(as_text(without_recalled(payload)))]
        states = (state for state in citing[event.id] if has_ended(state, now))
        ended |= {(event.id, each.text) for state in states for each in rested_on(state, event.id, said)}
    return [note for note in rules if (note.event.id, note.text) not in ended]

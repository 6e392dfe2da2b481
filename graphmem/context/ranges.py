"""A range of steps, such as `e100-e120`, with each call next to its result."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from graphmem.context.levels import Level, Outline
from graphmem.context.pages import Chunk
from graphmem.context.session_names import SessionNames
from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.errors import NotFoundError
from graphmem.model.events import Event, EventFilter
from graphmem.model.ids import event_id, seq_of
from graphmem.model.text import Payload, as_text
from graphmem.rendering import lines
from graphmem.rendering.calls import MOST_BYTES, ReadableCall

_RANGE = re.compile(
    r"(?:(?:from|range|steps|events)[ :]+)?e?(\d{1,18})\s*(?:[-–—:…]|\.{2,3}|to|through)\s*e?(\d{1,18})",
    re.IGNORECASE,
)
_EVENTS_PER_PART = 100
_WHOLE_CHARS, _HEAD_CHARS, _TAIL_CHARS = 2_000, 700, 400


def range_outline(isolation: IsolationScope, text: str) -> Outline | None:
    """None if the text is no range. One that starts and ends in a session keeps to that session."""
    if not (spelled := _RANGE.fullmatch(text)):
        return None
    view, (first, last) = isolation.view, sorted(map(int, spelled.groups()))
    where, name = EventFilter(first=first, last=last), f"{event_id(first)}-{event_id(last)}"
    ends = [*view.select(where, 1), *view.select(where, 1, newest_first=True)]
    if not ends:
        latest = (f"; the latest is {each.id}" for each in view.select(EventFilter(), 1, newest_first=True))
        raise NotFoundError(f"there are no steps in {name}{''.join(latest)}")
    names = SessionNames(isolation)
    if ends[0].session == ends[1].session:
        where = replace(where, session=ends[0].session)
    whose = names.label(where.session) if where.session else "several sessions"
    return Outline(f"{name} ({whose})", [Level("steps", partial(_steps, view, names, where))])


def _steps(view: View, names: SessionNames, where: EventFilter, first: int) -> Chunk:
    events = view.select(replace(where, first=max(first, where.first)), _EVENTS_PER_PART + 1)
    steps = [*_paired(view, events[:_EVENTS_PER_PART], where.first)]
    payloads = view.payloads(event for event in steps if event.is_content and event.size <= MOST_BYTES)
    read = {event.id: payload for event, payload in payloads}
    shown, session = [], where.session
    for event in steps:
        if event.session != session:
            shown.append(f"In {names.label(session := event.session)}:")
        shown.append(f"- {_step(event, read[event.id]) if event.id in read else lines.line(event)}")
    rest = events[-1].seq if len(events) > _EVENTS_PER_PART else None
    return Chunk("".join(f"{text}\n" for text in shown) or "(none)", next=rest)


def _paired(view: View, events: list[Event], first: int) -> Iterator[Event]:
    """A call is followed by its results, even where the range holds only one of the two."""
    calls = [event.id for event in events if event.kind == "tool_call"]
    edges = view.edges(calls, ["RESULT_OF"], "in", 10 * _EVENTS_PER_PART)
    earlier = [event.call for event in events if event.call and seq_of(event.call) < first]
    others = view.events_by_id([*(edge.source for edge in edges), *earlier])
    for event in events:
        if event.call is None:
            yield event
            yield from (result for result in others.values() if result.call == event.id)
        elif event.call in earlier:
            yield from filter(None, (others.pop(event.call, None), event))


def _step(event: Event, payload: Payload) -> str:
    head = f"{event.id} {lines.event_title(event)}"
    if lines.is_aside(event) or event.binary:
        return lines.line(event)
    call = ReadableCall.of(event, payload)
    text = call.text if call else as_text(payload)

    def show(start: int, end: int) -> str:
        return call.show(start, end) if call else lines.quoted(text[start:end])

    # A diff is shorter than the two sides of its edit.
    if len(text) <= 4 * _WHOLE_CHARS and len(whole := show(0, len(text))) <= _WHOLE_CHARS:
        if "\n" not in whole:
            return f"{head}: {whole[2:] or '(empty)'}"
        return lines.nested(f"{head}:", whole) if call else f"{head}:\n{whole}"
    if len(text) <= _HEAD_CHARS + _TAIL_CHARS:
        return lines.nested(f"{head}:", show(0, len(text)))
    cut = text.rfind("\n", _HEAD_CHARS // 2, _HEAD_CHARS) + 1 or _HEAD_CHARS
    resumed = text.find("\n", -_TAIL_CHARS, -_TAIL_CHARS // 2) + 1 or len(text) - _TAIL_CHARS
    gap = f"[{resumed - cut:,} characters more: disclose {event.id}]"
    parts = (f"{head}:", show(0, cut), gap, show(resumed, len(text)))
    return lines.nested(*parts) if call else "\n".join(parts)

"""The folded events with their text, read from the log in a bounded number of bytes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from graphmem.context.compaction.folded import Folded
from graphmem.log.view import View, parse_arguments
from graphmem.model.events import Event
from graphmem.model.ids import event_id
from graphmem.model.text import as_text, one_line
from graphmem.rendering import lines

_READ_BYTES = 2**20
_KEPT_CHARS = 64_000
_TITLE_CHARS = 60
_FOLDERS = re.compile(r"(?<![\w.:/-])(?:/[\w.@-]+){2,}/(?=[\w.@-]+/[\w.@-]+(?![\w./@-]))")
_CHANGING_FOLDER = re.compile(r"^cd \S+ && ")


@dataclass(slots=True)
class Said:
    """An event, and what it reads as."""

    event: Event
    text: str
    """A call's is the values of its arguments, a line each, without JSON's escapes."""
    age: int = 0
    """How many steps ago it was."""
    outdated_by: str | None = None
    """The later result of the same call."""
    changed_by: str | None = None
    """The later call that changed what this result describes."""


@dataclass(slots=True)
class FoldedEvents:
    latest: list[Said]
    """In log order."""
    since: int
    """Earlier digests give an account up to this event."""
    asked: list[Said]
    recent: list[Said]
    """What stays in the list."""
    calls: dict[str, Event]

    @property
    def in_view(self) -> str:
        return "\n".join(each.text for each in self.recent)

    def title(self, event: Event) -> str:
        """An event by its id and what it is: for a result, the call that it answers."""
        call = event if event.kind == "tool_call" else self.calls.get(event.call or "")
        if call is None:
            return f"{event.id} {lines.event_title(event)}"
        return f"{event.id} {'' if call is event else 'result of '}{brief(call, _TITLE_CHARS)}"


def brief(call: Event, width: int) -> str:
    """A call in a few words. Of a long path only the end is kept, as that is what tells paths apart."""
    subject = lines.subject(call) or one_line(" ".join(_values(call.arguments)), 4 * width)
    subject = _CHANGING_FOLDER.sub("", _FOLDERS.sub("…/", subject[: 8 * width]))
    return one_line(f"{call.tool} {subject}", width)


def read_history(view: View, folded: Folded) -> FoldedEvents:
    latest, asked, in_view = folded.latest, folded.asked, folded.in_view
    found = view.events_by_id(map(event_id, {*latest, *asked, *in_view})).values()
    events = [event for event in found if not event.forgotten]
    readable = (event for event in events if event.size <= _READ_BYTES and not event.binary)
    texts = {event.seq: _text(event, as_text(payload)) for event, payload in view.payloads(readable)}
    said = {event.seq: Said(event, texts.get(event.seq, event.preview)) for event in events}
    _mark(list(said.values()))

    def of(seqs: Sequence[int]) -> list[Said]:
        return [said[seq] for seq in seqs if seq in said]

    calls = {event.id: event for event in events if event.kind == "tool_call"}
    return FoldedEvents(of(sorted({*latest} - {*in_view})), folded.since, of(asked), of(in_view), calls)


def _text(event: Event, payload: str) -> str:
    text = "\n".join(_values(parse_arguments(payload))) if event.kind == "tool_call" else payload
    return text[:_KEPT_CHARS]


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _values(each)
    elif isinstance(data, str | int) and not isinstance(data, bool):
        yield str(data)


def _mark(said: Sequence[Said]) -> None:
    """Give each its age, and each result what has overtaken it."""
    newest: dict[str, str] = {}
    changers: dict[str, str] = {}
    age = 0
    for each in reversed(said):
        event, each.age = each.event, age
        age += event.kind == "tool_call" or (event.kind == "message" and event.role == "user")
        if event.topic:
            each.outdated_by = newest.get(event.topic)
            if not event.error or event.reads:
                newest.setdefault(event.topic, event.id)
        each.changed_by = next((changers[resource] for resource in event.reads if resource in changers), None)
        changers |= dict.fromkeys(event.changes, event.call or event.id)

"""The neutral shape. A format only translates onto it: pairing, keys and counting are done for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from graphmem.formats.source import Source
from graphmem.model.events import Kind
from graphmem.model.text import Payload


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """The items that follow belong to this run, which becomes one session."""

    id: str | None = None
    """The format's own id, which becomes the session's. To go back to a run, give its id again."""
    label: str = "run"
    """A run with no id is known by its content, and its session is named `label-hash`."""
    seed: str = ""
    """What else tells a run with no id from one with the same content. It stays as the run grows."""
    isolated: bool = False
    subagent: bool = False
    """Another run's item `starts` this one, so it never takes a session that the user names for itself."""
    fields: dict[str, Any] = field(default_factory=dict)
    """They go to the run's first event."""


@dataclass(slots=True, kw_only=True)
class Item:
    """One event of a history."""

    kind: Kind
    payload: Payload
    role: str | None = None
    name: str | None = None
    tool: str | None = None
    call_id: str | None = None
    """A result answers the oldest unanswered call of its id or, with no id, of its tool or of any."""
    id: str | None = None
    """The format's own id for the record, in a run that has one. Items of one record may share it."""
    identity: str | None = None
    """With the session, all that the key depends on: for an event that may be logged live too, or copied."""
    error: bool = False
    at: datetime | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    injected: bool = False
    starts: str | None = None
    """The id of the run that this call, or this result's call, started."""


class NotUnderstood(NamedTuple):
    """A part to count in the report. If it has any text, the format also gives it as an item."""

    kind: str


class LeftOut(NamedTuple):
    """A record that is understood, but is no history. It is counted in the report."""

    kind: str


class Notice(NamedTuple):
    """Something to tell the user, once for all the files that give it."""

    text: str


Piece = Item | NotUnderstood | LeftOut | Notice
Part = Run | Piece


class Format(NamedTuple):
    """A kind of history file. `read` runs twice over a file, and raises `InputError` for bad input."""

    name: str
    recognise: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Part]]
    hooked: bool = False
    """Whether hooks may have recorded the same sessions."""

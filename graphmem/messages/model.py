"""The one message model."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from graphmem.model.events import Kind
from graphmem.model.text import Payload


@dataclass(slots=True, kw_only=True)
class Part:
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


Piece = Part | NotUnderstood | LeftOut | Notice

"""What is left of a forgotten event: its place in the log, and enough to know its text if it comes again."""

from dataclasses import replace
from typing import Any

from graphmem.model.events import Event
from graphmem.model.text import Payload, fingerprint

MARK = "mark"
"""In a tombstone's fields: the `mark_of` its payload."""
SUPERSEDED = "superseded"
"""In a tombstone's fields: the id of the result that it superseded."""
# How an event came into the log, which those who match a history against the log go by.
_KEPT_FLAGS = ("hook", "inserted")


def mark_of(session: str, kind: str, role: str | None, payload: Payload) -> str:
    """A name for what was said, whoever logs it and under whichever key."""
    return fingerprint(session, (role or "") if kind == "message" else kind, payload.strip())


def tombstone(event: Event, payload: Payload | None, superseded: str | None) -> Event:
    fields: dict[str, Any] = {name: True for name in _KEPT_FLAGS if event.fields.get(name) is True}
    if payload is not None and event.kind != "state_delta":
        fields[MARK] = mark_of(event.session, event.kind, event.role, payload)
    if superseded:
        fields[SUPERSEDED] = superseded
    return replace(
        event,
        forgotten=True,
        fields=fields,
        name=None,
        arguments=None,
        abridged=False,
        preview="",
        sha256="",
        size=0,
        binary=False,
        topic=None,
        reads=(),
        changes=(),
    )

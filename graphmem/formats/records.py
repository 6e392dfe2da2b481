"""The records of graphmem's own export: a header, one per event, and a closing one."""

import base64
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from graphmem.model.errors import InputError
from graphmem.model.events import Draft, Event, Kind
from graphmem.model.text import Payload, decode, to_time

NAME = "graphmem"
VERSION = 2

# Escapes can make JSON text six times as long, which would pass the limit on a line.
_LONGEST_PLAIN_TEXT = 32 * 2**20
_Time = Annotated[datetime, AfterValidator(to_time)]


class _Record(BaseModel):
    """What was logged, and nothing that replay derives."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    seq: int
    key: Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")]
    session: str
    kind: Kind
    recorded_at: _Time
    at: _Time | None = None
    role: str | None = None
    name: str | None = None
    tool: str | None = None
    call: str | None = None
    parent: str | None = None
    starts: str | None = None
    error: bool = False
    injected: bool = False
    recalled: bool = False
    isolated: bool = False
    forgotten: bool = False
    fields: Any = None


def record_of(event: Event, data: bytes) -> dict[str, Any]:
    """An event, with its stored bytes."""
    logged = {name: getattr(event, name) for name in _Record.model_fields}
    record = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in logged.items()
        if value or value == ""
    }
    if event.forgotten:
        return record
    if not event.binary and len(data) <= _LONGEST_PLAIN_TEXT:
        try:
            return record | {"text": data.decode()}
        except UnicodeDecodeError:
            pass  # Halves of surrogate pairs, which JSON would join where two of them meet.
    return record | {"bytes" if event.binary else "text_base64": base64.b64encode(data).decode()}


def draft_from(event: Event, payload: Payload, rules: str | None) -> Draft:
    """The draft that `draft_of` would make of the event's record."""
    return Draft(
        payload=payload, rules=rules, **{name: getattr(event, name) for name in _Record.model_fields}
    )


def draft_of(record: dict[str, Any]) -> Draft:
    rest = dict(record)
    payload = "" if rest.get("forgotten") else _take_payload(rest)
    try:
        logged = dict(_Record.model_validate(rest))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"`{'.'.join(map(str, problem['loc']))}`: {problem['msg']}") from None
    logged["fields"] = logged["fields"] or {}
    return Draft(payload=payload, **logged)


def _take_payload(record: dict[str, Any]) -> Payload:
    name = next((name for name in ("text", "bytes", "text_base64") if name in record), "text")
    value = record.pop(name, None)
    if not isinstance(value, str):
        raise InputError("an event needs `text`, `bytes` or `text_base64`, as a string")
    if name == "text":
        return value
    try:
        data = base64.b64decode(value, validate=True)
        return data if name == "bytes" else decode(data)
    except ValueError as error:
        raise InputError(f"`{name}` is damaged ({error})") from None

"""Translation that formats share: a message's content, a call's arguments, a time."""

import base64
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from graphmem.messages.model import NotUnderstood, Part
from graphmem.model.errors import InputError
from graphmem.model.text import Payload, to_json, to_time

T = TypeVar("T")


class Attachment(NamedTuple):
    """A part of a message that is not its text: an image, a file, a link to one."""

    payload: Payload
    fields: dict[str, Any]


PartReader = Callable[[dict[str, Any]], str | Attachment | None]


def text_of(value: Any) -> str:
    """Text as it is, nothing as no text, and other data as JSON."""
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def arguments_of(value: Any) -> str:
    """A call's payload: byte for byte where the file gives text."""
    return text_of({} if value is None else value)


def id_of(value: Any) -> str | None:
    return text_of(value) or None


def rest_of(record: Mapping[str, Any], used: Container[str]) -> dict[str, Any]:
    """What a record holds besides the keys that were used, to keep as fields."""
    return {name: value for name, value in record.items() if name not in used and value not in (None, [], {})}


def take_time(item: Part, name: str) -> Iterator[NotUnderstood]:
    """Make a field the item's time. One that is not surely a time stays a field, and is counted."""
    if name in item.fields:
        try:
            item.at = to_time(item.fields[name])
        except InputError:
            yield NotUnderstood(f"time in {name}")
        else:
            del item.fields[name]


def attachment(data: object, fields: Mapping[str, Any], *, bare: bool = False) -> Attachment | None:
    """The bytes of a base64 data URL, or with `bare` of plain base64. A link is not fetched."""
    if not isinstance(data, str):
        return None
    header, comma, encoded = data.partition(",")
    if comma and header.startswith("data:") and header.endswith(";base64"):
        fields = {**fields, "media_type": header.removeprefix("data:").removesuffix(";base64")}
    elif bare:
        encoded = data
    else:
        return Attachment(data, dict(fields))
    try:
        return Attachment(base64.b64decode("".join(encoded.split()), validate=True), dict(fields))
    except ValueError:
        return None


def content_items(content: Any, like: Part, read_part: PartReader) -> Iterator[Part | NotUnderstood]:
    """Content as at least one item `like` the one given: its text, then each attachment.

    A part that `read_part` does not know is counted, and kept as JSON.
    """
    if not _is_parts(content) or (like.kind == "tool_result" and _is_data(content, read_part)):
        yield replace(like, payload=text_of(content))
        return
    texts: list[str] = []
    pieces: list[Attachment] = []
    for part in content:
        piece = part if isinstance(part, str) else read_part(part)
        if piece is None:
            yield NotUnderstood(f"content part {part['type']}")
            piece = Attachment(to_json(part), {"part": part["type"]})
        if isinstance(piece, str):
            texts.append(piece)
        else:
            pieces.append(piece)
    first, *others = [Attachment("\n".join(texts), {}), *pieces] if texts else pieces
    yield replace(like, payload=first.payload, fields=like.fields | first.fields)
    for payload, fields in others:
        # One message begins one request, and one call has one result, however many parts they have.
        yield replace(
            like, kind="message", payload=payload, fields=fields, tool=None, injected=like.role == "user"
        )


def _is_data(content: list[Any], read_part: PartReader) -> bool:
    """A tool may return a list of things that each have a `type`, and are no content parts."""
    return all(isinstance(part, str) or read_part(part) is None for part in content)


def _is_parts(content: Any) -> bool:
    """Whether this is a list of content parts, and not JSON data that happens to be a list."""
    if not isinstance(content, list):
        return False
    parts = [part for part in content if not isinstance(part, str)]
    return bool(parts) and all(isinstance(part, dict) and isinstance(part.get("type"), str) for part in parts)


def expect(value: object, kind: type[T], what: str) -> T:
    """The value, if it has the type that the format needs."""
    if isinstance(value, kind):
        return value
    names = {dict: "an object", list: "a list", str: "text", type(None): "missing or null"}
    raise InputError(
        f"{what} must be {names.get(kind, kind.__name__)}, but is {names.get(type(value), value)}"
    )

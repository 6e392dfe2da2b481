"""Reading a list of blocks of which some are a message's content, and others each an event of their own."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError, to_jsonable_python

from graphmem.messages.content import Attachment, attachment, block_items, expect, rest_of, take_time
from graphmem.messages.model import NotUnderstood, Part, Piece
from graphmem.messages.places import Data, Path, Place
from graphmem.model.errors import InputError

_URL_SAFE = str.maketrans("-_", "+/")


class Content(NamedTuple):
    """A block that is joined with its neighbours: a text, an attachment, or one that we do not know."""

    path: Path
    value: str | Attachment | Data
    fields: Mapping[str, Any] = {}
    """What is said about it. Lists, as of citations, add up."""
    extras: tuple[Path, ...] = ()
    """What must go when the message's attachments do."""


def jsonable(data: Data) -> Data:
    """With raw bytes as base64, as they are sent."""
    try:
        return dict(to_jsonable_python(data, bytes_mode="base64"))
    except (PydanticSerializationError, TypeError, ValueError) as error:
        raise InputError(f"not JSON data: {error}") from None


def file_of(data: object, media_type: object, fields: Mapping[str, Any]) -> Attachment | None:
    """A file in either alphabet of base64. One of text is read as text, so that it is counted as such."""
    if not isinstance(data, str) or not (found := attachment(data.translate(_URL_SAFE), fields, bare=True)):
        return None
    if isinstance(found.payload, bytes) and str(media_type).startswith("text/"):
        with suppress(UnicodeDecodeError):
            return found._replace(payload=found.payload.decode())
    return found


def about_file(media_type: object) -> Data:
    kind = str(media_type).partition("/")[0]
    return rest_of(
        {"part": kind if kind in ("image", "audio", "video") else "file", "media_type": media_type}, ()
    )


def role_in(data: Data, others: Mapping[str, str] = {}) -> str:
    """`others` gives our words for the dialect's own."""
    role = expect(data.get("role"), str, "a message's `role`").strip().lower()
    return others.get(role, role)


def read_blocks(role: str, fields: Data, blocks: Iterable[Content | Piece]) -> list[Piece]:
    """A message as at least one part. The first has its `fields`, and all have its time."""
    like = Part(kind="message", payload="", role=role, fields=fields)
    pieces: list[Piece] = [*take_time(like, "timestamp")]
    if role not in ("system", "user", "assistant", "tool"):
        pieces.append(NotUnderstood(f"role {role}"))
    for is_content, run in groupby(blocks, lambda each: isinstance(each, Content)):
        listed: list[Any] = [*run]
        pieces += joined(listed, replace(like, fields={})) if is_content else listed
    if not (parts := [piece for piece in pieces if isinstance(piece, Part)]):
        return [*pieces, like]
    parts[0].fields = like.fields | parts[0].fields
    for part in parts:
        part.at = like.at
    return pieces


def joined(contents: Iterable[Content], like: Part) -> Iterator[Part | NotUnderstood]:
    """At least one part `like` the one given: the texts as one, then each attachment."""
    if not (listed := [*contents]):
        yield like
        return
    fields = dict(like.fields)
    for name, value in (item for each in listed for item in each.fields.items()):
        known = fields.get(name)
        fields[name] = known + value if isinstance(known, list) and isinstance(value, list) else value
    extras = tuple(Place(path, "extra") for each in listed for path in each.extras)
    blocks = ((each.path, each.value) for each in listed)
    for piece in block_items(blocks, replace(like, fields=fields), _already_read):
        if isinstance(piece, Part):
            piece.places, extras = piece.places + extras, ()
        yield piece


def _already_read(block: Any) -> Attachment | None:
    return block if isinstance(block, Attachment) else None


def call(tool: object, id: str | None, payload: str, places: tuple[Place, ...], fields: Data) -> Part:
    name = expect(tool, str, "a call's name")
    return Part(
        kind="tool_call",
        payload=payload,
        role="assistant",
        tool=name,
        call_id=id,
        fields=fields,
        places=places,
    )


def result(tool: str | None, id: str | None, block: Path, fields: Data, *, error: bool) -> Part:
    """One that is still without its payload."""
    return Part(
        kind="tool_result",
        payload="",
        role="tool",
        tool=tool,
        call_id=id,
        error=error,
        fields=fields,
        block=block,
    )


def thought(text: str, path: Path | None, fields: Data) -> Part:
    """One with no `path` is never cut."""
    places = (Place(path),) if path and text else ()
    return Part(kind="reasoning", payload=text, role="assistant", fields=fields, places=places)

"""Pydantic AI's requests and responses, each a list of parts: its objects, and their JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal

from graphmem.messages import pydantic_ai_objects as objects
from graphmem.messages.content import (
    Attachment,
    arguments_of,
    arguments_place,
    attachment,
    block_items,
    blocks_in,
    expect,
    id_of,
    rest_of,
    take_time,
    text_of,
)
from graphmem.messages.dialect import Dialect, is_claude, role_of, sealed_bytes
from graphmem.messages.model import LeftOut, Message, NotUnderstood, Part, Piece, Setting
from graphmem.messages.places import Data, Path, Place
from graphmem.model.text import fingerprint, to_json

_FILES = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")
_SWITCHES = ("tool-availability-delta", "capability-load-delta", "model-settings-delta")
_INSTRUCTIONS = ("system-prompt", "instruction-delta", "instruction-baseline")
_GIVEN = "instructions"
_USED = ("part_kind", "content", "tool_name", "tool_call_id", "args", "transcript", "audio", "index")
_UNLIKE = ("timestamp", "record_id", "origin_run_id", "tool_call_id", "index")
"""What differs between two settings that say the same."""


class PydanticAI(Dialect):
    name = "pydantic-ai"
    alternates = True

    def owns(self, data: Data) -> bool:
        return "role" not in data and "parts" in data and data.get("kind") in ("request", "response")

    def read(self, data: Data) -> Iterator[Piece]:
        parts = [expect(part, dict, "a part") for part in expect(data["parts"], list, "`parts`")]
        for part in parts:
            expect(part.get("part_kind"), str, "a part's `part_kind`")
        role = "user" if data["kind"] == "request" else "assistant"
        about = rest_of(data, ("kind", "parts", "timestamp"))
        # Each request repeats the instructions. They are a message where a run begins, and else a field.
        if about.get(_GIVEN) and any(part["part_kind"] == "user-prompt" for part in parts):
            yield Part(kind="message", payload=text_of(about.pop(_GIVEN)), role="system", name=_GIVEN)
        for is_said, group in groupby(
            blocks_in(data, "parts"), lambda e: e[1]["part_kind"] in ("text", "file")
        ):
            for placed in [[*group]] if is_said else [[each] for each in group]:
                path, part = placed[0]
                time = rest_of({"timestamp": data.get("timestamp")}, ())
                like = Part(kind="message", payload="", role=role, fields=about | time | rest_of(part, _USED))
                yield from take_time(like, "timestamp")
                yield from _read_said(placed, like) if is_said else _read_part(data, path, part, like)
                about = {}

    def message(self, data: Data, parts: list[Part]) -> Message:
        # A model is sent only the last request's instructions, and apart from the list.
        parts = [part for part in parts if part.name != _GIVEN]
        placed = dict(blocks_in(data, "parts"))
        lasting = [part for part in placed.values() if _stays_in_force(part)]
        speaker = "system" if lasting and len(lasting) == len(placed) else "user"
        role = role_of("assistant" if data["kind"] == "response" else speaker, parts)
        message = Message(dialect=self, data=data, role=role, parts=parts)
        thoughts = {path: part for path, part in placed.items() if part["part_kind"] == "thinking"}
        message.sealed = sealed_bytes(
            *(part | {"thinking": part.get("content") or ""} for part in placed.values())
        )
        message.thinking = tuple(
            path
            for path, part in thoughts.items()
            if part.get("signature")
            and is_claude(part.get("provider_name") or data.get("provider_name"), data.get("model_name"))
        )
        if lasting:
            message.setting = Setting(data | {"parts": lasting}, fingerprint(*map(_slot, lasting)))
        return message

    def write(self, role: Literal["user", "assistant"], text: str) -> Data:
        kind = "request" if role == "user" else "response"
        return {"kind": kind, "parts": [_text_part(kind, text)]}

    def stand_in(self, data: Data, path: Path, text: str) -> Any:
        return _text_part(data["kind"], text) if path[:-1] == ("parts",) else text

    def breakpoints(self, data: Data) -> list[Data]:
        parts = (part for _, part in blocks_in(data, "parts") if part.get("part_kind") == "user-prompt")
        return [item for part in parts for _, item in blocks_in(part) if _is_mark(item)]

    def with_breakpoint(self, data: Data, later: Sequence[Data]) -> Data:
        """The list may go to any provider. Only another mark shows that this one has a use for them."""
        if not later or data["kind"] == "response":
            return data
        # An entry that lives for an hour may not follow one that lives for minutes.
        mark = {"kind": "cache-point", "ttl": "1h" if any(e.get("ttl") == "1h" for e in later) else "5m"}
        [part] = data["parts"]
        return data | {"parts": [part | {"content": [part["content"], mark]}]}

    def dump(self, message: Any) -> Data | None:
        return objects.dump(ai, message) if (ai := objects.library_of(message)) else None

    def restore(self, data: Data, like: Any) -> Any:
        return objects.restore(ai, data, like) if (ai := objects.library_of(like)) else data


def _text_part(kind: str, text: str) -> Data:
    return {"part_kind": "user-prompt" if kind == "request" else "text", "content": text}


def _is_mark(item: Any) -> bool:
    return isinstance(item, dict) and item.get("kind") == "cache-point"


def _stays_in_force(part: Data) -> bool:
    if part["part_kind"] == "capability":
        is_instruction = isinstance(how := part.get("rendering"), dict) and how.get("voice") == "instruction"
        return bool(is_instruction or part.get("compaction_survival") or "key" in part)
    return part["part_kind"] in (*_SWITCHES, *_INSTRUCTIONS, "compaction")


def _slot(part: Data) -> str:
    """A summary takes the place of the one before it. Other parts may each build on the last."""
    return "compaction" if part["part_kind"] == "compaction" else to_json(rest_of(part, _UNLIKE))


def _read_said(placed: Sequence[tuple[Path, Data]], like: Part) -> Iterator[Piece]:
    # Citations point into searches and documents, which a preview may lack.
    extras = tuple(Place((*path, "citations"), "extra") for path, part in placed if part.get("citations"))
    for piece in block_items(placed, like, _read_item):
        if isinstance(piece, Part):
            piece.places, extras = piece.places + extras, ()
        yield piece


def _read_part(message: Data, path: Path, part: Data, like: Part) -> Iterator[Piece]:
    kind, content = part["part_kind"], part.get("content")
    if kind == "user-prompt":
        yield from _read_content(content, (*path, "content"), like)
    elif kind in ("thinking", "compaction"):
        yield replace(like, kind="reasoning", payload=text_of(content))
    elif kind in ("tool-call", "builtin-tool-call"):
        yield replace(
            like,
            kind="tool_call",
            payload=arguments_of(part.get("args") or None),
            tool=expect(part.get("tool_name"), str, "a call's `tool_name`"),
            call_id=id_of(part.get("tool_call_id")),
            places=_places(message, path, part, arguments_place(part.get("args"), (*path, "args"))),
        )
    elif kind in ("tool-return", "builtin-tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
        yield from _read_result(message, path, part, like)
    elif kind in ("retry-prompt", "retry-feedback"):
        # In the user's role it would begin a request.
        places = (Place((*path, "content")),) if isinstance(content, str) else ()
        yield replace(like, role="system", payload=text_of(content), places=places)
    elif kind == "speech":
        places = (Place((*path, "transcript")),) if part.get("transcript") else ()
        yield replace(like, payload=text_of(part.get("transcript")), places=places)
        if isinstance(part.get("audio"), dict) and (sound := _read_item(part["audio"])):
            yield replace(
                like, payload=getattr(sound, "payload", ""), fields={"part": "audio"}, injected=True
            )
    elif kind in _INSTRUCTIONS:
        blocks = [text_of(each.get("content")) for _, each in blocks_in(part, "instructions")]
        text = "\n\n".join(filter(None, (text_of(content), *blocks)))
        yield replace(like, role="system", payload=text, fields=rest_of(like.fields, [_GIVEN] * bool(blocks)))
    elif kind == "capability":
        added = replace(like, role="system", injected=True)
        for piece in _read_content(content, (*path, "content"), added):
            is_text = isinstance(content, str) and not _stays_in_force(part)
            yield replace(piece, places=()) if isinstance(piece, Part) and not is_text else piece
    elif kind in _SWITCHES:
        yield LeftOut(kind)
    else:
        yield NotUnderstood(f"part {kind}")
        yield replace(like, payload=to_json(rest_of(part, _UNLIKE)), fields={"part": kind}, injected=True)


def _read_result(message: Data, path: Path, part: Data, like: Part) -> Iterator[Piece]:
    """What a tool returned, as the text that the model is sent, and then its files."""
    content, where = part.get("content"), (*path, "content")
    items = [((*where, at), each) for at, each in enumerate(content)] if isinstance(content, list) else []
    files = [(at, each) for at, each in items or [(where, content)] if _is_file(each)]
    data = [(at, each) for at, each in items if not _is_file(each)] if files else [(where, content)]
    value = data[0][1] if len(data) == 1 else [each for _, each in data]
    yield replace(
        like,
        kind="tool_result",
        payload="" if value in (None, []) else value if isinstance(value, str) else _compact_json(value),
        role="tool",
        tool=id_of(part.get("tool_name")),
        call_id=id_of(part.get("tool_call_id")),
        error=part["part_kind"] == "retry-prompt" or part.get("outcome", "success") != "success",
        fields=rest_of(like.fields, ["outcome"] if part.get("outcome") == "success" else []),
        places=_places(message, path, part, tuple(Place(at) for at, each in data if each)),
        block=path,
    )
    beside = replace(like, role="tool", call_id=id_of(part.get("tool_call_id")), fields={})
    for piece in block_items(files, beside, _read_item) if files else ():
        is_native = part["part_kind"] == "builtin-tool-return"
        yield replace(piece, places=()) if is_native and isinstance(piece, Part) else piece


def _places(message: Data, path: Path, part: Data, places: tuple[Place, ...]) -> tuple[Place, ...]:
    """A provider checks the data of the tools that it runs, so their call and result can only go together."""
    if not part["part_kind"].startswith("builtin-"):
        return () if part.get("tool_kind") else places
    if not is_claude(part.get("provider_name") or message.get("provider_name"), message.get("model_name")):
        # OpenAI ties a call to the reasoning before it, and does not read the result again.
        return places if part["part_kind"] == "builtin-tool-return" and not part.get("tool_kind") else ()
    pair = [each for each in message["parts"] if each.get("tool_call_id") == part.get("tool_call_id")]
    return (Place(path, "block"),) if len(pair) > 1 else ()


def _compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _read_content(content: Any, path: Path, like: Part) -> Iterator[Piece]:
    items = [(path, content)] if content else []
    if isinstance(content, list):
        items = [((*path, at), each) for at, each in enumerate(content) if not _is_mark(each)]
    for _, item in items:
        if not isinstance(item, str):
            expect(item, dict, "an item of a prompt")
    yield from block_items(items, like, _read_item) if items else [like]


def _is_file(item: Any) -> bool:
    return isinstance(item, dict) and item.get("kind") in _FILES and _read_item(item) is not None


def _read_item(item: Data) -> str | Attachment | None:
    kind, content = item.get("part_kind") or item.get("kind"), item.get("content")
    if kind in ("text", "text-content", "structured-content"):
        return content if isinstance(content, str) else None
    if kind == "file":
        return _read_item(content) if isinstance(content, dict) else None
    if kind not in _FILES:
        return None
    is_image = kind == "image-url" or text_of(item.get("media_type")).startswith("image/")
    fields = {
        "part": "image" if is_image else "document",
        **rest_of(item, ("kind", "data", "url", "file_id")),
    }
    if isinstance(data := item.get("data"), bytes):
        return Attachment(data, fields)
    if isinstance(data, str):
        # Pydantic writes bytes in the alphabet that is safe in URLs.
        return attachment(data.replace("-", "+").replace("_", "/"), fields, bare=True)
    return attachment(item.get("url") or item.get("file_id"), fields)


DIALECT = PydanticAI()

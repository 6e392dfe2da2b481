"""The content blocks of LangChain's messages: its standard ones, and each provider's own."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from graphmem.messages import anthropic
from graphmem.messages.content import Attachment, attachment, block_items, rest_of, text_of
from graphmem.messages.dialect import sealed_bytes
from graphmem.messages.model import Part, Piece
from graphmem.messages.places import Data, Path, Place
from graphmem.model.text import to_json

Placed = Sequence[tuple[Path, Any]]

THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")

_MEDIA = ("image", "image_url", "audio", "input_audio", "video", "file", "document", "media")
_DATA = ("url", "base64", "data", "file_data", "bytes")


def kind_of(block: Any) -> str:
    """Bedrock's own blocks have no `type`, and are named by their one key."""
    return "text" if isinstance(block, str) else text_of(block.get("type") or next(iter(block), ""))


def words_of(thought: Any) -> Iterator[str]:
    if isinstance(thought, dict):
        yield from words_of([thought.get(name) for name in (*THOUGHTS, "summary", "text")])
    elif isinstance(thought, list):
        yield from (words for each in thought for words in words_of(each))
    elif isinstance(thought, str) and thought:
        yield thought


def seal_of(block: Data) -> tuple[bool, int]:
    """Whether a block is signed thinking, and how many bytes of it we cannot read."""
    inner = next((block[name] for name in ("extras", "reasoning_content", "value") if name in block), None)
    held = block | inner if isinstance(inner, dict) else block
    if block.get("type") not in THOUGHTS and held.get("type") not in THOUGHTS:
        return False, 0
    is_signed = bool(held.get("signature") or held.get("redacted_content") or held.get("data"))
    return is_signed, sealed_bytes(held | {"thinking": "".join(words_of(block))})


def read_blocks(blocks: Placed, like: Part, *, has_calls: bool) -> Iterator[Piece]:
    """Blocks that are neither thoughts nor the message's own calls.

    Logs hold the tools that Anthropic ran as calls and results, with no agent's name, and only where a
    message has no other call. Reading them in another way would log them again.
    """
    if like.kind == "tool_result" or has_calls:
        yield from _read_said(blocks, like)
        return
    like = replace(like, name=None) if any(map(_is_run, blocks)) else like
    for is_run, group in groupby(blocks, _is_run):
        yield from (_read_run if is_run else _read_said)([*group], like)
        like = replace(like, fields={})


def is_known(block: Any, like: Part) -> bool:
    return isinstance(block, str) or _read_block(block, like) is not None


def _is_run(placed: tuple[Path, Any]) -> bool:
    return kind_of(placed[1]).endswith(("tool_use", "tool_result"))


def _read_run(blocks: Placed, like: Part) -> Iterator[Piece]:
    if any(kind_of(block) == "server_tool_result" for _, block in blocks):
        yield from _read_said(blocks, like)
        return

    def moved(path: Path) -> Path:
        return path and (*blocks[int(path[1])][0], *path[2:])

    for piece in anthropic.DIALECT.read({"role": like.role, "content": [block for _, block in blocks]}):
        if isinstance(piece, Part):
            piece.block = moved(piece.block)
            piece.places = tuple(place._replace(path=moved(place.path)) for place in piece.places)
        yield piece


def _read_said(blocks: Placed, like: Part) -> Iterator[Piece]:
    objects = [(path, block) for path, block in blocks if isinstance(block, dict)]
    # Citations point into searches and documents, which a preview may lack.
    cited = [(path, name, each[name]) for path, each in objects for name in ("citations",) if each.get(name)]
    more = [Place((*path, name), "extra") for path, name, _ in cited]
    more += (Place((*path, "json")) for path, block in objects if "json" in block)
    notes = [block[name] for _, block in objects for name in ("citations", "annotations") if block.get(name)]
    like = replace(like, fields=like.fields | rest_of({"citations": notes}, ()))
    for piece in block_items(blocks, like, lambda block: _read_block(block, like)):
        if isinstance(piece, Part):
            piece.places, more = (*piece.places, *more), []
        yield piece


def _read_block(block: Data, like: Part) -> str | Attachment | None:
    kind = kind_of(block)
    if kind == "text":
        return block["text"] if isinstance(block.get("text"), str) else None
    if kind == "json" and "json" in block:
        return json.dumps(block["json"], default=str)
    if kind == "guard_content":
        return "\n".join(words_of(block.get(kind))) or None
    return _read_media(block, kind, like) if kind in _MEDIA else None


def _read_media(block: Data, kind: str, like: Part) -> Attachment | None:
    """An image's bytes or link, and the bytes of a file or a sound. Logs hold any other as its JSON."""
    held = block.get(kind, block)
    held = held if isinstance(held, dict) else {"url": held}
    source = held["source"] if isinstance(held.get("source"), dict) else held
    media_type = text_of(source.get("mime_type") or source.get("media_type"))
    is_image = kind in ("image", "image_url") or media_type.startswith("image/")
    fields = rest_of({"part": "image" if is_image else kind, "media_type": media_type or None}, ())
    name = next((name for name in _DATA if name in source), "")
    is_bytes = name != "url" and "text" not in (source.get("type"), source.get("source_type"))
    if isinstance(source.get(name), bytes):
        return Attachment(source[name], fields)
    if "source" in block and not (is_image and is_bytes):
        return None if like.kind == "tool_result" else _read_source(source, fields, is_bytes=is_bytes)
    if name and (is_image or (is_bytes and kind not in ("video", "media"))):
        return attachment(source[name], fields, bare=is_bytes)
    if kind == "file" and "file_id" in block:
        # As LangChain sends it to OpenAI, which is how logs hold it.
        block = {"type": kind, kind: {"file_id": block["file_id"], "filename": "LC_AUTOGENERATED"}}
    return Attachment(to_json(block), fields)


def _read_source(source: Data, fields: Data, *, is_bytes: bool) -> Attachment | None:
    name = next((name for name in ("url", "file_id", "content") if name in source), "data")
    return attachment(text_of(source.get(name)), fields, bare=is_bytes and name == "data")

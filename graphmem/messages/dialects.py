"""Which dialect a message is in."""

from collections.abc import Iterator
from typing import Any

from graphmem.messages import anthropic, openai_chat, openai_responses
from graphmem.messages.content import expect
from graphmem.messages.hosts import is_by_the_host
from graphmem.messages.model import Part, Piece


def read_live(message: Any) -> tuple[dict[str, Any], list[Part]]:
    """A message of a live list, which is plain data or an SDK's own object, as plain data and as items.

    There may be no item: encrypted reasoning gives none.
    """
    data = _as_data(message)
    items = [piece for piece in read_message(data) if isinstance(piece, Part)]
    for item in items:
        item.injected |= item.role == "user" and is_by_the_host(item.payload)
    return data, items


def _as_data(message: Any) -> Any:
    """Without the cache marks of its blocks, which callers move along a list as it grows."""
    message = _dumped(message)
    if not isinstance(message, dict) or not isinstance(message.get("content"), list):
        return message
    blocks = [
        {key: value for key, value in block.items() if key != "cache_control"}
        if isinstance(block, dict)
        else block
        for block in map(_dumped, message["content"])
    ]
    return message | {"content": blocks}


def _dumped(value: Any) -> Any:
    return value.model_dump(mode="json", exclude_none=True) if hasattr(value, "model_dump") else value


def read_message(message: Any) -> Iterator[Piece]:
    if openai_chat.is_own(expect(message, dict, "a message")):
        return openai_chat.read_message(message)
    if anthropic.is_own(message):
        return anthropic.read_message(message)
    if openai_responses.is_own(message) or ("type" in message and not message.keys() & {"role", "content"}):
        return openai_responses.read_item(message)
    return openai_chat.read_message(message)

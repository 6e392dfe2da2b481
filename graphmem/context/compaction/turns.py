"""What folding needs to know of each message of a list, whichever API it is for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphmem.messages.model import Part
from graphmem.model.text import as_text
from graphmem.rendering.budget import Counter

PER_MESSAGE = 4
_PER_CALL = 8
# Providers charge for an image by its pixels, up to about this.
_PER_ATTACHMENT = 1_600
_MEDIA = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_BYTES_PER_TOKEN = 20
_SEALED = ("signature", "encrypted_content")
_SEALED_BYTES_PER_TOKEN = 4


@dataclass(slots=True)
class Sized:
    """One message of the list."""

    tokens: int
    least: int
    """Its tokens as the smallest preview."""
    role: str
    """`system`, `user`, `assistant`, `tool` or `digest`. All that a model writes is `assistant`."""
    starts_step: bool = False
    """Whether a list may resume here after a digest."""
    needs: int = 0
    """The position of the earliest call that it answers, or else its own."""
    opening: int | None = None
    """The last step of the model's present turn that began with signed thinking, if this one does not."""
    asked: int = 0
    """How many of its tokens are the user's own words."""
    seqs: list[int] = field(default_factory=list)
    """Its events."""


def role_of(data: dict[str, Any], items: Sequence[Part]) -> str:
    role = str(data.get("role", "")).strip().lower()
    if role == "assistant" or data.get("type") == "reasoning" or any(i.kind == "tool_call" for i in items):
        return "assistant"
    if any(item.kind == "tool_result" for item in items):
        return "tool"
    return "system" if role in ("system", "developer") else "user"


def is_signed(data: dict[str, Any]) -> bool:
    return any(block.get("type") in ("thinking", "redacted_thinking") for block in _blocks(data))


def size_of(data: dict[str, Any], items: Sequence[Part], count: Counter) -> int:
    """A message's tokens: its text as `count` has it, and allowances for what is not text."""
    return PER_MESSAGE + sum(_item_size(item, count) for item in items) + _sealed(data)


def _item_size(item: Part, count: Counter) -> int:
    if item.fields.get("part") in _MEDIA:
        return _PER_ATTACHMENT
    if isinstance(item.payload, bytes):
        return max(_PER_ATTACHMENT, len(item.payload) // _FILE_BYTES_PER_TOKEN)
    labels = " ".join(filter(None, (item.name, item.tool)))
    framing = _PER_CALL * (item.kind in ("tool_call", "tool_result")) + (count(labels) if labels else 0)
    return framing + count(as_text(item.payload))


def _sealed(data: dict[str, Any]) -> int:
    """Encrypted reasoning is read by the model, though not by us. It comes in base64."""
    parts = (data, *_blocks(data))
    texts = [part.get(name) for part in parts for name in _SEALED]
    texts += (part.get("data") for part in parts if part.get("type") == "redacted_thinking")
    readable = sum(len(str(part.get("thinking", ""))) for part in _blocks(data))
    sealed = sum(len(text) for text in texts if isinstance(text, str)) * 3 // 4
    return max(0, sealed - readable) // _SEALED_BYTES_PER_TOKEN


def _blocks(data: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for blocks in (data.get("content"), data.get("thinking_blocks")):
        if isinstance(blocks, list):
            yield from (block for block in blocks if isinstance(block, dict))
